//! The `test` command.

use std::{cell::RefCell, collections::BTreeMap, path::Path, sync::Arc};

use anyhow::{Context as _, Result, anyhow};
use charthouse_core::{Blob, Dependency, Files, Finding, Kind, Range, Reference, Rule, State};
use rayon::prelude::*;
use serde::Serialize;

use super::{
    CommandContext, CommandResult, CommandStatus, deploy,
    loader::{VersionLoader, VersionSource},
    output::TextOutput,
    render::ExpansionFlags,
};
use crate::{
    analysis::render::{PackageResolver, Randomness},
    api::Problem,
    authoring::{
        author::Workspace,
        cases::{self, CaseResult, CaseStatus, Runner, Suite},
    },
    client,
    package::ResolvedPackage,
    registry::{
        admission::LazyRegistry,
        history::{CommittedVersion, read_folder_from_disk},
    },
};

/// Render versions with their default and example values, and run their test cases
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse test
  charthouse test redis:1.2.0 --deploy 'kubectl apply --dry-run=server -f -'
  charthouse test ./charts/web ./charts/worker")]
pub(super) struct Test {
    /// The versions to test: references, folders or .tgz files [default: the latest version of each
    /// type]
    #[arg(value_name = "REF")]
    versions: Vec<String>,

    /// Test every version that the registry serves, including yanked ones
    #[arg(long, conflicts_with = "versions")]
    all: bool,

    #[command(flatten)]
    expansion: ExpansionFlags,

    /// Pipe each rendered output to this shell command, and fail the case if the command fails
    #[arg(long, value_name = "COMMAND")]
    deploy: Option<String>,
}

#[derive(Serialize)]
struct TestReport {
    ok: bool,
    versions: Vec<TestedVersion>,
}

#[derive(Serialize)]
struct TestedVersion {
    /// The version's `name:version`, or the path that the user gave.
    label: String,
    cases: Vec<CaseResult>,
    /// The files that the findings refer to.
    #[serde(skip)]
    sources: BTreeMap<String, Blob>,
}

impl Test {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let sources = (self.versions.iter()).map(|text| VersionSource::parse(text, None));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        let versions = if sources.is_empty() {
            let workspace = Workspace::open(context.registry.as_deref())
                .context("with no REF, `test` needs a registry's work tree")?;
            let registry = workspace.registry();
            self.test_in_registry(&registry, &self.select_versions(&registry))?
        } else {
            let early = self.test_each(&sources, |source| self.test_self_contained(source))?;
            let mut versions = Vec::new();
            for (source, tested) in sources.iter().zip(early) {
                match tested {
                    Some(tested) => versions.push(tested),
                    None => versions.extend(self.test_source(context, source)?),
                }
            }
            versions
        };
        if versions.is_empty() {
            let message = "this registry has no versions to test; add one with `charthouse new`";
            return Err(anyhow!(message).into());
        }
        let ok = versions
            .iter()
            .flat_map(|version| &version.cases)
            .all(|outcome| outcome.status != CaseStatus::Failed);
        let report = TestReport { ok, versions };
        context.out.print(&report, |text| describe(&report, text))?;
        Ok(ok.into())
    }

    /// Tests `items` in parallel, unless the user's command may install something.
    fn test_each<T: Sync, R: Send>(
        &self,
        items: &[T],
        test: impl Fn(&T) -> Result<R> + Send + Sync,
    ) -> Result<Vec<R>> {
        match self.deploy {
            None if items.len() > 1 => items.par_iter().map(test).collect(),
            _ => items.iter().map(test).collect(),
        }
    }

    /// Tests a chart on disk that needs no registry, which is what allows testing in parallel.
    fn test_self_contained(&self, source: &VersionSource<'_>) -> Result<Option<TestedVersion>> {
        let VersionSource::Disk(path) = source else {
            return Ok(None);
        };
        let (package, missing) = client::read_package(path, client::Purpose::Rendering)?;
        let resolve = |_: &Dependency| Err(anyhow!("a chart embeds its dependencies"));
        (package.kind == Kind::Helm && missing.is_empty())
            .then(|| self.test_package(package, source, &resolve))
            .transpose()
    }

    fn test_source(
        &self,
        context: &CommandContext,
        source: &VersionSource<'_>,
    ) -> CommandResult<Vec<TestedVersion>> {
        if let VersionSource::Registry(reference) = source
            && reference.registry.is_none()
            && let Ok(workspace) = Workspace::open(context.registry.as_deref())
        {
            let registry = workspace.registry();
            return Ok(self.test_in_registry(&registry, &[find_version(&registry, reference)?])?);
        }
        let loader = RefCell::new(VersionLoader::for_rendering(context));
        let package = loader.borrow_mut().load(source)?;
        let resolve = |dependency: &Dependency| loader.borrow_mut().load_declared(dependency);
        Ok(vec![self.test_package(package, source, &resolve)?])
    }

    /// Selects the versions to test. A withheld version that would otherwise be the latest is
    /// included, so that it is reported as a failure.
    fn select_versions<'a>(&self, registry: &LazyRegistry<'a>) -> Vec<&'a CommittedVersion> {
        if self.all {
            let is_served = |committed: &&CommittedVersion| {
                matches!(registry.state(committed), State::Published | State::Yanked)
            };
            return registry.timeline.versions().filter(is_served).collect();
        }
        let latest = registry.timeline.types.values().filter_map(|history| {
            let mut descending = history
                .versions
                .values()
                .rev()
                .map(|committed| &**committed);
            descending
                .find(|committed| history.current_state(&committed.id.version) == State::Published)
        });
        latest.collect()
    }

    fn test_in_registry(
        &self,
        registry: &LazyRegistry<'_>,
        versions: &[&CommittedVersion],
    ) -> Result<Vec<TestedVersion>> {
        let test_one = |committed: &&CommittedVersion| {
            let (folder, files) = (&committed.origin.folder, registry.folder(committed).files);
            let Some(suite) = Suite::for_version(registry, committed) else {
                let mut errors = registry.admission_result(committed).findings.clone();
                errors.retain(Finding::withholds);
                let cases = vec![CaseResult::from_findings("admission", errors)];
                return Ok(TestedVersion::new(
                    committed.id.to_string(),
                    cases,
                    folder,
                    &files,
                ));
            };
            self.run_suite(
                &suite,
                &|dependency| cases::resolve(registry, dependency),
                folder,
                &files,
            )
        };
        self.test_each(versions, test_one)
    }

    fn test_package(
        &self,
        package: ResolvedPackage,
        source: &VersionSource<'_>,
        resolve: PackageResolver<'_>,
    ) -> Result<TestedVersion> {
        let files = match source {
            VersionSource::Disk(path) if Path::is_dir(path) => {
                Arc::new(read_folder_from_disk(path)?.files)
            }
            _ => package.files.clone(),
        };
        let folder = package.to_string();
        self.run_suite(
            &Suite::new(Arc::new(package), &files),
            resolve,
            &folder,
            &files,
        )
    }

    fn run_suite(
        &self,
        suite: &Suite,
        resolve: PackageResolver<'_>,
        folder: &str,
        files: &Files,
    ) -> Result<TestedVersion> {
        let mut options = self.expansion.options();
        if self.deploy.is_some() {
            options.chart.randomness = Randomness::Real;
        }
        let options = &options;
        let mut outcomes = suite.unreadable.clone();
        for case in &suite.cases {
            let mut outcome = suite.run(case, Runner { resolve, options })?;
            if let (Some(output), Some(command), CaseStatus::Passed) =
                (outcome.output.take(), &self.deploy, outcome.status)
                && let Some(failure) = deploy::run_command(command, &output, options.time_limit)?
            {
                let finding = case.finding(
                    Rule::CaseFailed,
                    &failure,
                    "fix the error that the command reports",
                );
                outcome = CaseResult::from_findings(&case.name, vec![finding]);
            }
            outcomes.push(outcome);
        }
        for finding in outcomes
            .iter_mut()
            .flat_map(|outcome| &mut outcome.findings)
        {
            *finding = finding.clone().with_path_prefix(folder);
        }
        Ok(TestedVersion::new(
            suite.renderer.version.to_string(),
            outcomes,
            folder,
            files,
        ))
    }
}

