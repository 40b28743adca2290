//! Finding types by words.

mod outline;

use std::{
    cmp::Reverse,
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use anyhow::{Result, anyhow};
pub(crate) use outline::searchable;
use outline::{Fit, MOST_MATCHES, Outline, SHORTEST_PREFIX};
use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;
use tantivy::{
    Index, IndexReader, IndexWriter, ReloadPolicy, TantivyDocument, Term,
    collector::TopDocs,
    query::{BooleanQuery, ConstScoreQuery, DisjunctionMaxQuery, FuzzyTermQuery, Query, TermQuery},
    schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use super::{Entry, Snapshot};
use crate::{
    domain::{Digest, Name, State, Version, files},
    package,
};

/// Words after these are not looked at.
const MOST_WORDS: usize = 8;
/// Of a README. What lies further down is seldom about the package.
const README_BYTES: usize = 64 * 1024;
/// The scores of a word that names a parameter or a model, and of one that begins such a name.
const INSIDE: (u16, u16) = (15, 7);

/// A type that was found, as its latest version.
pub(crate) struct Hit<'a> {
    pub(crate) entry: Entry<'a>,
    outline: Option<Arc<Outline>>,
}

impl Hit<'_> {
    /// The few models and parameters that `words` name best: a model's id, and perhaps a path.
    pub(crate) fn matches(&self, words: &str) -> Vec<(&str, Option<&str>)> {
        let Some(outline) = &self.outline else {
            return Vec::new();
        };
        let mut words: Vec<_> = words.split_whitespace().take(MOST_WORDS).collect();
        if words.len() > 1 {
            // In `redis storageClass`, the first word only picks the type.
            words.retain(|word| !self.entry.of.name.as_str().contains(&word.to_lowercase()));
        }
        let mut found: Vec<_> = words.iter().flat_map(|word| outline.find(word)).collect();
        found.sort_by_key(|(fit, _)| *fit);
        let mut matches = Vec::new();
        for (_, place) in found {
            if matches.len() < MOST_MATCHES && !matches.contains(&outline.at(place)) {
                matches.push(outline.at(place));
            }
        }
        matches
    }
}

/// An index that follows the snapshots, one document a type. It is built on first use.
#[derive(Default)]
pub(crate) struct Search {
    engine: OnceLock<Result<Engine, String>>,
}

struct Engine {
    index: Index,
    reader: IndexReader,
    fields: Fields,
    /// By document number.
    names: RwLock<Vec<Name>>,
    /// Each with the version that it and the type's document were made from.
    outlines: RwLock<HashMap<Name, (Version, Arc<Outline>)>>,
    /// Each type's document number, and what its document was made from.
    indexed: Mutex<HashMap<Name, (u64, Option<Indexed>)>>,
}

/// A version and its archive. Two versions of a DM template may have the same archive.
type Indexed = (Version, Digest);

struct Fields {
    number: Field,
    name: Field,
    keywords: Field,
    description: Field,
    /// The names of parameters and models.
    inside: Field,
    readme: Field,
}

impl Search {
    fn engine(&self, snapshot: &Snapshot) -> Result<&Engine> {
        let built = self
            .engine
            .get_or_init(|| Engine::new(snapshot).map_err(|error| format!("{error:#}")));
        built
            .as_ref()
            .map_err(|error| anyhow!("the search index can't be built: {error}"))
    }

    /// Indexes each type whose latest version is not the one that was indexed.
    pub(crate) fn follow(&self, snapshot: &Snapshot) -> Result<()> {
        self.engine(snapshot)?.follow(snapshot)
    }

