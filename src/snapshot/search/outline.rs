//! The names of one version's models and the paths of its parameters, sorted for look-up.

use std::{cmp::Ordering, collections::HashMap};

use crate::model::{Model, Role};

/// Of a package's own parameters. Shallow ones come first.
const MOST_PARAMETERS: usize = 5000;
/// Of the attributes of all its other models together, of which there can be 200,000.
const MOST_ATTRIBUTES: usize = 1000;
/// For one type in an answer.
pub(super) const MOST_MATCHES: usize = 3;
/// A shorter beginning of a name would match in almost every type.
pub(super) const SHORTEST_PREFIX: usize = 3;
/// Of the names that begin with a word, only so many are weighed.
const MOST_CANDIDATES: usize = 64;

/// What search finds in `models`: each one's index, alone and with the paths of some parameters.
pub(crate) fn searchable(models: &[Model]) -> Vec<(usize, Option<&str>)> {
    let mut found = Vec::new();
    for (is_own, most) in [(true, MOST_PARAMETERS), (false, MOST_ATTRIBUTES)] {
        let (mut rows, mut seen) = (Vec::new(), HashMap::<&str, usize>::new());
        for (index, model) in models.iter().enumerate() {
            if (model.role == Role::Parameters) != is_own {
                continue;
            }
            found.extend((!is_own).then_some((index, None)));
            for parameter in &model.parameters {
                // A path that another model has already adds less than a new one.
                let repeats = seen.entry(&parameter.path).or_default();
                rows.push((*repeats, parameter.depth, index, parameter.path.as_str()));
                *repeats += 1;
            }
        }
        rows.sort_by_key(|&(repeats, depth, ..)| (repeats, depth));
        rows.truncate(most);
        found.extend(rows.into_iter().map(|(.., at, path)| (at, Some(path))));
    }
    found
}

/// How well a word names something, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// A whole dotted path, or a model's name in its own case.
    Exact,
    /// The last steps of a path, of which the very last may be unfinished.
    Steps,
    Name,
    Beginning,
}

#[derive(Default)]
pub(super) struct Outline {
    ids: Vec<Box<str>>,
    /// By last step, whatever its case.
    items: Vec<Item>,
}

struct Item {
    /// A model's name, or a parameter's path.
    text: Box<str>,
    model: u32,
    is_model: bool,
}

/// From the last, without the marks of lists.
fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('.')
        .map(|step| step.trim_end_matches(['[', ']']))
}

fn last_step(path: &str) -> &str {
    steps(path).next().unwrap_or_default()
}

fn compare(a: &[u8], b: &[u8]) -> Ordering {
    (a.iter().map(u8::to_ascii_lowercase)).cmp(b.iter().map(u8::to_ascii_lowercase))
}

impl Item {
    fn key(&self) -> &[u8] {
        last_step(&self.text).as_bytes()
    }
}

impl Outline {
    pub(super) fn of(models: &[Model]) -> Self {
        let item = |(index, path): (usize, Option<&str>)| Item {
            text: path.unwrap_or(&models[index].name).into(),
            model: index as u32,
            is_model: path.is_none(),
        };
        let mut items: Vec<_> = searchable(models).into_iter().map(item).collect();
        items.sort_by_cached_key(|it| (it.key().to_ascii_lowercase(), !it.is_model));
        let ids = models.iter().map(|it| it.id.as_str().into()).collect();
        Self { ids, items }
    }

    /// Each last step and model name, once.
    pub(super) fn words(&self) -> String {
        let mut words: Vec<_> = self.items.iter().map(|it| last_step(&it.text)).collect();
        words.dedup();
        words.join(" ")
    }

    /// The id of the model at `place`, and the path if it is a parameter.
    pub(super) fn at(&self, place: usize) -> (&str, Option<&str>) {
        let item = &self.items[place];
        let path = (!item.is_model).then_some(&*item.text);
        (&self.ids[item.model as usize], path)
    }

    /// The places of what `word` names best, best first.
    pub(super) fn find(&self, word: &str) -> Vec<(Fit, usize)> {
        let word = word.trim_matches('.');
        let (last, is_dotted) = (last_step(word).as_bytes(), word.contains('.'));
        let above: Vec<_> = steps(word).skip(1).collect();
        let longest = match is_dotted || last.len() >= SHORTEST_PREFIX {
            true => last.len(),
            false => usize::MAX,
        };
        let start = (self.items).partition_point(|it| compare(it.key(), last).is_lt());
        let candidates = self.items.iter().enumerate().skip(start);
        let candidates = candidates.take_while(|(_, it)| {
            let key = it.key();
            key[..key.len().min(longest)].eq_ignore_ascii_case(last)
        });
        let weighed = candidates.filter_map(|(place, item)| {
            let is_finished = item.key().len() == last.len();
            let id = &self.ids[item.model as usize];
            let mut rest = steps(if item.is_model { id } else { &item.text }).skip(1);
            let follows = |step: &&str| rest.next().is_some_and(|it| it.eq_ignore_ascii_case(step));
            if !above.iter().all(follows) {
                return None;
            }
            let fit = match (is_dotted, is_finished) {
                (true, true) if rest.next().is_none() => Fit::Exact,
                (true, _) => Fit::Steps,
                (false, true) if item.is_model && *item.text == *word => Fit::Exact,
                (false, true) => Fit::Name,
                (false, false) => Fit::Beginning,
            };
            Some((fit, !is_finished, item.text.len(), place))
        });
        let mut weighed: Vec<_> = weighed.take(MOST_CANDIDATES).collect();
        weighed.sort_unstable();
        let best = weighed.into_iter().take(MOST_MATCHES);
        best.map(|(fit, .., place)| (fit, place)).collect()
    }
}
