//! The `charthouse publish` command.

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use charthouse_core::{Name, Version, files};
use clap::builder::NonEmptyStringValueParser;

use super::{
    CommandContext, CommandStatus, check,
    output::{self, Format, or_blank},
    upstream::{AccessFlags, RepoFlags},
};
use crate::{
    authoring::author::{AddOptions, PublishOptions, PublishOutcome, PublishReport},
    client::Location,
    registry::history::TemporaryClone,
};

/// Check a package and push it to a registry's repository, without a clone
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse publish deploy/chart --to git@example.com:platform/charts.git
  charthouse publish web-1.4.0.tgz --to git@example.com:platform/charts.git --propose
  charthouse publish deploy/chart --to ../charts.git --branch previews --version 1.4.0-pr12.1")]
pub(super) struct Publish {
    /// A package's folder, or its .tgz archive
    path: PathBuf,

    /// The registry's repository. For HTTPS, put a token in CHARTHOUSE_PUBLISH_TOKEN
    #[arg(
        long,
        value_name = "GIT_URL",
        env = "CHARTHOUSE_PUBLISH_TO",
        hide_env_values = true
    )]
    to: String,

    /// The registry's folder in the repository [default: the top]
    #[arg(long, value_name = "FOLDER")]
    root: Option<String>,

    /// The branch to publish to, which is created if it is missing [default: `branch` in
    /// charthouse.yaml, or the default branch]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    branch: Option<String>,

    /// The name to publish under [default: the manifest's]
    #[arg(long)]
    name: Option<Name>,

    /// The version to publish as [default: the manifest's]
    #[arg(long)]
    version: Option<Version>,

    /// The chart's appVersion [default: the manifest's]
    #[arg(long, value_name = "VERSION", value_parser = NonEmptyStringValueParser::new())]
    app_version: Option<String>,

    /// Push a new branch for review, and leave the target branch as it is
    #[arg(long)]
    propose: bool,

    /// Make and check the commit, but don't push it
    #[arg(long)]
    dry_run: bool,

    /// Text to add to the commit's message, such as where the package came from
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,

    /// The time limit for each transfer, and for trying again when other pushes come first
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,

    #[command(flatten)]
    repos: RepoFlags,

    #[command(flatten)]
    access: AccessFlags,

    /// Also append the report to FILE, as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,

    /// Also append the result to FILE, as KEY=VALUE lines for the later steps of a CI job
    #[arg(long, value_name = "FILE")]
    outputs: Option<PathBuf>,
}

impl Publish {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        ensure!(
            !context.is_offline,
            "`publish` contacts the registry's repository; run it without --offline"
        );
        let (url, root) = locate(&self.to, self.root.as_deref())?;
        let format = context.out.format;
        let options = PublishOptions {
            package: AddOptions {
                path: self.path,
                name: self.name,
                version: self.version,
            },
            app_version: self.app_version,
            url,
            token: (env::var("CHARTHOUSE_PUBLISH_TOKEN").ok())
                .map(|token| token.trim().to_owned())
                .filter(|token| !token.is_empty()),
            root,
            branch: self.branch,
            propose: self.propose,
            dry_run: self.dry_run,
            message: self.message,
            time_limit: Duration::from_secs(self.timeout.into()),
            patches: format == Format::Markdown || self.summary.is_some(),
            downloads: self.access.vendor(&self.repos, context)?,
        };
        let mut report = options.run()?;
        let lines = describe(&report);
        match format {
            Format::Json => context.out.print_json(&report)?,
            Format::Text => {
                if report.outcome != PublishOutcome::Unchanged {
                    check::print(context, &report.check)?;
                }
                (context.out).print(&report, |text| {
                    lines.iter().for_each(|line| text.line(line))
                })?;
            }
            Format::Junit => lines.iter().for_each(output::print_stderr),
            Format::Github | Format::Markdown => {}
        }
        // The check's other formats show the result among their notes.
        report.check.notes.extend(lines);
        if format.is_only_for_check_reports() {
            check::print(context, &report.check)?;
        }
        if let Some(path) = &self.summary {
            check::append_summary(path, &report.check)?;
        }
        if let Some(path) = &self.outputs {
            output::append(path, &outputs(&report))
                .with_context(|| format!("can't append the outputs to {}", path.display()))?;
        }
        Ok((report.outcome != PublishOutcome::Failed).into())
    }
}

/// Returns the URL for git, and the registry's folder in that repository.
fn locate(to: &str, root: Option<&str>) -> Result<(String, String)> {
    ensure!(
        !to.is_empty(),
        "--to is empty; pass the git URL of the registry's repository"
    );
    let (url, folder) = match Location::parse(to)? {
        Location::Git { url, folder } => (url, folder.to_owned()),
        Location::Server(url) => (url.to_owned(), String::new()),
        Location::Path(path) => locate_local(path)?,
    };
    let root = files::join(&folder, root.unwrap_or(".").trim_matches('/'));
    let root = root.context("--root is outside the repository; pass a folder inside it")?;
    Ok((url, root))
}

fn locate_local(path: &Path) -> Result<(String, String)> {
    let found = TemporaryClone::locate(path)?;
    // A mistyped path would otherwise name a folder of the repository that the command runs in.
    let is_mistyped = |url: &str| !path.exists() && Path::new(url).ends_with(".git");
    (found.filter(|(url, _)| !is_mistyped(url)))
        .with_context(|| format!("{} is not in a git repository; check --to", path.display()))
}

fn describe(report: &PublishReport) -> Vec<String> {
    let PublishReport { id, branch, .. } = report;
    let embedded = report.embedded.iter().map(|chart| {
        let from = match chart.repository.as_str() {
            "" => "the published branch",
            repository => repository,
        };
        format!("Embedded {} {} from {from}.", chart.name, chart.version)
    });
    let commit = or_blank(report.commit.map(|commit| format!("{commit:.12}")));
    let result = match report.outcome {
        PublishOutcome::Published => format!("Published {id} to `{branch}` in commit {commit}."),
        PublishOutcome::Proposed => format!(
            "Proposed {id} on the branch `{}`. To publish it, merge that branch into `{branch}`.",
            or_blank(report.proposal.as_ref())
        ),
        PublishOutcome::Unchanged => format!(
            "{id} is already on `{branch}` with the same content (commit {commit}), so nothing was pushed."
        ),
        PublishOutcome::Checked => {
            format!(
                "{id} can be published to `{branch}`. This is a dry run, so nothing was pushed."
            )
        }
        PublishOutcome::Failed => format!("{id} was not published, and nothing was pushed."),
    };
    embedded
        .chain(report.notes.iter().cloned())
        .chain([result])
        .collect()
}

/// Formats the result as GitHub Actions reads a step's outputs, and as GitLab reads a dotenv
/// report. No value can have a line break.
fn outputs(report: &PublishReport) -> String {
    let pairs = [
        ("outcome", report.outcome.to_string()),
        ("name", report.id.name.to_string()),
        ("version", report.id.version.to_string()),
        ("branch", report.branch.clone()),
        ("proposal", or_blank(report.proposal.as_ref())),
        ("commit", or_blank(report.commit)),
    ];
    pairs
        .map(|(key, value)| format!("{key}={value}\n"))
        .concat()
}
