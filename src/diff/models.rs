//! Changes to models: which come and go, and what those that stay accept.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    Change, ChangeRule, Impact,
    compare::{Reading, is_within},
    defaults, schema,
};
use crate::{
    domain::{files, limits, shorten},
    model::{Contract, Model, PARAMETERS, Parameter, Role},
    syntax::document,
};

pub(super) fn compare(old: &Reading<'_>, new: &Reading<'_>) -> Vec<Change> {
    let (was, is) = (by_id(old), by_id(new));
    let mut changes = parameters(old, new);
    let names: HashSet<&str> = is.values().map(|it| it.name.as_str()).collect();
    let gone = was.values().filter(|it| !is.contains_key(it.id.as_str()));
    changes.extend(gone.map(|model| removed(model, names.contains(model.name.as_str()), new)));
    let added = is.values().filter(|it| !was.contains_key(it.id.as_str()));
    changes.extend(added.map(|model| {
        let message = format!("is a new {}", noun(model));
        Change::new(ChangeRule::ModelAdded, &model.id, Impact::Feature, message).within(&model.id)
    }));

    let kept = was
        .values()
        .filter_map(|was| Some((*was, *is.get(was.id.as_str())?)));
    let mut pairs: Vec<_> = kept
        .filter(|(was, is)| may_differ((old, was), (new, is)))
        .collect();
    pairs.sort_by_key(|(was, _)| &was.id);
    let ids: Vec<&str> = pairs.iter().map(|(was, _)| was.id.as_str()).collect();
    let [mut before, mut after] =
        [old.side, new.side].map(|it| it.format().contracts(it.name, it.files, &ids));
    // A contract holds all that its model refers to, so their sum can be the square of the input.
    let bytes = files::total_bytes(old.side.files) + files::total_bytes(new.side.files);
    let mut room = limits::COMPARED_VALUES + bytes / 8;
    for (index, &(was, is)) in pairs.iter().enumerate() {
        if room == 0 {
            changes.push(undecided(format!(
                "{} more changed models, from `{}` on, are not compared: their schemas are over the limit of {} values",
                pairs.len() - index,
                shorten(&was.id, 200),
                limits::COMPARED_VALUES
            )));
            break;
        }
        let (before, after) = (before(&was.id), after(&was.id));
        let schemas = before.iter().chain(&after).flat_map(|it| it.schemas());
        let values: usize = schemas.map(|(_, it)| document::count(it)).sum();
        let (mut found, effort) = accepted(before.as_deref(), after.as_deref());
        room = room.saturating_sub(values * effort);
        found.extend(defaults::of_models(was, is));
        if was.role == Role::Schema {
            found.retain(|change| is_declared_here(change, was, is));
        }
        found.extend(checks(was, is));
        changes.extend(found.into_iter().map(|it| it.within(&was.id)));
    }
    changes
}

/// The models other than the package's own parameters.
fn by_id<'a>(reading: &'a Reading<'_>) -> HashMap<&'a str, &'a Model> {
    let named = reading
        .models
        .iter()
        .filter(|it| it.role != Role::Parameters);
    named.map(|it| (it.id.as_str(), it)).collect()
}

fn parameters(old: &Reading<'_>, new: &Reading<'_>) -> Vec<Change> {
    let [before, after] =
        [old.side, new.side].map(|it| it.format().contract(it.name, it.files, Some(PARAMETERS)));
    let [was, is] = [old, new].map(|it| it.models.iter().find(|it| it.role == Role::Parameters));
    if before.is_none() && after.is_none() && was.is_none() {
        return Vec::new();
    }
    let (mut changes, _) = accepted(before.as_deref(), after.as_deref());
    // Defaults that are over the limit on one side would look as if all were added or removed.
    match (&old.surface.defaults, &new.surface.defaults, was.zip(is)) {
        (Some(_), Some(_), _) => defaults::of_values(old, new, after.as_deref(), &mut changes),
        (None, None, Some((was, is))) => changes.extend(defaults::of_models(was, is)),
        _ => {}
    }
    changes
        .into_iter()
        .map(|it| it.within(PARAMETERS))
        .collect()
}

