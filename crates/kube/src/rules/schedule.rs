//! The schedule of a CronJob.

use std::ops::RangeInclusive;

const MONTHS: &[&str] = &[
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// The range of each field, and the names of its numbers.
const FIELDS: [(RangeInclusive<u32>, &[&str]); 5] = [
    (0..=59, &[]),
    (0..=23, &[]),
    (1..=31, &[]),
    (1..=12, MONTHS),
    (0..=6, DAYS),
];

pub(super) fn is_valid(schedule: &str) -> bool {
    if let Some(interval) = schedule.strip_prefix("@every ") {
        return is_duration(interval);
    }
    if let Some(name) = schedule.strip_prefix('@') {
        return matches!(
            name,
            "yearly" | "annually" | "monthly" | "weekly" | "daily" | "midnight" | "hourly"
        );
    }
    let fields = schedule.split_whitespace();
    fields.clone().count() == FIELDS.len()
        && fields.zip(&FIELDS).all(|(field, (range, names))| {
            field
                .split(',')
                .all(|term| term.is_empty() || is_term(term, range, names))
        })
}

fn is_term(term: &str, range: &RangeInclusive<u32>, names: &[&str]) -> bool {
    let (span, step) = term.split_once('/').unwrap_or((term, "1"));
    let (first, last) = span.split_once('-').unwrap_or((span, span));
    let number = |word: &str| {
        let named = range
            .clone()
            .zip(names)
            .find(|(_, name)| name.eq_ignore_ascii_case(word));
        named
            .map(|(number, _)| number)
            .or_else(|| word.parse().ok())
            .filter(|number| range.contains(number))
    };
    let is_span = matches!(first, "*" | "?")
        || number(first)
            .zip(number(last))
            .is_some_and(|(first, last)| first <= last);
    is_span && step.parse::<u64>().is_ok_and(|step| step > 0)
}

fn is_duration(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut units = text.split(is_numeric).filter(|unit| !unit.is_empty());
    text == "0"
        || text.starts_with(is_numeric)
            && !text.ends_with(is_numeric)
            && units.all(|unit| matches!(unit, "ns" | "us" | "µs" | "μs" | "ms" | "s" | "m" | "h"))
}
