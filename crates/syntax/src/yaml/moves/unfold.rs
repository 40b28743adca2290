//! Rewrites flow maps, aliases and `<<` so that a key can be edited by itself.

use libyaml_safer::TokenData;
use serde_json::Value;

use super::{
    outline::{Entry, Outline, comments},
    plan,
    write::{self, Style},
};
use crate::yaml::{
    events::tokens,
    lines::{lines, mark_offset},
    tree::Node,
};

/// Each rewrite removes a flow map, an alias, a `<<` or a repeated key from a path.
const MAX_REWRITES: usize = 32;

/// Makes block maps of the maps that lead to `path`, with at most one entry for each of its keys.
/// An empty map becomes null, so the caller must add an entry to it.
pub(super) fn path(mut text: String, path: &[String], style: Style) -> Option<String> {
    'rewritten: for _ in 0..MAX_REWRITES {
        let outline = Outline::read(&text)?;
        let along = outline.along(path);
        for (depth, key) in path.iter().enumerate().take(along.len() + 1) {
            let parent = depth.checked_sub(1).map(|above| along[above]);
            let entries = parent.map_or(&outline.entries, |parent| &parent.children);
            let mut same = entries.iter().filter(|entry| entry.has_key(key));
            let merge = entries
                .iter()
                .find(|entry| entry.key.is_none() && merged_keys(&outline, entry).contains(key));
            text = if let Some(parent) = parent
                && entries.is_empty()
                && let Value::Object(map) = outline.value(parent.value)?
            {
                let children = style.entries(parent.indent + style.width, map.iter());
                to_block(&outline, parent, &children, style)?
            } else if let (Some(overridden), Some(_)) = (same.next(), same.next()) {
                outline.comment_out(overridden)
            } else if let Some(merge) = merge {
                let (root, keys) = (outline.value(0)?, merged_keys(&outline, merge));
                let map = plan::get(&root, &path[..depth])?.as_object()?;
                let added = map.iter().filter(|(key, _)| {
                    keys.contains(key) && !entries.iter().any(|entry| entry.has_key(key))
                });
                let kept = style.lines(merge.indent, comments(&outline.text(merge)));
                outline.replace(merge, &(kept + &style.entries(merge.indent, added)))
            } else {
                continue;
            };
            continue 'rewritten;
        }
        return Some(text);
    }
    None
}

fn merged_keys(outline: &Outline, merge: &Entry) -> Vec<String> {
    let sources = match outline.value(merge.value) {
        Some(Value::Array(sources)) => sources,
        single => Vec::from_iter(single),
    };
    let maps = sources.iter().filter_map(Value::as_object);
    maps.flat_map(|map| map.keys().cloned()).collect()
}

/// Replaces the flow map or alias that is the value of `entry` with the lines in `children`.
fn to_block(outline: &Outline, entry: &Entry, children: &str, style: Style) -> Option<String> {
    let text = outline.text(entry);
    // A block map with `?` keys has no entries in the outline either.
    let mut blocks = tokens(&text).filter(|token| token.data == TokenData::BlockMappingStart);
    if blocks.nth(1).is_some() {
        return None;
    }
    let mut bounds = tokens(&text).filter(|token| {
        matches!(
            token.data,
            TokenData::FlowMappingStart | TokenData::FlowMappingEnd | TokenData::Alias { .. }
        )
    });
    let first = bounds.next()?;
    let start = mark_offset(first.start_mark);
    let end = mark_offset(bounds.last().unwrap_or(first).end_mark);
    let (key, rest) = (text.get(..start)?.trim_end(), text.get(end..)?);
    let (trailing, below) = rest.split_at(lines(rest).nth(1)?.0);
    let inner = style.lines(entry.indent + style.width, comments(text.get(start..end)?));
    Some(outline.replace(entry, &[key, trailing, &inner, children, below].concat()))
}

/// Returns each alias in the order of the text, with the node that it refers to.
pub(super) fn aliases(outline: &Outline) -> Vec<(usize, usize)> {
    let (mut found, mut pending) = (Vec::new(), vec![0]);
    while let Some(index) = pending.pop() {
        if let Node::Alias(target) = outline.tree.node(index) {
            found.push((index, target));
        }
        pending.extend(outline.tree.children(index));
    }
    found.sort_unstable();
    found
}

/// Replaces the aliases of the nodes in `targets` with their values.
pub(super) fn expand_aliases(outline: &Outline, targets: &[usize]) -> Option<String> {
    let mut lines: Vec<_> = outline.lines.iter().map(ToString::to_string).collect();
    for (alias, target) in aliases(outline).into_iter().rev() {
        if targets.contains(&target) {
            let (line, offset) = outline.locate(alias)?;
            let (before, name) = lines[line].split_at_checked(offset)?;
            let in_name = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
            let after = name.strip_prefix('*')?.trim_start_matches(in_name);
            lines[line] = [before, &write::flow(&outline.value(target)?), after].concat();
        }
    }
    Some(lines.concat())
}
