//! Keeps one version's model names and parameter paths, sorted for lookup.
//!
//! Paths repeat their parents and each other's keys, so each name is stored once, and a parameter
//! is only the number of its name and the position of its parent.

use std::{cmp::Ordering, iter, ops::Range};

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::words::{Field, TypoMatcher};
use crate::package::model::{Model, Role};

/// The limit on the parameters of all models together, of which there can be 200,000.
const MAX_PARAMETERS: usize = 30_000;

/// An export has this as JSON, which `assets/search-files.js` reads.
#[derive(Serialize)]
pub(crate) struct Outline {
    /// The distinct names, sorted ignoring case.
    names: Texts,
    /// The id of each model, by its position in `items`.
    ids: Texts,
    /// The models and then the parameters, each sorted by name.
    items: Box<[Item]>,
}

/// The number of a name, and the position of the parent. A model is its own parent.
#[derive(Clone, Copy, Serialize)]
struct Item(u32, u32);

/// A list of texts that share one allocation.
struct Texts {
    text: Box<str>,
    ends: Box<[u32]>,
}

impl Texts {
    fn new(texts: &[&str]) -> Self {
        let ends = texts.iter().scan(0, |end, text| {
            *end += text.len() as u32;
            Some(*end)
        });
        Self {
            ends: ends.collect(),
            text: texts.concat().into(),
        }
    }

    fn len(&self) -> usize {
        self.ends.len()
    }

    fn get(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[index] as usize]
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }
}

impl Serialize for Texts {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

fn compare_ignoring_case(a: &[u8], b: &[u8]) -> Ordering {
    (a.iter().map(u8::to_ascii_lowercase)).cmp(b.iter().map(u8::to_ascii_lowercase))
}

/// Returns what separates the name of a parameter from the path of its parent.
fn separator(parent_path: &str, name: &str) -> &'static str {
    match parent_path.is_empty() || name.starts_with('[') {
        true => "",
        false => ".",
    }
}

/// A model or a parameter while the outline is built.
struct Entry<'a> {
    name: &'a str,
    parent: usize,
    /// Which parameters are indexed first: those whose name is new, then the package's own, then
    /// the least deeply nested.
    priority: (bool, bool, usize),
}

/// Returns the models, and then their parameters.
fn entries(models: &[Model]) -> Vec<Entry<'_>> {
    let mut entries: Vec<_> = (models.iter().enumerate())
        .map(|(index, model)| Entry {
            name: if model.role == Role::Parameters {
                ""
            } else {
                &model.name
            },
            parent: index,
            priority: Default::default(),
        })
        .collect();
    // Two alternatives may have the same key, which is one entry.
    let mut known = HashMap::default();
    let mut names = HashSet::default();
    for (index, model) in models.iter().enumerate() {
        let mut ancestors: Vec<(usize, &str)> = Vec::new();
        known.clear();
        for parameter in &model.parameters {
            ancestors.truncate(parameter.depth);
            let below_parent = ancestors.last().and_then(|&(parent, parent_path)| {
                let rest = parameter.path.strip_prefix(parent_path)?;
                Some((parent, rest.strip_prefix(separator(parent_path, rest))?))
            });
            let (parent, name) = below_parent.unwrap_or((index, &parameter.path));
            let position = *known.entry((parent, name)).or_insert_with(|| {
                let is_other = model.role != Role::Parameters;
                let priority = (!names.insert(name), is_other, parameter.depth);
                entries.push(Entry {
                    name,
                    parent,
                    priority,
                });
                entries.len() - 1
            });
            ancestors.push((position, &parameter.path));
        }
    }
    entries
}

