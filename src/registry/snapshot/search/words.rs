//! The words of one field of a search document, and the ways in which a query word can match them.

use std::sync::LazyLock;

use levenshtein_automata::{DFA, Distance, LevenshteinAutomatonBuilder, SINK_STATE};

/// Longer words are not indexed. They are digests and encoded data, which nobody types.
const MAX_WORD_BYTES: usize = 39;

/// Splits `text` into lowercase words of letters and digits.
pub(super) fn split_words(text: &str) -> impl Iterator<Item = String> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// A sorted set of words. They share one allocation, because a README has hundreds.
pub(super) struct WordSet {
    text: Box<str>,
    /// The start and the end of each word in `text`.
    spans: Box<[(u32, u32)]>,
}

impl WordSet {
    pub(super) fn new(text: &str) -> Self {
        let mut words: Vec<String> = split_words(text)
            .filter(|word| word.len() <= MAX_WORD_BYTES)
            .collect();
        words.sort_unstable();
        words.dedup();
        let mut end = 0;
        let spans = words.iter().map(|word| {
            let start = end;
            end += word.len() as u32;
            (start, end)
        });
        Self {
            spans: spans.collect(),
            text: words.concat().into(),
        }
    }

    fn word(&self, (start, end): (u32, u32)) -> &str {
        &self.text[start as usize..end as usize]
    }

    /// Returns the first word that starts with `prefix`, which is `prefix` itself if the set has it.
    pub(super) fn first_with_prefix(&self, prefix: &str) -> Option<&str> {
        let index = self.spans.partition_point(|span| self.word(*span) < prefix);
        Some(self.word(*self.spans.get(index)?)).filter(|word| word.starts_with(prefix))
    }

    pub(super) fn has_match(&self, matcher: &TypoMatcher) -> bool {
        (self.spans.iter()).any(|span| matcher.matches(self.word(*span)))
    }
}

/// Recognizes the words that differ from a query word by a typo, or by two if it is long.
/// Swapping two adjacent letters counts as one typo.
pub(super) struct TypoMatcher(DFA);

impl TypoMatcher {
    /// Returns `None` for a word so short that any typo would make it another word, and for one
    /// that is too long to be near an indexed word.
    pub(super) fn new(word: &str) -> Option<Self> {
        static ONE_TYPO: LazyLock<LevenshteinAutomatonBuilder> =
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(1, true));
        static TWO_TYPOS: LazyLock<LevenshteinAutomatonBuilder> =
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(2, true));
        let builder = match word.chars().count() {
            0..=3 => return None,
            4..=7 => &ONE_TYPO,
            length if length <= MAX_WORD_BYTES + 2 => &TWO_TYPOS,
            _ => return None,
        };
        Some(Self(builder.build_dfa(word)))
    }

    fn matches(&self, word: &str) -> bool {
        let Self(automaton) = self;
        let end = word
            .bytes()
            .try_fold(automaton.initial_state(), |state, byte| {
                Some(automaton.transition(state, byte)).filter(|next| *next != SINK_STATE)
            });
        end.is_some_and(|state| matches!(automaton.distance(state), Distance::Exact(_)))
    }
}

#[cfg(test)]
mod tests {
    use super::{TypoMatcher, WordSet};

    #[test]
    fn a_whole_word_is_found_before_a_longer_one() {
        let words = WordSet::new("Redis-HA, redistribute (Größe)");
        assert_eq!(words.first_with_prefix("redis"), Some("redis"));
        assert_eq!(words.first_with_prefix("redist"), Some("redistribute"));
        assert_eq!(words.first_with_prefix("grö"), Some("größe"));
        assert_eq!(words.first_with_prefix("edis"), None);
        assert_eq!(words.first_with_prefix("zoo"), None);
        assert_eq!(WordSet::new(&"a".repeat(40)).first_with_prefix("a"), None);
    }

    #[test]
    fn longer_words_may_have_more_typos() {
        let words = WordSet::new("sql redis prometheus");
        let finds = |word| TypoMatcher::new(word).is_some_and(|typos| words.has_match(&typos));
        assert_eq!(["sqk", "rdeis", "rdeus"].map(finds), [false, true, false]);
        assert_eq!(
            ["promethues", "pormethues", "pormethuez"].map(finds),
            [true, true, false]
        );
    }
}
