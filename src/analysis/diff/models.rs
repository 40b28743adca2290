//! Compares models: which were added or removed, and what the remaining ones accept.

use std::collections::{HashMap, HashSet};

use charthouse_core::{files, limits, shorten};
use charthouse_syntax::{document, schema::Contract};
use serde_json::Value;

use super::{
    Change, ChangeRule, Exception, Impact, analyzed::AnalyzedVersion, defaults, is_within,
};
use crate::package::model::{Model, PARAMETERS_MODEL_ID, Parameter, Role};

pub(super) fn compare(old: &AnalyzedVersion<'_>, new: &AnalyzedVersion<'_>) -> Vec<Change> {
    let (old_models, new_models) = (models_by_id(old), models_by_id(new));
    let mut changes = compare_parameters(old, new);
    let names: HashSet<&str> = new_models
        .values()
        .map(|model| model.name.as_str())
        .collect();
    let removed_models = old_models
        .values()
        .filter(|model| !new_models.contains_key(model.id.as_str()));
    changes.extend(
        removed_models.map(|model| model_removed(model, names.contains(model.name.as_str()), new)),
    );
    let added = new_models
        .values()
        .filter(|model| !old_models.contains_key(model.id.as_str()));
    changes.extend(added.map(|model| {
        let message = format!("is a new {}", noun(model));
        Change::new(ChangeRule::ModelAdded, &model.id, Impact::Feature, message).in_model(&model.id)
    }));

    let kept = old_models
        .values()
        .filter_map(|model| Some((*model, *new_models.get(model.id.as_str())?)));
    let mut pairs: Vec<_> = kept
        .filter(|(old_model, new_model)| may_differ((old, old_model), (new, new_model)))
        .collect();
    pairs.sort_by_key(|(old_model, _)| &old_model.id);
    let ids: Vec<&str> = pairs
        .iter()
        .map(|(old_model, _)| old_model.id.as_str())
        .collect();
    let [mut before, mut after] = [old.package, new.package].map(|package| {
        package
            .format()
            .contracts(&package.id.name, &package.files, &ids)
    });
    // A contract includes every schema that its model refers to, so the total size of the contracts
    // can be quadratic in the size of the input.
    let bytes = files::total_bytes(&old.package.files) + files::total_bytes(&new.package.files);
    let mut budget = limits::COMPARED_VALUES + bytes / 8;
    for (index, &(old_model, new_model)) in pairs.iter().enumerate() {
        if budget == 0 {
            changes.push(undecided(format!(
                "{} more changed models, starting with `{}`, were not compared: their schemas are over the limit of {} values",
                pairs.len() - index,
                shorten(&old_model.id, 200),
                limits::COMPARED_VALUES
            )));
            break;
        }
        let (before, after) = (before(&old_model.id), after(&old_model.id));
        let schemas = before
            .iter()
            .chain(&after)
            .flat_map(|contract| contract.schemas());
        let values: usize = schemas
            .map(|(_, schema)| document::count_values(schema))
            .sum();
        let (mut found, effort) = compare_contracts(before.as_deref(), after.as_deref());
        budget = budget.saturating_sub(values * effort);
        found.extend(defaults::compare_models(old_model, new_model));
        if old_model.role == Role::Schema {
            found.retain(|change| is_declared_here(change, old_model, new_model));
        }
        found.extend(added_checks(old_model, new_model));
        changes.extend(
            found
                .into_iter()
                .map(|change| change.in_model(&old_model.id)),
        );
    }
    changes
}

/// Returns the models by id, except the package's own parameters.
fn models_by_id<'a>(version: &'a AnalyzedVersion<'_>) -> HashMap<&'a str, &'a Model> {
    let named = version
        .models
        .iter()
        .filter(|model| model.role != Role::Parameters);
    named.map(|model| (model.id.as_str(), model)).collect()
}

fn compare_parameters(old: &AnalyzedVersion<'_>, new: &AnalyzedVersion<'_>) -> Vec<Change> {
    let [before, after] =
        [old.package, new.package].map(|package| package.contract(Some(PARAMETERS_MODEL_ID)));
    let [old_model, new_model] = [old, new].map(|version| {
        version
            .models
            .iter()
            .find(|model| model.role == Role::Parameters)
    });
    if before.is_none() && after.is_none() && old_model.is_none() {
        return Vec::new();
    }
    let (mut changes, _) = compare_contracts(before.as_deref(), after.as_deref());
    // If only one side's defaults are over the size limit, all would appear added or removed.
    match (
        &old.surface.defaults,
        &new.surface.defaults,
        old_model.zip(new_model),
    ) {
        (Some(_), Some(_), _) => defaults::compare_values(old, new, after.as_deref(), &mut changes),
        (None, None, Some((old_model, new_model))) => {
            changes.extend(defaults::compare_models(old_model, new_model))
        }
        _ => {}
    }
    changes
        .into_iter()
        .map(|change| change.in_model(PARAMETERS_MODEL_ID))
        .collect()
}