    /// The latest version of each type that has all of `words`, best first.
    pub(crate) fn find<'a>(&self, snapshot: &'a Snapshot, words: &str) -> Result<Vec<Hit<'a>>> {
        let (phrase, words) = (split(words), words.trim());
        if phrase.is_empty() {
            let all = snapshot.types().filter_map(|it| it.latest());
            let all = all.map(|entry| Hit {
                entry,
                outline: None,
            });
            return Ok(all.filter(|_| words.is_empty()).collect());
        }
        let engine = self.engine(snapshot)?;
        let outlines = engine.outlines.read();
        let mut scores = engine.hits(&phrase, false)?;
        let mut fits = HashMap::new();
        if !words.contains(char::is_whitespace) {
            for (name, (_, outline)) in outlines.iter() {
                if let Some(&(fit, _)) = outline.find(words).first() {
                    fits.insert(name, fit);
                    // Tantivy leaves out long words, and some models' names are long.
                    scores.entry(name.clone()).or_insert(INSIDE.1.into());
                }
            }
        }
        if scores.is_empty() {
            scores = engine.hits(&phrase, true)?;
        }
        // The index follows a snapshot only after that is served.
        let tells_of_removed = |name: &Name| {
            let indexed = outlines.get(name).zip(snapshot.types.get(name));
            let indexed = indexed.and_then(|((version, _), of)| of.version(version));
            indexed.is_some_and(|it| it.state == State::Removed)
        };
        let mut ranked: Vec<_> = (scores.into_iter())
            .filter(|(name, _)| !tells_of_removed(name))
            .filter_map(|(name, score)| Some((score, snapshot.types.get(&name)?.latest()?)))
            .collect();
        // Scores are whole numbers that owe nothing to the index's past, so replicas agree.
        ranked.sort_by_cached_key(|(score, entry)| {
            let name = &entry.of.name;
            let name_words = split(name.as_str());
            let is_deprecated = entry.of.deprecation().is_some();
            (
                name_words != phrase,
                // A path or a model's name says what is wanted. A plain word doesn't.
                fits.get(name).map_or(Fit::Name, |fit| Fit::Name.min(*fit)),
                Reverse(*score),
                is_deprecated,
                name_words.len(),
                name.clone(),
            )
        });
        let hit = |(_, entry): (_, Entry<'a>)| Hit {
            entry,
            outline: outlines.get(&entry.of.name).map(|(_, it)| it.clone()),
        };
        Ok(ranked.into_iter().map(hit).collect())
    }
}

