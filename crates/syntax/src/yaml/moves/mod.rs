//! Moves keys in a file of Helm values, and keeps the rest of the text.
//!
//! `plan` does a move on the parsed value, which defines the right result. `edit` does it on the
//! lines that `outline` assigns to each key, after `unfold` has given those keys lines of their own.
//! An edit is kept only if it parses to the right result. Otherwise `write` writes the file anew.

mod edit;
mod outline;
mod plan;
#[cfg(test)]
mod tests;
mod unfold;
mod write;

use charthouse_core::limits::NESTING;
use serde::de::IgnoredAny;

pub use self::plan::KeyMove;
use self::{outline::Outline, plan::read, write::Style};
use super::lines;
use crate::SyntaxError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Moved {
    pub text: String,
    /// False if the file had to be written anew, so that comments are lost.
    pub keeps_comments: bool,
}

/// Applies `moves` in order, skipping those whose `from` is absent.
///
/// A map is merged into a map at the target. Any other value at the target or on the way to it
/// stays, even null, and the entry is commented out. A parent that is left empty is removed. JSON
/// has no comments, so there an entry is removed instead of being commented out.
pub fn move_keys(text: &str, moves: &[KeyMove]) -> Result<Moved, SyntaxError> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let byte_order_mark = &text[..text.len() - body.len()];
    let mut value = read(body)?;
    let is_json = serde_json::from_str::<IgnoredAny>(body).is_ok();
    let style = Style::of(body);
    let added_newline = !body.ends_with(['\n', '\r']);
    let mut current = [body, if added_newline { style.newline } else { "" }].concat();
    let mut keeps_comments = true;
    for step in moves {
        if step.to.as_ref().is_some_and(|to| to.len() > NESTING) {
            return Err(unwritable());
        }
        let Some(plan) = plan::apply(&mut value, &step.from, step.to.as_deref()) else {
            continue;
        };
        let is_right = |text: &String| read(text).is_ok_and(|read| read == value);
        let edited = if is_json {
            write::json(&value, body, style)
        } else {
            let edit = |document| edit::document(document, step, &plan.refused, style);
            documents(&current).into_iter().map(edit).collect()
        };
        let edited = edited.filter(is_right);
        keeps_comments &= edited.is_some();
        current = edited
            .or_else(|| Some(write::yaml(&value, style)).filter(is_right))
            .ok_or_else(unwritable)?;
    }
    let shortened = current
        .strip_suffix(style.newline)
        .filter(|short| added_newline && read(short).is_ok_and(|read| read == value));
    Ok(Moved {
        text: [byte_order_mark, shortened.unwrap_or(&current)].concat(),
        keeps_comments,
    })
}

/// Splits `text` before each `---` line.
fn documents(text: &str) -> Vec<&str> {
    let starts = lines(text).filter(|(_, line)| line.split([' ', '\t']).next() == Some("---"));
    let mut copied = 0;
    let ends = starts.map(|(start, _)| start).chain([text.len()]);
    ends.map(|end| &text[std::mem::replace(&mut copied, end)..end])
        .collect()
}

impl Style {
    fn of(text: &str) -> Self {
        let mut newlines = ["\r\n", "\n", "\r"].into_iter();
        let width = |document| {
            let entries = Outline::read(document)?.entries;
            let mut widths = entries.iter();
            widths.find_map(|entry| entry.children.first()?.indent.checked_sub(entry.indent))
        };
        Self {
            newline: newlines.find(|end| text.contains(end)).unwrap_or("\n"),
            width: documents(text).into_iter().find_map(width).unwrap_or(2),
        }
    }
}

fn unwritable() -> SyntaxError {
    SyntaxError {
        position: None,
        message: "the moved values would be nested too deeply, or have a key that is too long"
            .to_owned(),
        help: "move the keys by hand".to_owned(),
    }
}
