//! `charthouse test`.

use std::{cell::RefCell, collections::BTreeMap, path::Path};

use anyhow::{Context as _, Result, bail};
use rayon::prelude::*;
use serde::Serialize;

use super::{
    Answer, Context, deploy,
    loader::{Loader, Source},
    output::Text,
    render::{self, ExpansionFlags, renderable},
};
use crate::{
    admission::Survey,
    api::{Code, Problem},
    author::Workspace,
    cases::{self, Outcome, Runner, Status, Suite},
    domain::{Blob, Dependency, Files, Finding, Range, Reference, Rule, State},
    history::{Folder, Landing},
    render::Resolve,
};

/// Expand versions with their defaults and examples, and run their own cases
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse test
  charthouse test redis:1.2.0 --deploy 'kubectl apply --dry-run=server -f -'
  charthouse test ./charts/web")]
pub(super) struct Test {
    /// A reference, a folder or a .tgz [default: the latest version of each type]
    #[arg(value_name = "REF")]
    version: Option<String>,

    /// Test every served version
    #[arg(long, conflicts_with = "version")]
    all: bool,

    #[command(flatten)]
    expansion: ExpansionFlags,

    /// Pipe each expansion to this shell command, which has to succeed
    #[arg(long, value_name = "COMMAND")]
    deploy: Option<String>,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    versions: Vec<Tested>,
}

#[derive(Serialize)]
struct Tested {
    /// `name:version`, or the path that was given.
    label: String,
    cases: Vec<Outcome>,
    /// The files that findings point into.
    #[serde(skip)]
    sources: BTreeMap<String, Blob>,
}

impl Test {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        let source = self
            .version
            .as_deref()
            .map(|it| Source::of(it, None))
            .transpose()?;
        let workspace = || Workspace::open(context.registry.as_deref());
        let versions = match &source {
            None => {
                let workspace =
                    workspace().context("with no REF, `test` needs a registry's work tree")?;
                let survey = workspace.survey();
                self.surveyed(&survey, &self.chosen(&survey))?
            }
            Some(Source::Registry(reference))
                if reference.registry.is_none()
                    && let Ok(workspace) = workspace() =>
            {
                let survey = workspace.survey();
                self.surveyed(&survey, &[find(&survey, reference)?])?
            }
            Some(source) => vec![self.loaded(context, source)?],
        };
        if versions.is_empty() {
            bail!("this registry has no version to test; add one with `charthouse new`");
        }
        let ok = versions
            .iter()
            .flat_map(|it| &it.cases)
            .all(|it| it.status != Status::Failed);
        let report = Report { ok, versions };
        context.out.print(&report, |text| describe(&report, text))?;
        Ok(ok.into())
    }

    /// A withheld version that would be the latest is chosen too, so that it fails.
    fn chosen<'a>(&self, survey: &Survey<'a>) -> Vec<&'a Landing> {
        if self.all {
            let is_served =
                |it: &&Landing| matches!(survey.state(it), State::Published | State::Yanked);
            return survey.timeline.landings().filter(is_served).collect();
        }
        let latest = survey.timeline.types.values().filter_map(|history| {
            let mut descending = history.landed.values().rev().map(|it| &**it);
            descending.find(|it| history.state_now(&it.id.version) == State::Published)
        });
        latest.collect()
    }

    fn surveyed(&self, survey: &Survey<'_>, landings: &[&Landing]) -> Result<Vec<Tested>> {
        let one = |landing: &&Landing| {
            let (place, files) = (&landing.origin.folder, survey.folder(landing).files);
            let Ok(suite) = Suite::of(survey, landing) else {
                let mut faults = survey.verdict(landing).findings.clone();
                faults.retain(Finding::withholds);
                let cases = vec![Outcome::of("admission", faults)];
                return Ok(Tested::new(landing.id.to_string(), cases, place, &files));
            };
            self.suite(&suite, &|it| cases::resolve(survey, it), place, &files)
        };
        // The user's command may install something, so two never run at once.
        match self.deploy {
            Some(_) => landings.iter().map(one).collect(),
            None => landings.par_iter().map(one).collect(),
        }
    }

    fn loaded(&self, context: &Context, source: &Source<'_>) -> Result<Tested> {
        let loader = RefCell::new(Loader::new(context));
        let operand = loader.borrow_mut().load(source)?;
        operand.require_complete()?;
        let (place, files) = match source {
            Source::Disk(path) if Path::is_dir(path) => {
                (operand.label.as_str(), Folder::from_disk(path)?.files)
            }
            _ => (operand.label.as_str(), operand.side().files.clone()),
        };
        let resolve = |it: &Dependency| render::resolve(&mut loader.borrow_mut(), it);
        let suite = Suite::new(renderable(&operand), operand.side().metadata, &files);
        self.suite(&suite, &resolve, place, &files)
    }

    fn suite(
        &self,
        suite: &Suite,
        resolve: Resolve<'_>,
        place: &str,
        files: &Files,
    ) -> Result<Tested> {
        let options = &self.expansion.options();
        let mut outcomes = suite.unreadable.clone();
        for case in &suite.cases {
            let mut outcome = suite.run(case, Runner { resolve, options })?;
            if let (Some(output), Some(command), Status::Passed) =
                (outcome.output.take(), &self.deploy, outcome.status)
                && let Some(fault) = deploy::objection(command, &output, options.time_limit)?
            {
                let finding = case.finding(
                    Rule::CaseFailed,
                    &fault,
                    "correct what the command objects to",
                );
                outcome = Outcome::of(&case.name, vec![finding]);
            }
            outcomes.push(outcome);
        }
        for finding in outcomes.iter_mut().flat_map(|it| &mut it.findings) {
            *finding = finding.clone().within(place);
        }
        Ok(Tested::new(
            suite.version.label.clone(),
            outcomes,
            place,
            files,
        ))
    }
}

