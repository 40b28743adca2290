//! Holding what a data folder or a server has published to what git gives when it is indexed afresh.

mod holdings;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::Serialize;

pub(crate) use self::holdings::Holder;
use self::holdings::{Facts, Holdings, Versions, versions_of};
use crate::{
    disk::Scratch,
    domain::{Name, ObjectId, State, Version, VersionId},
    history::Source,
    indexer::{Indexer, Memory},
    store::{Store, WhenBusy},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    pub(crate) ok: bool,
    /// The last commit that the folder or the server indexed.
    pub(crate) commit: Option<ObjectId>,
    pub(crate) source_commit: ObjectId,
    /// How many commits the source has after `commit`. `None` if its history lacks that one.
    pub(crate) behind: Option<usize>,
    /// Whether the folder or the server says that history was ever rewritten.
    pub(crate) rewritten: bool,
    pub(crate) versions: usize,
    /// How many archives were read.
    pub(crate) archives: usize,
    pub(crate) faults: Vec<Fault>,
    /// What is worth knowing, and is not wrong.
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum FaultKind {
    Missing,
    Extra,
    Differing,
    Damaged,
    Settings,
}

impl FaultKind {
    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Extra => "extra",
            Self::Differing => "differing",
            Self::Damaged => "damaged",
            Self::Settings => "settings",
        }
    }
}

impl Serialize for FaultKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

#[derive(Serialize)]
pub(crate) struct Fault {
    pub(crate) kind: FaultKind,
    /// `None` for one of the data folder's own files.
    name: Option<Name>,
    version: Option<Version>,
    found: Option<Facts>,
    /// What git gives.
    expected: Option<Facts>,
    pub(crate) message: String,
    pub(crate) help: String,
}

impl Fault {
    fn new(kind: FaultKind, message: String, help: impl Into<String>) -> Self {
        Self {
            kind,
            name: None,
            version: None,
            found: None,
            expected: None,
            message,
            help: help.into(),
        }
    }

    fn about(self, id: &VersionId, found: Option<Facts>, expected: Option<Facts>) -> Self {
        Self {
            name: Some(id.name.clone()),
            version: Some(id.version.clone()),
            found,
            expected,
            ..self
        }
    }
}

/// Reads `source` now, after `held` was read, so that it is not the one that is behind.
pub(crate) fn audit(mut held: Holdings, source: Source) -> Result<Report> {
    let mut tip = source.tip()?;
    let source_commit = tip
        .commit
        .context("the source has no commit on that branch")?;
    let behind = held
        .commit
        .map(|it| tip.objects.distance(tip.commit, it))
        .transpose()?
        .flatten();

    let scratch = Scratch::new()?;
    let store = Store::open(scratch.path(), WhenBusy::Refuse)?;
    let mut indexer = Indexer::new(source, store, Memory::Cache);
    let mut rebuild = |commit| {
        tip.commit = commit;
        indexer.snapshot_at(&tip)
    };
    let then = versions_of(&*rebuild(behind.and(held.commit).or(Some(source_commit)))?);
    let now = rebuild(Some(source_commit))?;

    let mut faults = std::mem::take(&mut held.faults);
    faults.extend(compare(&held, behind.is_some(), &then, &versions_of(&now)));
    faults.extend(now.settings_errors().map(|it| Fault {
        name: it.name.clone(),
        ..Fault::new(
            FaultKind::Settings,
            format!("{}: {}", it.place(), it.message),
            &it.help,
        )
    }));
    let mut notes = std::mem::take(&mut held.notes);
    match (held.commit, behind) {
        (Some(commit), Some(count @ 1..)) => notes.push(format!(
            "it is at commit {commit:.12}, {count} behind the source, and is held to that commit"
        )),
        (Some(commit), None) => notes.push(format!(
            "it is at commit {commit:.12}, which is not in the source's first-parent history; either history was rewritten, or the source is out of date or another one"
        )),
        _ => {}
    }
    if held.is_rewritten {
        notes.push("it reports that history was rewritten".to_owned());
    }
    Ok(Report {
        ok: faults.is_empty(),
        commit: held.commit,
        source_commit,
        behind,
        rewritten: held.is_rewritten,
        versions: held.versions.len(),
        archives: held.versions.values().filter_map(|it| it.sha256).count(),
        faults,
        notes,
    })
}

