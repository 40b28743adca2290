//! How much of a package's text fits on a page.

use std::ops::Range;

/// The most bytes that `text` takes in HTML.
pub(super) fn escaped_len(text: &str) -> usize {
    text.len() + 5 * text.matches(['<', '>', '&', '"', '\'']).count()
}

/// Takes `cost` from what is `left`, if that is enough.
pub(super) fn spend(left: &mut usize, cost: usize) -> bool {
    left.checked_sub(cost).map(|rest| *left = rest).is_some()
}

/// No fewer than the bytes that the first `most` characters of `text` take in HTML or in a link.
pub(super) fn cost(text: &str, most: usize) -> usize {
    let of = |it: char| match it {
        '`' | '<' | '>' | '&' | '"' | '\'' => 7,
        it if it.is_ascii_alphanumeric() || it == '.' => 1,
        it => 3 * it.len_utf8(),
    };
    text.chars().take(most).map(of).sum()
}

/// Runs of items that each cost at most `budget`, or are one item. There is always a run.
pub(super) fn split(costs: impl Iterator<Item = usize>, budget: usize) -> Vec<Range<usize>> {
    let (mut runs, mut run, mut spent) = (Vec::new(), 0..0, 0);
    for cost in costs {
        if spent + cost > budget && !run.is_empty() {
            runs.push(run.clone());
            (run.start, spent) = (run.end, 0);
        }
        run.end += 1;
        spent += cost;
    }
    runs.push(run);
    runs
}
