//! Lines and positions as the YAML parser counts them.

use libyaml_safer::Mark;

use crate::{Position, text::LineBreaks};

/// Iterates over the lines without their line breaks, each with the offset at which it starts. The
/// last line may be empty.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let breaks = LineBreaks::Yaml.characters();
    let mut next = Some(text);
    std::iter::from_fn(move || {
        let rest = next?;
        let (line, end) = rest.split_at(rest.find(breaks).unwrap_or(rest.len()));
        next = end.strip_prefix("\r\n").or(end.strip_prefix(breaks));
        Some((text.len() - rest.len(), line))
    })
}

/// Returns the byte offset of `at`, clamped to the end of its line or of the text.
pub fn offset(text: &str, at: Position) -> usize {
    let Some((start, line)) = lines(text).nth(at.line.saturating_sub(1) as usize) else {
        return text.len();
    };
    let before = line.chars().take(at.column.saturating_sub(1) as usize);
    start + before.map(char::len_utf8).sum::<usize>()
}

pub(super) fn mark_offset(mark: Mark) -> usize {
    usize::try_from(mark.index).unwrap_or(usize::MAX)
}

/// Returns the position of `mark`, clamped to the end of `text`.
pub(super) fn mark_position(text: &str, mark: Mark) -> Position {
    if mark_offset(mark) > text.len() {
        return LineBreaks::Yaml.position(text, text.len());
    }
    let one_based = |index: u64| u32::try_from(index + 1).unwrap_or(u32::MAX);
    Position {
        line: one_based(mark.line),
        column: one_based(mark.column),
    }
}