/// How what the two accept differs, and how many times their size counts against the limit.
fn accepted(old: Option<&dyn Contract>, new: Option<&dyn Contract>) -> (Vec<Change>, usize) {
    let Some((old, new)) = old.zip(new) else {
        let message = "what it accepts can't be worked out for both versions".to_owned();
        return (vec![undecided(message)], 1);
    };
    if let Some(defect) = new.defect().or_else(|| old.defect()) {
        let message = format!("what it accepts can't be worked out: {}", defect.message);
        return (vec![undecided(message)], 1);
    }
    let nothing = Value::Object(Default::default());
    if old.schemas() == new.schemas() && old.merged(&nothing) == new.merged(&nothing) {
        return (Vec::new(), 1);
    }
    schema::compare(old, new)
}

fn undecided(message: String) -> Change {
    Change::new(ChangeRule::SchemaUndecided, "", Impact::Unknown, message).likely()
}

fn noun(model: &Model) -> &'static str {
    match model.role {
        Role::Crd => "version of a custom resource",
        Role::Alias => "type alias",
        Role::Parameters | Role::Schema => "schema",
    }
}

fn removed(model: &Model, has_namesake: bool, new: &Reading<'_>) -> Change {
    let rule = match model.role {
        Role::Crd if has_namesake => ChangeRule::CrdVersionRemoved,
        _ => ChangeRule::ModelRemoved,
    };
    let change = if !has_namesake && new.surface.generated.contains(&model.name) {
        let message = "is now defined where it can't be compared".to_owned();
        Change::new(rule, &model.id, Impact::Unknown, message).likely()
    } else {
        Change::new(
            rule,
            &model.id,
            Impact::Breaking,
            format!("is a {} that is gone", noun(model)),
        )
    };
    change.within(&model.id)
}

/// What a declaration says of an attribute, wording and position aside.
fn signature(it: &Parameter) -> impl PartialEq {
    (
        &it.path,
        &it.type_name,
        it.required,
        &it.default,
        &it.default_expression,
        &it.constraints,
        &it.links,
    )
}

/// Whether the model's own declaration may have changed. What it only refers to has its own model.
fn may_differ(old: (&Reading<'_>, &Model), new: (&Reading<'_>, &Model)) -> bool {
    let (was, is) = (old.1, new.1);
    if was.role == Role::Crd {
        // Its parameters don't show all of its schema.
        let file = |(reading, model): (&Reading<'_>, &Model)| {
            Some(
                reading
                    .side
                    .files
                    .get(&model.source.as_ref()?.path)?
                    .digest(),
            )
        };
        return file(old).is_none() || file(old) != file(new);
    }
    let own = |it: &&Parameter| it.inherited_from.is_none();
    (was.role, &was.extends, &was.aliased, &was.checks)
        != (is.role, &is.extends, &is.aliased, &is.checks)
        || !(was.parameters.iter().filter(own).map(signature)).eq(is
            .parameters
            .iter()
            .filter(own)
            .map(signature))
}

/// Whether `change` comes from this schema, and not from one that it inherits from or refers to.
fn is_declared_here(change: &Change, was: &Model, is: &Model) -> bool {
    let [before, after] = [was, is].map(|model| {
        model
            .parameters
            .iter()
            .find(|it| is_within(&change.path, &it.path))
    });
    if before.is_none() && after.is_none() {
        return true;
    }
    let is_inherited = [before, after]
        .into_iter()
        .flatten()
        .all(|it| it.inherited_from.is_some());
    let is_same = before.map(signature) == after.map(signature);
    let is_in_same_type = before.zip(after).is_some_and(|(before, after)| {
        change.path != before.path
            && (&before.type_name, &before.links) == (&after.type_name, &after.links)
    });
    !(is_same || is_in_same_type || (is_inherited && was.extends == is.extends))
}

/// Conditions are code, so nothing can be proven about a new one.
fn checks(was: &Model, is: &Model) -> Vec<Change> {
    let bare = |check: &String| check.split_whitespace().collect::<String>();
    let known: HashSet<String> = was.checks.iter().map(bare).collect();
    let new = is.checks.iter().filter(|it| !known.contains(&bare(it)));
    new.map(|check| {
        let message = format!(
            "the check `{}` is new, and may refuse values that passed",
            shorten(check, 120)
        );
        undecided(message)
    })
    .collect()
}
