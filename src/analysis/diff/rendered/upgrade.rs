//! Finds what `helm upgrade` would do to the objects of one release.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use charthouse_core::shorten;
use charthouse_kube::{ImmutableChange, immutable_changes};
use charthouse_syntax::document;
use serde_json::Value;

use crate::analysis::{
    diff::{Change, ChangeRule, Impact},
    effects::Baseline,
    install::{
        Budget, Installation, Object, ObjectRole, ProblemKey, Problems, Refusal, Variant, field_of,
    },
    render::Place,
};

/// Deleting one of these loses data, or every object that is in it or of its kind.
const KINDS_WITH_DATA: [&str; 5] = [
    "PersistentVolumeClaim",
    "PersistentVolume",
    "StatefulSet",
    "CustomResourceDefinition",
    "Namespace",
];

pub(super) struct ObjectChange {
    /// It is the same for this change in every scenario.
    pub(super) key: (ChangeRule, String, String),
    pub(super) change: Change,
    /// The new object and the pointer to what changed in it.
    pub(super) field: Option<(Arc<Object>, String)>,
}

impl ObjectChange {
    fn new(
        rule: ChangeRule,
        object: &Object,
        field: &str,
        impact: Impact,
        message: String,
    ) -> Self {
        let name = object.id.as_ref().map_or("", |id| &id.name);
        let path = shorten(format!("{}/{name} {field}", object.kind()).trim_end(), 200);
        Self {
            key: (
                rule,
                object.template.clone(),
                format!("{} {field}", object.kind()),
            ),
            change: Change {
                path,
                ..Change::new(rule, "", impact, message)
            },
            field: None,
        }
    }

    fn likely_if(mut self, is_uncertain: bool) -> Self {
        if is_uncertain {
            self.change = self.change.likely();
        }
        self
    }

    pub(super) fn of_refusal(refusal: &Refusal) -> Self {
        let rule = ChangeRule::RenderRefused;
        let error = refusal.template_error();
        let place = error.and_then(|error| Place::first_in_file(&error.chain));
        let verb = if refusal.is_deliberate() {
            "refuses these values"
        } else {
            "fails to render"
        };
        let file = place
            .and_then(|place| place.path.clone())
            .unwrap_or_default();
        let mut change = Change::new(
            rule,
            "",
            Impact::Breaking,
            format!("the new version {verb}: {refusal}"),
        );
        change.path.clone_from(&file);
        change.is_fault = !refusal.is_deliberate();
        change.chain = error.map_or(Vec::new(), |error| error.chain.clone());
        let asks_cluster = matches!(refusal, Refusal::Template(_, trace) if trace.asks_cluster);
        let cause = error.map_or_else(|| refusal.to_string(), |error| error.message.clone());
        let key = (rule, file, cause);
        let found = Self {
            key,
            change,
            field: None,
        };
        // With a cluster, `lookup` may find what the chart is missing.
        found.likely_if(
            asks_cluster
                && error.is_some_and(|error| error.value.is_none())
                && refusal.is_deliberate(),
        )
    }
}

/// Returns the changes from `old` to `new`. If `always_upgrades` is false, the new version is
/// rendered as an upgrade only to confirm a change.
pub(super) fn object_changes(
    old: Baseline<'_>,
    new: Baseline<'_>,
    always_upgrades: bool,
    budget: &Budget,
) -> Vec<ObjectChange> {
    let compare = |new: Baseline<'_>| {
        let mut changes = immutable(old, new, budget);
        changes.extend(removed(old, new));
        changes.extend(refused(old, new, budget));
        changes
    };
    let changes = compare(new);
    if !new.chart.hints.mentions_upgrade || (changes.is_empty() && !always_upgrades) {
        return changes;
    }
    let as_upgrade = |variant| Variant {
        is_upgrade: true,
        ..variant
    };
    let upgrade = |side: Baseline<'_>, variant: Variant<'_>| {
        side.chart
            .install(side.values, variant, Some(side.installation), budget)
    };
    let variant = as_upgrade(new.variant);
    match upgrade(new, variant) {
        Ok(installation) => compare(Baseline {
            variant,
            installation: &installation,
            ..new
        }),
        // Many charts look up their passwords on an upgrade, and refuse to go on without them.
        Err(Refusal::Template(_, trace)) if trace.asks_cluster => changes,
        Err(refusal @ Refusal::Template(..)) if upgrade(old, as_upgrade(old.variant)).is_ok() => {
            let mut refused = ObjectChange::of_refusal(&refusal);
            refused.change.message = format!("in an upgrade, {}", refused.change.message);
            changes.into_iter().chain([refused]).collect()
        }
        Err(_) => changes,
    }
}

