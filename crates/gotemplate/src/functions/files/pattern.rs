//! The patterns of `.Files.Glob`. Unlike those of `.helmignore`, they have `**` and `{a,b}`, and
//! other rules for classes.

use std::{ops::RangeInclusive, str::Chars};

use bstr::ByteSlice as _;

use crate::{fault::Limit, heap::Heap};

pub(super) struct Pattern(Vec<Part>);

enum Part {
    Literal(String),
    /// One character. `?` is the class of everything but a slash.
    Class {
        is_negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
    /// `*`, which doesn't match a slash.
    Star,
    DoubleStar,
    Alternatives(Vec<Vec<Part>>),
}

impl Pattern {
    /// Returns `None` if the pattern is malformed.
    pub(super) fn parse(heap: &Heap<'_>, text: &[u8]) -> Result<Option<Self>, Limit> {
        // A byte can make a part, and the vector that contains it.
        heap.check_room(text.len().saturating_mul(4 * size_of::<Part>()))?;
        heap.step(2 * text.len())?;
        match str::from_utf8(text) {
            Ok(text) if !text.contains(char::REPLACEMENT_CHARACTER) => {
                let parsed = sequence(heap, &mut text.chars(), 0)?;
                Ok(parsed.map(|(parts, _)| Self(parts)))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn matches(&self, heap: &Heap<'_>, path: &[u8]) -> Result<bool, Limit> {
        // Helm lets the two ends overlap in this form only, so `a/**/b` matches `a/b`.
        if let [Part::Literal(start), Part::DoubleStar, Part::Literal(end)] = &self.0[..] {
            heap.scan(path.len())?;
            return Ok(path.starts_with_str(start) && path.ends_with_str(end));
        }
        Ok(advance(heap, &self.0, path, vec![0])?.last() == Some(&path.len()))
    }
}

/// Parses up to the end of the text or of an alternative. Also returns whether a comma ended it.
fn sequence(
    heap: &Heap<'_>,
    rest: &mut Chars<'_>,
    depth: usize,
) -> Result<Option<(Vec<Part>, bool)>, Limit> {
    heap.visit(depth, 0)?;
    let mut parts = Vec::new();
    while let Some(character) = rest.next() {
        let part = match character {
            ',' | '}' if depth > 0 => return Ok(Some((parts, character == ','))),
            '*' if skip(rest, '*') => Some(Part::DoubleStar),
            '*' => Some(Part::Star),
            '?' => Some(Part::Class {
                is_negated: true,
                ranges: vec!['/'..='/'],
            }),
            '[' => class(rest),
            '{' => alternatives(heap, rest, depth + 1)?,
            _ => {
                let literal = unescape(character, rest);
                match parts.last_mut() {
                    Some(Part::Literal(text)) => text.extend(literal),
                    _ => parts.push(Part::Literal(literal.into_iter().collect())),
                }
                continue;
            }
        };
        let Some(part) = part else { return Ok(None) };
        parts.push(part);
    }
    Ok(Some((parts, false)))
}

fn alternatives(
    heap: &Heap<'_>,
    rest: &mut Chars<'_>,
    depth: usize,
) -> Result<Option<Part>, Limit> {
    let mut alternatives = Vec::new();
    while let Some((parts, has_more)) = sequence(heap, rest, depth)? {
        alternatives.push(parts);
        if !has_more {
            return Ok(Some(Part::Alternatives(alternatives)));
        }
    }
    Ok(None)
}

/// A class has either one range or a list of characters.
fn class(rest: &mut Chars<'_>) -> Option<Part> {
    let is_negated = skip(rest, '!');
    let mut ranges = Vec::new();
    if rest.clone().nth(1) == Some('-') && !rest.as_str().starts_with(']') {
        ranges.push(rest.next()?..=rest.nth(1)?);
        skip(rest, ']').then_some(())?;
    } else {
        while !skip(rest, ']') {
            let member = unescape(rest.next()?, rest)?;
            ranges.push(member..=member);
        }
    }
    let is_valid = ranges.first().is_some_and(|range| !range.is_empty());
    is_valid.then_some(Part::Class { is_negated, ranges })
}

fn skip(rest: &mut Chars<'_>, wanted: char) -> bool {
    rest.as_str().starts_with(wanted) && rest.next().is_some()
}

fn unescape(character: char, rest: &mut Chars<'_>) -> Option<char> {
    match character {
        '\\' => rest.next(),
        _ => Some(character),
    }
}

/// Returns the offsets in `path` at which `parts` can end, if they start at any of `offsets`. Both
/// are in ascending order. Following all offsets at once avoids exponential backtracking.
fn advance(
    heap: &Heap<'_>,
    parts: &[Part],
    path: &[u8],
    mut offsets: Vec<usize>,
) -> Result<Vec<usize>, Limit> {
    for part in parts {
        let Some(&first) = offsets.first() else { break };
        heap.step(2 + offsets.len() / 2)?;
        match part {
            Part::Literal(text) => {
                heap.scan(offsets.len() * text.len().min(path.len()))?;
                offsets.retain(|at| path[*at..].starts_with_str(text));
                offsets.iter_mut().for_each(|at| *at += text.len());
            }
            Part::Class { is_negated, ranges } => {
                heap.scan(offsets.len() * ranges.len())?;
                offsets.retain_mut(|at| {
                    let (character, length) = bstr::decode_utf8(&path[*at..]);
                    *at += length;
                    character.is_some_and(|c| {
                        ranges.iter().any(|range| range.contains(&c)) != *is_negated
                    })
                });
            }
            Part::Star | Part::DoubleStar => {
                heap.step((path.len() - first) / 4)?;
                let stops_at_slash = matches!(part, Part::Star);
                let mut starts = std::mem::take(&mut offsets).into_iter().peekable();
                let mut is_reached = false;
                for at in first..=path.len() {
                    is_reached |= starts.next_if_eq(&at).is_some();
                    let byte = path.get(at).copied().unwrap_or_default();
                    if is_reached && byte & 0xc0 != 0x80 {
                        offsets.push(at);
                    }
                    is_reached &= !(stops_at_slash && byte == b'/');
                }
            }
            Part::Alternatives(alternatives) => {
                let starts = std::mem::take(&mut offsets);
                for alternative in alternatives {
                    heap.step(2 + starts.len() + offsets.len())?;
                    offsets.extend(advance(heap, alternative, path, starts.clone())?);
                    offsets.sort();
                    offsets.dedup();
                }
            }
        }
    }
    Ok(offsets)
}