impl Tested {
    /// `files` are those of the folder at `place`.
    fn new(label: String, cases: Vec<Outcome>, place: &str, files: &Files) -> Self {
        let source = |it: &Finding| {
            let inside = it.path.strip_prefix(place)?.trim_start_matches('/');
            Some((it.path.clone(), files.get(inside)?.clone()))
        };
        let sources = cases
            .iter()
            .flat_map(|it| &it.findings)
            .filter_map(source)
            .collect();
        Self {
            label,
            cases,
            sources,
        }
    }
}

/// A bare version means exactly that version, if there is one, even if it is withheld.
fn find<'a>(survey: &Survey<'a>, reference: &Reference) -> Result<&'a Landing> {
    let exact = reference.as_exact();
    let version = exact
        .as_ref()
        .map(|it| it.spec.range())
        .and_then(Range::exact);
    let history = survey.timeline.types.get(&reference.name);
    if let Some(landing) = version.and_then(|it| history?.landed.get(it)) {
        return Ok(landing);
    }
    let code = match history {
        Some(_) => Code::NoMatch,
        None => Code::TypeNotFound,
    };
    let found = survey.resolve(reference.name.as_str(), reference.spec.range());
    found.map_err(|miss| Problem::new(code, miss).into())
}

fn describe(report: &Report, text: &mut Text) {
    let all = || {
        report
            .versions
            .iter()
            .flat_map(|version| version.cases.iter().map(move |it| (version, it)))
    };
    let row = |(version, it): (&Tested, &Outcome)| {
        let status = match it.status {
            Status::Passed => "ok",
            Status::Failed => "FAILED",
            Status::Skipped => "skipped",
        };
        [
            status.to_owned(),
            version.label.clone(),
            it.case.clone(),
            it.reason.clone().unwrap_or_default(),
        ]
    };
    text.table("", all().map(row));
    text.line("");
    all().for_each(|(version, it)| text.findings(&it.findings, &version.sources));
    let [passed, failed, skipped] = [Status::Passed, Status::Failed, Status::Skipped]
        .map(|status| all().filter(|(_, it)| it.status == status).count());
    text.line(format_args!(
        "{passed} passed, {failed} failed, {skipped} skipped."
    ));
}
