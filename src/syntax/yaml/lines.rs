//! Lines as the parser counts them, which is what the positions in a YAML file refer to.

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
