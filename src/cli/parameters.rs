//! Formats models and their parameters as text for `show`.

use charthouse_core::shorten;

use super::output::TextOutput;
use crate::package::model::{Model, Notation, Parameter, Role};

/// The maximum number of KCL models that are printed in full. A CRD is too long to print unless it
/// is requested.
const MAX_EXPANDED_MODELS: usize = 5;

/// Prints the models in full if they were requested or there are few, and otherwise lists them.
pub(super) fn describe(text: &mut TextOutput, models: &[Model], are_requested: bool) {
    let (expanded, listed): (Vec<_>, Vec<_>) = models.iter().partition(|model| match model.role {
        Role::Parameters => true,
        Role::Crd => are_requested,
        Role::Schema | Role::Alias => are_requested || models.len() <= MAX_EXPANDED_MODELS,
    });
    for model in expanded {
        if are_requested
            || model.role != Role::Parameters
            || !model.parameters.is_empty()
            || model.truncated
        {
            describe_model(text, model);
        }
    }
    if !listed.is_empty() {
        text.heading("Models (--model ID prints one)");
    }
    let row = |model: &Model| {
        [
            model.id.clone(),
            shorten(&collapse_whitespace(&model.description), 80),
        ]
    };
    text.table("  ", listed.into_iter().map(row));
}

fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn describe_model(text: &mut TextOutput, model: &Model) {
    text.heading(match model.role {
        Role::Parameters => &model.name,
        _ => &model.id,
    });
    let details = [
        Some(collapse_whitespace(&model.description)).filter(|description| !description.is_empty()),
        model
            .deprecated
            .as_ref()
            .map(|reason| format!("deprecated {reason}")),
        model.truncated.then(|| {
            "This model is over a size limit, so some of its parameters are not listed.".to_owned()
        }),
        model
            .aliased
            .as_ref()
            .map(|target| format!("alias of {target}")),
        (!model.extends.is_empty()).then(|| format!("extends {}", model.extends.join(", "))),
    ];
    let checks = model
        .checks
        .iter()
        .map(|check| format!("check: {}", collapse_whitespace(check)));
    for detail in details.into_iter().flatten().chain(checks) {
        text.line(format_args!("  {detail}"));
    }
    let notation = model.role.notation();
    // A table is not used, because paths and descriptions are too wide for columns.
    for parameter in &model.parameters {
        text.line(format_args!("  {}", headline(parameter, notation)));
        for line in parameter
            .description
            .lines()
            .filter(|line| !line.trim().is_empty())
        {
            text.line(format_args!("      {line}"));
        }
    }
}

/// Returns a summary line, such as `port: integer = 80 (minimum 1)`.
fn headline(parameter: &Parameter, notation: Notation) -> String {
    let default = (notation.default_code(parameter).map(collapse_whitespace))
        .or_else(|| Some(notation.on_one_line(parameter.default.as_ref()?)))
        .map(|default| format!(" = {}", shorten(&default, 80)))
        .unwrap_or_default();
    let mut notes = Vec::new();
    notes.extend(
        (notation.default_comment(parameter))
            .map(|comment| format!("documented default: {}", shorten(comment, 80))),
    );
    notes.extend(parameter.required.then(|| "required".to_owned()));
    notes.extend(
        parameter
            .deprecated
            .as_ref()
            .map(|_| "deprecated".to_owned()),
    );
    notes.extend(
        parameter
            .alternative
            .as_ref()
            .map(|label| format!("for {label}")),
    );
    notes.extend(parameter.same_as.as_ref().map(|path| match path.as_str() {
        "" => "same as the top level".to_owned(),
        path => format!("same as {path}"),
    }));
    notes.extend(
        parameter
            .constraints
            .iter()
            .map(|(keyword, value)| match &**keyword {
                "additionalProperties" => "closed".to_owned(),
                "enum" => format!("enum {}", shorten(&notation.on_one_line(value), 80)),
                _ => format!("{keyword} {}", shorten(&value.to_string(), 80)),
            }),
    );
    let notes = match notes.is_empty() {
        true => String::new(),
        false => format!(" ({})", notes.join("; ")),
    };
    format!(
        "{}: {}{default}{notes}",
        parameter.path, parameter.type_name
    )
}
