//! The numbers that a type has used, kept so that finding a free one takes one step.

use std::collections::BTreeMap;

use crate::domain::Version;

/// Runs of consecutive patches: the last patch of each, by its first release.
#[derive(Clone, Debug, Default)]
pub(super) struct UsedNumbers(BTreeMap<Version, u64>);

fn with_patch(version: &Version, patch: u64) -> Version {
    Version::new(version.major(), version.minor(), patch)
}

impl UsedNumbers {
    /// The first release and the last patch of the run that holds `release`.
    fn run(&self, release: &Version) -> Option<(&Version, u64)> {
        let (first, last) = (self.0.range(with_patch(release, 0)..=release.clone())).next_back()?;
        (*last >= release.patch()).then_some((first, *last))
    }

    pub(super) fn insert(&mut self, version: &Version) {
        if version.is_prerelease() || self.run(version).is_some() {
            return;
        }
        let patch = version.patch();
        let below = (patch.checked_sub(1)).and_then(|it| self.run(&with_patch(version, it)));
        let first = below.map_or(version, |(first, _)| first).release();
        let above = (patch.checked_add(1)).and_then(|it| self.0.remove(&with_patch(version, it)));
        self.0.insert(first, above.unwrap_or(patch));
    }

    /// The first unused release from `version` on, in its line of patches.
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
