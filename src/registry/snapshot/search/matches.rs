//! Finds the models and parameters of one version that match a query best.
//!
//! `assets/search-files.js` does the same for an export.

use std::cmp::Reverse;

use charthouse_core::Name;

use super::{
    outline::Outline,
    terms::{MIN_PREFIX_LENGTH, Term, is_placeholder},
};
use crate::package::model::PARAMETERS_MODEL_ID;

/// The limit on matches shown for one type.
const MAX_MATCHES: usize = 3;
/// The limit on how many models, and how many parameters, are ranked for one term.
const MAX_CANDIDATES: usize = 2000;

/// How well a term matches a name or a path, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MatchQuality {
    /// The term is a whole dotted path, or a model's name in the same letter case.
    Exact,
    /// The term matches the last keys of a path. The final key may be incomplete.
    PathSuffix,
    /// The path has other keys between those of the term.
    PathWithGaps,
    Name,
    Prefix,
}

/// A model or a parameter whose name matches one of the terms.
pub(super) struct Match {
    pub(super) position: usize,
    pub(super) quality: MatchQuality,
    /// How many of the terms are in its path.
    pub(super) terms: usize,
    /// Whether each term is in its path or in the type's name.
    pub(super) has_all_terms: bool,
}

/// Returns the best few matches for `terms` in the outline of the type `type_name`, best first.
pub(super) fn best_matches(outline: &Outline, terms: &[Term], type_name: &Name) -> Vec<Match> {
    // In `redis storageClass`, the first word may only select the type.
    let names_type = |term: &Term| terms.len() > 1 && type_name.as_str().contains(&term.lowercase);
    let (mut ranked, mut keys) = (Vec::new(), Vec::new());
    for term in terms.iter().filter(|term| !names_type(term)) {
        for (position, quality) in candidates(outline, term) {
            keys.clear();
            keys.extend(keys_from_last(outline, position));
            let (mut in_path, mut whole_keys, mut has_all_terms) = (1, 0, true);
            for other in terms.iter().filter(|other| !std::ptr::eq(*other, term)) {
                let has = |wanted: &String| keys.iter().any(|key| has_word(key, wanted));
                let is_in_path = has(&other.name) && other.parents.iter().all(has);
                in_path += usize::from(is_in_path);
                whole_keys +=
                    usize::from(keys.iter().any(|key| key.eq_ignore_ascii_case(&other.name)));
                has_all_terms &= is_in_path || names_type(other);
            }
            let is_own = outline.model_id(position) == PARAMETERS_MODEL_ID;
            let order = (
                (
                    !has_all_terms,
                    Reverse(in_path),
                    quality,
                    Reverse(whole_keys),
                ),
                (!outline.is_model(position), !is_own),
                (
                    outline.lineage(position).count(),
                    outline.name(position).len(),
                    position,
                ),
            );
            let found = Match {
                position,
                quality,
                terms: in_path,
                has_all_terms,
            };
            ranked.push((order, found));
        }
    }
    ranked.sort_unstable_by_key(|(order, _)| *order);
    let mut best: Vec<Match> = Vec::new();
    for (_, found) in ranked {
        // Beside a path that has every term, one that lacks some is of no use.
        let is_worse = best
            .first()
            .is_some_and(|first| first.has_all_terms && !found.has_all_terms);
        if is_worse || best.len() == MAX_MATCHES {
            break;
        }
        if best.iter().all(|other| other.position != found.position) {
            best.push(found);
        }
    }
    best
}

/// Returns the items whose name matches the last key of `term`, and whose path has its other keys.
fn candidates(outline: &Outline, term: &Term) -> impl Iterator<Item = (usize, MatchQuality)> {
    let by_name = outline
        .starting_with(&term.name)
        .into_iter()
        .flat_map(move |range| {
            let matching = range
                .filter_map(move |position| Some((position, quality(outline, term, position)?)));
            matching.take(MAX_CANDIDATES)
        });
    let by_one_key = (term.as_one_key.iter())
        .flat_map(move |key| outline.starting_with(key))
        .flatten();
    by_name.chain(
        by_one_key
            .take(MAX_CANDIDATES)
            .map(|position| (position, MatchQuality::PathSuffix)),
    )
}

fn quality(outline: &Outline, term: &Term, position: usize) -> Option<MatchQuality> {
    let name = outline.name(position);
    let is_complete = name.len() == term.name.len();
    if term.parents.is_empty() {
        return match is_complete {
            true if outline.is_model(position) && name == term.name => Some(MatchQuality::Exact),
            true => Some(MatchQuality::Name),
            false => (term.name.len() >= MIN_PREFIX_LENGTH).then_some(MatchQuality::Prefix),
        };
    }
    let mut rest = keys_from_last(outline, position).skip(1);
    let mut gaps = 0;
    for parent in &term.parents {
        gaps += rest.position(|key| key.eq_ignore_ascii_case(parent))?;
    }
    let own_keys = (outline.lineage(position))
        .filter(|item| !outline.is_model(*item) && !is_placeholder(outline.name(*item)));
    let is_whole = rest.next().is_none() || own_keys.count() == term.parents.len() + 1;
    Some(match gaps {
        0 if is_complete && is_whole => MatchQuality::Exact,
        0 => MatchQuality::PathSuffix,
        _ => MatchQuality::PathWithGaps,
    })
}

/// Returns the keys of an item's path in reverse order, followed by its model's name and package.
fn keys_from_last(outline: &Outline, position: usize) -> impl Iterator<Item = &str> {
    let names = outline.lineage(position).map(|item| outline.name(item));
    let package = outline.model_id(position).rsplit('.').skip(1);
    names.chain(package).filter(|name| !is_placeholder(name))
}

/// Returns whether `word` is at the start of `key` or of one of its words, as `class` is in
/// `storageClass`.
fn has_word(key: &str, word: &str) -> bool {
    let (key, word) = (key.as_bytes(), word.as_bytes());
    let starts_word = |offset: usize| {
        offset == 0 || key[offset].is_ascii_uppercase() || !key[offset - 1].is_ascii_alphanumeric()
    };
    let is_long = word.len() >= MIN_PREFIX_LENGTH;
    (key.windows(word.len().max(1)).enumerate()).any(|(offset, part)| {
        part.eq_ignore_ascii_case(word)
            && starts_word(offset)
            && (is_long || offset + word.len() == key.len())
    })
}
