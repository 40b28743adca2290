//! Searches a snapshot's types by keyword.

mod document;
mod outline;
mod words;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use charthouse_core::{State, VersionId};
use document::{Document, MEMBER_PREFIX_SCORE, QueryWord, Typos};
pub(crate) use outline::searchable_items;
use outline::{MAX_MATCHES, MatchQuality};
use parking_lot::RwLock;
use rayon::prelude::*;
use words::split_words;

use super::{Snapshot, SnapshotVersion};

/// Any further words in a query are ignored.
const MAX_WORDS: usize = 8;

/// A type that matches a query, represented by the current version that matches best.
pub(crate) struct SearchHit<'a> {
    pub(crate) entry: SnapshotVersion<'a>,
    document: Option<Arc<Document>>,
    /// `None` if the query has no words.
    pub(crate) rank: Option<Rank>,
}

/// How well a type matches, best first. It doesn't depend on the other types, so the ranks of
/// several registries can be compared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    has_other_name: bool,
    quality: MatchQuality,
    score: Reverse<u32>,
    is_deprecated: bool,
    name_words: usize,
}

impl SearchHit<'_> {
    /// Returns the few models and parameters that match `words` best. Each is a model's id, with a
    /// path if it is a parameter.
    pub(crate) fn matches(&self, words: &str) -> Vec<(&str, Option<&str>)> {
        let Some(Document { outline, .. }) = self.document.as_deref() else {
            return Vec::new();
        };
        let mut words: Vec<_> = words.split_whitespace().take(MAX_WORDS).collect();
        if words.len() > 1 {
            // In `redis storageClass`, the first word only selects the type.
            words.retain(|word| {
                !self
                    .entry
                    .parent_type
                    .name
                    .as_str()
                    .contains(&word.to_lowercase())
            });
        }
        let mut found: Vec<_> = words.iter().flat_map(|word| outline.find(word)).collect();
        found.sort_by_key(|(quality, _)| *quality);
        let mut matches = Vec::new();
        for (_, position) in found {
            if matches.len() < MAX_MATCHES && !matches.contains(&outline.at(position)) {
                matches.push(outline.at(position));
            }
        }
        matches
    }
}

/// A search index with one document for each current version, updated for each snapshot. It is
/// built on first use.
#[derive(Default)]
pub(crate) struct SearchIndex {
    documents: OnceLock<RwLock<Documents>>,
}

type Documents = HashMap<VersionId, Arc<Document>>;

impl SearchIndex {
    fn documents(&self, snapshot: &Snapshot) -> &RwLock<Documents> {
        (self.documents).get_or_init(|| RwLock::new(index(snapshot, &Documents::new())))
    }

    /// Returns whether a search would answer without first building the index.
    pub(crate) fn is_built(&self) -> bool {
        self.documents.get().is_some()
    }

    /// Indexes each current version that is not indexed yet.
    pub(crate) fn update(&self, snapshot: &Snapshot) {
        let documents = self.documents(snapshot);
        let updated = index(snapshot, &documents.read());
        *documents.write() = updated;
    }

