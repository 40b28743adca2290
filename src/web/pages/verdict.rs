//! The answer of the "Try your values" page: who refuses the values, and what was not checked.

use askama::Template;
use charthouse_core::{Level, Rule};

use super::prose::prose;
use crate::{
    analysis::values::{Trial, ValueFinding},
    package::HelmVersion,
};

#[derive(Template)]
#[template(path = "verdict.html")]
pub(super) struct Verdict {
    answer: Answer,
    errors: usize,
    warnings: usize,
    checked: Option<String>,
    /// What was not checked, and why.
    unchecked: Vec<String>,
}

#[derive(Clone, Copy)]
enum Answer {
    Accepted,
    /// Nothing is refused, but some rule on the values could not be applied.
    PartlyChecked,
    /// The schema of something other than a chart refuses them.
    Refused,
    /// It has the version of Helm, if only one was found to refuse them.
    RefusedByHelm(Option<HelmVersion>),
    RefusedByKubernetes,
    RefusedBySomeReleases,
}

impl Verdict {
    /// `is_chart` says whether the values are those of a chart itself.
    pub(super) fn of(trial: &Trial, is_chart: bool) -> Self {
        let findings = || trial.validation.findings.iter();
        let is_error = |item: &&ValueFinding| item.finding.level == Level::Error;
        let is_about_objects = |item: &ValueFinding| {
            matches!(item.finding.rule, Rule::ResourceInvalid | Rule::ApiRemoved)
        };
        let skipped = findings().filter_map(|item| match item.finding.rule {
            Rule::SchemaRefRemote => Some("the values that a remote `$ref` of the schema covers"),
            Rule::CheckUnevaluated => Some("the `check` conditions that only KCL can evaluate"),
            Rule::RenderFailed if !is_error(&item) => Some("the output, which is over a limit"),
            _ => None,
        });
        let mut unchecked = Vec::from_iter(skipped.map(str::to_owned));
        unchecked.dedup();
        let coverage = trial.validation.coverage.as_ref();
        let is_partial = !unchecked.is_empty()
            || coverage.is_some_and(|coverage| !coverage.not_checked.is_empty());
        unchecked.extend(coverage.and_then(|coverage| coverage.unchecked()));
        let errors = findings().filter(is_error).count();
        let answer = match errors {
            0 if findings().any(is_about_objects) => Answer::RefusedBySomeReleases,
            0 if is_partial => Answer::PartlyChecked,
            0 => Answer::Accepted,
            _ if !is_chart => Answer::Refused,
            _ if findings().filter(is_error).all(is_about_objects) => Answer::RefusedByKubernetes,
            _ => Answer::RefusedByHelm(trial.refused_only_by),
        };
        Self {
            answer,
            errors,
            warnings: findings().count() - errors,
            checked: coverage.and_then(|coverage| coverage.checked()),
            unchecked,
        }
    }

    /// Returns the CSS class of the banner, and its sentence.
    fn banner(&self) -> (&'static str, &'static str) {
        match self.answer {
            Answer::Accepted if self.warnings > 0 => ("warn", "These values are accepted."),
            Answer::Accepted => ("good", "These values are accepted."),
            Answer::PartlyChecked => ("warn", "Only partly checked, with no error so far."),
            Answer::Refused => ("bad", "These values are refused."),
            Answer::RefusedByHelm(None) => ("bad", "Helm refuses these values."),
            Answer::RefusedByHelm(Some(HelmVersion::Three)) => {
                ("bad", "Helm 3 refuses these values.")
            }
            Answer::RefusedByHelm(Some(HelmVersion::Four)) => {
                ("bad", "Helm 4 refuses these values.")
            }
            Answer::RefusedByKubernetes => (
                "bad",
                "Helm renders these values, but Kubernetes would refuse the result.",
            ),
            Answer::RefusedBySomeReleases => (
                "warn",
                "Helm renders these values, but some versions of Kubernetes would refuse the result.",
            ),
        }
    }
}
