//! Ranges and references.

use crate::{
    assert_readable,
    domain::{Invalid, Range, Reference, Version},
};

fn read<T: std::str::FromStr<Err = Invalid>>(input: &[u8]) -> Option<T> {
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
    // A client sends the printed form to a server, which has to read the same from it.
    for it in [reference.as_exact(), Some(reference)].iter().flatten() {
        let again: Reference = it.to_string().parse().expect("its printed form is read");
        assert_eq!(
            (&again.registry, &again.name, again.spec.range()),
            (&it.registry, &it.name, it.spec.range())
        );
        let is_safe = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-');
        assert!(it.name.as_str().bytes().all(is_safe) && !it.name.as_str().starts_with('.'));
        assert_consistent(it.spec.range());
    }
}

fn assert_consistent(range: &Range) {
    let again: Range = range.to_string().parse().expect("its printed form is read");
    let mut releases = range.edges();
    releases.sort();
    releases.dedup();
    for release in releases {
        let prerelease: Version = format!("{release}-rc.1").parse().expect("a version");
        for version in [&release, &prerelease] {
            let matches = range.matches(version);
            assert_eq!(again.matches(version), matches, "{version}");
            assert!(!matches || range.spans(version), "{version}");
            assert!(range.exact().is_none_or(|it| matches == (it == version)));
        }
        assert_eq!(range.spans(&release), range.matches(&release));
        assert!(!range.matches(&prerelease) || range.to_string().contains('-'));
    }
    assert!(range.exact().is_none_or(|version| range.matches(version)));
}
