//! Splits a changelog, an upgrade guide or a README into a section for each release.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use charthouse_core::{Files, Name, PackagePath, Version, files};
use charthouse_syntax::text;
use comrak::nodes::{Node, NodeValue};
use regex::Regex;

use super::headings::{announces_break, is_about_upgrading, release_of};
use crate::package::{fixed_regex::fixed_regex, link_definitions::link_definitions};

/// Only this much of a document is searched. The newest releases are usually at the top.
const MAX_DOCUMENT_BYTES: usize = 2 << 20;
const MAX_TOTAL_BYTES: usize = 6 << 20;
const MAX_TARGET_BYTES: usize = 1000;

static LINK_LABEL: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\[[^\[\]\n]+\]"));

/// What one document says about one release.
pub(crate) struct Note {
    pub(crate) version: Version,
    pub(crate) path: PackagePath,
    /// The section as Markdown, without its heading.
    pub(crate) text: String,
    /// The parts of `text` that users should read before they upgrade. It may be empty.
    pub(crate) for_upgrading: String,
}

#[derive(Clone, Copy, PartialEq)]
enum DocumentKind {
    UpgradeGuide,
    Changelog,
    /// Only its sections on upgrading and on changes are read.
    Readme,
}

impl DocumentKind {
    fn of_name(path: &str) -> Option<Self> {
        let path = path.to_ascii_lowercase().replace(['-', '_'], "");
        let name = path.strip_prefix("docs/").unwrap_or(&path);
        let (stem, extension) = name.split_once('.').unwrap_or((name, "md"));
        let kind = match stem.strip_suffix("guide").unwrap_or(stem) {
            "upgrade" | "upgrades" | "upgrading" | "upgradenotes" | "migration" | "migrations"
            | "migrating" | "breakingchanges" => Self::UpgradeGuide,
            "changelog" | "changes" | "history" | "news" | "releasenotes" | "releases" => {
                Self::Changelog
            }
            _ => return None,
        };
        matches!(extension, "md" | "markdown" | "txt").then_some(kind)
    }
}

/// Returns whether the file at `path` is a changelog or an upgrade guide.
pub(crate) fn is_notes_file(path: &str) -> bool {
    DocumentKind::of_name(path).is_some()
}

/// Returns the notes in `files` on the releases after `old`, up to and including `new`, and a
/// reason for each document that was not read in full.
pub(crate) fn notes_between(
    name: &Name,
    files: &Files,
    [old, new]: [&Version; 2],
) -> (Vec<Note>, Vec<String>) {
    let named = files
        .iter()
        .filter_map(|(path, blob)| Some((path, blob, DocumentKind::of_name(path)?)));
    let readme = files::readme(files).map(|(path, blob)| (path, blob, DocumentKind::Readme));
    let (mut notes, mut gaps, mut unread_bytes) = (Vec::new(), Vec::new(), MAX_TOTAL_BYTES);
    for (path, blob, kind) in named.chain(readme) {
        let whole = match text::decode(blob.bytes()) {
            Ok(whole) => whole,
            Err(error) => {
                gaps.push(format!("{path}: {}", error.message));
                continue;
            }
        };
        let start = &whole[..whole.floor_char_boundary(MAX_DOCUMENT_BYTES.min(unread_bytes))];
        unread_bytes -= start.len();
        if start.len() < whole.len() {
            gaps.push(format!("{path} is too long to search to its end"));
        }
        let text = start.replace("\r\n", "\n").replace('\r', "\n");
        let document = Document::parse(&text);
        for (version, blocks) in document.sections(name, kind) {
            // The notes on a release also apply to its prereleases.
            let is_reached = version <= *new || version == new.release();
            if version <= *old || !is_reached || blocks.is_empty() {
                continue;
            }
            let blocks = &document.blocks[blocks];
            let text = document.markdown(blocks.iter().map(|block| &block.lines));
            notes.push(Note {
                version,
                path: path.clone(),
                for_upgrading: match kind {
                    DocumentKind::Changelog => document.upgrade_steps(blocks),
                    DocumentKind::UpgradeGuide | DocumentKind::Readme => text.clone(),
                },
                text,
            });
        }
    }
    (notes, gaps)
}

struct Document<'a> {
    lines: Vec<&'a str>,
    blocks: Vec<Block>,
    /// The target of each link, by its label in lower case.
    definitions: HashMap<String, &'a str>,
}

/// A top-level element of a document.
struct Block {
    /// Its lines, with the blank ones that follow it.
    lines: Range<usize>,
    kind: BlockKind,
}

