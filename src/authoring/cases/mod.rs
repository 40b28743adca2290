//! Runs a version's test cases, which are its defaults, its examples and its `tests/*.yaml` files.

mod assertion;
mod compare;
mod outcome;
mod read;

use charthouse_core::{Dependency, DependencySource, Files, Metadata, Rule};
use charthouse_syntax::yaml;
pub(crate) use compare::{Difference, Effect, difference};
pub(crate) use outcome::{CaseResult, CaseStatus};
pub(crate) use read::{Case, Expectation};

use crate::{
    analysis::render::{self, RenderError, RenderSettings, Renderable, RenderableResolver},
    package,
    registry::{admission::LazyRegistry, history::CommittedVersion},
};

/// A version with its test cases. Paths are relative to the version's folder.
pub(crate) struct Suite {
    pub(crate) version: Renderable,
    pub(crate) cases: Vec<Case>,
    /// A failed result for each test file that can't be read.
    pub(crate) unreadable: Vec<CaseResult>,
    is_library: bool,
}

/// The rendered output, or the reason why the values were rejected.
type Expansion = Result<String, String>;

/// The dependency resolver and the options that test cases are rendered with.
#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    pub(crate) resolve: RenderableResolver<'a>,
    pub(crate) options: &'a RenderSettings,
}

impl Runner<'_> {
    /// Renders `version` with the values of `case`. A missing tool is an outer error, so that it
    /// can't be mistaken for an expected rejection.
    fn expand(self, version: &Renderable, case: &Case) -> anyhow::Result<Expansion> {
        match render::render(version, &case.values, self.resolve, self.options) {
            Ok(output) => Ok(Ok(output)),
            Err(RenderError::Rejected(reason)) => Ok(Err(reason)),
            Err(RenderError::Unavailable(reason)) => {
                anyhow::bail!("can't test {}: {reason}", version.label)
            }
        }
    }
}

impl Suite {
    /// Creates a suite. `folder` has the version's own files, including those left out of its
    /// archive.
    pub(crate) fn new(version: Renderable, metadata: &Metadata, folder: &Files) -> Self {
        let (cases, unreadable) = read::cases(&version, folder);
        Self {
            is_library: package::format(version.kind).is_library(metadata),
            version,
            cases,
            unreadable,
        }
    }

    /// Creates the suite of a committed version. Fails with the reason if the version is withheld.
    pub(crate) fn for_version(
        registry: &LazyRegistry<'_>,
        committed: &CommittedVersion,
    ) -> Result<Self, String> {
        let version = renderable(registry, committed)?;
        Ok(Self::new(
            version,
            &registry.admission_result(committed).metadata,
            &registry.folder(committed).files,
        ))
    }

    pub(crate) fn run(&self, case: &Case, runner: Runner<'_>) -> anyhow::Result<CaseResult> {
        let Renderable {
            kind, name, files, ..
        } = &self.version;
        let format = package::format(*kind);
        let is_defaults = matches!(case.expect, Expectation::Defaults);
        if self.is_library && case.expect.is_implied() {
            return Ok(CaseResult::skipped(
                &case.name,
                package::LIBRARY_HAS_NO_OUTPUT.to_owned(),
            ));
        }
        if is_defaults
            && let Some(reason) = package::reason_defaults_cannot_render(*kind, name, files)
        {
            return Ok(CaseResult::skipped(&case.name, reason));
        }
        let expansion = runner.expand(&self.version, case)?;
        let failed = |message: String, help| vec![case.finding(Rule::CaseFailed, &message, help)];
        let findings = match (&case.expect, &expansion) {
            (Expectation::Error(text), Err(reason)) if reason.contains(text) => Vec::new(),
            (Expectation::Error(text), Err(reason)) => failed(
                format!("the error does not contain `{text}`: {reason}"),
                "correct `refused`, or the values",
            ),
            (Expectation::Error(_), Ok(_)) => failed(
                "the values are accepted, but the case expects an error".to_owned(),
                "tighten the schema, or drop `refused`",
            ),
            (_, Err(reason))
                if is_defaults
                    && let Some(message) = format.required_value_message(reason, files) =>
            {
                return Ok(CaseResult::skipped(
                    &case.name,
                    format!("a required value has no default: {message}"),
                ));
            }
            (_, Err(reason)) => vec![case.finding(
                Rule::RenderFailed,
                reason,
                "correct the template, or the values",
            )],
            (Expectation::Output(assertions), Ok(output)) => {
                match yaml::parse_all(output, format.dialect()) {
                    Ok(documents) => (assertions.iter())
                        .filter_map(|assertion| {
                            let (failure, help) = (
                                assertion.failure(&documents)?,
                                "correct the template, or the assertion",
                            );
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
            output: expansion.ok(),
            ..CaseResult::from_findings(&case.name, findings)
        })
    }
}

/// Returns the version as it is served, or the reason why it is withheld.
pub(crate) fn renderable(
    registry: &LazyRegistry<'_>,
    committed: &CommittedVersion,
) -> Result<Renderable, String> {
    let admission = registry.admission_result(committed);
    let contents = admission.contents.as_ref().ok_or_else(|| {
        let failure = admission
            .findings
            .iter()
            .find(|finding| finding.withholds());
        format!(
            "{} is withheld: {}",
            committed.id,
            failure.map(ToString::to_string).unwrap_or_default()
        )
    })?;
    Ok(Renderable {
        name: committed.id.name.clone(),
        label: committed.id.to_string(),
        kind: contents.kind,
        files: contents.files.clone(),
    })
}

/// Returns the version in `registry` that `dependency` resolves to.
pub(crate) fn resolve(
    registry: &LazyRegistry<'_>,
    dependency: &Dependency,
) -> Result<Renderable, String> {
    if dependency.source(&registry.timeline.identity) == DependencySource::External {
        return Err(format!("{} is not this registry", dependency.repository));
    }
    renderable(
        registry,
        (registry.resolve(&dependency.name, &dependency.range))
            .map_err(|error| error.to_string())?,
    )
}
