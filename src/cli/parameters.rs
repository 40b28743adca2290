//! Models as text, for `show`.

use super::output::Text;
use crate::{
    domain::shorten,
    model::{Model, Parameter, Role},
};

/// Up to this many KCL models are printed whole. A CRD has too many rows to print unasked.
const FEW: usize = 5;

/// Prints those that `are_chosen` or are few, and lists the rest.
pub(super) fn describe(text: &mut Text, models: &[Model], are_chosen: bool) {
    let (whole, listed): (Vec<_>, Vec<_>) = models.iter().partition(|it| match it.role {
        Role::Parameters => true,
        Role::Crd => are_chosen,
        Role::Schema | Role::Alias => are_chosen || models.len() <= FEW,
    });
    for model in whole {
        if are_chosen
            || model.role != Role::Parameters
            || !model.parameters.is_empty()
            || model.truncated
        {
            one(text, model);
        }
    }
    if !listed.is_empty() {
        text.heading("Models (--model ID prints one)");
    }
    let row = |it: &Model| [it.id.clone(), shorten(&flat(&it.description), 80)];
    text.table("  ", listed.into_iter().map(row));
}

fn flat(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn one(text: &mut Text, model: &Model) {
    text.heading(match model.role {
        Role::Parameters => &model.name,
        _ => &model.id,
    });
    let facts = [
        Some(flat(&model.description)).filter(|it| !it.is_empty()),
        model
            .deprecated
            .as_ref()
            .map(|why| format!("deprecated {why}")),
        model
            .truncated
            .then(|| "It is over a limit, so some of its parameters are not listed.".to_owned()),
        model.aliased.as_ref().map(|it| format!("stands for {it}")),
        (!model.extends.is_empty()).then(|| format!("extends {}", model.extends.join(", "))),
    ];
    let checks = model.checks.iter().map(|it| format!("check: {}", flat(it)));
    for fact in facts.into_iter().flatten().chain(checks) {
        text.line(format_args!("  {fact}"));
    }
    // Paths are too long, and descriptions too wide, for columns.
    for parameter in &model.parameters {
        text.line(format_args!("  {}", headline(parameter)));
        for line in parameter
            .description
            .lines()
            .filter(|it| !it.trim().is_empty())
        {
            text.line(format_args!("      {line}"));
        }
    }
}

/// Such as `port: integer = 80 (minimum 1)`.
fn headline(it: &Parameter) -> String {
    let default = (it.default_expression.as_deref().map(flat))
        .or_else(|| it.default.as_ref().map(ToString::to_string))
        .map(|default| format!(" = {}", shorten(&default, 80)))
        .unwrap_or_default();
    let mut notes = Vec::new();
    notes.extend(it.required.then(|| "required".to_owned()));
    notes.extend(it.deprecated.as_ref().map(|_| "deprecated".to_owned()));
    notes.extend(it.alternative.as_ref().map(|label| format!("for {label}")));
    notes.extend(it.same_as.as_ref().map(|path| match path.as_str() {
        "" => "same as the top".to_owned(),
        path => format!("same as {path}"),
    }));
    notes.extend(
        it.constraints
            .iter()
            .map(|(keyword, value)| match &**keyword {
                "additionalProperties" => "closed".to_owned(),
                _ => format!("{keyword} {}", shorten(&value.to_string(), 80)),
            }),
    );
    let notes = match notes.is_empty() {
        true => String::new(),
        false => format!(" ({})", notes.join("; ")),
    };
    format!("{}: {}{default}{notes}", it.path, it.type_name)
}
