//! Runs a version's test cases, which are its defaults, its examples and its `tests/*.yaml` files.

mod assertion;
mod compare;
mod mask;
mod outcome;
mod read;

use std::sync::Arc;

use anyhow::anyhow;
use charthouse_core::{Dependency, DependencySource, Files, Finding, Rule, redact};
use charthouse_syntax::yaml;
pub(crate) use compare::{Difference, Effect, difference};
pub(crate) use outcome::{CaseResult, CaseStatus};
pub(crate) use read::{Case, Expectation, has_cases, is_test_file};

use crate::{
    analysis::{
        faults,
        render::{ChartErrorKind, Output, PackageResolver, RenderError, RenderSettings, Renderer},
        scenarios::WrittenScenario,
    },
    package::{self, ResolvedPackage},
    registry::{admission::LazyRegistry, history::CommittedVersion},
};

/// A version with its test cases. Paths are relative to the version's folder.
pub(crate) struct Suite {
    pub(crate) renderer: Renderer,
    pub(crate) cases: Vec<Case>,
    /// A failed result for each test file that can't be read.
    pub(crate) unreadable: Vec<CaseResult>,
}

/// The rendered output, or the reason why the values were rejected.
type Expansion = Result<Output, RenderError>;

/// The dependency resolver and the options that test cases are rendered with.
#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    pub(crate) resolve: PackageResolver<'a>,
    pub(crate) options: &'a RenderSettings,
}

impl Runner<'_> {
    /// Renders the version with the values of `case`. A missing tool is an outer error, so that it
    /// can't be mistaken for an expected rejection.
    fn expand(self, renderer: &Renderer, case: &Case) -> anyhow::Result<Expansion> {
        match renderer.render(&case.values, self.resolve, self.options) {
            Err(error) if !error.is_rejection() => {
                anyhow::bail!("can't test {}: {error}", renderer.version)
            }
            expansion => Ok(expansion),
        }
    }
}

impl Suite {
    /// Creates a suite. `folder` has the version's own files, including those left out of its
    /// archive.
    pub(crate) fn new(version: Arc<ResolvedPackage>, folder: &Files) -> Self {
        let (cases, unreadable) = read::cases(&version, folder);
        Self {
            renderer: Renderer::new(version),
            cases,
            unreadable,
        }
    }

    /// Creates the suite of a committed version. Returns `None` if the version is withheld.
    pub(crate) fn for_version(
        registry: &LazyRegistry<'_>,
        committed: &CommittedVersion,
    ) -> Option<Self> {
        let version = registry.admission_result(committed).contents.clone()?;
        Some(Self::new(version, &registry.folder(committed).files))
    }

    /// Returns the examples and the test cases that are meant to render.
    pub(crate) fn scenarios(&self) -> Vec<WrittenScenario> {
        let is_written =
            |case: &&Case| matches!(case.expect, Expectation::Example | Expectation::Output(_));
        let scenario = |case: &Case| WrittenScenario {
            name: case.source(),
            values: case.values.clone(),
        };
        self.cases.iter().filter(is_written).map(scenario).collect()
    }

    /// Runs a chart's test files. Errors in templates are left to its [scenarios](Self::scenarios),
    /// and unreadable examples to `example-invalid`.
    pub(crate) fn failed_assertions(&self, runner: Runner<'_>) -> anyhow::Result<Vec<Finding>> {
        let mut findings = Vec::from_iter(
            self.unreadable
                .iter()
                .flat_map(|result| result.findings.clone()),
        );
        findings.retain(|finding| finding.rule == Rule::CaseFailed);
        for case in self.cases.iter().filter(|case| !case.expect.is_implied()) {
            let result = self.run(case, runner)?;
            let has_violations = || {
                self.renderer
                    .contract()
                    .is_some_and(|contract| !contract.violations(&case.values).is_empty())
            };
            if result.render_error.is_none()
                || has_violations()
                || self.renderer.version.is_library()
            {
                findings.extend(result.findings);
            }
        }
        Ok(findings)
    }

