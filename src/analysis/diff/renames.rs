//! Reports a removed and an added parameter as one rename when they clearly correspond.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Change, ChangeRule, Impact, analyzed::AnalyzedVersion, is_within};
use crate::package::model::Parameter;

/// The maximum number of candidate pairs in one model. With more, no renames are detected.
const MAX_PAIRS: usize = 40_000;

/// Replaces each unambiguous pair of a removal and an addition with one rename.
pub(super) fn merge_renames(
    mut changes: Vec<Change>,
    old: &AnalyzedVersion<'_>,
    new: &AnalyzedVersion<'_>,
) -> Vec<Change> {
    let mut models: BTreeMap<&str, [Vec<usize>; 2]> = BTreeMap::new();
    let renamed = changes.iter().filter(|change| change.replacement.is_some());
    let renamed = Vec::from_iter(renamed.map(|change| change.path.as_str()));
    for (index, change) in changes.iter().enumerate() {
        let side = match (change.rule, change.impact) {
            // Rendering has found where the values in it went.
            _ if renamed.iter().any(|path| is_within(path, &change.path)) => continue,
            (ChangeRule::ParameterRemoved | ChangeRule::ParameterUnread, Impact::Breaking) => 0,
            (ChangeRule::ParameterAdded, Impact::Feature) => 1,
            _ => continue,
        };
        models
            .entry(change.model.as_deref().unwrap_or_default())
            .or_default()[side]
            .push(index);
    }
    let mut renames = Vec::new();
    for (id, [removed, added]) in models {
        if !(1..=MAX_PAIRS).contains(&(removed.len() * added.len())) {
            continue;
        }
        let (removed, added) = (
            changed_parameters(old, id, &changes, &removed),
            changed_parameters(new, id, &changes, &added),
        );
        let all = removed
            .iter()
            .flat_map(|removal| added.iter().map(move |addition| (removal, addition)));
        let pairs: Vec<_> = all
            .filter(|(removal, addition)| is_likely_rename(removal.1, addition.1))
            .map(|(removal, addition)| (removal.0, addition.0))
            .collect();
        let is_unambiguous = |candidate: &&(usize, usize)| {
            pairs
                .iter()
                .filter(|other| other.0 == candidate.0 || other.1 == candidate.1)
                .nth(1)
                .is_none()
        };
        renames.extend(pairs.iter().filter(is_unambiguous));
    }
    let mut is_merged = vec![false; changes.len()];
    for (removal, addition) in renames {
        changes[removal].message = format!(
            "{}; it seems to be `{}` now",
            changes[removal].message, changes[addition].path
        );
        changes[removal].rule = ChangeRule::ParameterRenamed;
        is_merged[addition] = true;
    }
    let remaining = changes
        .into_iter()
        .zip(is_merged)
        .filter(|(_, is_merged)| !is_merged);
    remaining.map(|(change, _)| change).collect()
}

/// Returns each index in `chosen` with the parameter of the model `id` that its change is about.
fn changed_parameters<'a>(
    version: &'a AnalyzedVersion<'_>,
    id: &str,
    changes: &[Change],
    chosen: &[usize],
) -> Vec<(usize, &'a Parameter)> {
    let model = version.models.iter().find(|model| model.id == id);
    let parameter = |index: &usize| {
        Some((
            *index,
            model?
                .parameters
                .iter()
                .find(|parameter| parameter.path == changes[*index].path)?,
        ))
    };
    chosen.iter().filter_map(parameter).collect()
}

fn is_likely_rename(old: &Parameter, new: &Parameter) -> bool {
    let parent = |parameter: &Parameter| {
        parameter
            .path
            .strip_suffix(&parameter.name)
            .map(str::to_owned)
    };
    let normalize = |text: &str| text.replace(['_', '-', '.'], "").to_lowercase();
    let (from, to) = (normalize(&old.name), normalize(&new.name));
    let has_same_default = old.default == new.default;
    let has_distinctive_default = match &old.default {
        Some(Value::String(text)) => text.len() > 2,
        Some(Value::Number(number)) => number.as_f64().is_some_and(|float| float > 10.0),
        Some(Value::Array(items)) => !items.is_empty(),
        Some(Value::Object(keys)) => !keys.is_empty(),
        _ => false,
    };
    let has_same_description = !old.description.is_empty() && old.description == new.description;
    if normalize(&old.path) == normalize(&new.path) {
        true
    } else if old.type_name != new.type_name {
        false
    } else if parent(old) == parent(new) {
        let has_similar_name =
            strsim::jaro_winkler(&from, &to) > 0.88 || from.contains(&to) || to.contains(&from);
        has_same_default && (has_similar_name || has_distinctive_default || has_same_description)
    } else {
        from == to && has_same_default && (has_distinctive_default || has_same_description)
    }
}
