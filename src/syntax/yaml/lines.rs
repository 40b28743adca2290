//! Lines as the parser counts them, which is what the positions in a YAML file refer to.

use crate::syntax::Position;

/// Each of these ends a line, and so does CR LF as one.
const BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// Each line without its end, and the offset at which it starts. The last one may be empty.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = Some(text);
    std::iter::from_fn(move || {
        let rest = next?;
        let (line, end) = rest.split_at(rest.find(BREAKS).unwrap_or(rest.len()));
        next = end.strip_prefix("\r\n").or(end.strip_prefix(BREAKS));
        Some((text.len() - rest.len(), line))
    })
}

/// The offset of `at`, or of the end of its line or of the text if it lies beyond them.
pub(crate) fn offset(text: &str, at: Position) -> usize {
    let Some((start, line)) = lines(text).nth(at.line.saturating_sub(1) as usize) else {
        return text.len();
    };
    let before = line.chars().take(at.column.saturating_sub(1) as usize);
    start + before.map(char::len_utf8).sum::<usize>()
}