impl TestedVersion {
    /// `files` are the files in `folder`, keyed by their paths relative to it.
    fn new(label: String, cases: Vec<CaseResult>, folder: &str, files: &Files) -> Self {
        let source = |finding: &Finding| {
            let inside = finding.path.strip_prefix(folder)?.trim_start_matches('/');
            Some((finding.path.clone(), files.get(inside)?.clone()))
        };
        let sources = cases
            .iter()
            .flat_map(|outcome| &outcome.findings)
            .filter_map(source)
            .collect();
        Self {
            label,
            cases,
            sources,
        }
    }
}

/// Finds the version that `reference` selects. A plain version number means exactly that version if
/// it exists, even if it is withheld.
fn find_version<'a>(
    registry: &LazyRegistry<'a>,
    reference: &Reference,
) -> CommandResult<&'a CommittedVersion> {
    let exact = reference.as_exact();
    let version = exact
        .as_ref()
        .map(|exact| exact.spec.range())
        .and_then(Range::exact);
    let history = registry.timeline.types.get(&reference.name);
    if let Some(committed) = version.and_then(|version| history?.versions.get(version)) {
        return Ok(committed);
    }
    let found = registry.resolve(reference.name.as_str(), reference.spec.range());
    found.map_err(|unresolved| Problem::from(&*unresolved).into())
}

fn describe(report: &TestReport, text: &mut TextOutput) {
    let all = || {
        report
            .versions
            .iter()
            .flat_map(|version| version.cases.iter().map(move |outcome| (version, outcome)))
    };
    let row = |(version, outcome): (&TestedVersion, &CaseResult)| {
        let status = match outcome.status {
            CaseStatus::Passed => "ok",
            CaseStatus::Failed => "FAILED",
            CaseStatus::Skipped => "skipped",
        };
        [
            status.to_owned(),
            version.label.clone(),
            outcome.case.clone(),
            outcome.reason.clone().unwrap_or_default(),
        ]
    };
    text.table("", all().map(row));
    text.line("");
    all().for_each(|(version, outcome)| text.findings(&outcome.findings, &version.sources));
    let [passed, failed, skipped] = [CaseStatus::Passed, CaseStatus::Failed, CaseStatus::Skipped]
        .map(|status| {
            all()
                .filter(|(_, outcome)| outcome.status == status)
                .count()
        });
    text.line(format_args!(
        "{passed} passed, {failed} failed, {skipped} skipped."
    ));
}
