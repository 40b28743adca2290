//! What setting a value does to the output, in a form that two versions can share.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use charthouse_core::{limits, shorten};
use serde_json::Value;

use super::words::words;
use crate::analysis::install::{Installation, Object};

/// One field of an object with its value, or with one line of its text. Versions often name their
/// objects differently, so an object is identified by its kind and by what it runs.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Fact {
    kind: String,
    /// The object's first image.
    image: String,
    /// The path without list indexes.
    field: String,
    /// What identifies the list items and the outer lines that the value is in.
    context: String,
    value: String,
}

#[derive(Default)]
pub(crate) struct Effect {
    added: BTreeSet<Fact>,
    removed: BTreeSet<Fact>,
    /// How many more objects run each image, by the last part of its name and by whether they are jobs.
    workloads: BTreeMap<(String, bool), isize>,
    /// The words that tell the parts of the chart apart, in the names of all objects.
    parts: BTreeSet<String>,
    /// Those of `parts` that are in the names of the changed objects.
    changed_parts: BTreeSet<String>,
}

impl Effect {
    pub(crate) fn between(before: &Installation, after: &Installation) -> Self {
        let (mut effect, mut counts) = (Self::default(), BTreeMap::<Fact, isize>::new());
        for (own, other, sign) in [(after, before, 1), (before, after, -1)] {
            let shared: HashSet<_> = other.objects().map(Arc::as_ptr).collect();
            let others = other.resources_by_id();
            let is_unchanged = |object: &Arc<Object>| {
                let same_id = object.id.as_ref().and_then(|id| others.get(id));
                shared.contains(&Arc::as_ptr(object))
                    || same_id.is_some_and(|other| other.value == object.value)
            };
            for object in own.objects().filter(|object| !is_unchanged(object)) {
                effect.changed_parts.extend(name_words(object));
                let images = Vec::from_iter(
                    charthouse_kube::images(&object.value)
                        .into_iter()
                        .map(short_name),
                );
                let containers = object
                    .value
                    .pointer("/spec/template/spec/containers/0/image")
                    .and_then(Value::as_str);
                let mut place = Fact {
                    kind: object.kind().to_owned(),
                    image: containers
                        .map(short_name)
                        .or(images.first().copied())
                        .unwrap_or_default()
                        .to_owned(),
                    field: String::new(),
                    context: String::new(),
                    value: String::new(),
                };
                visit_facts(&mut place, &object.value, &mut |fact| {
                    *counts.entry(fact).or_default() += sign
                });
                let is_job = matches!(object.kind(), "Job" | "CronJob");
                for image in images {
                    *effect
                        .workloads
                        .entry((image.to_owned(), is_job))
                        .or_default() += sign;
                }
            }
        }
        let mut frequencies = BTreeMap::<String, usize>::new();
        let objects = Vec::from_iter(before.resources().chain(after.resources()));
        for word in objects.iter().flat_map(|object| name_words(object)) {
            *frequencies.entry(word).or_default() += 1;
        }
        frequencies.retain(|_, count| 3 * *count <= 2 * objects.len());
        effect.parts = frequencies.into_keys().collect();
        effect
            .changed_parts
            .retain(|word| effect.parts.contains(word));
        effect.workloads.retain(|_, count| *count != 0);
        for (fact, count) in counts {
            match count.signum() {
                1 => effect.added.insert(fact),
                -1 => effect.removed.insert(fact),
                _ => false,
            };
        }
        effect
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    /// Returns whether `other` is the same effect in another version.
    ///
    /// What a value replaces is a default, which may differ. A part that is switched on or off may
    /// have gained or lost a few fields, or been rewritten around the same images.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        let is_elsewhere = |effect: &Self, rival: &Self| {
            !rival.changed_parts.is_empty() && !effect.changed_parts.is_disjoint(&rival.parts)
        };
        // The same field of another component, such as the cache's instead of the server's.
        if self.changed_parts.is_disjoint(&other.changed_parts)
            && (is_elsewhere(self, other) || is_elsewhere(other, self))
        {
            return false;
        }
        let [own, others] = [self, other].map(|effect| match self.added.is_empty() {
            true => &effect.removed,
            false => &effect.added,
        });
        let shared = own.intersection(others).count();
        let adds_or_removes = |effect: &Self| effect.workloads.values().sum::<isize>() != 0;
        let most = own.len().max(others.len());
        // Of a few fields, each one matters.
        let is_enough = shared == most || (shared >= 3 && 5 * shared >= 3 * most);
        (shared > 0 && is_enough) || (adds_or_removes(self) && self.workloads == other.workloads)
    }

    /// Works like [`Self::matches`] for the effects of `value`. If that was a whole field, it has to
    /// stay one: an image with its tag doesn't fit where a tag is appended.
    pub(crate) fn matches_for(&self, value: &Value, other: &Self) -> bool {
        let is_whole = |effect: &Self| effect.added.iter().any(|fact| *value == fact.value);
        self.matches(other) && (is_whole(other) || !is_whole(self))
    }

    /// Returns whether both change some field, in whatever object and to whatever value.
    pub(crate) fn shares_field_with(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|effect| {
            BTreeSet::from_iter(effect.added.union(&effect.removed).map(|fact| &fact.field))
        });
        !own.is_disjoint(&others)
    }

    /// Returns whether the value only left out what `installation` doesn't have in any case.
    pub(crate) fn only_removes_what_is_absent_from(&self, installation: &Installation) -> bool {
        // A role and its binding often go with what is left out, and other ones stay.
        let is_for_access = |kind: &str| kind.ends_with("Role") || kind.ends_with("RoleBinding");
        let kinds = BTreeSet::from_iter(installation.objects().map(|object| object.kind()));
        let mut removed = (self
            .removed
            .iter()
            .filter(|fact| !is_for_access(&fact.kind)))
        .peekable();
        self.added.is_empty()
            && removed.peek().is_some()
            && removed.all(|fact| !kinds.contains(fact.kind.as_str()))
            && self.workloads.is_empty()
    }

    /// Says in a few words what the value did.
    pub(crate) fn describe(&self) -> String {
        let kinds = |facts: &BTreeSet<Fact>| {
            let kinds = facts.iter().filter(|fact| fact.field == "kind");
            Vec::from_iter(kinds.map(|fact| fact.kind.as_str())).join(", ")
        };
        match (
            kinds(&self.added),
            kinds(&self.removed),
            self.added.first().or(self.removed.first()),
        ) {
            (added, ..) if !added.is_empty() => format!("added {added}"),
            (_, removed, _) if !removed.is_empty() => format!("removed {removed}"),
            (.., Some(Fact { kind, field, .. })) => {
                let article = if kind.starts_with(['A', 'E', 'I', 'O']) {
                    "an"
                } else {
                    "a"
                };
                format!("changed `{field}` of {article} {kind}")
            }
            (.., None) => "changed the output".to_owned(),
        }
    }
}

