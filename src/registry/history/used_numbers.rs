//! Tracks the release numbers that a type has used, and chooses the next one.

use std::collections::BTreeMap;

use charthouse_core::Version;

use crate::analysis::diff::Bump;

/// The highest patch number that has been released for each major and minor number.
#[derive(Clone, Debug, Default)]
pub(crate) struct UsedNumbers(BTreeMap<(u64, u64), u64>);

impl UsedNumbers {
    pub(crate) fn insert(&mut self, version: &Version) {
        if !version.is_prerelease() {
            let highest = self
                .0
                .entry((version.major(), version.minor()))
                .or_default();
            *highest = version.patch().max(*highest);
        }
    }

    /// Returns the release that is one `bump` above `from` and above every release that was made
    /// with that bump, or `None` if the number would overflow.
    ///
    /// A gap is never filled, because ranges would go on selecting the higher release.
    pub(super) fn next(&self, from: &Version, bump: Bump) -> Option<Version> {
        let (major, minor) = (from.major(), from.minor());
        let (index, highest) = match bump {
            Bump::Major => (0, self.0.last_key_value().map(|((major, _), _)| *major)),
            Bump::Minor => {
                let mut series = self.0.range((major, 0)..=(major, u64::MAX));
                (1, series.next_back().map(|((_, minor), _)| *minor))
            }
            Bump::Patch => (2, self.0.get(&(major, minor)).copied()),
        };
        let mut numbers = [major, minor, from.patch()];
        // A prerelease is followed by the release with the same number.
        let may_keep_number = from.is_prerelease() && numbers[index + 1..].iter().all(|n| *n == 0);
        if let Some(taken) = highest.max((!may_keep_number).then_some(numbers[index])) {
            numbers[index] = numbers[index].max(taken.checked_add(1)?);
        }
        numbers[index + 1..].fill(0);
        Some(Version::new(numbers[0], numbers[1], numbers[2]))
    }

    /// Returns the number to suggest for a fix of `version`.
    pub(crate) fn next_free(&self, version: &Version) -> Version {
        (self.next(version, Bump::Patch)).unwrap_or_else(|| version.release())
    }
}

#[cfg(test)]
mod tests {
    use super::{Bump, UsedNumbers, Version};

    #[test]
    fn the_next_number_is_above_its_whole_series() {
        let mut used = UsedNumbers::default();
        for version in [
            "1.0.5",
            "1.0.0",
            "1.0.9-rc.1",
            "1.2.1",
            "3.0.1",
            "5.0.0-rc.1",
        ] {
            used.insert(&version.parse().unwrap());
        }
        for (from, bump, next) in [
            ("1.0.0", Bump::Patch, "1.0.6"),
            ("1.0.0", Bump::Minor, "1.3.0"),
            ("1.0.0", Bump::Major, "4.0.0"),
            ("1.1.0", Bump::Patch, "1.1.1"),
            ("1.0.5-rc.1", Bump::Patch, "1.0.6"),
            ("1.0.9-rc.1", Bump::Patch, "1.0.9"),
            ("5.0.0-rc.1", Bump::Minor, "5.0.0"),
            ("5.0.0-rc.1", Bump::Major, "5.0.0"),
            ("5.0.1-rc.1", Bump::Major, "6.0.0"),
        ] {
            let found = used.next(&from.parse().unwrap(), bump);
            assert_eq!(found, next.parse().ok(), "{from} {bump:?}");
        }
        let last = Version::new(2, 0, u64::MAX);
        used.insert(&last);
        assert_eq!(used.next(&last, Bump::Patch), None);
    }
}
