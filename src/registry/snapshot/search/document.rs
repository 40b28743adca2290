//! The searchable text of one version, and the score that it gets for a word.
//!
//! Scores are fixed integers that depend on neither word frequencies nor the index's history, so
//! all replicas rank alike.

use charthouse_core::{Digest, files};

use super::{
    outline::{MIN_PREFIX_LENGTH, Outline},
    words::{TypoMatcher, WordSet},
};
use crate::{
    package,
    registry::snapshot::{FileSource, Snapshot, SnapshotVersion},
};

/// Only the start of a README is indexed, since the rest is rarely about the package.
const README_BYTES: usize = 64 * 1024;

/// What a field scores for a whole word, for the start of a word, and for a word with a typo.
#[derive(Clone, Copy)]
struct Scores(u32, u32, u32);

// A query has few enough words that a type which matches one of them only in its README or its
// parameters ranks below every type that matches all of them in the first three fields.
const NAME: Scores = Scores(22_000, 21_500, 20_030);
const KEYWORDS: Scores = Scores(20_200, 20_100, 3);
const DESCRIPTION: Scores = Scores(20_150, 20_050, 2);
const MEMBERS: Scores = Scores(15, MEMBER_PREFIX_SCORE, 1);
const README: Scores = Scores(10, 5, 1);
pub(super) const MEMBER_PREFIX_SCORE: u32 = 7;

/// The fields in which a word may have a typo.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Typos {
    InName,
    Anywhere,
}

/// One lowercase word of a query.
pub(super) struct QueryWord<'a> {
    text: &'a str,
    typos: Option<TypoMatcher>,
}

impl<'a> QueryWord<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            text,
            typos: TypoMatcher::new(text),
        }
    }
}

/// The indexed form of one version.
pub(super) struct Document {
    /// The key of the files, or `None` if they could not be read and have to be indexed again.
    files_key: Option<Digest>,
    name: WordSet,
    keywords: WordSet,
    description: WordSet,
    /// The names of parameters and models.
    members: WordSet,
    readme: WordSet,
    pub(super) outline: Outline,
}

impl Document {
    pub(super) fn new(snapshot: &Snapshot, entry: SnapshotVersion<'_>) -> Self {
        let record = entry.record;
        let source = entry.file_source();
        let files = source.and_then(|source| snapshot.files_uncached(source).ok());
        let readme =
            (files.as_ref().and_then(files::readme)).map_or(&[][..], |(_, readme)| readme.bytes());
        // The cut may split a character, and the words around a bad byte should still be found.
        let readme = String::from_utf8_lossy(&readme[..readme.len().min(README_BYTES)]);
        // This bypasses the model cache, which would otherwise fill with models that nobody
        // requested.
        let models = (record.kind.zip(files.as_ref()))
            .map(|(kind, files)| package::format(kind).models(&record.id.name, files));
        let outline = Outline::of(&models.unwrap_or_default());
        let name = record.id.name.as_str();
        Self {
            files_key: files.as_ref().and(source).map(FileSource::key),
            name: WordSet::new(&format!("{name} {}", name.replace(['-', '_', '.'], ""))),
            keywords: WordSet::new(&record.metadata.keywords.join(" ")),
            description: WordSet::new(&record.metadata.description),
            members: WordSet::new(&outline.words()),
            readme: WordSet::new(&readme),
            outline,
        }
    }

    /// Returns whether this document was built from the files that its version `entry` has now.
    pub(super) fn is_current(&self, entry: SnapshotVersion<'_>) -> bool {
        self.files_key == entry.file_source().map(FileSource::key)
    }

    /// Returns the sum of each word's best score, or `None` if any word is not found.
    pub(super) fn score(&self, words: &[QueryWord<'_>], typos: Typos) -> Option<u32> {
        words.iter().map(|word| self.word_score(word, typos)).sum()
    }

    fn word_score(&self, word: &QueryWord<'_>, typos: Typos) -> Option<u32> {
        let other_typos = word.typos.as_ref().filter(|_| typos == Typos::Anywhere);
        let is_long = word.text.len() >= MIN_PREFIX_LENGTH;
        let field_score = |field: &WordSet,
                           Scores(whole, prefix, typo),
                           allows_prefix,
                           typos: Option<&TypoMatcher>| {
            match field.first_with_prefix(word.text) {
                Some(found) if found == word.text => Some(whole),
                Some(_) if allows_prefix => Some(prefix),
                _ => typos.filter(|typos| field.has_match(typos)).map(|_| typo),
            }
        };
        [
            field_score(&self.name, NAME, true, word.typos.as_ref()),
            field_score(&self.keywords, KEYWORDS, true, other_typos),
            field_score(&self.description, DESCRIPTION, true, other_typos),
            field_score(&self.members, MEMBERS, is_long, other_typos),
            field_score(&self.readme, README, true, other_typos),
        ]
        .into_iter()
        .max()?
    }
}