/// As tantivy's default tokenizer splits text.
fn split(text: &str) -> Vec<String> {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.take(MOST_WORDS).map(str::to_lowercase).collect()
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
            inside: schema.add_text_field("inside", text.clone()),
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
        engine.follow(snapshot)?;
        Ok(engine)
    }

    fn follow(&self, snapshot: &Snapshot) -> Result<()> {
        let mut indexed = self.indexed.lock();
        let archive_of = |entry: Option<Entry<'_>>| {
            Some((entry?.version().clone(), entry?.record.release()?.sha256))
        };
        let stale: Vec<_> = (snapshot.types.values().map(|it| (&it.name, it.latest())))
            .filter(|(name, latest)| {
                indexed.get(*name).and_then(|it| it.1.clone()) != archive_of(*latest)
            })
            .collect();
        if stale.is_empty() {
            return Ok(());
        }
        // A writer holds threads and megabytes, so none is kept between syncs.
        let mut writer: IndexWriter = self.index.writer_with_num_threads(1, 15_000_000)?;
        let (mut written, mut gone) = (Vec::new(), Vec::new());
        let mut numbered = Vec::new();
        for (name, latest) in stale {
            let number = indexed.get(name).map(|it| it.0).unwrap_or_else(|| {
                let mut names = self.names.write();
                names.push(name.clone());
                names.len() as u64 - 1
            });
            writer.delete_term(Term::from_field_u64(self.fields.number, number));
            match latest {
                Some(latest) => numbered.push((number, latest)),
                None => gone.push(name),
            }
            written.push((name.clone(), (number, archive_of(latest))));
        }
        let added = numbered.into_par_iter().map(|(number, latest)| {
            let (document, outline) = self.document(snapshot, number, latest);
            writer.add_document(document)?;
            Ok((
                latest.of.name.clone(),
                (latest.version().clone(), Arc::new(outline)),
            ))
        });
        let added = added.collect::<Result<Vec<_>>>()?;
        writer.commit()?;
        writer.wait_merging_threads()?;
        // A type whose archive could not be read is indexed again the next time.
        let damaged = snapshot.archives.damaged();
        for (name, (number, archive)) in written {
            indexed.insert(
                name,
                (number, archive.filter(|it| !damaged.contains(&it.1))),
            );
        }
        let mut outlines = self.outlines.write();
        outlines.retain(|name, _| !gone.contains(&name));
        outlines.extend(added);
        Ok(self.reader.reload()?)
    }

    fn document(
        &self,
        snapshot: &Snapshot,
        number: u64,
        entry: Entry<'_>,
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
            .release()
            .and_then(|release| snapshot.archives.files_once(release).ok());
        if let Some((_, readme)) = files.as_ref().and_then(files::readme) {
            let readme = readme.bytes();
            document.add_text(
                fields.readme,
                String::from_utf8_lossy(&readme[..readme.len().min(README_BYTES)]),
            );
        }
        // Not through the cache of models, which would then hold what nobody has asked for.
        let models = (record.kind.zip(files.as_ref()))
            .map(|(kind, files)| package::format(kind).models(&entry.of.name, files));
        let outline = Outline::of(&models.unwrap_or_default());
        document.add_text(fields.inside, outline.words());
        (document, outline)
    }

    /// Typos are always forgiven in names. Elsewhere they would drown what was spelled right.
    fn hits(&self, words: &[String], typos_anywhere: bool) -> Result<HashMap<Name, u32>> {
        let fields = &self.fields;
        let any_field = |word: &String| -> Box<dyn Query> {
            let term = |field| Term::from_field_text(field, word);
            let typos = match word.chars().count() {
                0..=3 => 0,
                4..=7 => 1,
                _ => 2,
            };
            let mut ways: Vec<(Box<dyn Query>, u16)> = Vec::new();
            // A type that needs its README for a word ranks below any that does not.
            for (field, whole, prefix, typo) in [
                (fields.name, 22_000, 21_500, 20_030),
                (fields.keywords, 20_200, 20_100, 3),
                (fields.description, 20_150, 20_050, 2),
                (fields.inside, INSIDE.0, INSIDE.1, 1),
                (fields.readme, 10, 5, 1),
            ] {
                ways.push((
                    Box::new(TermQuery::new(term(field), IndexRecordOption::Basic)),
                    whole,
                ));
                if field == fields.inside && word.len() < SHORTEST_PREFIX {
                    continue;
                }
                ways.push((
                    Box::new(FuzzyTermQuery::new_prefix(term(field), 0, true)),
                    prefix,
                ));
                if typos > 0 && (typos_anywhere || field == fields.name) {
                    ways.push((
                        Box::new(FuzzyTermQuery::new(term(field), typos, true)),
                        typo,
                    ));
                }
            }
            let scored =
                |(way, score): (_, u16)| Box::new(ConstScoreQuery::new(way, score.into())) as _;
            Box::new(DisjunctionMaxQuery::new(
                ways.into_iter().map(scored).collect(),
            ))
        };
        let query = BooleanQuery::intersection(words.iter().map(any_field).collect());
        let searcher = self.reader.searcher();
        let all =
            TopDocs::with_limit(usize::try_from(searcher.num_docs())?.max(1)).order_by_score();
        let numbers = searcher
            .segment_readers()
            .iter()
            .map(|it| it.fast_fields().u64("number"));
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
    fn an_index_that_is_behind_tells_nothing_of_a_removed_version() {
        let [old, new] = [("1.0.0", "harmless"), ("1.0.1", "swordfish")].map(|(version, word)| {
            let release = json!({"kind": "helm", "digest": Digest::of(word), "sha256": Digest::of(word), "size": 1});
            let record = json!({
                "id": {"name": "app", "version": version},
                "metadata": {"description": word},
                "outcome": {"published": release},
            });
            Arc::new(serde_json::from_value::<Record>(record).unwrap())
        });
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path(), WhenBusy::Refuse).unwrap();
        let snapshot =
            |store: &Store| Snapshot::new(None, store, &Summary::default(), store.names());
        let search = Search::default();
        let count = |snapshot: &Snapshot, word| search.find(snapshot, word).unwrap().len();
        store.record(vec![old, new.clone()]).unwrap();
        assert_eq!(count(&snapshot(&store), "swordfish"), 1);

        store.bury(vec![Arc::new(Record::tombstone(
            &new.id,
            None,
            String::new(),
        ))]);
        let after = snapshot(&store);
        assert_eq!(count(&after, "swordfish"), 0);
        search.follow(&after).unwrap();
        assert_eq!(
            (count(&after, "swordfish"), count(&after, "harmless")),
            (0, 1)
        );
    }
}