    pub(crate) fn run(&self, case: &Case, runner: Runner<'_>) -> anyhow::Result<CaseResult> {
        let version = &self.renderer.version;
        let format = version.format();
        let is_defaults = matches!(case.expect, Expectation::Defaults);
        if version.is_library() && case.expect.is_implied() {
            return Ok(CaseResult::skipped(
                &case.name,
                package::LIBRARY_HAS_NO_OUTPUT.to_owned(),
            ));
        }
        let has_contract = self.renderer.contract().is_some();
        let reason_to_skip = || {
            version
                .reason_defaults_cannot_render()
                .filter(|_| is_defaults)
        };
        if !has_contract && let Some(reason) = reason_to_skip() {
            return Ok(CaseResult::skipped(&case.name, reason));
        }
        let expansion = runner.expand(&self.renderer, case)?;
        let failed = |message: String, help| vec![case.finding(Rule::CaseFailed, &message, help)];
        let findings = match (&case.expect, &expansion) {
            (Expectation::Error(text), Err(reason)) if reason.to_string().contains(text) => {
                Vec::new()
            }
            (Expectation::Error(text), Err(reason)) => failed(
                format!("the error does not contain `{text}`: {reason}"),
                "correct `refused`, or the values",
            ),
            (Expectation::Error(_), Ok(_)) => failed(
                "the values are accepted, but the case expects an error".to_owned(),
                "tighten the schema, or drop `refused`",
            ),
            (_, Err(RenderError::InvalidValues { .. })) if let Some(reason) = reason_to_skip() => {
                return Ok(CaseResult::skipped(&case.name, reason));
            }
            (_, Err(RenderError::Chart(error)))
                if is_defaults && error.kind == ChartErrorKind::Required =>
            {
                let reason = format!("a required value has no default: {}", error.message);
                return Ok(CaseResult::skipped(&case.name, reason));
            }
            (_, Err(error)) => {
                return Ok(CaseResult {
                    render_error: Some(error.to_string()),
                    ..CaseResult::from_findings(&case.name, vec![render_failed(case, error)])
                });
            }
            (Expectation::Output(assertions), Ok(output)) => {
                let help = match output.has_placeholders {
                    true => {
                        "correct the template, or the assertion; random values, keys and times are placeholders in a test"
                    }
                    false => "correct the template, or the assertion",
                };
                match yaml::parse_all(&output.text, format.dialect()) {
                    Ok(documents) => (assertions.iter())
                        .filter_map(|assertion| {
                            let failure = assertion.failure(&documents)?;
                            Some(
                                case.finding(Rule::CaseFailed, &failure, help)
                                    .at(assertion.at),
                            )
                        })
                        .collect(),
                    Err(error) => vec![case.finding(
                        Rule::RenderFailed,
                        &format!("the output is not YAML: {error}"),
                        "correct the template",
                    )],
                }
            }
            (Expectation::Defaults | Expectation::Example, Ok(_)) => Vec::new(),
        };
        Ok(CaseResult {
            output: expansion.ok().map(|output| output.text),
            ..CaseResult::from_findings(&case.name, findings)
        })
    }
}

/// Reports an error in a chart at the template that caused it. The files of a subchart may not be in
/// the repository, so an error in one is reported at the chart's own call, or else at the case.
fn render_failed(case: &Case, error: &RenderError) -> Finding {
    let finding = |message: &str| {
        case.finding(
            Rule::RenderFailed,
            message,
            "correct the template, or the values",
        )
    };
    match error {
        RenderError::Chart(error) => error.describe_in(finding(""), faults::is_own_file),
        other => finding(&other.to_string()),
    }
}

/// Returns the version in `registry` that `dependency` resolves to.
pub(crate) fn resolve(
    registry: &LazyRegistry<'_>,
    dependency: &Dependency,
) -> anyhow::Result<Arc<ResolvedPackage>> {
    if dependency.source(&registry.timeline.identity) == DependencySource::External {
        anyhow::bail!("{} is not this registry", redact(&dependency.repository));
    }
    let committed = registry.resolve(&dependency.name, &dependency.range)?;
    let package = registry.admission_result(committed).contents.clone();
    package.ok_or_else(|| anyhow!("{} is withheld", committed.id))
}
