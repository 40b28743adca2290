//! Merges a user's values as Helm does, and validates them against a version.

mod set;
mod typos;
mod user_values;

use charthouse_core::{
    Files, Finding, Kind, Level, Name, Rule, selection::abbreviate_list, shorten, suggest,
};
use charthouse_syntax::{
    document,
    schema::{Contract, ViolationKind},
};
use serde::{Deserialize, Serialize};
pub(crate) use set::{SetMode, set_path};
pub(crate) use user_values::{UserValues, ValuesInput};
use utoipa::ToSchema;

use crate::package::{
    self, ResolvedPackage,
    model::{Model, PARAMETERS_MODEL_ID, Role},
};

/// The result of validating values.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Validation {
    /// True if no finding is an error.
    pub(crate) ok: bool,
    /// The findings, sorted by file and line.
    pub(crate) findings: Vec<ValueFinding>,
}

/// A finding about the supplied values.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Objection)]
pub(crate) struct ValueFinding {
    #[serde(flatten)]
    pub(crate) finding: Finding,
    /// The path of the value that the finding is about, or empty for the values as a whole.
    pub(crate) parameter: String,
}

impl Validation {
    fn of(mut findings: Vec<ValueFinding>) -> Self {
        findings.sort_by_cached_key(|entry| (entry.finding.path.clone(), entry.finding.line));
        Self {
            ok: findings
                .iter()
                .all(|entry| entry.finding.level != Level::Error),
            findings,
        }
    }
}

/// What values are validated against: a version's own parameters, or one of its other models.
pub(crate) struct ValidationTarget<'a> {
    package: &'a ResolvedPackage,
    model: Option<&'a str>,
    contract: Box<dyn Contract>,
}

/// Why there is nothing to validate values against.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoModelError {
    #[error("values can't be validated against {name}: {limit}")]
    OverLimit { name: Name, limit: String },
    #[error("{name} has no model named `{}`; {}", shorten(.wanted, 80), suggest_model(Some(.wanted), .ids))]
    Unknown {
        name: Name,
        wanted: String,
        ids: Vec<String>,
    },
    #[error("{name} has several models named `{}`; choose one by its id: {}", shorten(.wanted, 80), abbreviate_list(.ids.iter()))]
    Ambiguous {
        name: Name,
        wanted: String,
        ids: Vec<String>,
    },
    #[error("{name} has no single model to validate values against; {}", suggest_model(None, .ids))]
    NotChosen { name: Name, ids: Vec<String> },
}

fn suggest_model(wanted: Option<&String>, ids: &[String]) -> String {
    match wanted.and_then(|wanted| suggest::nearest(wanted, ids.iter().map(String::as_str))) {
        _ if ids.is_empty() => "it has none".to_owned(),
        Some(nearest) => format!("did you mean {nearest}?"),
        None => format!("choose a model: {}", abbreviate_list(ids.iter())),
    }
}

impl<'a> ValidationTarget<'a> {
    pub(crate) fn new(
        package: &'a ResolvedPackage,
        model: Option<&'a str>,
    ) -> Result<Self, NoModelError> {
        if let Some(contract) = package.contract(model) {
            return Ok(Self {
                package,
                model,
                contract,
            });
        }
        let name = package.id.name.clone();
        if model.is_none_or(|id| id == PARAMETERS_MODEL_ID)
            && let Some(limit) = package.format().exceeded_contract_limit(&package.files)
        {
            return Err(NoModelError::OverLimit { name, limit });
        }
        let models = package.models();
        if let Some(wanted) = model {
            let named = models.iter().filter(|model| model.name == wanted);
            let ids: Vec<_> = named.map(|model| model.id.clone()).collect();
            if ids.len() > 1 {
                let wanted = wanted.to_owned();
                return Err(NoModelError::Ambiguous { name, wanted, ids });
            }
        }
        let ids = (models.into_iter())
            .filter(|model| model.role != Role::Alias)
            .map(|model| model.id)
            .collect();
        Err(match model.map(str::to_owned) {
            Some(wanted) => NoModelError::Unknown { name, wanted, ids },
            None => NoModelError::NotChosen { name, ids },
        })
    }