/// Returns how the accepted values differ, and the factor by which the size of the contracts counts
/// against the comparison limit.
fn compare_contracts(
    old: Option<&dyn Contract>,
    new: Option<&dyn Contract>,
) -> (Vec<Change>, usize) {
    let Some((old, new)) = old.zip(new) else {
        let message =
            "the accepted values can't be determined for at least one of the versions".to_owned();
        return (vec![undecided(message)], 1);
    };
    if let Some(defect) = new.schema_error().or_else(|| old.schema_error()) {
        let message = format!(
            "the accepted values can't be determined: {}",
            defect.message
        );
        return (vec![undecided(message)], 1);
    }
    let no_values = Value::Object(Default::default());
    if old.schemas() == new.schemas()
        && old.merge_defaults(&no_values) == new.merge_defaults(&no_values)
    {
        return (Vec::new(), 1);
    }
    let (changes, effort) = charthouse_schema_diff::compare(old, new);
    (changes.into_iter().map(Change::from).collect(), effort)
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

fn is_in_crds_folder(model: &Model) -> bool {
    let path = model
        .source
        .as_ref()
        .map_or("", |source| source.path.as_str());
    let has_folder = |name| path.split('/').any(|folder| folder == name);
    model.role == Role::Crd && has_folder("crds") && !has_folder("templates")
}

fn model_removed(model: &Model, is_name_still_used: bool, new: &AnalyzedVersion<'_>) -> Change {
    let rule = match model.role {
        Role::Crd if is_name_still_used => ChangeRule::CrdVersionRemoved,
        _ => ChangeRule::ModelRemoved,
    };
    let change = if !is_name_still_used && new.surface.templated_models.contains(&model.name) {
        let message = "is now generated by a template, so it can't be compared".to_owned();
        Change::new(rule, &model.id, Impact::Unknown, message).likely()
    } else if rule == ChangeRule::ModelRemoved && is_in_crds_folder(model) {
        let message = "is a CRD that the chart no longer installs".to_owned();
        Change {
            exception: Some(Exception::LeftInCluster),
            ..Change::new(rule, &model.id, Impact::Breaking, message)
        }
    } else {
        Change::new(
            rule,
            &model.id,
            Impact::Breaking,
            format!("is a {} that was removed", noun(model)),
        )
    };
    change.in_model(&model.id)
}

/// Returns the parts of an attribute's declaration that affect which values it accepts.
fn signature(parameter: &Parameter) -> impl PartialEq {
    (
        &parameter.path,
        &parameter.type_name,
        parameter.required,
        &parameter.default,
        &parameter.default_expression,
        &parameter.constraints,
        &parameter.links,
    )
}

/// Returns whether the model's own declaration may have changed. The types that it refers to are
/// compared as models of their own.
fn may_differ(old: (&AnalyzedVersion<'_>, &Model), new: (&AnalyzedVersion<'_>, &Model)) -> bool {
    let (old_model, new_model) = (old.1, new.1);
    if old_model.role == Role::Crd {
        // A CRD's parameters don't cover its whole schema, so its source file is compared.
        let file = |(version, model): (&AnalyzedVersion<'_>, &Model)| {
            Some(
                version
                    .package
                    .files
                    .get(&model.source.as_ref()?.path)?
                    .digest(),
            )
        };
        return file(old).is_none() || file(old) != file(new);
    }
    let own = |parameter: &&Parameter| parameter.inherited_from.is_none();
    (
        old_model.role,
        &old_model.extends,
        &old_model.aliased,
        &old_model.checks,
    ) != (
        new_model.role,
        &new_model.extends,
        &new_model.aliased,
        &new_model.checks,
    ) || !(old_model.parameters.iter().filter(own).map(signature)).eq(new_model
        .parameters
        .iter()
        .filter(own)
        .map(signature))
}

/// Returns whether `change` comes from this schema, not one that it inherits from or refers to.
fn is_declared_here(change: &Change, old_model: &Model, new_model: &Model) -> bool {
    let [before, after] = [old_model, new_model].map(|model| {
        model
            .parameters
            .iter()
            .find(|parameter| is_within(&change.path, &parameter.path))
    });
    if before.is_none() && after.is_none() {
        return true;
    }
    let is_inherited = [before, after]
        .into_iter()
        .flatten()
        .all(|parameter| parameter.inherited_from.is_some());
    let is_same = before.map(signature) == after.map(signature);
    let is_in_same_type = before.zip(after).is_some_and(|(before, after)| {
        change.path != before.path
            && (&before.type_name, &before.links) == (&after.type_name, &after.links)
    });
    !(is_same || is_in_same_type || (is_inherited && old_model.extends == new_model.extends))
}

/// Reports each new check as undecided. Checks are code, so nothing can be proven about them.
fn added_checks(old_model: &Model, new_model: &Model) -> Vec<Change> {
    let without_whitespace = |check: &String| check.split_whitespace().collect::<String>();
    let known: HashSet<String> = old_model.checks.iter().map(without_whitespace).collect();
    let new = new_model
        .checks
        .iter()
        .filter(|check| !known.contains(&without_whitespace(check)));
    new.map(|check| {
        let message = format!(
            "the check `{}` is new, and may reject values that used to pass",
            shorten(check, 120)
        );
        undecided(message)
    })
    .collect()
}
