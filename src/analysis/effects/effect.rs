//! What setting a value does to the output, in a form that two versions can share.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use serde_json::Value;

use super::words::words;
use crate::analysis::install::{Installation, Object};

/// An object's kind, the path of one of its fields without list indexes, and the field's value or
/// one line of it. Names are left out, because versions often differ in them.
type Fact = (String, String, String);

#[derive(Default)]
pub(crate) struct Effect {
    added: BTreeSet<Fact>,
    removed: BTreeSet<Fact>,
    /// How many more objects run each image, by the last part of its name.
    workloads: BTreeMap<String, isize>,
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
                visit_facts(object, &mut String::new(), &object.value, &mut |fact| {
                    *counts.entry(fact).or_default() += sign
                });
                for image in charthouse_kube::images(&object.value) {
                    let name = image
                        .rsplit('/')
                        .next()
                        .and_then(|last| last.split([':', '@']).next());
                    *effect
                        .workloads
                        .entry(name.unwrap_or_default().to_owned())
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
        (shared > 0 && 5 * shared >= 3 * own.len().max(others.len()))
            || (adds_or_removes(self) && self.workloads == other.workloads)
    }

    /// Says in a few words what the value did.
    pub(crate) fn describe(&self) -> String {
        let kinds = |facts: &BTreeSet<Fact>| {
            let kinds = facts.iter().filter(|(_, field, _)| field == "kind");
            Vec::from_iter(kinds.map(|(kind, ..)| kind.as_str())).join(", ")
        };
        match (
            kinds(&self.added),
            kinds(&self.removed),
            self.added.first().or(self.removed.first()),
        ) {
            (added, ..) if !added.is_empty() => format!("added {added}"),
            (_, removed, _) if !removed.is_empty() => format!("removed {removed}"),
            (.., Some((kind, field, _))) => format!("changed `{field}` of a {kind}"),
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

fn visit_facts(object: &Object, path: &mut String, value: &Value, visit: &mut impl FnMut(Fact)) {
    let fact = |text: &str| (object.kind().to_owned(), path.clone(), text.to_owned());
    match value {
        Value::Object(keys) => {
            // A checksum only repeats a change that is elsewhere.
            for (key, inner) in keys.iter().filter(|(key, _)| !key.starts_with("checksum")) {
                let length = path.len();
                path.extend([if length == 0 { "" } else { "." }, key]);
                visit_facts(object, path, inner, visit);
                path.truncate(length);
            }
        }
        Value::Array(items) => items
            .iter()
            .for_each(|item| visit_facts(object, path, item, visit)),
        Value::String(text) => text.lines().for_each(|line| visit(fact(line.trim()))),
        Value::Null => {}
        scalar => visit(fact(&scalar.to_string())),
    }
}
