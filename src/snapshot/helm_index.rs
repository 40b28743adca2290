//! Helm's `index.yaml`. It is written as JSON, which Helm reads four times as fast.

use bytes::Bytes;
use serde::Serialize;

use super::{Snapshot, Type};
use crate::domain::{Digest, Kind, Metadata, Name, State, Timestamp, Version, VersionId};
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
    version: &'a Version,
    #[serde(flatten)]
    metadata: Metadata,
    urls: [String; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    created: Option<Timestamp>,
    digest: Digest,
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
    let listed = one
        .versions()
        .rev()
        .filter(|it| !matches!((view, it.state), (IndexView::Unyanked, State::Yanked)));
    let entries: Vec<IndexEntry<'_>> = listed
        .filter_map(|entry| {
            let record = entry.record;
            let release = record
                .release()
                .filter(|release| release.kind == Kind::Helm)?;
            let mut metadata = Metadata::clone(&record.metadata);
            metadata.deprecated |= one.standing.notes.deprecated.is_some();
            if let Some(reason) = entry.reason() {
                metadata
                    .annotations
                    .insert("charthouse/yanked".to_owned(), reason.to_owned());
            }
            Some(IndexEntry {
                name: &one.name,
                version: entry.version(),
                metadata,
                urls: [format!("{root}{}", archive_path(record))],
                created: record.created(),
                digest: release.sha256,
            })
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
