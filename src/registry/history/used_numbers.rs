//! Tracks the version numbers that a type has used, so that a free one is found with one lookup.

use std::collections::BTreeMap;

use charthouse_core::Version;

/// Runs of consecutive patch numbers. Maps the first release of each run to its last patch number.
#[derive(Clone, Debug, Default)]
pub(super) struct UsedNumbers(BTreeMap<Version, u64>);

fn with_patch(version: &Version, patch: u64) -> Version {
    Version::new(version.major(), version.minor(), patch)
}

impl UsedNumbers {
    /// Returns the first release and the last patch number of the run that contains `release`.
    fn run(&self, release: &Version) -> Option<(&Version, u64)> {
        let (first, last) = (self.0.range(with_patch(release, 0)..=release.clone())).next_back()?;
        (*last >= release.patch()).then_some((first, *last))
    }

    pub(super) fn insert(&mut self, version: &Version) {
        if version.is_prerelease() || self.run(version).is_some() {
            return;
        }
        let patch = version.patch();
        let below =
            (patch.checked_sub(1)).and_then(|previous| self.run(&with_patch(version, previous)));
        let first = below.map_or(version, |(first, _)| first).release();
        let above =
            (patch.checked_add(1)).and_then(|next| self.0.remove(&with_patch(version, next)));
        self.0.insert(first, above.unwrap_or(patch));
    }

    /// Returns the first unused release at or after `version` with the same major and minor
    /// numbers.
    pub(super) fn next_free(&self, version: &Version) -> Option<Version> {
        let release = version.release();
        match self.run(&release) {
            Some((_, last)) => Some(with_patch(version, last.checked_add(1)?)),
            None => Some(release),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{UsedNumbers, Version};

    #[test]
    fn consecutive_patches_are_one_run_in_any_order() {
        let mut used = UsedNumbers::default();
        for step in 0..1000 {
            used.insert(&Version::new(1, 0, step * 7 % 1000));
        }
        for other in ["1.0.5", "1.0.1000-rc.1", "1.0.1001", "1.1.0"] {
            used.insert(&other.parse().unwrap());
        }
        assert_eq!(used.0.len(), 3);
        for (from, free) in [
            ("1.0.0", "1.0.1000"),
            ("1.0.999-rc.1", "1.0.1000"),
            ("1.0.1001", "1.0.1002"),
            ("1.1.0", "1.1.1"),
            ("1.2.0", "1.2.0"),
        ] {
            assert_eq!(used.next_free(&from.parse().unwrap()), free.parse().ok());
        }
        let last = Version::new(2, 0, u64::MAX);
        used.insert(&last);
        assert_eq!(used.next_free(&last), None);
    }
}
