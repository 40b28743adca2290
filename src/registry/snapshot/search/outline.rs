//! Keeps one version's model names and parameter paths, sorted for lookup.

use std::{cmp::Ordering, collections::HashMap};

use crate::package::model::{Model, Role};

/// The limit on a package's own parameters. The shallowest ones are kept.
const MAX_PARAMETERS: usize = 5000;
/// The limit on the attributes of all other models together, of which there can be 200,000.
const MAX_ATTRIBUTES: usize = 1000;
/// The limit on matches shown for one type.
pub(super) const MAX_MATCHES: usize = 3;
/// A shorter prefix would match a name in almost every type.
pub(super) const MIN_PREFIX_LENGTH: usize = 3;
/// The limit on how many names with a matching prefix are ranked.
const MAX_CANDIDATES: usize = 64;

/// Returns what search can find in `models`. Each item is a model's index, with a path if the item
/// is one of the model's parameters.
pub(crate) fn searchable_items(models: &[Model]) -> Vec<(usize, Option<&str>)> {
    let mut found = Vec::new();
    for (is_own, max) in [(true, MAX_PARAMETERS), (false, MAX_ATTRIBUTES)] {
        let (mut rows, mut seen) = (Vec::new(), HashMap::<&str, usize>::new());
        for (index, model) in models.iter().enumerate() {
            if (model.role == Role::Parameters) != is_own {
                continue;
            }
            found.extend((!is_own).then_some((index, None)));
            for parameter in &model.parameters {
                // A path that another model already has is less useful than a new one.
                let repeats = seen.entry(&parameter.path).or_default();
                rows.push((*repeats, parameter.depth, index, parameter.path.as_str()));
                *repeats += 1;
            }
        }
        rows.sort_by_key(|&(repeats, depth, ..)| (repeats, depth));
        rows.truncate(max);
        found.extend(
            rows.into_iter()
                .map(|(.., index, path)| (index, Some(path))),
        );
    }
    found
}

/// How well a word matches a name or a path, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MatchQuality {
    /// The word is a whole dotted path, or a model's name in the same letter case.
    Exact,
    /// The word matches the last segments of a path. The final segment may be incomplete.
    PathSuffix,
    Name,
    Prefix,
}

#[derive(Default)]
pub(super) struct Outline {
    ids: Vec<Box<str>>,
    /// Sorted by last segment, ignoring case.
    items: Vec<OutlineItem>,
}

struct OutlineItem {
    /// A model's name, or a parameter's path.
    text: Box<str>,
    model: u32,
    is_model: bool,
}

/// Returns the segments of `path` in reverse order, without the `[]` that marks a list.
fn segments_from_last(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('.')
        .map(|segment| segment.trim_end_matches(['[', ']']))
}

fn last_segment(path: &str) -> &str {
    segments_from_last(path).next().unwrap_or_default()
}

fn compare_ignoring_case(a: &[u8], b: &[u8]) -> Ordering {
    (a.iter().map(u8::to_ascii_lowercase)).cmp(b.iter().map(u8::to_ascii_lowercase))
}

impl OutlineItem {
    fn key(&self) -> &[u8] {
        last_segment(&self.text).as_bytes()
    }
}

impl Outline {
    pub(super) fn of(models: &[Model]) -> Self {
        let item = |(index, path): (usize, Option<&str>)| OutlineItem {
            text: path.unwrap_or(&models[index].name).into(),
            model: index as u32,
            is_model: path.is_none(),
        };
        let mut items: Vec<_> = searchable_items(models).into_iter().map(item).collect();
        items.sort_by_cached_key(|item| (item.key().to_ascii_lowercase(), !item.is_model));
        let ids = models
            .iter()
            .map(|model| model.id.as_str().into())
            .collect();
        Self { ids, items }
    }

    /// Returns the model names and the last segments of paths, without duplicates.
    pub(super) fn words(&self) -> String {
        let mut words: Vec<_> = self
            .items
            .iter()
            .map(|item| last_segment(&item.text))
            .collect();
        words.dedup();
        words.join(" ")
    }

    /// Returns the model id of the item at `position`, and its path if it is a parameter.
    pub(super) fn at(&self, position: usize) -> (&str, Option<&str>) {
        let item = &self.items[position];
        let path = (!item.is_model).then_some(&*item.text);
        (&self.ids[item.model as usize], path)
    }

    /// Returns the positions of the items that match `word` best, best first.
    pub(super) fn find(&self, word: &str) -> Vec<(MatchQuality, usize)> {
        let word = word.trim_matches('.');
        let (last, is_dotted) = (last_segment(word).as_bytes(), word.contains('.'));
        let parents: Vec<_> = segments_from_last(word).skip(1).collect();
        let compared_length = match is_dotted || last.len() >= MIN_PREFIX_LENGTH {
            true => last.len(),
            false => usize::MAX,
        };
        let start =
            (self.items).partition_point(|item| compare_ignoring_case(item.key(), last).is_lt());
        let candidates = self.items.iter().enumerate().skip(start);
        let candidates = candidates.take_while(|(_, item)| {
            let key = item.key();
            key[..key.len().min(compared_length)].eq_ignore_ascii_case(last)
        });
        let ranked = candidates.filter_map(|(position, item)| {
            let is_complete = item.key().len() == last.len();
            let id = &self.ids[item.model as usize];
            let mut rest = segments_from_last(if item.is_model { id } else { &item.text }).skip(1);
            let matches_next = |segment: &&str| {
                rest.next()
                    .is_some_and(|actual| actual.eq_ignore_ascii_case(segment))
            };
            if !parents.iter().all(matches_next) {
                return None;
            }
            let quality = match (is_dotted, is_complete) {
                (true, true) if rest.next().is_none() => MatchQuality::Exact,
                (true, _) => MatchQuality::PathSuffix,
                (false, true) if item.is_model && *item.text == *word => MatchQuality::Exact,
                (false, true) => MatchQuality::Name,
                (false, false) => MatchQuality::Prefix,
            };
            Some((quality, !is_complete, item.text.len(), position))
        });
        let mut ranked: Vec<_> = ranked.take(MAX_CANDIDATES).collect();
        ranked.sort_unstable();
        let best = ranked.into_iter().take(MAX_MATCHES);
        best.map(|(quality, .., position)| (quality, position))
            .collect()
    }
}