/// Returns the positions of the entries to index: every model, and parameters up to the limit, each
/// with its ancestors.
fn select(entries: &[Entry<'_>], models: usize) -> Vec<usize> {
    let mut selected: Vec<_> = (0..models).collect();
    let mut is_selected: Vec<_> = (0..entries.len()).map(|index| index < models).collect();
    let mut parameters: Vec<_> = (models..entries.len()).collect();
    parameters.sort_by_key(|index| entries[*index].priority);
    for mut index in parameters {
        if selected.len() >= models + MAX_PARAMETERS {
            break;
        }
        while !is_selected[index] {
            is_selected[index] = true;
            selected.push(index);
            index = entries[index].parent;
        }
    }
    selected
}

impl Outline {
    pub(crate) fn of(models: &[Model]) -> Self {
        let entries = entries(models);
        let mut selected = select(&entries, models.len());
        let distinct: HashSet<_> = selected.iter().map(|index| entries[*index].name).collect();
        let mut names = Vec::from_iter(distinct);
        names.sort_by(|a, b| compare_ignoring_case(a.as_bytes(), b.as_bytes()).then(a.cmp(b)));
        let numbers: HashMap<_, _> = names.iter().copied().zip(0_u32..).collect();
        let number = |index: usize| numbers[entries[index].name];
        selected.sort_by_cached_key(|&index| (index >= models.len(), number(index), index));
        let mut positions = vec![0; entries.len()];
        for (index, position) in selected.iter().zip(0..) {
            positions[*index] = position;
        }
        let item = |&index: &usize| Item(number(index), positions[entries[index].parent]);
        let ids = selected[..models.len()]
            .iter()
            .map(|index| &*models[*index].id);
        Self {
            names: Texts::new(&names),
            ids: Texts::new(&ids.collect::<Vec<_>>()),
            items: selected.iter().map(item).collect(),
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter()
    }

    pub(super) fn name(&self, position: usize) -> &str {
        self.names.get(self.items[position].0 as usize)
    }

    pub(super) fn is_model(&self, position: usize) -> bool {
        position < self.ids.len()
    }

    /// Returns `position` and those of its ancestors, of which the last is a model.
    pub(super) fn lineage(&self, position: usize) -> impl Iterator<Item = usize> + Clone {
        iter::successors(Some(position), |&child| {
            (!self.is_model(child)).then(|| self.items[child].1 as usize)
        })
    }

    pub(super) fn model_id(&self, position: usize) -> &str {
        self.ids
            .get(self.lineage(position).last().unwrap_or(position))
    }

    /// Returns the model id of the item at `position`, and its path if it is a parameter.
    pub(super) fn locate(&self, position: usize) -> (&str, Option<String>) {
        let lineage: Vec<_> = self.lineage(position).collect();
        let mut path = String::new();
        for name in lineage.iter().rev().skip(1).map(|item| self.name(*item)) {
            path.extend([separator(&path, name), name]);
        }
        (
            self.model_id(position),
            (!self.is_model(position)).then_some(path),
        )
    }

    /// Returns the positions of the models and parameters whose name starts with `prefix`, ignoring
    /// case.
    pub(super) fn starting_with(&self, prefix: &str) -> [Range<usize>; 2] {
        let compare = |Item(name, _): &Item| {
            let name = self.names.get(*name as usize).as_bytes();
            compare_ignoring_case(&name[..name.len().min(prefix.len())], prefix.as_bytes())
        };
        [0..self.ids.len(), self.ids.len()..self.items.len()].map(|all| {
            let start =
                all.start + self.items[all.clone()].partition_point(|item| compare(item).is_lt());
            start..start + self.items[start..all.end].partition_point(|item| compare(item).is_eq())
        })
    }
}

impl Field for Outline {
    fn first_with_prefix(&self, prefix: &str) -> Option<&str> {
        let firsts = self
            .starting_with(prefix)
            .into_iter()
            .filter_map(Iterator::min);
        firsts
            .map(|position| self.name(position))
            .min_by_key(|name| name.len())
    }

    fn has_match(&self, matcher: &TypoMatcher) -> bool {
        self.names().any(|name| matcher.matches(name))
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_PARAMETERS, Outline};
    use crate::package::model::{Model, Parameter};

    fn outline(rows: impl IntoIterator<Item = (usize, String)>) -> Outline {
        let parameter = |(depth, path)| Parameter {
            path,
            depth,
            ..Parameter::default()
        };
        Outline::of(&[Model {
            parameters: rows.into_iter().map(parameter).collect(),
            ..Model::default()
        }])
    }

    fn paths(outline: &Outline, prefix: &str) -> Vec<String> {
        let positions = outline.starting_with(prefix).into_iter().flatten();
        positions
            .filter_map(|position| outline.locate(position).1)
            .collect()
    }

    #[test]
    fn each_path_is_rebuilt_as_it_was_given() {
        let given = [
            "a",
            "a[]",
            "a[].\"b.c\"",
            "a[].\"b.c\".*",
            "a[].\"b.c\".*[0]",
        ];
        let mut found = paths(
            &outline(given.map(str::to_owned).into_iter().enumerate()),
            "",
        );
        found.sort_by_key(String::len);
        assert_eq!(found, given);
    }

    #[test]
    fn over_the_limit_a_new_name_is_kept_before_a_repeated_one() {
        let groups = (0..MAX_PARAMETERS * 2 / 3)
            .flat_map(|group| [(0, format!("g{group}")), (1, format!("g{group}.same"))]);
        let last = ["z", "z.same", "z.same.rare"].map(str::to_owned);
        let outline = outline(groups.chain(last.into_iter().enumerate()));
        assert_eq!(paths(&outline, "rare"), ["z.same.rare"]);
        assert_eq!(paths(&outline, "").len(), MAX_PARAMETERS);
    }
}