    /// Validates `inputs`. Also returns their merged values, without the package's defaults.
    pub(crate) fn validate(&self, inputs: &[ValuesInput<'_>]) -> (Validation, UserValues) {
        validate(self.package, self.model, &*self.contract, inputs)
    }
}

/// Works like [`ValidationTarget::validate`], with a contract that is already loaded.
pub(crate) fn validate(
    package: &ResolvedPackage,
    model: Option<&str>,
    contract: &dyn Contract,
    inputs: &[ValuesInput<'_>],
) -> (Validation, UserValues) {
    let (format, files) = (package.format(), &package.files);
    let user_values = match UserValues::read(inputs, format.dialect()) {
        Ok(user_values) => user_values,
        Err(finding) => return invalid_input(*finding),
    };
    let id = model.unwrap_or(PARAMETERS_MODEL_ID);
    // Building the model is slow, and without any input there are no typos to find.
    let model = (!inputs.is_empty()).then(|| format.model_for_typos(&package.id.name, files, id));
    let validation = validate_against(contract, model.flatten().as_ref(), files, &user_values);
    (validation, user_values)
}

/// Merges `inputs` like [`ValidationTarget::validate`], for a version that has no model to validate
/// them against.
pub(crate) fn read_unchecked(kind: Kind, inputs: &[ValuesInput<'_>]) -> (Validation, UserValues) {
    match UserValues::read(inputs, package::format(kind).dialect()) {
        Ok(user_values) => (Validation::of(Vec::new()), user_values),
        Err(finding) => invalid_input(*finding),
    }
}

fn invalid_input(finding: Finding) -> (Validation, UserValues) {
    let parameter = String::new();
    (
        Validation::of(vec![ValueFinding { finding, parameter }]),
        UserValues::default(),
    )
}

/// Validates `user_values` against `contract`. `model` and `files` are used only to detect
/// misspelled keys that the contract allows.
fn validate_against(
    contract: &dyn Contract,
    model: Option<&Model>,
    files: &Files,
    user_values: &UserValues,
) -> Validation {
    let known = typos::KnownKeys::new(contract, model);
    let value_finding = |rule, pointer: &str, message, help| ValueFinding {
        finding: user_values.locate(pointer, Finding::new(rule, "", message, help)),
        parameter: document::dotted_path(&user_values.values, pointer),
    };
    let rejections = contract.violations(&user_values.values);
    let mut findings = Vec::new();
    for violation in &rejections {
        let same_name_elsewhere = Some(&violation.pointer)
            .filter(|_| violation.kind == ViolationKind::Unknown)
            .and_then(|pointer| known.same_name_elsewhere(pointer));
        let help = same_name_elsewhere.map_or_else(
            || violation.help.clone(),
            |path| format!("did you mean `{path}`?"),
        );
        findings.push(value_finding(
            Rule::ValueRefused,
            &violation.pointer,
            violation.message.clone(),
            help,
        ));
    }
    for (pointer, intended) in known.typos(&user_values.values, files) {
        if !rejections
            .iter()
            .any(|violation| violation.pointer == pointer)
        {
            let message = format!(
                "`{}` is not a parameter, so it has no effect",
                document::dotted_path(&user_values.values, &pointer)
            );
            findings.push(value_finding(
                Rule::ValueUnknown,
                &pointer,
                message,
                format!("did you mean `{intended}`?"),
            ));
        }
    }
    for url in contract.unfetched_urls(&user_values.values) {
        let url = shorten(url, 200);
        let message = format!(
            "the schema refers to `{url}`, which is never fetched, so the values that it covers are not checked"
        );
        let help = "check those values with the package's own tool".to_owned();
        findings.push(value_finding(Rule::SchemaRefRemote, "", message, help));
    }
    let unenforced = contract.unenforced_checks();
    if !unenforced.is_empty() {
        let checks = abbreviate_list(
            unenforced
                .iter()
                .map(|check| format!("`{}`", shorten(check, 100))),
        );
        let message =
            format!("these checks were not run, because only KCL can evaluate them: {checks}");
        let help = "also run the values through `kcl`".to_owned();
        findings.push(value_finding(Rule::CheckUnevaluated, "", message, help));
    }
    Validation::of(findings)
}
