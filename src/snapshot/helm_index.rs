//! Helm's `index.yaml`. It is written as JSON, which Helm reads four times as fast.

use bytes::Bytes;
use serde::Serialize;

use super::{Snapshot, Type};
use crate::domain::{
    Digest, Kind, Metadata, Name, State, Timestamp, Version, VersionId, selection::VENDOR_IT,
};
use crate::store::Record;

/// Which index is wanted.
#[derive(Clone, Copy)]
pub(crate) enum IndexView<'a> {
    Whole,
    Unyanked,
    Chart(&'a Type),
}

/// Where a version's archive is, from the server's root.
pub(crate) fn archive_path(record: &Record) -> String {
    match record.import() {
        Some(import) => format!("archives/{}/{}", record.id.name, import.file),
        None => plain_archive_path(&record.id),
    }
}

/// A path at which a server has the archive, whatever name it was imported under.
pub(crate) fn plain_archive_path(VersionId { name, version }: &VersionId) -> String {
    format!("archives/{name}/{name}-{version}.tgz")
}

#[derive(Serialize)]
struct IndexEntry<'a> {
    name: &'a Name,
    /// Helm prefers a version that is spelled as it was asked for to the highest in that range.
    version: String,
    #[serde(flatten)]
    metadata: Metadata,
    urls: [String; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    created: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    digest: Option<Digest>,
}

impl Snapshot {
    /// The index in pieces, most of which are shared with the snapshots before and after.
    ///
    /// `root` leads from the index to the server's root. It must always be the same for a view.
    pub(crate) fn helm_index(&self, view: IndexView<'_>, root: &str) -> Vec<Bytes> {
        let types = match view {
            IndexView::Chart(one) => vec![one],
            _ => self.types().collect(),
        };
        let slot = match view {
            IndexView::Whole => 0,
            IndexView::Unyanked => 1,
            IndexView::Chart(_) => 2,
        };
        let generated = self.head.time.unwrap_or(Timestamp::from_seconds(0));
        let mut pieces =
            vec![format!(r#"{{"apiVersion":"v1","generated":"{generated}","entries":{{"#).into()];
        for one in types {
            let part = one.index_parts[slot].get_or_init(|| part(one, view, root));
            if !part.is_empty() {
                pieces.push(part.slice(usize::from(pieces.len() == 1)..));
            }
        }
        pieces.push(Bytes::from_static(b"}}\n"));
        pieces
    }
}

/// `,"name":[…]`, or nothing if the type has no chart to list.
fn part(one: &Type, view: IndexView<'_>, root: &str) -> Bytes {
    let waiting = one.waiting_to_list();
    // Helm knows no yanks, so one is listed only where a range would pass over it for a higher patch.
    let mut higher: Vec<&Version> = Vec::new();
    let listed = one.versions().rev().filter(|entry| {
        let version = entry.version();
        let minor = |it: &Version| (it.major(), it.minor());
        higher.retain(|it| minor(it) == minor(version));
        match entry.state {
            State::Published => {
                let is_news = higher
                    .iter()
                    .all(|it| it.is_prerelease() != version.is_prerelease());
                higher.extend(is_news.then_some(version));
                true
            }
            State::Yanked if matches!(view, IndexView::Unyanked) => false,
            State::Yanked => {
                (higher.iter()).any(|it| version.is_prerelease() || !it.is_prerelease())
            }
            State::Withheld => waiting.contains(version),
            State::Removed => false,
        }
    });
    let entries: Vec<IndexEntry<'_>> = (listed.filter(|it| it.record.kind == Some(Kind::Helm)))
        .map(|entry| {
            let record = entry.record;
            let mut metadata = Metadata::clone(&record.metadata);
            metadata.deprecated |= one.standing.notes.deprecated.is_some();
            if let Some(reason) = entry.reason() {
                metadata
                    .annotations
                    .insert("charthouse/yanked".to_owned(), reason.to_owned());
            }
            if entry.is_waiting() {
                let note =
                    format!("It can't be downloaded until a dependency is vendored; {VENDOR_IT}.");
                metadata
                    .annotations
                    .insert("charthouse/waiting".to_owned(), note);
            }
            IndexEntry {
                name: &one.name,
                version: (record.spelling.as_deref())
                    .map_or_else(|| entry.version().to_string(), str::to_owned),
                metadata,
                urls: [format!("{root}{}", archive_path(record))],
                created: record.created(),
                digest: record.release().map(|it| it.sha256),
            }
        })
        .collect();
    match serde_json::to_string(&entries) {
        Ok(json) if !entries.is_empty() => format!(",\"{}\":{}", one.name, also_yaml(&json))
            .into_boxed_str()
            .into_boxed_bytes()
            .into(),
        _ => Bytes::new(),
    }
}

/// Escapes the characters that JSON allows and YAML doesn't, for clients that read it as YAML.
fn also_yaml(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ => escaped.push(c),
        }
    }
    escaped
}
