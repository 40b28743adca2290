//! Collects everything that is wrong in a registry, and groups it by cause and by type.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use charthouse_core::{Finding, Name, Rule, State, Version};

use crate::{
    api::{Api, ServedErrors},
    registry::snapshot::{SnapshotType, SnapshotVersion},
};

/// What a finding means for the registry, most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    Settings,
    Withheld,
    ServedWithErrors,
    Waiting,
    Drifted,
    Folders,
}

impl Effect {
    /// Returns the value of the `status` field that selects this effect.
    pub(super) fn id(self) -> &'static str {
        self.wording().0
    }

    pub(super) fn label(self) -> &'static str {
        self.wording().1
    }

    pub(super) fn explanation(self) -> &'static str {
        self.wording().2
    }

    fn wording(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Settings => (
                "settings",
                "Settings and history",
                "While charthouse.yaml is broken, its last valid content stays in effect.",
            ),
            Self::Withheld => (
                "withheld",
                "Withheld",
                "These versions failed admission and are not served.",
            ),
            Self::ServedWithErrors => (
                "errors",
                "Served with errors",
                "Users can download these versions, but they may not work. Yank one that nobody should get.",
            ),
            Self::Waiting => (
                "waiting",
                "Waiting",
                "These versions are served as soon as the charts that they depend on are vendored.",
            ),
            Self::Drifted => (
                "drifted",
                "Drifted",
                "These versions' folders changed after they were committed. The changes are not served.",
            ),
            Self::Folders => (
                "folders",
                "Types and folders",
                "Errors in a type's type.yaml or in its folder layout.",
            ),
        }
    }
}

/// A finding, with the version that it is about.
pub(super) struct Item<'a> {
    pub(super) effect: Effect,
    pub(super) finding: Cow<'a, Finding>,
    pub(super) entry: Option<SnapshotVersion<'a>>,
}

impl<'a> Item<'a> {
    fn new(api: Api<'a>, finding: &'a Finding) -> Self {
        let entry = (finding.version_id()).and_then(|id| api.snapshot.version(&id));
        let effect = match (entry, finding.rule) {
            (Some(_), Rule::VersionMutated | Rule::VersionDeleted) => Effect::Drifted,
            (Some(entry), _) if entry.is_waiting() && finding.withholds() => Effect::Waiting,
            (Some(entry), _) if entry.state == State::Withheld && finding.withholds() => {
                Effect::Withheld
            }
            _ if finding.name.is_none() && !finding.path.starts_with("types/") => Effect::Settings,
            _ => Effect::Folders,
        };
        Self {
            effect,
            finding: Cow::Borrowed(finding),
            entry,
        }
    }

    /// Returns whether nothing is left to do. A folder that is wrong now always has to be fixed.
    pub(super) fn is_settled(&self) -> bool {
        !matches!(self.effect, Effect::Drifted | Effect::Folders)
            && self.entry.is_some_and(SnapshotVersion::is_settled)
    }

    /// Returns the finding with help that can be followed now. That of a served error already is.
    pub(super) fn reported(&self) -> Finding {
        let finding = self.finding.clone().into_owned();
        match self.entry {
            Some(entry) if self.effect != Effect::ServedWithErrors => {
                entry.with_current_help(finding)
            }
            _ => finding,
        }
    }
}

/// Returns every finding, and the number of latest versions that [`Api::served_errors`] has not
/// reviewed within `archive_bytes`.
pub(super) fn collect(api: Api<'_>, archive_bytes: u64) -> (Vec<Item<'_>>, usize) {
    let ServedErrors { errors, unreviewed } = api.served_errors(archive_bytes);
    let served = errors.into_iter().map(|(entry, finding)| Item {
        effect: Effect::ServedWithErrors,
        finding: Cow::Owned(finding),
        entry: Some(entry),
    });
    let others = (api.snapshot.problems()).map(|finding| Item::new(api, finding));
    (others.chain(served).collect(), unreviewed)
}

/// Counts the versions that `items` are about, and each item that is about no version.
pub(super) fn count<'a, 'b: 'a>(items: impl IntoIterator<Item = &'a Item<'b>>) -> usize {
    let (mut versions, mut others) = (BTreeSet::new(), 0);
    for item in items {
        match item.entry {
            Some(entry) => drop(versions.insert(&entry.record.id)),
            None => others += 1,
        }
    }
    versions.len() + others
}

/// What the findings of one heading have in common. The order is that of the page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cause {
    pub(super) is_in_older_versions: bool,
    pub(super) effect: Effect,
    pub(super) rule: Rule,
}

/// The findings with one cause in one current version, or in all the older versions of a type.
pub(super) struct Group<'a> {
    pub(super) cause: Cause,
    pub(super) name: Option<&'a Name>,
    /// The findings, highest version first.
    pub(super) items: Vec<&'a Item<'a>>,
}

pub(super) fn group<'a>(items: impl IntoIterator<Item = &'a Item<'a>>) -> Vec<Group<'a>> {
    let mut newest = BTreeMap::new();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for item in items {
        let current = item.entry.filter(|entry| {
            let newest = (newest.entry(&entry.parent_type.name))
                .or_insert_with(|| newest_versions(entry.parent_type));
            entry.is_in_working_folder() || newest.contains(&Some(entry.version()))
        });
        let cause = Cause {
            is_in_older_versions: item.entry.is_some() && current.is_none(),
            effect: item.effect,
            rule: item.finding.rule,
        };
        let version = Reverse(current.map(SnapshotVersion::version));
        let key = (cause, item.finding.name.as_ref(), version);
        groups.entry(key).or_default().push(item);
    }
    let groups = groups.into_iter().map(|((cause, name, _), mut items)| {
        items.sort_by_key(|item| Reverse(item.entry.map(SnapshotVersion::version)));
        Group { cause, name, items }
    });
    groups.collect()
}

/// Returns the version that users get, and the highest one that still matters to its author.
fn newest_versions(package_type: &SnapshotType) -> [Option<&Version>; 2] {
    let highest = (package_type.versions().rev())
        .find(|entry| entry.state != State::Removed && !entry.is_settled());
    [package_type.latest(), highest].map(|entry| entry.map(SnapshotVersion::version))
}
