//! Splits the HTML of a long README into the parts of its page, and finds the part of each id.
//!
//! It reads HTML that has not been sanitised, so that a request sanitises only the part that it shows.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::markdown::{self, MAX_SERIALISER_WORK, Tag};
use crate::package::fixed_regex::fixed_regex;

/// The bytes of HTML that fill a part. The rest of the limit is for what sanitising adds.
const FULL_BYTES: usize = 470_000;
/// How full a part must be, in percent, to end before a heading, before a block, and anywhere.
const BEFORE_HEADING: usize = 55;
const BEFORE_BLOCK: usize = 75;
const ANYWHERE: usize = 90;
/// A part may end in a line that is longer than this.
const MAX_LINE_BYTES: usize = 4000;
/// The elements that are opened again if a part ends inside them.
const CONTAINERS: [&str; 14] = [
    "blockquote",
    "code",
    "details",
    "div",
    "li",
    "ol",
    "p",
    "pre",
    "section",
    "table",
    "tbody",
    "td",
    "tr",
    "ul",
];
const MAX_REOPENED: usize = 24;

static ID: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#"(?i)\s(?:id|name)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))"#));

/// What it takes to show some HTML.
#[derive(Clone, Copy, Default)]
struct Load {
    bytes: usize,
    slow_bytes: usize,
}

impl Load {
    fn add(&mut self, html: &str, added_bytes: usize) {
        self.bytes += html.len() + added_bytes;
        self.slow_bytes += (html.bytes())
            .filter(|byte| markdown::is_slow_to_serialise(*byte))
            .count();
    }

    /// Returns how much of a part this fills.
    fn percent(self) -> usize {
        let work = self.bytes.saturating_mul(self.slow_bytes);
        (self.bytes / (FULL_BYTES / 100)).max(work / (MAX_SERIALISER_WORK / 100))
    }
}

pub(super) struct ReadmeParts<'a> {
    html: &'a str,
    /// The offset of each part, and the start tags of the elements that are open there.
    starts: Vec<(usize, String)>,
    /// The offset of each id, which is in lower case.
    ids: HashMap<String, usize>,
}

/// The state of one pass over the HTML.
#[derive(Default)]
struct Splitter {
    starts: Vec<(usize, String)>,
    open: Vec<&'static str>,
    part: Load,
    whole: Load,
}

impl Splitter {
    /// Adds `piece`, which is at `offset`. It starts a part if the last is `percent` full.
    fn add(&mut self, offset: usize, piece: &str, added_bytes: usize, percent: usize) {
        if self.part.percent() >= percent {
            let tags = self.open.iter().take(MAX_REOPENED).map(|name| match *name {
                "details" => "<details open>".to_owned(),
                name => format!("<{name}>"),
            });
            self.starts.push((offset, tags.collect()));
            self.part = Load::default();
        }
        self.part.add(piece, added_bytes);
        self.whole.add(piece, added_bytes);
    }

    fn add_text(&mut self, mut offset: usize, mut text: &str) {
        while !text.is_empty() {
            let longest = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
            let end = (longest.find('\n').map(|newline| newline + 1))
                .or_else(|| longest.rfind([' ', '&']).filter(|at| *at > 0))
                .unwrap_or(longest.len());
            self.add(offset, &text[..end], 0, ANYWHERE);
            (offset, text) = (offset + end, &text[end..]);
        }
    }

    fn add_tag(&mut self, html: &str, tag: &Tag<'_>, link_bytes: usize) {
        let (added_bytes, percent) = match tag.name {
            _ if tag.is_end => (0, ANYWHERE),
            "h1" | "h2" | "h3" => (0, BEFORE_HEADING),
            "h4" | "h5" | "h6" | "li" | "p" | "pre" | "tr" => (0, BEFORE_BLOCK),
            "a" | "img" | "table" => (link_bytes, ANYWHERE),
            _ => (0, ANYWHERE),
        };
        self.add(
            tag.range.start,
            &html[tag.range.clone()],
            added_bytes,
            percent,
        );
        let Some(name) = (CONTAINERS.iter()).find(|name| name.eq_ignore_ascii_case(tag.name))
        else {
            return;
        };
        if !tag.is_end {
            return self.open.push(name);
        }
        let mut innermost = self.open.iter().rev().take(MAX_REOPENED);
        if let Some(depth) = innermost.position(|open| open == name) {
            self.open.truncate(self.open.len() - depth - 1);
        }
    }
}

impl<'a> ReadmeParts<'a> {
    /// Splits `html`, in which rewriting a link adds about `link_bytes`.
    pub(super) fn new(html: &'a str, link_bytes: usize) -> Self {
        let (mut splitter, mut ids, mut done) = (Splitter::default(), HashMap::new(), 0);
        splitter.starts.push((0, String::new()));
        for tag in markdown::tags(html) {
            splitter.add_text(done, &html[done..tag.range.start]);
            splitter.add_tag(html, &tag, link_bytes);
            for captures in ID.captures_iter(tag.attributes) {
                let (_, [id]) = captures.extract();
                ids.entry(id.to_lowercase()).or_insert(tag.range.start);
            }
            done = tag.range.end;
        }
        splitter.add_text(done, &html[done..]);
        let mut starts = splitter.starts;
        if splitter.whole.percent() < 100 {
            starts.truncate(1);
        }
        Self { html, starts, ids }
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len()
    }

    /// Returns the HTML of a part. Parts are numbered from 1.
    pub(super) fn html(&self, part: usize) -> Option<String> {
        let (start, reopened) = self.starts.get(part.checked_sub(1)?)?;
        let end = self
            .starts
            .get(part)
            .map_or(self.html.len(), |(next, _)| *next);
        Some(format!("{reopened}{}", &self.html[*start..end]))
    }

    /// Returns the number of the part that has the element `id`, which must be in lower case.
    pub(super) fn part_of(&self, id: &str) -> Option<usize> {
        let offset = self.ids.get(id)?;
        Some(self.starts.partition_point(|(start, _)| start <= offset))
    }
}
