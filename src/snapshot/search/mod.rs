//! Searches a snapshot's types by keyword.

mod outline;

use std::{
    cmp::Reverse,
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use anyhow::{Result, anyhow};
pub(crate) use outline::searchable_items;
use outline::{MAX_MATCHES, MIN_PREFIX_LENGTH, MatchQuality, Outline};
use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;
use tantivy::{
    Index, IndexReader, IndexWriter, ReloadPolicy, TantivyDocument, Term,
    collector::TopDocs,
    query::{BooleanQuery, ConstScoreQuery, DisjunctionMaxQuery, FuzzyTermQuery, Query, TermQuery},
    schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use super::{Snapshot, SnapshotVersion};
use crate::{
    domain::{Digest, Name, State, Version, files},
    package,
};

/// Any further words in a query are ignored.
const MAX_WORDS: usize = 8;
/// Only the start of a README is indexed, since the rest is rarely about the package.
const README_BYTES: usize = 64 * 1024;
/// The scores for a word that is the name of a parameter or model, and for a prefix of such a name.
const MEMBER_SCORES: (u16, u16) = (15, 7);

/// A type that matches a query, represented by its latest version.
pub(crate) struct SearchHit<'a> {
    pub(crate) entry: SnapshotVersion<'a>,
    outline: Option<Arc<Outline>>,
}

impl SearchHit<'_> {
    /// Returns the few models and parameters that match `words` best. Each is a model's id, with a
    /// path if it is a parameter.
    pub(crate) fn matches(&self, words: &str) -> Vec<(&str, Option<&str>)> {
        let Some(outline) = &self.outline else {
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

/// A search index with one document for each type, updated for each snapshot. It is built on first
/// use.
#[derive(Default)]
pub(crate) struct SearchIndex {
    engine: OnceLock<Result<Engine, String>>,
}

struct Engine {
    index: Index,
    reader: IndexReader,
    fields: Fields,
    /// The types' names, by document number.
    names: RwLock<Vec<Name>>,
    /// Each type's outline, with the version that the outline and the document were built from.
    outlines: RwLock<HashMap<Name, (Version, Arc<Outline>)>>,
    /// Each type's document number, and the version that the document was built from.
    indexed: Mutex<HashMap<Name, (u64, Option<IndexedVersion>)>>,
}

/// A version and the SHA-256 of its archive. Two versions of a DM template may have the same
/// archive.
type IndexedVersion = (Version, Digest);

struct Fields {
    number: Field,
    name: Field,
    keywords: Field,
    description: Field,
    /// The names of parameters and models.
    members: Field,
    readme: Field,
}

impl SearchIndex {
    fn engine(&self, snapshot: &Snapshot) -> Result<&Engine> {
        let built = self
            .engine
            .get_or_init(|| Engine::new(snapshot).map_err(|error| format!("{error:#}")));
        built
            .as_ref()
            .map_err(|error| anyhow!("the search index can't be built: {error}"))
    }

    /// Indexes each type whose latest version differs from the one that was indexed.
    pub(crate) fn update(&self, snapshot: &Snapshot) -> Result<()> {
        self.engine(snapshot)?.update(snapshot)
    }

    /// Returns the latest version of each type that matches all of `words`, best match first.
    pub(crate) fn find<'a>(
        &self,
        snapshot: &'a Snapshot,
        words: &str,
    ) -> Result<Vec<SearchHit<'a>>> {
        let (phrase, words) = (split_words(words), words.trim());
        if phrase.is_empty() {
            let all = snapshot.types().filter_map(|ty| ty.latest());
            let all = all.map(|entry| SearchHit {
                entry,
                outline: None,
            });
            return Ok(all.filter(|_| words.is_empty()).collect());
        }
        let engine = self.engine(snapshot)?;
        let outlines = engine.outlines.read();
        let mut scores = engine.scores(&phrase, false)?;
        let mut qualities = HashMap::new();
        if !words.contains(char::is_whitespace) {
            for (name, (_, outline)) in outlines.iter() {
                if let Some(&(quality, _)) = outline.find(words).first() {
                    qualities.insert(name, quality);
                    // Tantivy doesn't index long words, and some models have long names.
                    scores.entry(name.clone()).or_insert(MEMBER_SCORES.1.into());
                }
            }
        }
        if scores.is_empty() {
            scores = engine.scores(&phrase, true)?;
        }
        // The index is updated only after a snapshot is served, so it may still describe a removed
        // version.
        let describes_removed = |name: &Name| {
            let indexed = outlines.get(name).zip(snapshot.types.get(name));
            let indexed = indexed.and_then(|((version, _), ty)| ty.version(version));
            indexed.is_some_and(|entry| entry.state == State::Removed)
        };
        let mut ranked: Vec<_> = (scores.into_iter())
            .filter(|(name, _)| !describes_removed(name))
            .filter_map(|(name, score)| Some((score, snapshot.types.get(&name)?.latest()?)))
            .collect();
        // Scores are integers that don't depend on the index's history, so all replicas rank alike.
        ranked.sort_by_cached_key(|(score, entry)| {
            let name = &entry.parent_type.name;
            let name_words = split_words(name.as_str());
            let is_deprecated = entry.parent_type.deprecation().is_some();
            (
                name_words != phrase,
                // A match on a path or a model's name ranks first, but a match on a plain word
                // doesn't.
                qualities.get(name).map_or(MatchQuality::Name, |quality| {
                    MatchQuality::Name.min(*quality)
                }),
                Reverse(*score),
                is_deprecated,
                name_words.len(),
                name.clone(),
            )
        });
        let hit = |(_, entry): (_, SnapshotVersion<'a>)| SearchHit {
            entry,
            outline: outlines
                .get(&entry.parent_type.name)
                .map(|(_, outline)| outline.clone()),
        };
        Ok(ranked.into_iter().map(hit).collect())
    }
}

/// Splits `text` into words in the same way as tantivy's default tokenizer.
fn split_words(text: &str) -> Vec<String> {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.take(MAX_WORDS).map(str::to_lowercase).collect()
}

impl Engine {
    fn new(snapshot: &Snapshot) -> Result<Self> {
        let mut schema = Schema::builder();
        let indexing = TextFieldIndexing::default().set_fieldnorms(false);
        let text = TextOptions::default().set_indexing_options(indexing);
        let fields = Fields {
            number: schema.add_u64_field("number", FAST | INDEXED),
            name: schema.add_text_field("name", text.clone()),
            keywords: schema.add_text_field("keywords", text.clone()),
            description: schema.add_text_field("description", text.clone()),
            members: schema.add_text_field("members", text.clone()),
            readme: schema.add_text_field("readme", text),
        };
        let index = Index::create_in_ram(schema.build());
        let reader = index
            .reader_builder()
            .reload_policy(ReloadPolicy::Manual)
            .try_into()?;
        let engine = Self {
            index,
            reader,
            fields,
            names: RwLock::default(),
            outlines: RwLock::default(),
            indexed: Mutex::default(),
        };
        engine.update(snapshot)?;
        Ok(engine)
    }

    fn update(&self, snapshot: &Snapshot) -> Result<()> {
        let mut indexed = self.indexed.lock();
        let archive_of = |entry: Option<SnapshotVersion<'_>>| {
            Some((entry?.version().clone(), entry?.record.archive()?.sha256))
        };
        let stale: Vec<_> = (snapshot.types.values().map(|ty| (&ty.name, ty.latest())))
            .filter(|(name, latest)| {
                indexed.get(*name).and_then(|(_, version)| version.clone()) != archive_of(*latest)
            })
            .collect();
        if stale.is_empty() {
            return Ok(());
        }
        // A writer holds threads and megabytes of memory, so it is not kept between syncs.
        let mut writer: IndexWriter = self.index.writer_with_num_threads(1, 15_000_000)?;
        let (mut written, mut deleted) = (Vec::new(), Vec::new());
        let mut numbered = Vec::new();
        for (name, latest) in stale {
            let number = indexed
                .get(name)
                .map(|(number, _)| *number)
                .unwrap_or_else(|| {
                    let mut names = self.names.write();
                    names.push(name.clone());
                    names.len() as u64 - 1
                });
            writer.delete_term(Term::from_field_u64(self.fields.number, number));
            match latest {
                Some(latest) => numbered.push((number, latest)),
                None => deleted.push(name),
            }
            written.push((name.clone(), (number, archive_of(latest))));
        }
        let added = numbered.into_par_iter().map(|(number, latest)| {
            let (document, outline) = self.document(snapshot, number, latest);
            writer.add_document(document)?;
            Ok((
                latest.parent_type.name.clone(),
                (latest.version().clone(), Arc::new(outline)),
            ))
        });
        let added = added.collect::<Result<Vec<_>>>()?;
        writer.commit()?;
        writer.wait_merging_threads()?;
        // A type whose archive could not be read is indexed again next time.
        let damaged = snapshot.archives.damaged();
        for (name, (number, archive)) in written {
            indexed.insert(
                name,
                (
                    number,
                    archive.filter(|(_, sha256)| !damaged.contains(sha256)),
                ),
            );
        }
        let mut outlines = self.outlines.write();
        outlines.retain(|name, _| !deleted.contains(&name));
        outlines.extend(added);
        Ok(self.reader.reload()?)
    }

    fn document(
        &self,
        snapshot: &Snapshot,
        number: u64,
        entry: SnapshotVersion<'_>,
    ) -> (TantivyDocument, Outline) {
        let (fields, record) = (&self.fields, entry.record);
        let mut document = TantivyDocument::new();
        document.add_u64(fields.number, number);
        let name = record.id.name.as_str();
        document.add_text(
            fields.name,
            format!("{name} {}", name.replace(['-', '_', '.'], "")),
        );
        document.add_text(fields.keywords, record.metadata.keywords.join(" "));
        document.add_text(fields.description, &record.metadata.description);
        let files = record
            .archive()
            .and_then(|archive| snapshot.archives.files_uncached(archive).ok());
        if let Some((_, readme)) = files.as_ref().and_then(files::readme) {
            let readme = readme.bytes();
            document.add_text(
                fields.readme,
                String::from_utf8_lossy(&readme[..readme.len().min(README_BYTES)]),
            );
        }
        // This bypasses the model cache, which would otherwise fill with models that nobody
        // requested.
        let models = (record.kind.zip(files.as_ref()))
            .map(|(kind, files)| package::format(kind).models(&entry.parent_type.name, files));
        let outline = Outline::of(&models.unwrap_or_default());
        document.add_text(fields.members, outline.words());
        (document, outline)
    }

    /// Returns the score of each type that matches all of `words`. Typos are always tolerated in
    /// names, but in other fields only with `typos_anywhere`, since they would drown out exact
    /// matches.
    fn scores(&self, words: &[String], typos_anywhere: bool) -> Result<HashMap<Name, u32>> {
        let fields = &self.fields;
        let any_field = |word: &String| -> Box<dyn Query> {
            let term = |field| Term::from_field_text(field, word);
            let typos = match word.chars().count() {
                0..=3 => 0,
                4..=7 => 1,
                _ => 2,
            };
            let mut queries: Vec<(Box<dyn Query>, u16)> = Vec::new();
            // A type that matches a word only in its README ranks below every type that doesn't
            // need its README.
            for (field, whole, prefix, typo) in [
                (fields.name, 22_000, 21_500, 20_030),
                (fields.keywords, 20_200, 20_100, 3),
                (fields.description, 20_150, 20_050, 2),
                (fields.members, MEMBER_SCORES.0, MEMBER_SCORES.1, 1),
                (fields.readme, 10, 5, 1),
            ] {
                queries.push((
                    Box::new(TermQuery::new(term(field), IndexRecordOption::Basic)),
                    whole,
                ));
                if field == fields.members && word.len() < MIN_PREFIX_LENGTH {
                    continue;
                }
                queries.push((
                    Box::new(FuzzyTermQuery::new_prefix(term(field), 0, true)),
                    prefix,
                ));
                if typos > 0 && (typos_anywhere || field == fields.name) {
                    queries.push((
                        Box::new(FuzzyTermQuery::new(term(field), typos, true)),
                        typo,
                    ));
                }
            }
            let scored =
                |(query, score): (_, u16)| Box::new(ConstScoreQuery::new(query, score.into())) as _;
            Box::new(DisjunctionMaxQuery::new(
                queries.into_iter().map(scored).collect(),
            ))
        };
        let query = BooleanQuery::intersection(words.iter().map(any_field).collect());
        let searcher = self.reader.searcher();
        let all =
            TopDocs::with_limit(usize::try_from(searcher.num_docs())?.max(1)).order_by_score();
        let numbers = searcher
            .segment_readers()
            .iter()
            .map(|segment| segment.fast_fields().u64("number"));
        let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
        let names = self.names.read();
        let hits = searcher
            .search(&query, &all)?
            .into_iter()
            .filter_map(|(score, address)| {
                let number = numbers
                    .get(address.segment_ord as usize)?
                    .first(address.doc_id)?;
                Some((
                    names.get(usize::try_from(number).ok()?)?.clone(),
                    score as u32,
                ))
            });
        Ok(hits.collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::store::{Record, Store, Summary, WhenBusy};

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
        let count = |snapshot: &Snapshot, word| search.find(snapshot, word).unwrap().len();
        store.record(vec![old, new.clone()]).unwrap();
        assert_eq!(count(&snapshot(&store), "swordfish"), 1);

        store.add_tombstones(vec![Arc::new(Record::tombstone(
            &new.id,
            None,
            String::new(),
        ))]);
        let after = snapshot(&store);
        assert_eq!(count(&after, "swordfish"), 0);
        search.update(&after).unwrap();
        assert_eq!(
            (count(&after, "swordfish"), count(&after, "harmless")),
            (0, 1)
        );
    }
}
