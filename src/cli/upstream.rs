//! The `vendor` and `import` commands, which copy charts from other Helm repositories.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use super::{CommandContext, CommandStatus, output::TextOutput};
use crate::{
    authoring::{
        author::{DownloadReport, ImportOptions, VendorOptions, Workspace},
        gitignore::unignore_help,
        upstream::{Mirrors, UpstreamOptions},
    },
    registry::history::TYPES_FOLDER,
};

#[derive(clap::Subcommand)]
pub(super) enum Upstream {
    /// Download third-party chart dependencies into vendor/
    #[command(after_help = "\
Examples:
  charthouse vendor
  charthouse vendor --history --repo partner=https://charts.example.com")]
    Vendor {
        /// Also vendor the dependencies of versions that exist only in git history, so that they are
        /// admitted
        #[arg(long)]
        history: bool,

        /// Download and validate the archives, but don't write anything
        #[arg(long)]
        dry_run: bool,

        /// The URL that `@ALIAS` and `alias:ALIAS` refer to in a manifest
        #[arg(long = "repo", value_name = "ALIAS=URL")]
        repos: Vec<String>,

        #[command(flatten)]
        access: AccessFlags,
    },

    /// Import a Helm repository's charts, keeping their digests, dates and signatures
    #[command(after_help = "\
Examples:
  charthouse import https://charts.example.com --dry-run
  charthouse import ../gh-pages --only redis --only queue")]
    Import {
        /// The URL of a Helm repository, or a folder of archives with or without an index.yaml
        source: String,

        /// Download and validate the archives, but don't write anything
        #[arg(long)]
        dry_run: bool,

        /// Import only this chart; may be repeated
        #[arg(long, value_name = "NAME")]
        only: Vec<String>,

        #[command(flatten)]
        access: AccessFlags,
    },
}

#[derive(clap::Args)]
pub(super) struct AccessFlags {
    /// Use plain HTTP for OCI registries, and allow sending CHARTHOUSE_UPSTREAM_PASSWORD without
    /// TLS
    #[arg(long)]
    plain_http: bool,
}

impl AccessFlags {
    pub(super) fn options(&self, context: &CommandContext) -> UpstreamOptions {
        UpstreamOptions {
            plain_http: self.plain_http,
            offline: context.is_offline,
            mirrors: Mirrors::default(),
        }
    }
}

impl Upstream {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        let workspace = Workspace::open(context.registry.as_deref())?;
        let style = ProgressStyle::with_template(
            "{bar:30} {human_pos} of {human_len} versions, {elapsed}",
        )?;
        let progress = ProgressBar::new(0).with_style(style);
        let folder = match self {
            Self::Vendor { .. } => "vendor",
            Self::Import { .. } => TYPES_FOLDER,
        };
        let downloads = match self {
            Self::Vendor {
                history,
                dry_run,
                repos,
                access,
            } => VendorOptions {
                history,
                dry_run,
                aliases: parse_aliases(&repos)?,
                access: access.options(context),
            }
            .run(&workspace, &progress),
            Self::Import {
                source,
                dry_run,
                only,
                access,
            } => ImportOptions {
                source,
                dry_run,
                only,
                access: access.options(context),
            }
            .run(&workspace, &progress),
        };
        progress.finish_and_clear();
        let downloads = downloads?;
        context
            .out
            .print(&downloads, |text| describe(&downloads, folder, text))?;
        Ok(downloads.skipped.is_empty().into())
    }
}

/// Parses the values of `--repo`. This is not a clap parser, because clap's errors quote the value,
/// and a URL may contain a password.
pub(super) fn parse_aliases(pairs: &[String]) -> Result<BTreeMap<String, String>> {
    let parse = |pair: &String| {
        let (alias, url) = pair.split_once('=').context("write --repo as ALIAS=URL")?;
        Ok((alias.trim_start_matches('@').to_owned(), url.to_owned()))
    };
    pairs.iter().map(parse).collect()
}

/// Describes the archives that were downloaded into the registry's top-level `folder`.
fn describe(downloads: &DownloadReport, folder: &str, text: &mut TextOutput) {
    let action = if downloads.dry_run {
        "would create"
    } else {
        "created"
    };
    text.table(
        "",
        downloads
            .written
            .iter()
            .map(|file| [action.to_owned(), file.path.clone()]),
    );
    text.line(format_args!(
        "{} new, {} already present, {} skipped.",
        downloads.written.len(),
        downloads.present,
        downloads.skipped.len()
    ));
    if !downloads.skipped.is_empty() {
        text.heading("Skipped:");
        text.table(
            "  ",
            downloads
                .skipped
                .iter()
                .map(|skipped| [skipped.chart.clone(), skipped.reason.clone()]),
        );
    }
    if !downloads.unlocked.is_empty() {
        text.heading("These versions can't be admitted, because they were committed with a dependency range that had no lock file entry and no match in vendor/:");
        text.table("  ", downloads.unlocked.iter().map(|id| [id.to_string()]));
        text.line("If a version is not merged yet, squash vendor/ into its commit. Otherwise publish a new version.");
    }
    if let Some(first) = downloads.ignored.first() {
        text.heading(&format!(
            "Warning: git ignores {} of the archives, such as {first}. To commit them, {}.",
            downloads.ignored.len(),
            unignore_help(folder)
        ));
    }
}
