//! Searches a snapshot's types by keyword.

mod document;
mod matches;
mod outline;
mod terms;
mod words;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use charthouse_core::{Name, State, VersionId};
use document::{Document, MEMBER_PREFIX_SCORE, QueryWord, Typos, WHOLE_PATH_SCORE};
use matches::{Match, MatchQuality, best_matches};
pub(crate) use outline::Outline;
use parking_lot::RwLock;
use rayon::prelude::*;
use terms::Term;
use words::split_words;

use super::{Snapshot, SnapshotVersion};

/// Any further words in a query are ignored.
const MAX_WORDS: usize = 8;

/// A type that matches a query, represented by the current version that matches best.
pub(crate) struct SearchHit<'a> {
    pub(crate) entry: SnapshotVersion<'a>,
    document: Option<Arc<Document>>,
    matches: Vec<Match>,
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
    /// Returns the few models and parameters that match best. Each is a model's id, with a path if it
    /// is a parameter.
    pub(crate) fn matches(&self) -> impl Iterator<Item = (&str, Option<String>)> {
        (self.matches.iter())
            .filter_map(|found| Some(self.document.as_ref()?.outline.locate(found.position)))
    }
}

/// The words of a search, in the forms in which documents are asked for them.
struct Query<'a> {
    words: Vec<QueryWord<'a>>,
    terms: Vec<Term>,
}

impl Query<'_> {
    /// Returns the score and the matches of the type `name`, if its `document` has all the words.
    fn evaluate(
        &self,
        name: &Name,
        document: &Document,
        typos: Typos,
    ) -> Option<(u32, Vec<Match>)> {
        let outline = &document.outline;
        let score = document.score(&self.words, typos);
        let has_typo = score.is_some()
            && typos >= Typos::InMembers
            && document.score(&self.words, Typos::Nowhere).is_none();
        let corrected: Option<Vec<_>> = has_typo.then(|| {
            self.terms
                .iter()
                .map(|term| term.corrected(outline))
                .collect()
        });
        let matches = best_matches(outline, corrected.as_ref().unwrap_or(&self.terms), name);
        let best = matches.first().filter(|best| best.has_all_terms);
        // `storage class` is found in `storageClass`, although `class` is not one of the words.
        let score = score.or(best.map(|_| MEMBER_PREFIX_SCORE))?;
        let is_whole_path = best.is_some_and(|best| best.terms > 1);
        Some((
            score + if is_whole_path { WHOLE_PATH_SCORE } else { 0 },
            matches,
        ))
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
                matches: Vec::new(),
                rank: None,
            };
            return snapshot
                .types()
                .filter_map(|ty| ty.searched_versions().next())
                .map(hit)
                .collect();
        }
        let phrase: Vec<String> = split_words(query).take(MAX_WORDS).collect();
        if phrase.is_empty() {
            return Vec::new();
        }
        let query = Query {
            words: phrase.iter().map(|word| QueryWord::new(word)).collect(),
            terms: (query
                .split_whitespace()
                .filter_map(Term::new)
                .take(MAX_WORDS))
            .collect(),
        };
        let documents = self.documents(snapshot).read();
        let matching = |typos| -> Vec<_> {
            let evaluated = documents.iter().filter_map(|(id, document)| {
                Some((id, document, query.evaluate(&id.name, document, typos)?))
            });
            evaluated.collect()
        };
        // Typos in other fields than the name would bury the exact matches, if there are any.
        let mut found = matching(Typos::InName);
        let has_exact_match = found.iter().any(|(_, document, (_, matches))| {
            matches.first().is_some_and(|best| best.has_all_terms)
                || document.score(&query.words, Typos::Nowhere).is_some()
        });
        if found.is_empty() {
            found = matching(Typos::Anywhere);
        } else if !has_exact_match {
            found = matching(Typos::InMembers);
        }
        let mut ranked = Vec::new();
        for (id, document, (score, matches)) in found {
            let Some(entry) = current_version(snapshot, id, document) else {
                continue;
            };
            let best = matches.first().filter(|_| query.terms.len() == 1);
            let name = &id.name;
            let name_words: Vec<String> = split_words(name.as_str()).take(MAX_WORDS).collect();
            let rank = Rank {
                has_other_name: name_words != phrase,
                // A match on a path or a model's name ranks first, but a match on a plain word
                // doesn't.
                quality: best.map_or(MatchQuality::Name, |best| {
                    best.quality.min(MatchQuality::Name)
                }),
                score: Reverse(score),
                is_deprecated: entry.parent_type.deprecation().is_some(),
                name_words: name_words.len(),
            };
            ranked.push(SearchHit {
                entry,
                document: Some(document.clone()),
                matches,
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
fn current_version<'a>(
    snapshot: &'a Snapshot,
    indexed: &VersionId,
    document: &Document,
) -> Option<SnapshotVersion<'a>> {
    let ty = snapshot.types.get(&indexed.name)?;
    match ty.version(&indexed.version) {
        Some(entry) if entry.state == State::Removed && !document.is_of_removed_version => None,
        Some(entry) if entry.is_waiting() => Some(entry),
        _ => ty.searched_versions().next(),
    }
}

/// Returns a document for each current version, reusing those of `previous` that are up to date.
fn index(snapshot: &Snapshot, previous: &Documents) -> Documents {
    let current: Vec<_> = (snapshot.types().flat_map(|ty| ty.searched_versions())).collect();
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
