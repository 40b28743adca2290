//! A version's test cases: its defaults, its examples and its `tests/*.yaml`.

mod assertion;
mod compare;
mod read;

pub(crate) use compare::{Difference, Effect, difference};
pub(crate) use read::{Case, Expect};
use serde::Serialize;

use crate::{
    admission::Survey,
    domain::{Dependency, DependencySource, Files, Finding, Metadata, Rule},
    history::Landing,
    package,
    render::{self, Failure, Options, Renderable, Resolve},
    syntax::yaml,
};

/// A version, and what to try it with. Paths are told from its folder.
pub(crate) struct Suite {
    pub(crate) version: Renderable,
    pub(crate) cases: Vec<Case>,
    /// A failed outcome for each file of cases that can't be read.
    pub(crate) unreadable: Vec<Outcome>,
    is_library: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    Failed,
    Skipped,
}

/// How one case went.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Outcome {
    pub(crate) case: String,
    pub(crate) status: Status,
    /// Why it was skipped.
    pub(crate) reason: Option<String>,
    pub(crate) findings: Vec<Finding>,
    /// The expansion, if there is one.
    #[serde(skip)]
    pub(crate) output: Option<String>,
}

impl Outcome {
    pub(crate) fn of(case: &str, findings: Vec<Finding>) -> Self {
        Self {
            case: case.to_owned(),
            status: if findings.is_empty() {
                Status::Passed
            } else {
                Status::Failed
            },
            reason: None,
            findings,
            output: None,
        }
    }

    fn skipped(case: &Case, reason: String) -> Self {
        Self {
            status: Status::Skipped,
            reason: Some(reason),
            ..Self::of(&case.name, Vec::new())
        }
    }
}

/// The output, or the reason for refusing the values.
type Expansion = Result<String, String>;

/// How to expand.
#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    pub(crate) resolve: Resolve<'a>,
    pub(crate) options: &'a Options,
}

impl Runner<'_> {
    /// A missing tool is an error, so that it never passes for an expected refusal.
    fn expand(self, version: &Renderable, case: &Case) -> anyhow::Result<Expansion> {
        match render::render(version, &case.values, self.resolve, self.options) {
            Ok(output) => Ok(Ok(output)),
            Err(Failure::Refused(reason)) => Ok(Err(reason)),
            Err(Failure::Unavailable(reason)) => {
                anyhow::bail!("can't test {}: {reason}", version.label)
            }
        }
    }
}

impl Suite {
    /// `folder` has the version's own files, with those that its archive leaves out.
    pub(crate) fn new(version: Renderable, metadata: &Metadata, folder: &Files) -> Self {
        let (cases, unreadable) = read::cases(&version, folder);
        Self {
            is_library: package::format(version.kind).is_library(metadata),
            version,
            cases,
            unreadable,
        }
    }

    /// Fails, with the reason, if the version is withheld.
    pub(crate) fn of(survey: &Survey<'_>, landing: &Landing) -> Result<Self, String> {
        let version = renderable(survey, landing)?;
        Ok(Self::new(
            version,
            &survey.verdict(landing).metadata,
            &survey.folder(landing).files,
        ))
    }

    pub(crate) fn run(&self, case: &Case, runner: Runner<'_>) -> anyhow::Result<Outcome> {
        let Renderable {
            kind, name, files, ..
        } = &self.version;
        let format = package::format(*kind);
        let is_defaults = matches!(case.expect, Expect::Defaults);
        if self.is_library && case.expect.is_implied() {
            return Ok(Outcome::skipped(case, package::LIBRARY.to_owned()));
        }
        if is_defaults && let Some(reason) = package::left_to_user(*kind, name, files) {
            return Ok(Outcome::skipped(case, reason));
        }
        let expansion = runner.expand(&self.version, case)?;
        let failed = |message: String, help| vec![case.finding(Rule::CaseFailed, &message, help)];
        let findings = match (&case.expect, &expansion) {
            (Expect::Refusal(text), Err(reason)) if reason.contains(text) => Vec::new(),
            (Expect::Refusal(text), Err(reason)) => failed(
                format!("the refusal does not say `{text}`: {reason}"),
                "correct `refused`, or the values",
            ),
            (Expect::Refusal(_), Ok(_)) => failed(
                "the values are accepted".to_owned(),
                "tighten the schema, or drop `refused`",
            ),
            (_, Err(reason))
                if is_defaults && let Some(words) = format.demand_in(reason, files) =>
            {
                return Ok(Outcome::skipped(
                    case,
                    format!("a value is left to the user: {words}"),
                ));
            }
            (_, Err(reason)) => vec![case.finding(
                Rule::RenderFailed,
                reason,
                "correct the template, or the values",
            )],
            (Expect::Output(assertions), Ok(output)) => {
                match yaml::parse_all(output, format.dialect()) {
                    Ok(documents) => (assertions.iter())
                        .filter_map(|it| {
                            let (fault, help) = (
                                it.fault(&documents)?,
                                "correct the template, or the assertion",
                            );
                            Some(case.finding(Rule::CaseFailed, &fault, help).at(it.at))
                        })
                        .collect(),
                    Err(error) => vec![case.finding(
                        Rule::RenderFailed,
                        &format!("the output is not YAML: {error}"),
                        "correct the template",
                    )],
                }
            }
            (Expect::Defaults | Expect::Example, Ok(_)) => Vec::new(),
        };
        Ok(Outcome {
            output: expansion.ok(),
            ..Outcome::of(&case.name, findings)
        })
    }
}

/// The version as it is served, or why it is withheld.
pub(crate) fn renderable(survey: &Survey<'_>, landing: &Landing) -> Result<Renderable, String> {
    let verdict = survey.verdict(landing);
    let contents = verdict.contents.as_ref().ok_or_else(|| {
        let fault = verdict.findings.iter().find(|it| it.withholds());
        format!(
            "{} is withheld: {}",
            landing.id,
            fault.map(ToString::to_string).unwrap_or_default()
        )
    })?;
    Ok(Renderable {
        name: landing.id.name.clone(),
        label: landing.id.to_string(),
        kind: contents.kind,
        files: contents.files.clone(),
    })
}

/// The version of the surveyed registry that `dependency` means.
pub(crate) fn resolve(survey: &Survey<'_>, dependency: &Dependency) -> Result<Renderable, String> {
    if dependency.source(&survey.timeline.identity) == DependencySource::External {
        return Err(format!("{} is not this registry", dependency.repository));
    }
    renderable(survey, survey.resolve(&dependency.name, &dependency.range)?)
}
