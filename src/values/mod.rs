//! A user's values: layered as Helm layers them, and held to what a version accepts.

mod given;
mod set;
mod typos;

pub(crate) use given::{Given, Input};
use serde::{Deserialize, Serialize};
pub(crate) use set::Typing;
use utoipa::ToSchema;

use crate::{
    domain::{Files, Finding, Kind, Level, Name, Rule, selection::some_of, shorten, suggest},
    model::{Contract, Model, PARAMETERS, Role},
    package,
    syntax::{document, schema::ViolationKind},
};

/// The verdict on values.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Validation {
    /// Whether no finding is an error.
    pub(crate) ok: bool,
    /// In the order of the user's files and lines.
    pub(crate) findings: Vec<Objection>,
}

/// A finding whose place is in the user's values.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Objection {
    #[serde(flatten)]
    pub(crate) finding: Finding,
    /// The path of the value concerned; empty for the values as a whole.
    pub(crate) parameter: String,
}

impl Validation {
    fn of(mut findings: Vec<Objection>) -> Self {
        findings.sort_by_cached_key(|it| (it.finding.path.clone(), it.finding.line));
        Self {
            ok: findings.iter().all(|it| it.finding.level != Level::Error),
            findings,
        }
    }
}

/// What values are held to: a version's own parameters, or one of its other models.
pub(crate) struct Target<'a> {
    kind: Kind,
    name: &'a Name,
    files: &'a Files,
    model: Option<&'a str>,
    contract: Box<dyn Contract>,
}

/// The version has no such model, or has several and none was chosen.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct UnknownModel(String);

impl<'a> Target<'a> {
    pub(crate) fn new(
        kind: Kind,
        name: &'a Name,
        files: &'a Files,
        model: Option<&'a str>,
    ) -> Result<Self, UnknownModel> {
        let format = package::format(kind);
        let contract = format.contract(name, files, model).ok_or_else(|| {
            if model.is_none_or(|id| id == PARAMETERS)
                && let Some(why) = format.limit_on_contract(files)
            {
                return UnknownModel(format!("values can't be held to {name}: {why}"));
            }
            let models = format.models(name, files);
            let ids: Vec<&str> = models
                .iter()
                .filter(|it| it.role != Role::Alias)
                .map(|it| it.id.as_str())
                .collect();
            let choice = match model.and_then(|model| suggest::nearest(model, ids.iter().copied()))
            {
                _ if ids.is_empty() => "it has none".to_owned(),
                Some(nearest) => format!("did you mean {nearest}?"),
                None => format!("choose a model: {}", some_of(ids.iter())),
            };
            UnknownModel(match model {
                Some(model) => {
                    format!("{name} has no one model `{}`; {choice}", shorten(model, 80))
                }
                None => format!("{name} has no one model to hold values to; {choice}"),
            })
        })?;
        Ok(Self {
            kind,
            name,
            files,
            model,
            contract,
        })
    }

    /// The verdict on `inputs`, and what they add up to before any default is merged in.
    pub(crate) fn validate(&self, inputs: &[Input<'_>]) -> (Validation, Given) {
        let format = package::format(self.kind);
        let given = match Given::read(inputs, format.dialect()) {
            Ok(given) => given,
            Err(fault) => return unreadable(*fault),
        };
        let id = self.model.unwrap_or(PARAMETERS);
        let model = format.model_for_typos(self.name, self.files, id);
        let verdict = judge(&*self.contract, model.as_ref(), self.files, &given);
        (verdict, given)
    }
}

/// As [`Target::validate`], for a version that has no model to hold `inputs` to.
pub(crate) fn read_unchecked(kind: Kind, inputs: &[Input<'_>]) -> (Validation, Given) {
    match Given::read(inputs, package::format(kind).dialect()) {
        Ok(given) => (Validation::of(Vec::new()), given),
        Err(fault) => unreadable(*fault),
    }
}

fn unreadable(finding: Finding) -> (Validation, Given) {
    let parameter = String::new();
    (
        Validation::of(vec![Objection { finding, parameter }]),
        Given::default(),
    )
}

/// Holds `given` to `contract`. `model` and `files` only serve to notice typos that it lets through.
fn judge(
    contract: &dyn Contract,
    model: Option<&Model>,
    files: &Files,
    given: &Given,
) -> Validation {
    let known = typos::Known::new(contract, model);
    let objection = |rule, pointer: &str, message, help| Objection {
        finding: given.locate(pointer, Finding::new(rule, "", message, help)),
        parameter: document::dotted(&given.values, pointer),
    };
    let rejections = contract.rejections(&given.values);
    let mut findings = Vec::new();
    for violation in &rejections {
        let elsewhere = Some(&violation.pointer)
            .filter(|_| violation.kind == ViolationKind::Unknown)
            .and_then(|pointer| known.elsewhere(pointer));
        let help = elsewhere.map_or_else(
            || violation.help.clone(),
            |path| format!("did you mean `{path}`?"),
        );
        findings.push(objection(
            Rule::ValueRefused,
            &violation.pointer,
            violation.message.clone(),
            help,
        ));
    }
    for (pointer, meant) in known.slips(&given.values, files) {
        if !rejections
            .iter()
            .any(|violation| violation.pointer == pointer)
        {
            let message = format!(
                "`{}` is not a parameter, so it has no effect",
                document::dotted(&given.values, &pointer)
            );
            findings.push(objection(
                Rule::ValueUnknown,
                &pointer,
                message,
                format!("did you mean `{meant}`?"),
            ));
        }
    }
    for url in contract.unfetched(&given.values) {
        let url = shorten(url, 200);
        let message = format!(
            "the schema refers to `{url}`, which is never fetched, so the values that it covers are not checked"
        );
        let help = "check those with the package's own tool".to_owned();
        findings.push(objection(Rule::SchemaRefRemote, "", message, help));
    }
    let unenforced = contract.unenforced();
    if !unenforced.is_empty() {
        let checks = some_of(
            unenforced
                .iter()
                .map(|it| format!("`{}`", shorten(it, 100))),
        );
        let message = format!(
            "the values are not held to these checks, which only KCL can evaluate: {checks}"
        );
        let help = "run them through `kcl` as well".to_owned();
        findings.push(objection(Rule::CheckUnevaluated, "", message, help));
    }
    Validation::of(findings)
}