/// Returns whether the upgrade from `old` to `new` has a change of the same rule and subject.
pub(in crate::analysis::diff) fn has_object_change(
    old: Baseline<'_>,
    new: Baseline<'_>,
    change: &Change,
    budget: &Budget,
) -> bool {
    let mut found = object_changes(old, new, true, budget).into_iter();
    found.any(|found| found.change.rule == change.rule && found.change.path == change.path)
}

fn immutable(old: Baseline<'_>, new: Baseline<'_>, budget: &Budget) -> Vec<ObjectChange> {
    let (after, release) = (
        new.installation.resources_by_id(),
        new.chart.usual_release(),
    );
    let mut changed = Vec::new();
    for (id, before) in old.installation.resources_by_id() {
        if let Some(&object) = after.get(id).filter(|object| object.value != before.value) {
            let changes = immutable_changes(&before.value, &object.value, release);
            changed.extend(
                changes
                    .into_iter()
                    .map(|change| (id, before, object, change)),
            );
        }
    }
    if !changed.is_empty() && new.installation.has_placeholders {
        let variant = Variant {
            has_other_placeholders: true,
            ..new.variant
        };
        if let Ok(again) = new
            .chart
            .install(new.values, variant, Some(new.installation), budget)
        {
            let again = again.resources_by_id();
            changed.retain(|(id, _, object, change)| {
                (again.get(id)).is_some_and(|again| {
                    again.value.pointer(&change.pointer) == object.value.pointer(&change.pointer)
                })
            });
        }
    }
    let describe =
        |(_, before, object, change): (_, &Arc<Object>, &Arc<Object>, ImmutableChange)| {
            let message = format!(
                "Kubernetes refuses to change `{}` of {object}: {}",
                change.field,
                describe_field_change(object, &change)
            );
            let mut found = ObjectChange::new(
                ChangeRule::ImmutableFieldChanged,
                object,
                change.field,
                Impact::Breaking,
                message,
            );
            found.field = Some((object.clone(), change.pointer));
            found.likely_if(before.deletes_itself())
        };
    changed.into_iter().map(describe).collect()
}

fn describe_field_change(object: &Object, change: &ImmutableChange) -> String {
    let path = document::dotted_path(&object.value, &change.pointer);
    let subject = match path
        .strip_prefix(change.field)
        .map(|rest| rest.trim_start_matches('.'))
    {
        Some("") => "it".to_owned(),
        inside => format!("`{}`", inside.unwrap_or(&path)),
    };
    let show = |value: &Value| shorten(&value.to_string(), 60);
    match (&change.old, &change.new) {
        (Value::Null, Value::Null) => format!("{subject} is different"),
        (Value::Null, new) => format!("{subject} is now set to {}", show(new)),
        (old, Value::Null) => format!("{subject} was {}, and is gone", show(old)),
        (old, new) => format!("{subject} was {}, and is now {}", show(old), show(new)),
    }
}

fn removed(old: Baseline<'_>, new: Baseline<'_>) -> Vec<ObjectChange> {
    let (before, after) = (
        old.installation.resources_by_id(),
        new.installation.resources_by_id(),
    );
    let added: BTreeMap<_, _> = (after.iter().filter(|(id, _)| !before.contains_key(*id)))
        .map(|(id, object)| ((&object.template, &id.kind), &id.name))
        .collect();
    let gone = before.iter().filter(|(id, _)| !after.contains_key(*id));
    let changes = gone.filter_map(|(id, object)| {
        let new_name = added
            .get(&(&object.template, &id.kind))
            .filter(|name| ***name != id.name);
        // Jobs are often named after the version, so that each upgrade runs one.
        if new_name.is_some() && id.kind == "Job" {
            return None;
        }
        let is_kept = object.is_kept();
        let has_data = KINDS_WITH_DATA.contains(&object.kind());
        let consequence = match (is_kept, new_name) {
            (true, Some(name)) => format!(
                "is replaced by {}; Helm keeps the old one",
                shorten(name, 80)
            ),
            (true, None) => "is no longer rendered; Helm keeps it".to_owned(),
            (false, Some(name)) => {
                format!("is deleted, and created again as {}", shorten(name, 80))
            }
            (false, None) => "is deleted".to_owned(),
        };
        let is_breaking = (has_data || id.kind == "Service") && (!is_kept || new_name.is_some());
        let impact = if is_breaking {
            Impact::Breaking
        } else {
            Impact::Fix
        };
        let found = ObjectChange::new(
            ChangeRule::ResourceRemoved,
            object,
            "",
            impact,
            format!("{object} {consequence}"),
        );
        Some(found.likely_if(is_breaking && (is_kept || !has_data)))
    });
    changes.collect()
}

