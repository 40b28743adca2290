//! Tests that the table of limits in the manual agrees with the constants.

use std::collections::BTreeMap;

use regex::Regex;

/// Evaluates an amount such as `100 * MIB - 1` or "under 100 MiB". Durations are in seconds.
fn parse_amount(text: &str) -> u64 {
    let text = text.replace("Duration::from_secs", "");
    let text = text.replace(['_', ',', '(', ')'], "");
    let (text, subtrahend) = match text.strip_prefix("under ").or(text.strip_suffix(" - 1")) {
        Some(rest) => (rest, 1),
        None => (text.as_str(), 0),
    };
    let factors = text.split(' ').map(|word| match word {
        "MIB" | "MiB" => 1 << 20,
        "KiB" => 1 << 10,
        "*" | "bytes" | "s" => 1,
        number => number.parse().expect(text),
    });
    factors.product::<u64>() - subtrahend
}

fn parse_amounts<'a>(pattern: &str, text: &'a str) -> BTreeMap<&'a str, u64> {
    let pattern = Regex::new(pattern).unwrap();
    (pattern.captures_iter(text))
        .map(|captures| {
            (
                captures.name("name").unwrap().as_str(),
                parse_amount(&captures["value"]),
            )
        })
        .collect()
}

#[test]
fn the_manual_states_every_limit() {
    let constants = parse_amounts(
        r"(?m)^pub const (?<name>\w+):[^=]+=\s+(?<value>[^;]+);",
        include_str!("../../crates/core/src/limits.rs"),
    );
    let rows = parse_amounts(
        r"(?m)^\|[^|]+\| (?<value>[^|]+) \|[^|]+\| `(?<name>\w+)` \|$",
        include_str!("../../docs/reference/limits.md"),
    );
    assert_eq!(
        constants["VERSION_BYTES"],
        charthouse_core::limits::VERSION_BYTES as u64
    );
    assert_eq!(
        rows, constants,
        "docs/reference/limits.md differs from the constants"
    );
}