    /// Returns each type that matches all the words of `query`, best match first.
    pub(crate) fn find<'a>(&self, snapshot: &'a Snapshot, query: &str) -> Vec<SearchHit<'a>> {
        let query = query.trim();
        if query.is_empty() {
            let hit = |entry| SearchHit {
                entry,
                document: None,
                rank: None,
            };
            return snapshot
                .types()
                .filter_map(|ty| ty.current_versions().next())
                .map(hit)
                .collect();
        }
        let phrase: Vec<String> = split_words(query).take(MAX_WORDS).collect();
        if phrase.is_empty() {
            return Vec::new();
        }
        let words: Vec<_> = phrase.iter().map(|word| QueryWord::new(word)).collect();
        let is_one_word = !query.contains(char::is_whitespace);
        let documents = self.documents(snapshot).read();
        let matching = |typos| -> Vec<_> {
            let score = |(id, document): (_, &Arc<Document>)| {
                let member = is_one_word.then(|| document.outline.find(query).first().copied());
                let quality = member.flatten().map(|(quality, _)| quality);
                // Very long words are not indexed, but some models have such names.
                let score =
                    (document.score(&words, typos)).or(quality.map(|_| MEMBER_PREFIX_SCORE))?;
                Some((id, document.clone(), score, quality))
            };
            documents.iter().filter_map(score).collect()
        };
        // Typos in other fields than the name would bury the exact matches, if there are any.
        let mut found = matching(Typos::InName);
        if found.is_empty() {
            found = matching(Typos::Anywhere);
        }
        let mut ranked = Vec::new();
        for (id, document, score, quality) in found {
            let Some(entry) = current_version(snapshot, id) else {
                continue;
            };
            let name = &id.name;
            let name_words: Vec<String> = split_words(name.as_str()).take(MAX_WORDS).collect();
            let rank = Rank {
                has_other_name: name_words != phrase,
                // A match on a path or a model's name ranks first, but a match on a plain word
                // doesn't.
                quality: quality.map_or(MatchQuality::Name, |quality| {
                    quality.min(MatchQuality::Name)
                }),
                score: Reverse(score),
                is_deprecated: entry.parent_type.deprecation().is_some(),
                name_words: name_words.len(),
            };
            ranked.push(SearchHit {
                entry,
                document: Some(document),
                rank: Some(rank),
            });
        }
        ranked.sort_by_key(|hit| {
            (
                hit.rank,
                &hit.entry.parent_type.name,
                hit.entry.is_waiting(),
            )
        });
        let mut names = HashSet::new();
        ranked
            .into_iter()
            .filter(|hit| names.insert(&hit.entry.parent_type.name))
            .collect()
    }
}

/// Returns the version to show for a match in `indexed`. The index is updated only after a snapshot
/// is served, so it may still describe an older version, or a removed one.
fn current_version<'a>(snapshot: &'a Snapshot, indexed: &VersionId) -> Option<SnapshotVersion<'a>> {
    let ty = snapshot.types.get(&indexed.name)?;
    match ty.version(&indexed.version) {
        Some(entry) if entry.state == State::Removed => None,
        Some(entry) if entry.is_waiting() => Some(entry),
        _ => ty.current_versions().next(),
    }
}

/// Returns a document for each current version, reusing those of `previous` that are up to date.
fn index(snapshot: &Snapshot, previous: &Documents) -> Documents {
    let current: Vec<_> = (snapshot.types().flat_map(|ty| ty.current_versions())).collect();
    let document = |entry: SnapshotVersion<'_>| {
        let id = &entry.record.id;
        let current = previous
            .get(id)
            .filter(|document| document.is_current(entry));
        let document = current.map_or_else(|| Arc::new(Document::new(snapshot, entry)), Arc::clone);
        (id.clone(), document)
    };
    current.into_par_iter().map(document).collect()
}

#[cfg(test)]
mod tests {
    use charthouse_core::Digest;
    use serde_json::json;

    use super::*;
    use crate::registry::store::{Record, Store, Summary, WhenBusy};

    #[test]
    fn a_stale_index_reveals_nothing_about_a_removed_version() {
        let [old, new] = [("1.0.0", "harmless"), ("1.0.1", "swordfish")].map(|(version, word)| {
            let archive = json!({"kind": "helm", "digest": Digest::of(word), "sha256": Digest::of(word), "size": 1});
            let record = json!({
                "id": {"name": "app", "version": version},
                "metadata": {"description": word},
                "outcome": {"published": archive},
            });
            Arc::new(serde_json::from_value::<Record>(record).unwrap())
        });
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path(), WhenBusy::Fail).unwrap();
        let snapshot =
            |store: &Store| Snapshot::new(None, store, &Summary::default(), store.names());
        let search = SearchIndex::default();
        let count = |snapshot: &Snapshot, word| search.find(snapshot, word).len();
        store.record(vec![old, new.clone()]).unwrap();
        assert_eq!(count(&snapshot(&store), "swordfish"), 1);

        store.add_tombstones(vec![Arc::new(Record::tombstone(
            &new.id,
            None,
            String::new(),
        ))]);
        let after = snapshot(&store);
        assert_eq!(count(&after, "swordfish"), 0);
        search.update(&after);
        assert_eq!(
            (count(&after, "swordfish"), count(&after, "harmless")),
            (0, 1)
        );
    }
}
