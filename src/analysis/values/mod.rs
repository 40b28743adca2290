//! Merges a user's values as Helm does, and validates them against a version.

mod dotted_keys;
mod helm_versions;
mod ignored;
mod rendered;
mod typos;
mod user_values;
mod validation;

use charthouse_core::{Finding, Kind, Name, Rule, selection::abbreviate_list, shorten, suggest};
use charthouse_syntax::{
    document,
    schema::{Contract, Violation, ViolationKind},
};
use serde_json::Value;
pub(crate) use user_values::{UserValues, ValuesInput};
pub(crate) use validation::{Trial, Validation, ValueFinding};

use super::install::{Cluster, Coverage, Threads};
use crate::package::{
    self, ResolvedPackage,
    model::{PARAMETERS_MODEL_ID, Role},
};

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

    /// Returns the JSON Schema with which an editor completes and checks a file of these values.
    pub(crate) fn editor_schema(&self) -> Value {
        (self.package).editor_schema(self.model, &*self.contract)
    }

    /// Validates `inputs`. A chart is also rendered with them, as if installed in `cluster`.
    pub(crate) fn validate(
        &self,
        inputs: &[ValuesInput<'_>],
        cluster: &Cluster,
        threads: Threads,
    ) -> Validation {
        self.run(inputs, cluster, threads, false).validation
    }

    /// Works like [`Self::validate`], and also lists what a chart renders.
    pub(crate) fn trial(&self, inputs: &[ValuesInput<'_>], cluster: &Cluster) -> Trial {
        self.run(inputs, cluster, Threads::One, true)
    }

    fn run(
        &self,
        inputs: &[ValuesInput<'_>],
        cluster: &Cluster,
        threads: Threads,
        lists_objects: bool,
    ) -> Trial {
        let (package, contract) = (self.package, &*self.contract);
        if self.model.is_some_and(|id| id != PARAMETERS_MODEL_ID) {
            let mut validation = validate(package, self.model, contract, inputs).0;
            let schemas = contract.schemas();
            if schemas.iter().any(|(_, schema)| has_cel_rules(schema)) {
                let rules =
                    "the rules in `x-kubernetes-validations`, which only an API server runs";
                validation = validation.with_coverage(Coverage::nothing(rules));
            }
            return validation.into();
        }
        if package.kind != Kind::Helm {
            let coverage = Coverage::nothing("the output, which `charthouse render` shows");
            let validation = validate(package, self.model, contract, inputs).0;
            return validation.with_coverage(coverage).into();
        }
        let user = match UserValues::read(inputs, package.format().dialect()) {
            Ok(user) => user,
            Err(finding) => return invalid_input(*finding).0.into(),
        };
        let charts = helm_versions::BothHelms::load(package);
        let (violations, refused_only_by) = charts.violations(contract, &user.values);
        let declared = validate_against(package, None, contract, &user, &violations);
        if !declared.ok {
            return Trial {
                refused_only_by,
                ..declared.into()
            };
        }
        rendered::validate(&charts, declared, &user, cluster, threads, lists_objects)
    }
}

fn has_cel_rules(schema: &Value) -> bool {
    match schema {
        Value::Object(keys) => {
            schema["x-kubernetes-validations"].is_array() || keys.values().any(has_cel_rules)
        }
        Value::Array(items) => items.iter().any(has_cel_rules),
        _ => false,
    }
}

/// Validates `inputs` against `contract`, without rendering. Also returns their merged values,
/// without the package's defaults.
pub(crate) fn validate(
    package: &ResolvedPackage,
    model: Option<&str>,
    contract: &dyn Contract,
    inputs: &[ValuesInput<'_>],
) -> (Validation, UserValues) {
    let user_values = match UserValues::read(inputs, package.format().dialect()) {
        Ok(user_values) => user_values,
        Err(finding) => return invalid_input(*finding),
    };
    let violations = contract.violations(&user_values.values);
    (
        validate_against(package, model, contract, &user_values, &violations),
        user_values,
    )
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

/// Reports the `rejections` of `contract`, and the misspelled keys that it allows.
fn validate_against(
    package: &ResolvedPackage,
    model: Option<&str>,
    contract: &dyn Contract,
    user_values: &UserValues,
    rejections: &[Violation],
) -> Validation {
    let (files, id) = (&package.files, model.unwrap_or(PARAMETERS_MODEL_ID));
    // Building the model is slow, and without any input there are no typos to find.
    let has_input = user_values
        .values
        .as_object()
        .is_some_and(|values| !values.is_empty());
    let model = has_input.then(|| package.format().open_model(&package.id.name, files, id));
    let known = typos::KnownKeys::new(contract, model.flatten().as_ref());
    let value_finding =
        |rule, pointer: &str, message, help| user_values.finding(rule, pointer, message, help);
    let mut findings = Vec::new();
    for violation in rejections {
        let unknown = Some(&violation.pointer).filter(|_| violation.kind == ViolationKind::Unknown);
        let help = unknown.and_then(|pointer| {
            known.nested_form(&user_values.values, pointer).or_else(|| {
                let path = known.same_name_elsewhere(pointer)?;
                Some(format!("did you mean `{path}`?"))
            })
        });
        let help = help.unwrap_or_else(|| violation.help.clone());
        findings.push(value_finding(
            Rule::ValueRefused,
            &violation.pointer,
            violation.message.clone(),
            help,
        ));
    }
    for (pointer, help) in known.typos(&user_values.values, files) {
        if !rejections
            .iter()
            .any(|violation| violation.pointer == pointer)
        {
            let message = format!(
                "`{}` is not a parameter, so it has no effect",
                document::dotted_path(&user_values.values, &pointer)
            );
            findings.push(value_finding(Rule::ValueUnknown, &pointer, message, help));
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
