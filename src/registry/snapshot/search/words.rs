//! The words of one field of a search document, and the ways in which a query word can match them.

use std::{collections::BTreeSet, sync::LazyLock};

use levenshtein_automata::{DFA, Distance, LevenshteinAutomatonBuilder, SINK_STATE};

/// Longer words are not indexed. They are digests and encoded data, which nobody types.
const MAX_WORD_BYTES: usize = 39;
/// A longer word has to be typed correctly. The longest names in Kubernetes have about 50 letters.
const MAX_TYPO_CHARS: usize = 60;

/// Splits `text` into lowercase words of letters and digits.
pub(super) fn split_words(text: &str) -> impl Iterator<Item = String> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// A part of a document in which a lowercase word can be looked up.
pub(super) trait Field {
    /// Returns the first word that starts with `prefix`, which is `prefix` itself if it is there.
    fn first_with_prefix(&self, prefix: &str) -> Option<&str>;

    fn has_match(&self, matcher: &TypoMatcher) -> bool;
}

/// A sorted set of words. Each ends in a space, so that the set takes one allocation and no more
/// memory than its text.
pub(super) struct WordSet(Box<str>);

impl WordSet {
    pub(super) fn new(text: &str) -> Self {
        let words: BTreeSet<_> = split_words(text)
            .filter(|word| word.len() <= MAX_WORD_BYTES)
            .collect();
        let text: String = words.iter().flat_map(|word| [word, " "]).collect();
        Self(text.into())
    }
}

impl Field for WordSet {
    fn first_with_prefix(&self, prefix: &str) -> Option<&str> {
        let (mut rest, mut first) = (&*self.0, None);
        while !rest.is_empty() {
            let before = &rest.as_bytes()[..rest.len() / 2];
            let start = (before.iter().rposition(|byte| *byte == b' ')).map_or(0, |end| end + 1);
            let (word, after) = rest[start..].split_once(' ')?;
            if word < prefix {
                rest = after;
            } else {
                (rest, first) = (&rest[..start], Some(word));
            }
        }
        first.filter(|word| word.starts_with(prefix))
    }

    fn has_match(&self, matcher: &TypoMatcher) -> bool {
        self.0
            .split_ascii_whitespace()
            .any(|word| matcher.matches(word))
    }
}

/// Returns how many typos `word` may have. In a short word, any typo would make it another word.
pub(super) fn allowed_typos(word: &str) -> usize {
    match word.chars().count() {
        4..=7 => 1,
        8..=MAX_TYPO_CHARS => 2,
        _ => 0,
    }
}

/// Recognizes the words that differ from a query word by a typo, or by two if it is long.
/// Swapping two adjacent letters counts as one typo.
pub(super) struct TypoMatcher(DFA);

impl TypoMatcher {
    /// Returns `None` for a word that may have no typo.
    pub(super) fn new(word: &str) -> Option<Self> {
        static ONE_TYPO: LazyLock<LevenshteinAutomatonBuilder> =
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(1, true));
        static TWO_TYPOS: LazyLock<LevenshteinAutomatonBuilder> =
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(2, true));
        let builder = match allowed_typos(word) {
            0 => return None,
            1 => &ONE_TYPO,
            _ => &TWO_TYPOS,
        };
        Some(Self(builder.build_dfa(word)))
    }

    pub(super) fn matches(&self, word: &str) -> bool {
        let Self(automaton) = self;
        let end = word
            .bytes()
            .try_fold(automaton.initial_state(), |state, byte| {
                Some(automaton.transition(state, byte.to_ascii_lowercase()))
                    .filter(|next| *next != SINK_STATE)
            });
        end.is_some_and(|state| matches!(automaton.distance(state), Distance::Exact(_)))
    }
}

#[cfg(test)]
mod tests {
    use super::{Field, TypoMatcher, WordSet};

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
