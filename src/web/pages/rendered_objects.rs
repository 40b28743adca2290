//! The objects that a chart renders, on the "Try your values" page. Each line links to the line of
//! the template that wrote it.

use std::{collections::HashMap, ops::Range};

use askama::Template;
use charthouse_core::{Digest, VersionId, shorten};

use super::{
    Site, Tab,
    budget::{self, cost, escaped_len, try_spend},
};
use crate::analysis::install::{ListedDocument, ListedLine, Listing, ObjectRole, ObjectSummary};

/// The maximum bytes of HTML for the headings of all objects.
const MAX_HEADING_BYTES: usize = 250_000;
/// The maximum bytes of HTML for the lines that nobody asked for. They are sent after each edit.
const MAX_UNASKED_BYTES: usize = 200_000;
/// An object whose lines take more than this is shown in parts.
const MAX_PART_BYTES: usize = 120_000;
const MAX_LINE_CHARS: usize = 2000;
const MAX_REQUESTS: usize = 50;
/// If the objects have more lines than this, they start collapsed.
const MAX_OPEN_LINES: usize = 600;

#[derive(Template)]
#[template(path = "rendered_objects.html")]
pub(super) struct RenderedObjects<'a> {
    listing: &'a Listing,
    form_link: String,
    rows: Vec<Row<'a>>,
    /// The link to each file that a line comes from.
    links: HashMap<&'a str, String>,
}

struct Row<'a> {
    document: &'a ListedDocument,
    /// It stays the same when the values change. The form's field `show` is `PART:KEY`.
    key: String,
    parts: Vec<Range<usize>>,
    /// The part whose lines are in the page, starting at 1.
    shown: Option<usize>,
    is_open: bool,
}

impl<'a> RenderedObjects<'a> {
    /// The HTML takes at most `room` bytes. The objects that the form asks for come first.
    pub(super) fn new(site: Site<'a>, id: &VersionId, listing: &'a Listing, room: usize) -> Self {
        let mut links = HashMap::new();
        let lines = listing
            .documents
            .iter()
            .flat_map(|document| &document.lines);
        let origins = lines.filter_map(|line| Some(&*line.origin.as_ref()?.0));
        let crd_files = listing
            .documents
            .iter()
            .filter(|document| document.lines.is_empty());
        for path in origins.chain(crd_files.map(|document| document.object.template.as_str())) {
            (links.entry(path)).or_insert_with(|| site.tab_link(id, Tab::Source(path.to_owned())));
        }
        let line_cost = |line: &ListedLine| {
            let text = &line.text[..line.text.floor_char_boundary(4 * MAX_LINE_CHARS)];
            let origin = (line.origin.as_ref())
                .map_or(0, |(path, _)| 50 + links[&**path].len() + escaped_len(path));
            30 + escaped_len(text) + origin
        };
        let form_link = site.tab_link(id, Tab::Try);

        let mut heading_room = MAX_HEADING_BYTES.min(room / 2);
        let mut room = room - heading_room;
        let rows = listing.documents.iter().map_while(|document| {
            let ObjectSummary {
                kind,
                name,
                template,
                ..
            } = &document.object;
            let texts = [kind, name, template, template].map(|text| cost(text, usize::MAX));
            let heading = 550 + 2 * form_link.len() + texts.iter().sum::<usize>();
            try_spend(&mut heading_room, heading).then(|| Row {
                document,
                key: format!("{:.12}-{}", Digest::of(template), document.index),
                parts: budget::split(document.lines.iter().map(line_cost), MAX_PART_BYTES),
                shown: None,
                is_open: false,
            })
        });
        let mut rows = Vec::from_iter(rows);
        room += heading_room;

        let show = |row: &mut Row<'_>, part: usize, room: &mut usize| {
            let lines = row.lines(part).iter();
            if row.shown.is_none() && try_spend(room, lines.map(line_cost).sum()) {
                row.shown = Some(part);
            }
        };
        for (part, key) in requests(site) {
            if let Some(row) = rows.iter_mut().find(|row| row.key == key) {
                show(row, part.clamp(1, row.parts.len()), &mut room);
                row.is_open = true;
            }
        }
        let mut room = room.min(MAX_UNASKED_BYTES);
        let line_count: usize = rows.iter().map(|row| row.document.lines.len()).sum();
        for row in rows.iter_mut().filter(|row| row.parts.len() == 1) {
            show(row, 1, &mut room);
            row.is_open |= line_count <= MAX_OPEN_LINES && !row.document.lines.is_empty();
        }
        Self {
            listing,
            form_link,
            rows,
            links,
        }
    }

    fn link(&self, path: &str) -> &str {
        self.links.get(path).map_or("", String::as_str)
    }

    fn object_count(&self) -> usize {
        let documents = self.listing.documents.iter();
        documents.map(|document| document.object_count).sum()
    }
}

/// Returns the part and the key of each object that the form asks for.
fn requests(site: Site<'_>) -> impl Iterator<Item = (usize, &str)> {
    let fields = site.live.into_iter().flat_map(|live| live.fields);
    let values = fields.filter(|(name, _)| name == "show").take(MAX_REQUESTS);
    values.filter_map(|(_, value)| {
        let (part, key) = value.split_once(':')?;
        Some((part.parse().ok()?, key))
    })
}

impl<'a> Row<'a> {
    fn lines(&self, part: usize) -> &'a [ListedLine] {
        &self.document.lines[self.parts[part - 1].clone()]
    }

    fn has_cut_lines(&self, part: usize) -> bool {
        (self.lines(part).iter()).any(|line| line.text.chars().nth(MAX_LINE_CHARS).is_some())
    }

    /// Returns a digest of the whole text, by which the script notices a change.
    fn digest(&self) -> String {
        let lines = self.document.lines.iter();
        format!("{:.12}", Digest::of_parts(lines.map(|line| &line.text)))
    }

    /// Returns the label and the number of each part that the user can ask for next.
    fn buttons(&self) -> Vec<(&'static str, usize)> {
        let Some(part) = self.shown else {
            return vec![("Show its lines", 1)];
        };
        let buttons = [("Earlier lines", part - 1), ("Later lines", part + 1)].into_iter();
        (buttons.filter(|(_, part)| (1..=self.parts.len()).contains(part))).collect()
    }
}

/// Returns how Helm treats an object, unless it is an ordinary one.
pub(super) fn role_label(object: &ObjectSummary) -> Option<&'static str> {
    match object.role {
        ObjectRole::Resource => None,
        ObjectRole::Hook => Some("hook"),
        ObjectRole::Test => Some("test"),
        ObjectRole::CrdFile => Some("from crds/"),
    }
}
