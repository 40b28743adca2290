//! Choosing a number that was never used, and spelling its folder.

use anyhow::{Context, Result};

use crate::{domain::Version, history::TypeHistory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Patch,
    Minor,
    Major,
}

/// Every number that is spent, whatever became of its version.
pub(super) fn used(history: &TypeHistory) -> impl Iterator<Item = &Version> {
    history.landed.keys().chain(history.removed.keys())
}

/// One `step` above `from`, and above every release that has taken that step already.
pub(super) fn next(history: &TypeHistory, from: &Version, step: Step) -> Result<Version> {
    let parts = |it: &Version| [it.major(), it.minor(), it.patch()];
    let place = match step {
        Step::Major => 0,
        Step::Minor => 1,
        Step::Patch => 2,
    };
    let line = used(history)
        .filter(|it| !it.is_prerelease() && parts(it)[..place] == parts(from)[..place]);
    let mut numbers = parts(from);
    numbers[place + 1..].fill(0);
    // A prerelease leads up to its own number.
    let is_free = from.is_prerelease() && numbers == parts(from);
    let highest = line
        .map(|it| parts(it)[place])
        .chain((!is_free).then_some(numbers[place]))
        .max();
    if let Some(highest) = highest {
        let above = highest
            .checked_add(1)
            .with_context(|| format!("no number is left above {from}; name a version"))?;
        numbers[place] = numbers[place].max(above);
    }
    Ok(Version::new(numbers[0], numbers[1], numbers[2]))
}

/// The folder for `version`, spelled like that of its nearest sibling: after `v1` come `v1.1` and `v2`.
pub(super) fn spell(history: Option<&TypeHistory>, version: &Version) -> String {
    let siblings = || {
        let all = history.into_iter().flat_map(|it| it.landed.values());
        all.filter(|it| !it.origin.is_working)
    };
    let below = siblings().rfind(|it| it.id.version < *version);
    let sibling = below.or_else(|| siblings().next());
    let folder = sibling
        .and_then(|it| it.origin.folder.rsplit('/').next())
        .unwrap_or("0.0.0");
    let prefix = if folder.starts_with('v') { "v" } else { "" };
    let mut text = format!("{prefix}{version}");
    if !version.is_prerelease() && version.build().is_empty() {
        // `v1.0.1` can't show that its type omits zeros, so the shortest sibling tells.
        let dots = |path: &str| path.rsplit('/').next().unwrap_or(path).matches('.').count();
        let fewest = siblings()
            .map(|it| dots(&it.origin.folder))
            .min()
            .unwrap_or(2);
        while dots(&text) > fewest && text.ends_with(".0") {
            text.truncate(text.len() - 2);
        }
    }
    text
}