enum BlockKind {
    Heading {
        level: u8,
        text: String,
    },
    /// A paragraph that is all bold, which authors use as a heading.
    Label(String),
    /// The lines of each item.
    List(Vec<Range<usize>>),
    Other,
}

impl<'a> Document<'a> {
    fn parse(text: &'a str) -> Self {
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        let arena = comrak::Arena::new();
        let root = comrak::parse_document(&arena, text, &comrak::Options::default());
        let blocks = children_with_lines(root, lines.len()).map(|(node, lines)| {
            let only_child = node
                .first_child()
                .filter(|child| child.next_sibling().is_none());
            let is_bold =
                |child: Node<'_>| matches!(child.data.borrow().value, NodeValue::Strong(_));
            let kind = match &node.data.borrow().value {
                NodeValue::Heading(heading) => BlockKind::Heading {
                    level: heading.level,
                    text: visible_text(node),
                },
                NodeValue::Paragraph if only_child.is_some_and(is_bold) => {
                    BlockKind::Label(visible_text(node))
                }
                NodeValue::List(_) => {
                    let items = children_with_lines(node, lines.end);
                    BlockKind::List(items.map(|(_, lines)| lines).collect())
                }
                _ => BlockKind::Other,
            };
            Block { lines, kind }
        });
        let definitions =
            link_definitions(text).filter(|(_, target)| target.len() <= MAX_TARGET_BYTES);
        Self {
            blocks: blocks.collect(),
            definitions: definitions.collect(),
            lines,
        }
    }

    /// Returns each release that has a heading, with the blocks under that heading.
    fn sections(&self, name: &Name, kind: DocumentKind) -> Vec<(Version, Range<usize>)> {
        let mut sections: Vec<(Version, Range<usize>)> = Vec::new();
        // These are the levels of the headings of the current release, and of the README's current
        // chapter on upgrading.
        let (mut release_level, mut chapter_level) = (None::<u8>, None::<u8>);
        for (index, block) in self.blocks.iter().enumerate() {
            if let BlockKind::Heading { level, text } = &block.kind {
                let is_chapter = is_about_upgrading(text) || text.to_lowercase().contains("change");
                chapter_level = (chapter_level.filter(|chapter| level > chapter))
                    .or(is_chapter.then_some(*level));
                let is_nested = release_level.is_some_and(|release| *level > release);
                let release = release_of(text, name).filter(|release| match kind {
                    DocumentKind::Readme => release.is_certain && chapter_level.is_some(),
                    _ => release.is_certain || !is_nested,
                });
                if let Some(release) = release {
                    sections.push((release.version, index + 1..index + 1));
                    release_level = Some(*level);
                    continue;
                }
                // Some changelogs give "Breaking changes" the level of the release that it is in.
                let continues = kind != DocumentKind::Readme && release_level == Some(*level);
                release_level = release_level.filter(|_| is_nested || continues);
            }
            if let Some((_, blocks)) = sections.last_mut().filter(|_| release_level.is_some()) {
                blocks.end = index + 1;
            }
        }
        sections
    }

    /// Returns the parts of a changelog's section that are titled as being about upgrading, or else
    /// its entries that are marked as breaking.
    fn upgrade_steps(&self, blocks: &[Block]) -> String {
        let mut titled = Vec::new();
        // While in such a part, this is the deepest level at which another heading ends it.
        let mut ending_level = None;
        for (index, block) in blocks.iter().enumerate() {
            match &block.kind {
                BlockKind::Heading { level, text } if is_about_upgrading(text) => {
                    let next = blocks.get(index + 1).map(|next| &next.kind);
                    let has_subheadings = matches!(next, Some(BlockKind::Heading { .. }));
                    ending_level = Some(if has_subheadings { *level } else { u8::MAX });
                }
                BlockKind::Heading { level, .. } => {
                    ending_level = ending_level.filter(|ending| level > ending);
                }
                BlockKind::Label(text) if is_about_upgrading(text) => {
                    ending_level = ending_level.or(Some(u8::MAX));
                }
                _ => {}
            }
            titled.extend(ending_level.map(|_| &block.lines));
        }
        if !titled.is_empty() {
            return self.markdown(titled.into_iter());
        }
        let entries = blocks.iter().flat_map(|block| match &block.kind {
            BlockKind::List(items) => &items[..],
            _ => &[],
        });
        self.markdown(entries.filter(|entry| self.lines_in(entry).any(announces_break)))
    }

