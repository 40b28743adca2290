//! Telling a removal and an addition that plainly belong together as one change.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Change, ChangeRule, Impact, compare::Reading};
use crate::model::Parameter;

/// Pairs to look at in one model. Among more, no pairing is plain.
const MOST_PAIRS: usize = 40_000;

pub(super) fn pair(mut changes: Vec<Change>, old: &Reading<'_>, new: &Reading<'_>) -> Vec<Change> {
    let mut models: BTreeMap<&str, [Vec<usize>; 2]> = BTreeMap::new();
    for (index, change) in changes.iter().enumerate() {
        let side = match (change.rule, change.impact) {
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
        if !(1..=MOST_PAIRS).contains(&(removed.len() * added.len())) {
            continue;
        }
        let (removed, added) = (
            find(old, id, &changes, &removed),
            find(new, id, &changes, &added),
        );
        let all = removed
            .iter()
            .flat_map(|was| added.iter().map(move |is| (was, is)));
        let pairs: Vec<_> = all
            .filter(|(was, is)| is_same(was.1, is.1))
            .map(|(was, is)| (was.0, is.0))
            .collect();
        let is_alone = |one: &&(usize, usize)| {
            pairs
                .iter()
                .filter(|it| it.0 == one.0 || it.1 == one.1)
                .nth(1)
                .is_none()
        };
        renames.extend(pairs.iter().filter(is_alone));
    }
    let mut is_told = vec![false; changes.len()];
    for (removal, addition) in renames {
        changes[removal].message = format!(
            "{}; it seems to be `{}` now",
            changes[removal].message, changes[addition].path
        );
        changes[removal].rule = ChangeRule::ParameterRenamed;
        is_told[addition] = true;
    }
    let untold = changes
        .into_iter()
        .zip(is_told)
        .filter(|(_, is_told)| !is_told);
    untold.map(|(change, _)| change).collect()
}

/// The parameter of the model `id` that each of the chosen changes is about.
fn find<'a>(
    reading: &'a Reading<'_>,
    id: &str,
    changes: &[Change],
    chosen: &[usize],
) -> Vec<(usize, &'a Parameter)> {
    let model = reading.models.iter().find(|it| it.id == id);
    let parameter = |index: &usize| {
        Some((
            *index,
            model?
                .parameters
                .iter()
                .find(|it| it.path == changes[*index].path)?,
        ))
    };
    chosen.iter().filter_map(parameter).collect()
}

fn is_same(was: &Parameter, is: &Parameter) -> bool {
    let parent = |it: &Parameter| it.path.strip_suffix(&it.name).map(str::to_owned);
    let bare = |text: &str| text.replace(['_', '-', '.'], "").to_lowercase();
    let (from, to) = (bare(&was.name), bare(&is.name));
    let has_same_default = was.default == is.default;
    let is_telling = match &was.default {
        Some(Value::String(text)) => text.len() > 2,
        Some(Value::Number(number)) => number.as_f64().is_some_and(|it| it > 10.0),
        Some(Value::Array(items)) => !items.is_empty(),
        Some(Value::Object(keys)) => !keys.is_empty(),
        _ => false,
    };
    let has_same_words = !was.description.is_empty() && was.description == is.description;
    if bare(&was.path) == bare(&is.path) {
        true
    } else if was.type_name != is.type_name {
        false
    } else if parent(was) == parent(is) {
        let is_alike =
            strsim::jaro_winkler(&from, &to) > 0.88 || from.contains(&to) || to.contains(&from);
        has_same_default && (is_alike || is_telling || has_same_words)
    } else {
        from == to && has_same_default && (is_telling || has_same_words)
    }
}
