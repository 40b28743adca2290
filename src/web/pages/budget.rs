//! Estimates of HTML size, which keep each page within its size limit.

use std::ops::Range;

/// Returns an upper bound on the size of `text` after HTML escaping.
pub(super) fn escaped_len(text: &str) -> usize {
    text.len() + 5 * text.matches(['<', '>', '&', '"', '\'']).count()
}

/// Subtracts `cost` from `remaining` and returns true, or returns false if too little remains.
pub(super) fn try_spend(remaining: &mut usize, cost: usize) -> bool {
    remaining
        .checked_sub(cost)
        .map(|rest| *remaining = rest)
        .is_some()
}

/// Returns an upper bound on the size of the first `max_chars` characters of `text`, in HTML or in
/// a link.
pub(super) fn cost(text: &str, max_chars: usize) -> usize {
    let char_cost = |character: char| match character {
        '`' | '<' | '>' | '&' | '"' | '\'' => 7,
        character if character.is_ascii_alphanumeric() || character == '.' => 1,
        character => 3 * character.len_utf8(),
    };
    text.chars().take(max_chars).map(char_cost).sum()
}

/// Splits items into consecutive ranges that each cost at most `budget` or have a single item. It
/// always returns at least one range.
pub(super) fn split(costs: impl Iterator<Item = usize>, budget: usize) -> Vec<Range<usize>> {
    let (mut ranges, mut range, mut spent) = (Vec::new(), 0..0, 0);
    for cost in costs {
        if spent + cost > budget && !range.is_empty() {
            ranges.push(range.clone());
            (range.start, spent) = (range.end, 0);
        }
        range.end += 1;
        spent += cost;
    }
    ranges.push(range);
    ranges
}
