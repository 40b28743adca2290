//! What `historyStartsHere` does to the versions that are served already.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Proposal;
use crate::{
    admission::Survey,
    domain::{Finding, Name, Rule, State, files},
    history::{Landing, settings::SETTINGS_FILE},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Changes,
    Disappears,
}

/// For each type, all the versions that would change, and all that would disappear.
///
/// A version folder that the pull request itself touches is left to the rules of immutability.
pub(super) fn findings(
    proposal: &Proposal,
    before: &Survey<'_>,
    after: &Survey<'_>,
) -> Vec<Finding> {
    if !proposal.starts_anew() {
        return Vec::new();
    }
    let is_touched = |landing: &Landing| {
        let [was, is] = [before, after].map(|it| {
            let history = it.timeline.types.get(&landing.id.name)?;
            history.folder(&landing.origin.folder)
        });
        !landing.origin.is_working && was != is && is != Some(landing.node)
    };
    let landings: Vec<&Landing> = before.timeline.landings().collect();
    let effects: Vec<(&Landing, Effect)> = (landings.into_par_iter())
        .filter(|it| !is_touched(it))
        .filter_map(|it| Some((it, effect(before, after, it)?)))
        .collect();
    let mut by_type = BTreeMap::<(&Name, Effect), Vec<String>>::new();
    for (Landing { id, .. }, effect) in effects {
        let versions = by_type.entry((&id.name, effect)).or_default();
        versions.push(id.version.to_string());
    }
    let finding = |((name, effect), versions): ((&Name, Effect), Vec<String>)| {
        let verb = match effect {
            Effect::Changes => "get other archives",
            Effect::Disappears => "disappear",
        };
        let message = format!(
            "history would start anew, and these versions of {name} would {verb}: {}",
            versions.join(", ")
        );
        let help = "if this registry has served them to anyone, drop `historyStartsHere`";
        Finding::new(Rule::VersionReplaced, SETTINGS_FILE, message, help).about_type(name)
    };
    by_type.into_iter().map(finding).collect()
}

fn effect(before: &Survey<'_>, after: &Survey<'_>, was: &Landing) -> Option<Effect> {
    let is = after.timeline.landing(&was.id);
    // The same folder gives another archive only if a dependency is pinned otherwise.
    if is.is_some_and(|is| is.node == was.node) && before.requirements(was).is_empty() {
        return None;
    }
    let archive = |survey: &Survey<'_>, landing: &Landing| {
        matches!(survey.state(landing), State::Published | State::Yanked).then_some(())?;
        let verdict = survey.verdict(landing);
        Some(match &verdict.imported {
            Some(imported) => imported.archive.digest(),
            None => files::content_digest(&verdict.contents.as_ref()?.files),
        })
    };
    let old = archive(before, was)?;
    match is.and_then(|is| archive(after, is)) {
        Some(new) => (new != old).then_some(Effect::Changes),
        None => Some(Effect::Disappears),
    }
}