/// Returns the objects that Kubernetes refuses in the new version, and not in the old one.
fn refused(old: Baseline<'_>, new: Baseline<'_>, budget: &Budget) -> Vec<ObjectChange> {
    let rule = ChangeRule::ResourceRefused;
    let mut problems = new.chart.problems(new.installation).found;
    let on_installation: HashSet<_> = problems.iter().map(|problem| problem.key()).collect();
    let mut changes = outdated_crds(old.installation, new, |key| on_installation.contains(key));
    problems
        .retain(|problem| matches!(problem.object.role, ObjectRole::Resource | ObjectRole::Hook));
    if !problems.is_empty() {
        let known = old.chart.problems(old.installation).keys().into_iter();
        let known: HashSet<_> = known.map(|key| key.anywhere()).collect();
        problems.retain(|problem| !known.contains(&problem.key().anywhere()));
    }
    if problems.is_empty() {
        return changes;
    }
    let refusing =
        new.chart
            .refusals_by_release((new.values, new.variant), new.installation, budget);
    for problem in problems {
        if let Some(releases) = refusing.get(&problem.key()) {
            let message = problem.message(releases, &new.chart.releases);
            let mut found = ObjectChange::new(
                rule,
                &problem.object,
                &field_of(problem.pointer()),
                Impact::Breaking,
                message,
            );
            found.change.is_fault = true;
            found.field = Some((problem.object.clone(), problem.pointer().to_owned()));
            changes.push(found.likely_if(releases.len() < new.chart.releases.len()));
        }
    }
    changes
}

/// Helm never upgrades what is in `crds/`, so the new objects meet the old version's CRDs.
fn outdated_crds(
    old: &Installation,
    new: Baseline<'_>,
    is_known: impl Fn(&ProblemKey) -> bool,
) -> Vec<ObjectChange> {
    let is_file = |object: &&Arc<Object>| object.role == ObjectRole::CrdFile;
    let (files, rendered): (Vec<_>, Vec<_>) = new.installation.objects().partition(is_file);
    if files.is_empty() {
        return Vec::new();
    }
    let installed: HashSet<_> = old
        .objects()
        .filter_map(|object| object.defined_kind())
        .collect();
    let mut new_kinds: HashSet<_> = files
        .iter()
        .filter_map(|object| object.defined_kind())
        .collect();
    // If the old version had an object of a kind, then the cluster has its CRD.
    for object in old.objects() {
        new_kinds.remove(&object.group_and_kind());
    }
    let advice = "`helm upgrade` doesn't apply the files in crds/, so apply them first";
    let change = |object: &Object, field: &str, reason: String| {
        let message = format!("{reason}; {advice}");
        ObjectChange::new(
            ChangeRule::ResourceRefused,
            object,
            field,
            Impact::Breaking,
            message,
        )
        .likely_if(true)
    };
    let undefined = (rendered.iter()).filter(|object| {
        new_kinds.contains(&object.group_and_kind())
            && !installed.contains(&object.group_and_kind())
    });
    let mut changes: Vec<_> = undefined
        .map(|object| change(object, "", format!("{object} needs a new CRD")))
        .collect();
    let objects = Vec::from_iter(old.objects().filter(is_file).chain(rendered));
    let mut problems = Problems::of(&objects, new.chart.usual_release()).found;
    problems
        .retain(|problem| problem.object.role == ObjectRole::Resource && !is_known(&problem.key()));
    problems.retain(|problem| installed.contains(&problem.object.group_and_kind()));
    changes.extend(problems.iter().map(|problem| {
        let (object, field) = (&problem.object, field_of(problem.pointer()));
        change(
            object,
            &field,
            format!("the old CRD doesn't allow `{field}` of {object}"),
        )
    }));
    changes
}
