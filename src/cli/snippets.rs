//! Formats findings for people, each with its location, its source line and the suggested fix.

use std::collections::BTreeMap;

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};
use charthouse_core::{Blob, Finding, Level};
use charthouse_syntax::text::strip_bom;

use super::terminal::Colour;
use crate::sys::text::{sanitize_char, sanitize_line};

/// Longer source lines are shortened to the part around the finding's column.
const WIDTH: usize = 120;

/// Formats each finding followed by a blank line. `sources` holds the files by the findings' paths.
pub(super) fn render(
    findings: &[Finding],
    sources: &BTreeMap<String, Blob>,
    colour: Colour,
) -> String {
    let renderer = match colour {
        Colour::On => Renderer::styled(),
        Colour::Off => Renderer::plain(),
    };
    let renderer = renderer.term_width(WIDTH);
    findings
        .iter()
        .map(|finding| renderer.render(&[group(finding, sources.get(&finding.path))]) + "\n\n")
        .collect()
}

fn group(finding: &Finding, source: Option<&Blob>) -> Group<'static> {
    use annotate_snippets::Level as Style;
    let level = match finding.level {
        Level::Error => Style::ERROR,
        Level::Warning => Style::WARNING,
        Level::Advice => Style::INFO.with_name("advice"),
    };
    let title = level.primary_title(sanitize_line(&finding.message));
    let path = sanitize_line(&finding.path);
    let snippet = finding.line.zip(source).and_then(|(line, source)| {
        let Excerpt { text, span } = Excerpt::of(source.bytes(), line, finding.column)?;
        let snippet = Snippet::source(text)
            .path(path.clone())
            .line_start(line as usize);
        Some(snippet.annotation(AnnotationKind::Primary.span(span)))
    });
    let origin = (snippet.is_none() && !path.is_empty())
        .then(|| Origin::path(sanitize_line(finding.location())));
    Group::with_title(title.id(finding.rule.id()))
        .elements(origin)
        .elements(snippet)
        .element(Style::HELP.message(sanitize_line(&finding.help)))
}

/// One source line, sanitized so that every character stays in its column.
struct Excerpt {
    text: String,
    /// The byte range of `text` to underline.
    span: std::ops::Range<usize>,
}

impl Excerpt {
    fn of(source: &[u8], line: u32, column: Option<u32>) -> Option<Self> {
        let source = strip_bom(source);
        // Only YAML treats a lone CR as a line ending. Other parsers see a file without LF as one
        // line, so a later line number in such a file must come from the YAML parser.
        let ends_in_cr = line > 1 && !source.contains(&b'\n');
        let end = if ends_in_cr { b'\r' } else { b'\n' };
        let line = (source.split(|&byte| byte == end)).nth(line.checked_sub(1)? as usize)?;
        let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
        let at = column.unwrap_or(1).saturating_sub(1) as usize;
        let mut characters = line.chars();
        let mut text: String = characters.by_ref().take(at).map(sanitize_char).collect();
        let start = text.len();
        text.extend(characters.next().map(sanitize_char));
        let span = start..text.len();
        let after = characters.take_while(|&c| c != '\r').take(2 * WIDTH);
        text.extend(after.map(sanitize_char).chain(['\n']));
        Some(Self { text, span })
    }
}

#[cfg(test)]
mod tests {
    use charthouse_core::{Position, Rule};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn show(source: &[u8], line: u32, column: u32, colour: Colour) -> String {
        let finding = Finding::new(Rule::TemplateSyntax, "a", "wrong", "fix it");
        let sources = BTreeMap::from([("a".to_owned(), Blob::new(source.to_vec()))]);
        render(&[finding.at(Position { line, column })], &sources, colour)
    }

    #[test]
    fn the_caret_is_under_the_reported_column() {
        let long = format!("{}X{}", "é".repeat(5000), "b".repeat(5000));
        let cases: [(&[u8], u32, u32); 8] = [
            (b"\xEF\xBB\xBFa X", 1, 3),
            (b"a\r\n\t\tX\r\n", 2, 3),
            (b"a\rb X\rc\r", 2, 3),
            (b"a\rb X\rc\r", 1, 5),
            ("éü X".as_bytes(), 1, 4),
            (b"caf\xE9 X", 1, 6),
            (b"\x1b[2J X", 1, 6),
            (long.as_bytes(), 1, 5001),
        ];
        for (source, line, column) in cases {
            let text = show(source, line, column, Colour::Off);
            let offset =
                |mark| (text.lines()).find_map(|line| line.chars().position(|c| c == mark));
            assert!(
                offset('X').is_some() && offset('X') == offset('^'),
                "{text}"
            );
            assert!(!text.contains(":::"), "{text}");
            assert!(text.contains(&format!("--> a:{line}:{column}\n")), "{text}");
            assert!(
                text.len() < 500 && !text.contains(['\r', '\u{feff}']),
                "{text}"
            );
        }
    }

    #[test]
    fn colour_is_used_when_requested() {
        assert!(show(b"a", 1, 1, Colour::On).contains("\x1b["));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn output_never_contains_control_characters(
            source in "[a\t\r\n\0\x1b\u{9b}é漢\u{301}\u{200d}\u{202e}]{0,30}[a\t漢\u{301}]{0,200}",
            line in 0..5u32,
            column in 0..250u32,
        ) {
            let text = show(source.as_bytes(), line, column, Colour::Off);
            prop_assert!(text.contains("fix it"));
            prop_assert!(text.chars().all(|c| c == '\n' || !c.is_control() && c != '\u{202e}'), "{:?}", text);
        }
    }
}
