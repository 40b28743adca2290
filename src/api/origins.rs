//! The query that finds which release between two versions brought each change.

use std::{
    cell::OnceCell,
    sync::{Arc, LazyLock},
};

use charthouse_core::{Digest, Kind, Version, limits};
use quick_cache::sync::Cache;
use serde_json::json;

use super::{Api, Problem};
use crate::{
    analysis::{
        diff::{Change, ProbedVersion, Severity},
        install::{Budget, Threads},
    },
    registry::snapshot::SnapshotVersion,
    sys::cache::{SizedCache, sized_cache},
};

/// The changes after this many are not traced. They are the least severe ones.
const MAX_CHANGES: usize = 1000;
/// Reading a version counts as at least this many bytes of its archive.
const MIN_READ_BYTES: u64 = 384 << 10;

/// For each change of a diff, the first and the last release that may have brought it, as positions
/// in [`Api::releases_between`]. They are equal if the release is known. A change that is not
/// traced has `None`.
type Origins = Arc<[Option<[usize; 2]>]>;

static ORIGINS: LazyLock<SizedCache<Digest, Origins>> =
    LazyLock::new(|| sized_cache(64, 1 << 20, |_, origins| 100 + size_of_val(&**origins)));

/// The answers of [`ProbedVersion::is_before`]. Comparisons with the same new version ask mostly
/// the same questions, and an export has one such comparison for every old version.
static ANSWERS: LazyLock<Cache<Digest, Option<bool>>> = LazyLock::new(|| Cache::new(20_000));

/// Some changes, each of which came after the version at `after` and no later than that at `until`.
struct Interval {
    after: usize,
    until: usize,
    changes: Vec<usize>,
}

fn identity(entry: SnapshotVersion<'_>) -> String {
    let digest = entry.record.archive().map(|archive| archive.digest);
    format!("{} {digest:?}\n", entry.record.id)
}

impl<'a> Api<'a> {
    /// Returns the releases that an upgrade from `old` to `new` passes, lowest first. The last is
    /// `new`. There are none if `new` is not the higher version.
    pub(crate) fn releases_between(
        [old, new]: [SnapshotVersion<'a>; 2],
    ) -> Vec<SnapshotVersion<'a>> {
        let mut releases = Self::releases_up_to(new);
        releases.retain(|entry| entry.version() > old.version());
        releases
    }

