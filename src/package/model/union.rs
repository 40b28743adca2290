//! Unions in a schema: `oneOf`, `anyOf`, and `if` on a key. They add types and alternatives to a
//! value.

use std::collections::HashSet;

use serde_json::Value;

use super::view::{MAX_SUBSCHEMAS, RootSchema, SchemaView};

/// The maximum number of a variant's keys that are tried as its discriminator.
const MAX_DISCRIMINATOR_KEYS: usize = 64;

/// A schema view, split into its common part and its variants.
pub(super) struct Union<'a> {
    /// The subschemas that apply to every variant.
    pub(super) common: SchemaView<'a>,
    pub(super) types: Vec<&'a str>,
    /// All values that the branches allow, if every branch lists its values.
    pub(super) choices: Option<Vec<Value>>,
    pub(super) variants: Vec<Variant<'a>>,
    /// Whether two of the variants are indistinguishable.
    pub(super) is_ambiguous: bool,
}

/// One branch of a union: an object that declares keys of its own.
pub(super) struct Variant<'a> {
    pub(super) label: String,
    pub(super) view: SchemaView<'a>,
    /// The keys that allow only certain values, with those values.
    discriminators: Vec<(&'a str, &'a [Value])>,
}

impl<'a> Union<'a> {
    pub(super) fn of(root: &RootSchema<'a>, mut common: SchemaView<'a>) -> Self {
        let branches = branches(root, &common);
        let mut types = common.types();
        let types_of = |branch: &SchemaView<'a>| match branch.types() {
            none if none.is_empty() => branch.implied_type().map(|name| vec![name]),
            some => Some(some),
        };
        if types.is_empty() {
            let all: Option<Vec<_>> = branches.iter().map(types_of).collect();
            types = all.unwrap_or_default().concat();
        }
        if types.is_empty() {
            types.extend(common.implied_type());
        }
        let mut seen = HashSet::new();
        types.retain(|name| seen.insert(*name));
        let per_branch: Option<Vec<_>> = branches.iter().map(SchemaView::choices).collect();
        let choices = per_branch
            .filter(|lists| !lists.is_empty())
            .map(|lists| lists.concat());

        let adds_keys = |branch: &SchemaView<'a>, base: &SchemaView<'a>| {
            branch.keys().any(|key| !base.declares(key))
        };
        let (mut objects, mut others): (Vec<_>, Vec<_>) =
            (branches.into_iter()).partition(|branch| adds_keys(branch, &common));
        others.retain(|branch| branch.types() != ["null"]);
        let is_alone = objects.len() + others.len() == 1;
        // A single object or list branch is not a choice, so its children become the children of
        // the value itself.
        if objects.len() == 1 {
            common.0.extend(objects.remove(0).0);
        }
        for other in others {
            let is_container = other.get("properties").is_none() && other.shape().next().is_some();
            if is_alone || (is_container && common.get("items").is_none()) {
                common.0.extend(other.0);
            }
        }
        let mut variants: Vec<_> = (objects.into_iter())
            .map(|view| Variant::new(root, &view.clone(), view))
            .collect();
        let is_ambiguous = (variants.iter().enumerate()).any(|(index, first)| {
            variants[..index]
                .iter()
                .any(|other| !first.is_distinct_from(other))
        });
        for (pointer, _) in common.keyword_values("if") {
            let then = root.view([format!("{}then", pointer.trim_end_matches("if"))]);
            if adds_keys(&then, &common) {
                variants.push(Variant::new(root, &root.view([pointer]), then));
            }
        }
        assign_labels(&mut variants);
        Self {
            common,
            types,
            choices,
            variants,
            is_ambiguous,
        }
    }
}

/// Returns the branches of `view`. A branch that is only another union is replaced by that union's
/// branches.
fn branches<'a>(root: &RootSchema<'a>, view: &SchemaView<'a>) -> Vec<SchemaView<'a>> {
    let branches_of = |view: &SchemaView<'a>| {
        view.subschema_pointers(["oneOf", "anyOf"])
            .collect::<Vec<_>>()
    };
    let mut pending = branches_of(view);
    pending.reverse();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(pointer) = pending.pop().filter(|_| seen.len() < MAX_SUBSCHEMAS) {
        if seen.insert(pointer.clone()) {
            let branch = root.view([pointer]);
            match branches_of(&branch) {
                inner if inner.is_empty() || branch.get("properties").is_some() => {
                    found.push(branch)
                }
                inner => pending.extend(inner.into_iter().rev()),
            }
        }
    }
    found
}

impl<'a> Variant<'a> {
    fn new(root: &RootSchema<'a>, condition: &SchemaView<'a>, view: SchemaView<'a>) -> Self {
        let discriminator = |key| Some((key, root.property(condition, key).choices()?));
        Self {
            label: String::new(),
            discriminators: condition
                .keys()
                .take(MAX_DISCRIMINATOR_KEYS)
                .filter_map(discriminator)
                .collect(),
            view,
        }
    }

    /// Returns whether this variant restricts `key` to values that are all outside `values`.
    fn excludes(&self, key: &str, values: &[Value]) -> bool {
        let is_disjoint = |own: &[Value]| {
            !own.iter()
                .take(MAX_SUBSCHEMAS)
                .any(|value| values.contains(value))
        };
        (self.discriminators.iter())
            .any(|(distinct_key, own)| *distinct_key == key && is_disjoint(own))
    }

    /// Returns a key that this variant requires and `other` does not.
    fn distinct_key(&self, other: &Self) -> Option<&'a str> {
        let mut required = self.view.required().take(MAX_DISCRIMINATOR_KEYS);
        required.find(|key| !other.view.required().any(|required| required == *key))
    }

    fn is_distinct_from(&self, other: &Self) -> bool {
        (self.discriminators.iter()).any(|(key, values)| other.excludes(key, values))
            || self
                .distinct_key(other)
                .or(other.distinct_key(self))
                .is_some()
    }

    /// Returns whether `value` matches this variant's discriminators.
    pub(super) fn accepts(&self, value: &Value) -> bool {
        (self.discriminators.iter())
            .all(|(key, values)| value.get(key).is_none_or(|actual| values.contains(actual)))
    }
}

/// Gives each variant a unique label: its discriminator, its title, a required key or its number.
fn assign_labels(variants: &mut [Variant<'_>]) {
    let mut taken = HashSet::new();
    for index in 0..variants.len() {
        let variant = &variants[index];
        let distinguishes = |(key, values): &&(&str, &[Value])| {
            variants.iter().any(|other| other.excludes(key, values))
        };
        let single = variant
            .discriminators
            .iter()
            .find(|(_, values)| values.len() == 1);
        let by_discriminator = variant
            .discriminators
            .iter()
            .find(distinguishes)
            .or(single)
            .map(|(key, values)| {
                let text = |value: &Value| {
                    value
                        .as_str()
                        .map_or_else(|| value.to_string(), str::to_owned)
                };
                let values: Vec<_> = values.iter().take(8).map(text).collect();
                format!("{key}: {}", values.join(" | "))
            });
        let by_required_key = || {
            variants
                .iter()
                .find_map(|other| variant.distinct_key(other))
        };
        let label = by_discriminator
            .or_else(|| variant.view.title().map(str::to_owned))
            .or_else(|| by_required_key().map(|key| format!("with {key}")))
            .filter(|label| taken.insert(label.clone()));
        variants[index].label = label.unwrap_or_else(|| format!("form {}", index + 1));
    }
}
