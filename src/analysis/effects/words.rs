//! The words in a name.

use std::collections::BTreeSet;

/// Splits keys at capitals and punctuation, so that `accessLog` and `logs.access` have the same words.
pub(super) fn words(keys: &[String]) -> BTreeSet<String> {
    let mut spaced = String::new();
    for key in keys {
        let mut follows_lowercase = false;
        for c in key.chars().chain([' ']) {
            spaced.extend((c.is_uppercase() && follows_lowercase).then_some(' '));
            spaced.extend(c.to_lowercase());
            follows_lowercase = c.is_lowercase();
        }
    }
    let words = spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words
        .map(|word| word.strip_suffix('s').unwrap_or(word).to_owned())
        .collect()
}
