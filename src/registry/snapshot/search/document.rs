//! The searchable text of one version, and the score that it gets for a word.
//!
//! Scores are fixed integers that depend on neither word frequencies nor the index's history, so
//! all replicas rank alike.

use charthouse_core::{Digest, State, files};

use super::{
    outline::Outline,
    terms::MIN_PREFIX_LENGTH,
    words::{Field, TypoMatcher, WordSet},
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
/// What a type scores in addition if several words are all in the path of one parameter.
pub(super) const WHOLE_PATH_SCORE: u32 = 20;

/// The fields in which a word may have a typo.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Typos {
    Nowhere,
    InName,
    /// The type's name, and the names of its parameters and models.
    InMembers,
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
    /// The key of the files, or `None` if none were read. The version is then indexed again.
    files_key: Option<Digest>,
    pub(super) is_of_removed_version: bool,
    name: WordSet,
    keywords: WordSet,
    description: WordSet,
    /// The words in those names of parameters and models that are not a single word. `outline` has
    /// the whole names.
    member_words: WordSet,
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
        let compound_names: Vec<_> = (outline.names())
            .filter(|name| !name.bytes().all(|byte| byte.is_ascii_alphanumeric()))
            .collect();
        let name = record.id.name.as_str();
        Self {
            files_key: files.as_ref().and(source).map(FileSource::key),
            is_of_removed_version: entry.state == State::Removed,
            name: WordSet::new(&format!("{name} {}", name.replace(['-', '_', '.'], ""))),
            keywords: WordSet::new(&record.metadata.keywords.join(" ")),
            description: WordSet::new(&record.metadata.description),
            member_words: WordSet::new(&compound_names.join(" ")),
            readme: WordSet::new(&readme),
            outline,
        }
    }

    /// Returns whether this document was built from the files that its version `entry` has now.
    pub(super) fn is_current(&self, entry: SnapshotVersion<'_>) -> bool {
        self.files_key.is_some() && self.files_key == entry.file_source().map(FileSource::key)
    }

    /// Returns the sum of each word's best score, or `None` if any word is not found.
    pub(super) fn score(&self, words: &[QueryWord<'_>], typos: Typos) -> Option<u32> {
        words.iter().map(|word| self.word_score(word, typos)).sum()
    }

    fn word_score(&self, word: &QueryWord<'_>, typos: Typos) -> Option<u32> {
        let typos_from = |level| word.typos.as_ref().filter(|_| typos >= level);
        let is_long = word.text.len() >= MIN_PREFIX_LENGTH;
        let field_score =
            |field: &dyn Field, Scores(whole, prefix, typo), allows_prefix, level| match field
                .first_with_prefix(word.text)
            {
                Some(found) if found.len() == word.text.len() => Some(whole),
                Some(_) if allows_prefix => Some(prefix),
                _ => (typos_from(level).filter(|typos| field.has_match(typos))).map(|_| typo),
            };
        [
            field_score(&self.name, NAME, true, Typos::InName),
            field_score(&self.keywords, KEYWORDS, true, Typos::Anywhere),
            field_score(&self.description, DESCRIPTION, true, Typos::Anywhere),
            field_score(&self.outline, MEMBERS, is_long, Typos::InMembers),
            field_score(&self.member_words, MEMBERS, is_long, Typos::InMembers),
            field_score(&self.readme, README, true, Typos::Anywhere),
        ]
        .into_iter()
        .max()?
    }
}