fn name_words(object: &Object) -> BTreeSet<String> {
    object
        .id
        .as_ref()
        .map(|id| words(std::slice::from_ref(&id.name)))
        .unwrap_or_default()
}

/// Returns the last part of an image's name, without its tag.
fn short_name(image: &str) -> &str {
    let last = image.rsplit('/').next().unwrap_or_default();
    last.split([':', '@']).next().unwrap_or_default()
}

/// Visits the facts in `value`, which is at `place`.
fn visit_facts(place: &mut Fact, value: &Value, visit: &mut impl FnMut(Fact)) {
    const MAX_CONTEXT_CHARS: usize = 60;
    let (field_length, context_length) = (place.field.len(), place.context.len());
    match value {
        Value::Object(keys) => {
            // A checksum only repeats a change that is elsewhere.
            for (key, inner) in keys.iter().filter(|(key, _)| !key.starts_with("checksum")) {
                place.field.extend([
                    if field_length == 0 { "" } else { "." },
                    &shorten(key, MAX_CONTEXT_CHARS),
                ]);
                visit_facts(place, inner, visit);
                place.field.truncate(field_length);
            }
        }
        Value::Array(items) => {
            for item in items {
                let name = item["image"]
                    .as_str()
                    .map(short_name)
                    .or(item["name"].as_str());
                place
                    .context
                    .extend(["/", &shorten(name.unwrap_or_default(), MAX_CONTEXT_CHARS)]);
                visit_facts(place, item, visit);
                place.context.truncate(context_length);
            }
        }
        Value::String(text) => {
            // A line of a configuration file means something else under another key.
            let mut outer: Vec<(usize, usize)> = Vec::new();
            for line in text.lines().filter(|line| !line.trim().is_empty()) {
                let indent = line.len() - line.trim_start().len()
                    + usize::from(line.trim_start().starts_with('-'));
                while let Some((_, length)) = outer.pop_if(|(outer, _)| *outer >= indent) {
                    place.context.truncate(length);
                }
                visit(Fact {
                    value: line.trim().to_owned(),
                    ..place.clone()
                });
                if outer.len() < limits::NESTING {
                    outer.push((indent, place.context.len()));
                    place
                        .context
                        .extend(["/", &shorten(line.trim(), MAX_CONTEXT_CHARS)]);
                }
            }
            place.context.truncate(context_length);
        }
        Value::Null => {}
        scalar => visit(Fact {
            value: scalar.to_string(),
            ..place.clone()
        }),
    }
}
