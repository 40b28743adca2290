//! Does a move on the lines of one document.

use std::ops::Range;

use libyaml_safer::TokenData;

use super::{
    outline::{Entry, Outline, comments, indent_of},
    plan::{self, KeyMove, read},
    unfold,
    write::{self, Style},
};
use crate::yaml::{events::tokens, lines::mark_offset};

/// The number of anchors for which another edit is tried, to see whether their aliases can stay.
const ANCHOR_ATTEMPTS: usize = 32;

/// Edits one document. `refused` has the parts of the moved value to comment out, which depend on
/// the other documents too.
pub(super) fn document(
    text: &str,
    step: &KeyMove,
    refused: &[Vec<String>],
    style: Style,
) -> Option<String> {
    let mut expected = read(text).ok()?;
    let mut refused: Vec<_> = (refused.iter())
        .map(|part| [&step.from[..], part].concat())
        .collect();
    refused.retain(|path| plan::apply(&mut expected, path, None).is_some());
    let plan = plan::apply(&mut expected, &step.from, step.to.as_deref());
    let attempt = |mut text: String| {
        for path in &refused {
            text = unfold::path(text, path, style)?;
            let outline = Outline::read(&text)?;
            text =
                outline.comment_out(outline.along(path).get(removed_at(&outline, path, &[])?)?);
        }
        if let (Some(plan), Some(to)) = (&plan, &step.to) {
            for part in &plan.placed {
                text = unfold::path(text, &[&step.from[..], part].concat(), style)?;
            }
            for part in &plan.placed {
                // Any entry at `from` is about to be removed, so it must not be unfolded.
                let mut path = [to, &part[..]].concat();
                if path.starts_with(&step.from) {
                    path.truncate(step.from.len());
                }
                text = unfold::path(text, &path, style)?;
            }
            text = relocate(&Outline::read(&text)?, &step.from, to, &plan.placed, style)?;
        }
        (read(&text).ok()? == expected).then_some(text)
    };
    attempt(text.to_owned()).or_else(|| {
        // An alias may be in the way, if its anchor has changed or now comes after it.
        let outline = Outline::read(text)?;
        let (_, mut targets): (Vec<_>, Vec<_>) = unfold::aliases(&outline).into_iter().unzip();
        targets.sort_unstable();
        targets.dedup();
        let mut best = attempt(unfold::expand_aliases(&outline, &targets)?)?;
        for index in (0..targets.len().min(ANCHOR_ATTEMPTS)).rev() {
            let fewer = [&targets[..index], &targets[index + 1..]].concat();
            if let Some(edited) = unfold::expand_aliases(&outline, &fewer).and_then(attempt) {
                (best, targets) = (edited, fewer);
            }
        }
        Some(best)
    })
}

/// Returns the depth of the outermost entry that goes away with the entry at `from`.
fn removed_at(outline: &Outline, from: &[String], to: &[String]) -> Option<usize> {
    let along = outline.along(from);
    let stays = |depth: &usize| {
        let gets_entry = to.len() > *depth && to.starts_with(&from[..*depth]);
        along[depth - 1].children.len() > 1 || gets_entry
    };
    (along.len() == from.len()).then(|| (1..from.len()).rfind(stays).unwrap_or(0))
}

/// Removes the entry at `from`, and inserts its `parts` below `to`.
fn relocate(
    outline: &Outline,
    from: &[String],
    to: &[String],
    parts: &[Vec<String>],
    style: Style,
) -> Option<String> {
    let sources = outline.along(from);
    let removed = *sources.get(removed_at(outline, from, to)?)?;
    let find = |part: &Vec<String>| {
        let path = [from, part].concat();
        let entry = *outline.along(&path).get(path.len() - 1)?;
        Some((entry, [to, part].concat()))
    };
    let mut parts = parts.iter().map(find).collect::<Option<Vec<_>>>()?;
    parts.sort_by_key(|(entry, _)| entry.line);

    // Each insertion has a line and an indentation. At one line, the deeper ones must come first.
    let mut insertions = Vec::new();
    let mut taken = removed.start;
    for (index, (entry, path)) in parts.iter().enumerate() {
        let mut parents = outline.along(path.split_last()?.1);
        let gone = parents.iter().position(|kept| kept.line == removed.line);
        parents.truncate(gone.unwrap_or(parents.len()));
        let depth = parents.len();
        let siblings = (parents.last()).map_or(&outline.entries, |parent| &parent.children);
        let source = (sources.get(depth)).filter(|_| from.starts_with(&path[..depth]));
        let (line, outer) = match source.copied().or(siblings.last()) {
            Some(sibling) => (sibling.end, sibling.indent),
            None => (
                parents.last()?.line + 1,
                parents.last()?.indent + style.width,
            ),
        };
        let (key, missing) = path[depth..].split_last()?;
        let (mut text, mut indent) = (String::new(), outer);
        for parent in missing {
            text += &style.lines(indent, [format!("{}:", write::string(parent))]);
            indent += style.width;
        }
        // The lines around the parts are those of removed parents, whose comments are kept.
        let kept = |range: Range<usize>| {
            let lines = outline.lines.get(range)?.iter();
            Some(style.lines(indent, lines.flat_map(|line| comments(line))))
        };
        text += &kept(taken..entry.start)?;
        text += &moved_lines(outline, entry, key, indent)?;
        taken = entry.end;
        if index + 1 == parts.len() {
            text += &kept(taken..removed.end)?;
        }
        insertions.push((line, outer, text));
    }
    insertions.sort_by_key(|(line, indent, _)| (*line, std::cmp::Reverse(*indent)));

    let mut lines = outline.lines.clone();
    lines[removed.start..removed.end].fill("");
    for (line, _, text) in insertions.iter().rev() {
        lines.insert(*line, text);
    }
    Some(lines.concat())
}

/// Returns the lines of `entry` with a new key and a new indentation.
fn moved_lines(outline: &Outline, entry: &Entry, key: &str, indent: usize) -> Option<String> {
    let mut lines = outline.lines[entry.start..entry.end].to_vec();
    let renamed;
    if !entry.has_key(key) {
        let text = outline.text(entry);
        let colon = tokens(&text).find(|token| matches!(token.data, TokenData::Value))?;
        let rest = outline.lines[entry.line].get(mark_offset(colon.start_mark)..)?;
        renamed = [&" ".repeat(entry.indent), &write::string(key), rest].concat();
        lines[entry.line - entry.start] = &renamed;
    }
    let shift = |line: &str| {
        if line.starts_with(['\r', '\n']) {
            return line.to_owned();
        }
        let width = (indent_of(line) + indent).saturating_sub(entry.indent);
        " ".repeat(width) + line.trim_start_matches(' ')
    };
    Some(lines.into_iter().map(shift).collect())
}
