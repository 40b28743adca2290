//! Builds YAML errors, describing each parser error by the mistake that most likely caused it.

use charthouse_core::{limits::NESTING, shorten};
use libyaml_safer::Error;

use super::lines::{lines, mark_position};
use crate::{
    Position, SyntaxError,
    text::{self, LineBreaks},
};

pub(super) const QUOTE_TEMPLATE_HELP: &str =
    "put the whole value in quotes, as in \"{{ .Release.Name }}\"";

const QUOTE_HELP: &str = "put the value in quotes";

pub(super) fn error(
    at: Position,
    message: impl Into<String>,
    help: impl Into<String>,
) -> SyntaxError {
    SyntaxError {
        position: Some(at),
        // The message and the help may quote a key, a tag or an alias of any length.
        message: shorten(&message.into(), 400),
        help: shorten(&help.into(), 400),
    }
}

pub(super) fn too_deep(at: Position) -> SyntaxError {
    let message = format!("values are nested deeper than the limit of {NESTING} levels");
    error(at, message, "flatten the structure")
}

pub(super) fn parser_failure() -> SyntaxError {
    SyntaxError {
        position: None,
        message: "the YAML parser could not read the file".to_owned(),
        help: "remove unusual syntax, such as tags and directives".to_owned(),
    }
}

pub(super) fn parser_error(text: &str, cause: &Error) -> SyntaxError {
    let Some(mark) = cause.problem_mark() else {
        return find_control_character(text).unwrap_or_else(parser_failure);
    };
    let at = mark_position(text, mark);
    let start = cause
        .context_mark()
        .map_or(at, |mark| mark_position(text, mark));
    if let Some(conflict) = find_conflict_marker(text) {
        return conflict;
    }
    let suspect = no_break_after_key(text, at).unwrap_or(0);
    if let Some(error) = text::paste_error(text, suspect, LineBreaks::Yaml) {
        return error;
    }
    let line = |at: Position| {
        let (_, line) = lines(text).nth(at.line as usize - 1).unwrap_or_default();
        line
    };
    let found = line(at).chars().nth(at.column as usize - 1);
    let problem = cause.problem();
    let context = cause.context().unwrap_or_default();

    if problem.contains("tab character") || found == Some('\t') {
        let help = "replace the tab with spaces";
        return error(at, "a tab is used for indentation", help);
    }
    if context.ends_with("quoted scalar") {
        return if problem.contains("escape") || problem.contains("hexdecimal") {
            let help = r"write the backslash as `\\`, or use single quotes";
            error(
                at,
                "a backslash in double quotes does not start a valid escape",
                help,
            )
        } else {
            error(start, "this quote is never closed", "add the closing quote")
        };
    }
    // In a block, the error's context starts at the first key, which may be far from the mistake.
    let likely_cause = if context.starts_with("while parsing a block") {
        at
    } else {
        start
    };
    if let Some(at) = [at, likely_cause]
        .into_iter()
        .find(|&at| starts_template(line(at)))
    {
        let message = "an unquoted `{{` starts a YAML map, not a template";
        return error(at, message, QUOTE_TEMPLATE_HELP);
    }
    let (at, message, help) = match problem {
        "mapping values are not allowed in this context" => (
            at,
            "an unquoted value contains `: `",
            "put the value in quotes; if this is a key, line it up with the keys around it",
        ),
        "could not find expected ':'" => (
            start,
            "this line is neither `key: value` nor part of the value above",
            "write `: ` (with the space) after the key, or indent the line further",
        ),
        "block sequence entries are not allowed in this context" => (
            at,
            "a list item starts in the middle of a line",
            "move the `- ` to a line of its own, or put the value in quotes",
        ),
        "did not find expected key" | "did not find expected '-' indicator" => {
            if line(at)
                .chars()
                .take(at.column as usize - 1)
                .all(|c| c == ' ')
            {
                let help = "indent it like the keys or list items that it belongs with";
                (at, "this line does not fit the block above it", help)
            } else {
                let help = "put the whole value in one pair of quotes, and escape quotes inside it";
                (at, "there is more text after the end of the value", help)
            }
        }
        "did not find expected ',' or ']'" => (
            start,
            "the list that starts here is missing a `,` or its `]`",
            "add what is missing, and quote items that contain brackets",
        ),
        "did not find expected ',' or '}'" => (
            start,
            "the map that starts here is missing a `,` or its `}`",
            "add what is missing, and quote values that contain brackets",
        ),
        "did not find expected <document start>" => (
            at,
            "there is more text after the end of the document",
            "indent all top-level keys equally, or start a new document with `---`",
        ),
        "found unexpected ':'" => (
            at,
            "a `:` in brackets is not followed by a space",
            "add a space after it, or put the value in quotes",
        ),
        "found character that cannot start any token" => {
            let character = found.unwrap_or_default();
            return error(
                at,
                format!("an unquoted value cannot start with `{character}`"),
                QUOTE_HELP,
            );
        }
        _ if context.ends_with("alias") || context.ends_with("anchor") => (
            start,
            "a leading `*` or `&` must be followed by the name of an anchor",
            QUOTE_HELP,
        ),
        _ if context.ends_with("a tag") => (
            start,
            "a leading `!` must start a well-formed tag",
            QUOTE_HELP,
        ),
        _ if context.ends_with("block scalar") => (
            start,
            "text follows a leading `|` or `>` on the same line",
            "move the text to an indented line below, or put the value in quotes",
        ),
        _ => (
            at,
            problem,
            "check the brackets and indentation here, and quote values that contain punctuation",
        ),
    };
    error(at, message, help)
}

/// Returns the offset of a no-break space after a key. The parser reports its error on that entry
/// or on the next one.
fn no_break_after_key(text: &str, at: Position) -> Option<usize> {
    let entries: Vec<_> = lines(text)
        .take(at.line as usize)
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
        .collect();
    entries.iter().rev().take(2).find_map(|(start, line)| {
        let (key, value) = line.split_once(':')?;
        value.starts_with('\u{a0}').then_some(start + key.len() + 1)
    })
}

fn starts_template(line: &str) -> bool {
    line.split_once("{{").is_some_and(|(before, _)| {
        let before = before.trim();
        !before.contains(['"', '\'', '#']) && (before.is_empty() || before.ends_with([':', '-']))
    })
}

/// Searches the whole file, because a conflict often breaks the syntax far from its markers.
fn find_conflict_marker(text: &str) -> Option<SyntaxError> {
    let is_marker = |line: &str| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>");
    let (offset, _) = lines(text).find(|(_, line)| is_marker(line))?;
    Some(text::conflict_marker_error(
        LineBreaks::Yaml.position(text, offset),
    ))
}

fn find_control_character(text: &str) -> Option<SyntaxError> {
    let (offset, character) = text.char_indices().find(|&(_, c)| match c {
        '\t' | '\n' | '\r' | '\u{85}' => false,
        _ => c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
    })?;
    Some(error(
        LineBreaks::Yaml.position(text, offset),
        format!(
            "YAML does not allow the character U+{:04X}",
            u32::from(character)
        ),
        "remove it, or write it as an escape in double quotes",
    ))
}