/// A version may be as it was `then`, at the holder's commit, or as it is `now`, since a sync may
/// have been under way.
fn compare(held: &Holdings, is_on_branch: bool, then: &Versions, now: &Versions) -> Vec<Fault> {
    let seen = |facts: Option<&Facts>| match facts.copied()? {
        it if held.lacks_states && it.state == State::Withheld => None,
        it if held.lacks_states && it.state == State::Yanked => Some(Facts {
            state: State::Published,
            ..it
        }),
        it => Some(it),
    };
    let cause = match (held.is_rewritten, is_on_branch) {
        (true, _) => {
            "history was rewritten, so git can't vouch for it: keep backups, and start new replicas from a copy of this data folder"
        }
        (false, false) => {
            "check the source and --branch, and fetch; if history was rewritten, keep backups, and start new replicas from a copy of this data folder"
        }
        (false, true) => {
            "check the source's folder and that both sides run the same release; if they do, replace the data folder with a sound replica's"
        }
    };
    let ids: BTreeSet<_> = held.versions.keys().chain(then.keys()).collect();
    let mut faults = Vec::new();
    for id in ids {
        let (found, latest) = (held.versions.get(id).copied(), seen(now.get(id)));
        let expected = if found == latest {
            latest
        } else {
            seen(then.get(id))
        };
        faults
            .extend(difference(id, found, expected, cause).map(|it| it.about(id, found, expected)));
        if let Some(why) = held.damaged.get(id) {
            let help = match found.and_then(|it| it.sha256) == latest.and_then(|it| it.sha256) {
                true => {
                    "ask the server for the archive and then for a sync, and it builds it again from git; check any proxy on the way"
                }
                false => "git no longer gives its bytes; copy the file from a replica or a backup",
            };
            let fault = Fault::new(FaultKind::Damaged, format!("{id}: {why}"), help);
            faults.push(fault.about(id, found, expected));
        }
    }
    faults
}

fn difference(
    id: &VersionId,
    found: Option<Facts>,
    expected: Option<Facts>,
    cause: &str,
) -> Option<Fault> {
    let (kind, message) = match (found, expected) {
        (None, None) => return None,
        (None, Some(git)) => {
            let message = format!("{id} is absent, and is {} in git", git.state);
            let help = "check the source; then stop the server, delete `state.json`, and start it, so that it reads all of history again";
            return Some(Fault::new(FaultKind::Missing, message, help));
        }
        (Some(it), None) => (
            FaultKind::Extra,
            format!("{id} is {}, and is not in git", it.state),
        ),
        (Some(it), Some(git)) if it == git => return None,
        (Some(it), Some(git)) => {
            let pairs = [
                ("digest", it.digest, git.digest),
                ("archive SHA-256", it.sha256, git.sha256),
            ];
            let hashes = pairs.into_iter().find_map(|(what, ours, theirs)| {
                let (ours, theirs) = ours.zip(theirs).filter(|(a, b)| a != b)?;
                Some(format!(
                    "{id} has the {what} {ours:.12}, and git gives {theirs:.12}"
                ))
            });
            let states = || format!("{id} is {}, and is {} in git", it.state, git.state);
            (FaultKind::Differing, hashes.unwrap_or_else(states))
        }
    };
    let is_removed = |facts: Option<Facts>| facts.is_some_and(|it| it.state == State::Removed);
    let help = if is_removed(found) {
        format!(
            "list it under `removed` in types/{}/type.yaml, so that a new replica has it removed too",
            id.name
        )
    } else if is_removed(expected) {
        "have the server sync, which removes it".to_owned()
    } else {
        cause.to_owned()
    };
    Some(Fault::new(kind, message, help))
}