    fn releases_up_to(new: SnapshotVersion<'a>) -> Vec<SnapshotVersion<'a>> {
        let is_release = |version: &Version| version < new.version() && !version.is_prerelease();
        (new.parent_type.versions())
            .filter(|entry| is_release(entry.version()) && entry.record.archive().is_some())
            .chain([new])
            .collect()
    }

    fn origins_key(versions: [SnapshotVersion<'a>; 2]) -> Digest {
        let all = versions.into_iter().chain(Self::releases_between(versions));
        Digest::of(String::from_iter(all.map(identity)))
    }

    /// Returns the result of [`Self::origins`] if that needs no work.
    pub(crate) fn known_origins(versions: [SnapshotVersion<'a>; 2]) -> Option<Origins> {
        ORIGINS.get(&Self::origins_key(versions))
    }

    /// Finds the release that brought each change in the diff of `versions`, by bisection.
    pub(crate) fn origins(self, versions: [SnapshotVersion<'a>; 2]) -> Result<Origins, Problem> {
        ORIGINS.get_or_insert_with(&Self::origins_key(versions), || self.bisect(versions))
    }

    fn bisect(self, [old, new]: [SnapshotVersion<'a>; 2]) -> Result<Origins, Problem> {
        let diff = self.diff(old, new)?;
        let mut origins = vec![None; diff.changes.len()];
        let mut line = Self::releases_up_to(new);
        let first = line.partition_point(|entry| entry.version() <= old.version());
        if first == line.len() {
            return Ok(origins.into());
        }
        // From here on, the release at position `n` of the result is `line[first + 1 + n]`.
        line.insert(first, old);
        let (package, loaded) = (self.package(new)?, OnceCell::new());
        // Reading CRDs is slow, and nobody has to act on what they gain.
        let is_traced = |index: &usize| {
            let change = &diff.changes[*index];
            let is_in_crd = package.kind == Kind::Helm && change.is_in_named_model();
            !is_in_crd || Severity::of(change) < Severity::Feature
        };
        let mut changes = Vec::from_iter((0..origins.len()).filter(is_traced).take(MAX_CHANGES));
        let at =
            |indexes: &[usize]| Vec::from_iter(indexes.iter().map(|index| &diff.changes[*index]));
        let traced = at(&changes);
        let probed_new = ProbedVersion::new(&package, &loaded, &traced);
        let budget = Budget::new(Threads::One);
        let ask =
            |entry, changes: &[usize]| self.ask([entry, new], &probed_new, &at(changes), &budget);
        let (after, until) = (first, line.len() - 1);
        for index in &changes {
            origins[*index] = Some([0, until - first - 1]);
        }
        // Bisection needs a test that tells the two ends apart.
        for (entry, expected) in [(old, true), (new, false)] {
            let mut answers = ask(entry, &changes)?.into_iter();
            changes.retain(|_| answers.next() == Some(Some(expected)));
        }
        let mut open = vec![Interval {
            after,
            until,
            changes,
        }];
        let mut remaining_bytes = limits::TRACED_BYTES as u64;
        loop {
            open.retain(|span| span.until - span.after > 1 && !span.changes.is_empty());
            // The most severe change is traced first, in case the limit is reached.
            open.sort_by_key(|span| std::cmp::Reverse(span.changes[0]));
            let Some(Interval {
                after,
                until,
                changes,
            }) = open.pop()
            else {
                break;
            };
            // Other comparisons choose the same round position, so their answers can be reused.
            let middle = (after + 1..until).max_by_key(|position| position.trailing_zeros());
            let middle = middle.unwrap_or(until);
            let size = self.require_archive(line[middle])?.size;
            let Some(rest) = remaining_bytes.checked_sub(size.max(MIN_READ_BYTES)) else {
                break;
            };
            remaining_bytes = rest;
            let mut halves = [(after, middle), (middle, until)].map(|(after, until)| Interval {
                after,
                until,
                changes: Vec::new(),
            });
            for (index, answer) in changes.iter().zip(ask(line[middle], &changes)?) {
                if let Some(is_before) = answer {
                    let half = &mut halves[usize::from(is_before)];
                    half.changes.push(*index);
                    origins[*index] = Some([half.after - first, half.until - first - 1]);
                }
            }
            open.extend(halves);
        }
        Ok(origins.into())
    }

    /// Returns for each change whether an upgrade from `entry` to `new` still has it.
    fn ask(
        self,
        [entry, new]: [SnapshotVersion<'a>; 2],
        probed_new: &ProbedVersion<'_>,
        changes: &[&Change],
        budget: &Budget,
    ) -> Result<Vec<Option<bool>>, Problem> {
        let versions = identity(entry) + &identity(new);
        let key = |change: &Change| {
            let subject = json!([change.rule, change.model, change.path, change.impact]);
            Digest::of(format!("{versions}{subject}{}", json!(change.witness)))
        };
        let known = changes.iter().map(|change| ANSWERS.get(&key(change)));
        if let Some(answers) = known.collect() {
            return Ok(answers);
        }
        let (package, loaded) = (self.package(entry)?, OnceCell::new());
        let probed = ProbedVersion::new(&package, &loaded, changes);
        let answer = |change| {
            ANSWERS.get(&key(change)).unwrap_or_else(|| {
                let answer = probed.is_before(change, probed_new, budget);
                if budget.was_exceeded() {
                    return None;
                }
                ANSWERS.insert(key(change), answer);
                answer
            })
        };
        Ok(changes.iter().copied().map(answer).collect())
    }
}
