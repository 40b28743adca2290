//! Generates Helm's `index.yaml`. It is written as JSON, which Helm reads four times as fast as
//! YAML.

use std::collections::BTreeSet;

use bytes::Bytes;
use charthouse_core::{
    Digest, Metadata, State, Timestamp, Version, VersionId, selection::VENDOR_HELP,
};
use serde::Serialize;

use super::{Snapshot, SnapshotType, SnapshotVersion};
use crate::{package, registry::store::Record};

/// Which versions an index lists.
#[derive(Clone, Copy)]
pub(crate) enum IndexView<'a> {
    All,
    Unyanked,
    Chart(&'a SnapshotType),
}

/// Returns the path of a version's archive, relative to the server's root.
pub(crate) fn archive_path(record: &Record) -> String {
    match record.import() {
        Some(import) => format!("archives/{}/{}", record.id.name, import.file),
        None => plain_archive_path(&record.id),
    }
}

/// Returns a path at which a server always has the archive, even if it was imported under another
/// name.
pub(crate) fn plain_archive_path(VersionId { name, version }: &VersionId) -> String {
    format!("archives/{name}/{name}-{version}.tgz")
}

#[derive(Serialize)]
struct IndexEntry<'a> {
    name: &'a str,
    /// The version as the manifest writes it, because Helm prefers an exact textual match to the
    /// highest version in a range.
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
    /// Returns the index in pieces, most of which are shared with earlier and later snapshots.
    ///
    /// `root` is the path from the index to the server's root. It must always be the same for a
    /// given view.
    pub(crate) fn helm_index(&self, view: IndexView<'_>, root: &str) -> Vec<Bytes> {
        let types = match view {
            IndexView::Chart(ty) => vec![ty],
            _ => self.types().collect(),
        };
        let slot = match view {
            IndexView::All => 0,
            IndexView::Unyanked => 1,
            IndexView::Chart(_) => 2,
        };
        let generated = self.head.time.unwrap_or(Timestamp::from_seconds(0));
        let mut pieces =
            vec![format!(r#"{{"apiVersion":"v1","generated":"{generated}","entries":{{"#).into()];
        for ty in types {
            let part = ty.index_parts[slot].get_or_init(|| type_part(ty, view, root));
            if !part.is_empty() {
                pieces.push(part.slice(usize::from(pieces.len() == 1)..));
            }
        }
        pieces.push(Bytes::from_static(b"}}\n"));
        pieces
    }
}

/// Returns `,"name":[…]` for one type, or nothing if the type has no chart to list.
///
/// Charts that were imported with another name are also listed under that name. It is not valid for
/// a type, and only one type can hold it, so no name is listed twice.
fn type_part(ty: &SnapshotType, view: IndexView<'_>, root: &str) -> Bytes {
    let old_names: BTreeSet<&str> = ty.versions().filter_map(imported_name).collect();
    let mut part = entries(ty, ty.name.as_str(), view, root);
    part.extend(
        old_names
            .into_iter()
            .map(|name| entries(ty, name, view, root)),
    );
    part.into_boxed_str().into_boxed_bytes().into()
}

fn imported_name(entry: SnapshotVersion<'_>) -> Option<&str> {
    entry.record.import()?.name.as_deref()
}

/// Returns `,"name":[…]` with the type's versions that go by `name`, or nothing if there is none.
fn entries(ty: &SnapshotType, name: &str, view: IndexView<'_>, root: &str) -> String {
    let waiting = ty.listed_waiting_versions();
    // Helm has no concept of yanking, so a yanked version is listed only if a range would select a
    // higher patch instead.
    let mut higher: Vec<&Version> = Vec::new();
    let named = (ty.versions().rev())
        .filter(|entry| name == ty.name.as_str() || imported_name(*entry) == Some(name));
    let listed = named.filter(|entry| {
        let version = entry.version();
        let minor = |version: &Version| (version.major(), version.minor());
        higher.retain(|newer| minor(newer) == minor(version));
        match entry.state {
            State::Published => {
                let is_first_of_its_kind = higher
                    .iter()
                    .all(|newer| newer.is_prerelease() != version.is_prerelease());
                higher.extend(is_first_of_its_kind.then_some(version));
                true
            }
            State::Yanked if matches!(view, IndexView::Unyanked) => false,
            State::Yanked => {
                (higher.iter()).any(|newer| version.is_prerelease() || !newer.is_prerelease())
            }
            State::Withheld => waiting.contains(version),
            State::Removed => false,
        }
    });
    let entries: Vec<IndexEntry<'_>> = (listed.filter(|entry| {
        entry
            .record
            .kind
            .is_some_and(|kind| package::format(kind).is_in_helm_index())
    }))
    .map(|entry| {
        let record = entry.record;
        let mut metadata = Metadata::clone(&record.metadata);
        metadata.deprecated |= ty.type_state.config.deprecated.is_some();
        if let Some(reason) = entry.reason() {
            metadata
                .annotations
                .insert("charthouse/yanked".to_owned(), reason.to_owned());
        }
        if entry.is_waiting() {
            let note =
                format!("It can't be downloaded until a dependency is vendored; {VENDOR_HELP}.");
            metadata
                .annotations
                .insert("charthouse/waiting".to_owned(), note);
        }
        IndexEntry {
            name,
            version: (record.short_version.as_deref())
                .map_or_else(|| entry.version().to_string(), str::to_owned),
            metadata,
            urls: [format!("{root}{}", archive_path(record))],
            created: record.created(),
            digest: record.archive().map(|archive| archive.sha256),
        }
    })
    .collect();
    match serde_json::to_string(&entries) {
        Ok(json) if !entries.is_empty() => {
            format!(
                ",\"{name}\":{}",
                charthouse_syntax::yaml::escape_json(&json)
            )
        }
        _ => String::new(),
    }
}
