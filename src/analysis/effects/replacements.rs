//! Ranks the parameters that may have replaced another one. Only rendering can confirm one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{baseline::Baseline, words::words};
use crate::analysis::install::ValuePath;

const MAX_CANDIDATES: usize = 6;
/// A key that no more parameters than this have is rare enough to try them all.
const MAX_NAMESAKES: usize = 2;
/// The words of keys that group a part's values, and don't name another part.
const GROUPING_WORDS: [&str; 6] = [
    "spec",
    "config",
    "configuration",
    "setting",
    "option",
    "param",
];

pub(crate) struct Replacements(BTreeMap<ValuePath, Candidate>);

struct Candidate {
    words: BTreeSet<String>,
    has_default: bool,
    /// Whether the old version lacks it.
    is_new: bool,
    /// Whether it is a map whose keys are passed on, whatever they are.
    is_open: bool,
}

impl Replacements {
    /// Collects the parameters that `new` reads or has defaults for. `old_defaults` is null if no old version is known.
    pub(crate) fn new(new: Baseline<'_>, old_defaults: &Value) -> Self {
        let reads = &new.installation.reads;
        let declared = ValuePath::leaves(&new.chart.defaults)
            .into_iter()
            .map(|(path, _)| path);
        let mut paths: BTreeSet<ValuePath> = reads.named().into_iter().map(ValuePath).collect();
        for leaf in declared {
            paths.extend((1..=leaf.len()).map(|length| leaf.prefix(length)));
        }
        let candidates = paths.into_iter().map(|path| {
            let default = path.get(&new.chart.defaults);
            let candidate = Candidate {
                words: words(&path),
                has_default: default.is_some(),
                is_new: !old_defaults.is_null()
                    && path.get(old_defaults).is_none()
                    && default.is_some(),
                is_open: default.is_none_or(|default| default.is_object() || default.is_null())
                    && reads.lists_keys_of(&path),
            };
            (path, candidate)
        });
        Self(candidates.collect())
    }

    /// Returns whether two paths have the same last key, and the maps around it name the same part.
    pub(crate) fn are_alike(old: &ValuePath, new: &ValuePath) -> bool {
        let [before, after] = [old, new].map(|path| words(&path.parent()));
        let shared = before.intersection(&after).count();
        let innermost = new.parent();
        let innermost = words(&innermost[innermost.len().saturating_sub(1)..]);
        let is_same_part = (innermost.iter())
            .any(|word| before.contains(word) || GROUPING_WORDS.contains(&word.as_str()));
        old.key().eq_ignore_ascii_case(new.key())
            && (before.is_empty() || (2 * shared >= before.len() && is_same_part))
    }

    /// Returns the paths that may have replaced `old`, the most similar first.
    pub(crate) fn of(&self, old: &ValuePath) -> Vec<ValuePath> {
        let (old_words, old_key) = (words(old), words(&old[old.len().saturating_sub(1)..]));
        let mut scores = BTreeMap::<ValuePath, usize>::new();
        let mut add = |path: ValuePath, words: &BTreeSet<String>, bonus: usize| {
            let shared = 200 * old_words.intersection(words).count()
                / (old_words.len() + words.len()).max(1);
            let has_same_key = path.key().eq_ignore_ascii_case(old.key())
                || self::words(&path[path.len() - 1..]) == old_key;
            if path != *old && shared + bonus > 0 {
                let score = scores.entry(path).or_default();
                *score = (shared + bonus + 50 * usize::from(has_same_key)).max(*score);
            }
        };
        let own_entry = (1..old.len().saturating_sub(1)).find(|&depth| {
            let [map, entry] = [depth, depth + 1].map(|length| self.0.get(&old.prefix(length)));
            map.is_some_and(|map| map.is_open) && entry.is_none_or(|entry| !entry.has_default)
        });
        for (path, candidate) in &self.0 {
            let is_related = !candidate.words.is_disjoint(&old_words)
                || path.key().eq_ignore_ascii_case(old.key());
            let bonus = 30 * usize::from(candidate.is_new);
            if is_related || candidate.is_new {
                add(path.clone(), &candidate.words, bonus + 10);
            }
            // An entry that the user added to a map has the keys of the entries with defaults.
            if let Some(depth) =
                own_entry.filter(|&depth| path.len() > depth + 1 && path[..depth] == old[..depth])
            {
                let inside = old.prefix(depth + 1).join(&path[depth + 1..]);
                add(inside.clone(), &words(&inside), bonus + 10);
            }
            if candidate.is_open && is_related && !old.starts_with(path) {
                for start in 0..old.len() {
                    let inside = path.join(&old[start..]);
                    // A key that repeats a word of its map is rarely how a chart is written.
                    if start + 1 == old.len()
                        || words(&old[start..=start]).is_disjoint(&candidate.words)
                    {
                        add(inside.clone(), &words(&inside), bonus);
                    }
                }
            }
        }
        let mut ranked = Vec::from_iter(scores);
        ranked.sort_by_key(|(path, score)| (std::cmp::Reverse(*score), path.len()));
        let mut best = Vec::from_iter(
            ranked
                .into_iter()
                .take(MAX_CANDIDATES)
                .map(|(path, _)| path),
        );
        // Keys in open maps repeat the old path's words, and may have taken every place.
        let mut namesakes = Vec::from_iter(
            self.0
                .keys()
                .filter(|path| path.key() == old.key() && *path != old),
        );
        if namesakes.len() <= MAX_NAMESAKES {
            namesakes.retain(|path| !best.contains(path));
            best.extend(namesakes.into_iter().cloned());
        }
        best
    }
}