    fn lines_in(&self, range: &Range<usize>) -> impl Iterator<Item = &'a str> {
        self.lines.get(range.clone()).into_iter().flatten().copied()
    }

    /// Returns the lines in `ranges`, after the definitions of the links in them.
    fn markdown<'r>(&self, ranges: impl Iterator<Item = &'r Range<usize>>) -> String {
        let text: String = ranges.flat_map(|range| self.lines_in(range)).collect();
        let mut used = Vec::from_iter(
            (LINK_LABEL.find_iter(&text))
                .filter_map(|label| {
                    let label = label.as_str().trim_matches(['[', ']']).to_lowercase();
                    Some(format!("[{label}]: {}", self.definitions.get(&label)?))
                })
                .take(50),
        );
        if used.is_empty() {
            return text;
        }
        used.dedup();
        format!("{}\n\n{text}", used.join("\n"))
    }
}

/// Returns each child with its lines, which reach to the next child or else to the line `end`.
fn children_with_lines<'n>(
    parent: Node<'n>,
    end: usize,
) -> impl Iterator<Item = (Node<'n>, Range<usize>)> {
    let start = |node: Node<'_>| node.data.borrow().sourcepos.start.line.saturating_sub(1);
    (parent.children()).map(move |node| (node, start(node)..node.next_sibling().map_or(end, start)))
}

/// Returns a node's text, without that of images, since badges name other versions.
fn visible_text(node: Node<'_>) -> String {
    let (mut text, mut pending) = (String::new(), vec![node]);
    while let Some(node) = pending.pop() {
        match &node.data.borrow().value {
            NodeValue::Text(part) => text.push_str(part),
            NodeValue::Code(code) => text.push_str(&code.literal),
            NodeValue::Image(_) => {}
            _ => pending.extend(node.reverse_children()),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use charthouse_core::Blob;

    use super::*;

    /// Returns the version, the text and the part for upgrading of each note from 1.0.0 to 3.0.0.
    fn notes(path: &'static str, text: &'static str) -> Vec<[String; 3]> {
        let files = Files::from([(PackagePath::from_static(path), Blob::new(text))]);
        let between = [&Version::new(1, 0, 0), &Version::new(3, 0, 0)];
        let (notes, gaps) = notes_between(&"app".parse().unwrap(), &files, between);
        assert_eq!(gaps, [""; 0]);
        let texts = |note: Note| [note.version.to_string(), note.text, note.for_upgrading];
        notes.into_iter().map(texts).collect()
    }

    #[test]
    fn a_changelog_gives_its_marked_parts_for_upgrading() {
        let changelog = "# Changes\n## 4.0.0\nLater\n\
            ## 3.0.0 ![app 9.9.9](b.svg)\n* a\n## Breaking changes\nMove it.\n### Redis 2.5\nb\n\
            ## 2.0.0\n* fix: c\n* feat(log)!: d\n* non-breaking e\n## 1.0.0\nEarlier\n";
        let found = notes("CHANGELOG.md", changelog);
        let third = "* a\n## Breaking changes\nMove it.\n### Redis 2.5\nb\n";
        let second = "* fix: c\n* feat(log)!: d\n* non-breaking e\n";
        let expected = [
            ["3.0.0", third, "## Breaking changes\nMove it.\n"],
            ["2.0.0", second, "* feat(log)!: d\n"],
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_document_that_is_not_read_in_full_is_named() {
        let long = "a".repeat(MAX_DOCUMENT_BYTES + 1);
        let files = Files::from([
            (PackagePath::from_static("CHANGELOG.md"), Blob::new(long)),
            (
                PackagePath::from_static("UPGRADE.md"),
                Blob::new(b"## 2.0.0\nCaf\xE9".to_vec()),
            ),
        ]);
        let between = [&Version::new(1, 0, 0), &Version::new(3, 0, 0)];
        let (_, gaps) = notes_between(&"app".parse().unwrap(), &files, between);
        assert_eq!(
            gaps,
            [
                "CHANGELOG.md is too long to search to its end",
                "UPGRADE.md: the file is not UTF-8 (it may be UTF-16 or Latin-1)",
            ]
        );
    }

    #[test]
    fn only_the_upgrade_chapter_of_a_readme_counts_and_its_links_are_kept() {
        let readme = "## Images\n### 2.1.0\nNo\n## Upgrading\n### To 2.0.0\nSee [Docs].\n\
            ```sh\n# 2.5.0\n```\n### Other\nNo\n## Values\n### 2.2.0\nNo\n\n[docs]: https://example.com\n";
        let text = "[docs]: https://example.com\n\nSee [Docs].\n```sh\n# 2.5.0\n```\n";
        assert_eq!(notes("README.md", readme), [["2.0.0", text, text]]);
    }
}
