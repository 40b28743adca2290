//! Properties of the parsers for ranges and references.

use charthouse_core::{ParseError, Range, Reference, Version};

use crate::assert_readable;

fn read<T: std::str::FromStr<Err = ParseError>>(input: &[u8]) -> Option<T> {
    let parsed = str::from_utf8(input).ok()?.parse::<T>();
    (parsed.inspect_err(|error| assert_readable(&error.to_string()))).ok()
}

pub fn range(input: &[u8]) {
    if let Some(range) = read(input) {
        assert_consistent(&range);
    }
}

pub fn reference(input: &[u8]) {
    let Some(reference) = read::<Reference>(input) else {
        return;
    };
    // A client sends the printed form to a server, which must parse it to the same reference.
    for reference in [reference.as_exact(), Some(reference)].iter().flatten() {
        let again: Reference = reference
            .to_string()
            .parse()
            .expect("the printed form parses");
        assert_eq!(
            (&again.registry, &again.name, again.spec.range()),
            (&reference.registry, &reference.name, reference.spec.range())
        );
        let is_safe = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-');
        assert!(
            reference.name.as_str().bytes().all(is_safe)
                && !reference.name.as_str().starts_with('.')
        );
        assert_consistent(reference.spec.range());
    }
}

fn assert_consistent(range: &Range) {
    let again: Range = range.to_string().parse().expect("the printed form parses");
    let mut releases = range.boundary_versions();
    releases.sort();
    releases.dedup();
    for release in releases {
        let prerelease: Version = format!("{release}-rc.1").parse().expect("a version");
        for version in [&release, &prerelease] {
            let matches = range.matches(version);
            assert_eq!(again.matches(version), matches, "{version}");
            assert!(
                !matches || range.matches_with_prereleases(version),
                "{version}"
            );
            assert!(
                range
                    .exact()
                    .is_none_or(|exact| matches == (exact == version))
            );
        }
        assert_eq!(
            range.matches_with_prereleases(&release),
            range.matches(&release)
        );
        assert!(!range.matches(&prerelease) || range.to_string().contains('-'));
    }
    assert!(range.exact().is_none_or(|version| range.matches(version)));
}
