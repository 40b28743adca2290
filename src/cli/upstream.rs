//! The `vendor` and `import` commands, which copy charts from other Helm repositories.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{
    CommandContext, CommandStatus,
    output::{TextOutput, count},
    progress,
};
use crate::{
    authoring::{
        author::{
            DownloadReport, ImportOptions, VendorOptions, Workspace, WriteAction, WrittenPath,
        },
        gitignore::unignore_help,
        upstream::{Mirrors, UpstreamOptions},
    },
    registry::history::{TYPES_FOLDER, VENDOR_FOLDER},
};

#[derive(clap::Subcommand)]
pub(super) enum Upstream {
    /// Download third-party chart dependencies into vendor/
    #[command(after_help = "\
Examples:
  charthouse vendor
  charthouse vendor --history --repo partner=https://charts.example.com
  charthouse vendor --history --mirror https://old.example.com=https://charts.example.com")]
    Vendor {
        /// Also vendor the dependencies of versions that exist only in git history, so that they are
        /// admitted
        #[arg(long)]
        history: bool,

        /// Download and validate the archives, but don't write anything
        #[arg(long)]
        dry_run: bool,

        #[command(flatten)]
        repos: RepoFlags,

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

        /// Also replace versions that are served, and not only withheld ones. Their digests change
        #[arg(long)]
        replace: bool,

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

    /// Download from NEW in place of OLD and the addresses under it; may be repeated
    #[arg(long = "mirror", value_name = "OLD=NEW")]
    mirrors: Vec<String>,
}

#[derive(clap::Args)]
pub(super) struct RepoFlags {
    /// The URL that `@ALIAS` and `alias:ALIAS` refer to in a manifest
    #[arg(long = "repo", value_name = "ALIAS=URL")]
    repos: Vec<String>,
}

impl AccessFlags {
    fn options(&self, context: &CommandContext) -> UpstreamOptions {
        UpstreamOptions {
            plain_http: self.plain_http,
            offline: context.is_offline,
            mirrors: Mirrors::default(),
        }
    }

    pub(super) fn vendor(
        &self,
        repos: &RepoFlags,
        context: &CommandContext,
    ) -> Result<VendorOptions> {
        let aliases = parse_pairs(&repos.repos, "write --repo as ALIAS=URL")?.into_iter();
        Ok(VendorOptions {
            history: false,
            dry_run: false,
            aliases: aliases
                .map(|(alias, url)| (alias.trim_start_matches('@').to_owned(), url))
                .collect(),
            mirrors: self.mirrors()?,
            access: self.options(context),
        })
    }

    pub(super) fn import(&self, source: String, context: &CommandContext) -> Result<ImportOptions> {
        Ok(ImportOptions {
            source,
            dry_run: false,
            only: Vec::new(),
            replace: false,
            mirrors: self.mirrors()?,
            access: self.options(context),
        })
    }

    fn mirrors(&self) -> Result<Vec<(String, String)>> {
        parse_pairs(&self.mirrors, "write --mirror as OLD=NEW")
    }
}

impl Upstream {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        let workspace = Workspace::open(context.registry.as_deref())?;
        let (downloads, folder) = progress::show(|progress| match self {
            Self::Vendor {
                history,
                dry_run,
                repos,
                access,
            } => {
                let options = VendorOptions {
                    history,
                    dry_run,
                    ..access.vendor(&repos, context)?
                };
                Ok((options.run(&workspace, progress)?, VENDOR_FOLDER))
            }
            Self::Import {
                source,
                dry_run,
                only,
                replace,
                access,
            } => {
                let options = ImportOptions {
                    dry_run,
                    only,
                    replace,
                    ..access.import(source, context)?
                };
                Ok((options.run(&workspace, progress)?, TYPES_FOLDER))
            }
        })?;
        (context.out).print(&downloads, |text| describe(&downloads, folder, text))?;
        Ok(downloads.skipped.is_empty().into())
    }
}

/// Splits each of a flag's values at its first `=`. This is not a clap parser, because clap's errors
/// quote the value, and a URL may contain a password.
fn parse_pairs(values: &[String], help: &'static str) -> Result<Vec<(String, String)>> {
    let parse = |value: &String| {
        let (left, right) = value.split_once('=').context(help)?;
        Ok((left.to_owned(), right.to_owned()))
    };
    values.iter().map(parse).collect()
}

/// Describes the archives that were downloaded into the registry's top-level `folder`.
fn describe(downloads: &DownloadReport, folder: &str, text: &mut TextOutput) {
    let row = |file: &WrittenPath| {
        let action = match (downloads.dry_run, file.action) {
            (true, WriteAction::Created) => "would create".to_owned(),
            (true, _) => "would edit".to_owned(),
            (false, action) => action.to_string(),
        };
        [action, file.path.clone()]
    };
    text.table(
        "",
        (downloads.written.iter().chain(&downloads.other_files)).map(row),
    );
    text.line(totals(downloads));
    describe_problems(downloads, folder, text);
}

pub(super) fn totals(downloads: &DownloadReport) -> String {
    let mut line = format!(
        "{} new, {} already present, {} skipped.",
        downloads.written.len(),
        downloads.present,
        downloads.skipped.len()
    );
    if downloads.signed > 0 {
        line += &format!(
            " Signed: {} of {}.",
            downloads.signed,
            downloads.written.len() + downloads.present
        );
    }
    if downloads.replaced > 0 {
        line += &format!(
            " Replaced {} from git history.",
            count(downloads.replaced, "version", "versions")
        );
    }
    if downloads.pinned > 0 {
        line += &format!(
            " Pinned {} by the date of its commit.",
            count(downloads.pinned, "old range", "old ranges, each")
        );
    }
    line
}

/// Describes what was skipped, with each reason once, and what git ignores.
pub(super) fn describe_problems(downloads: &DownloadReport, folder: &str, text: &mut TextOutput) {
    const MAX_CHARTS: usize = 10;
    let mut by_reason = BTreeMap::<&String, Vec<&String>>::new();
    for skipped in &downloads.skipped {
        by_reason
            .entry(&skipped.reason)
            .or_default()
            .push(&skipped.chart);
    }
    if !by_reason.is_empty() {
        text.heading("Skipped:");
    }
    for (reason, charts) in by_reason {
        text.line(format_args!("  {reason}"));
        for chart in charts.iter().take(MAX_CHARTS) {
            text.line(format_args!("    {chart}"));
        }
        if let Some(more @ 1..) = charts.len().checked_sub(MAX_CHARTS) {
            text.line(format_args!(
                "    and {more} more, which --format json lists"
            ));
        }
    }
    if let Some(first) = downloads.wrongly_signed.first() {
        text.heading(&format!(
            "Warning: the .prov does not sign the archive for {}, such as {first}. `helm pull --verify` will fail; before you commit, sign them again or delete the .prov.",
            count(downloads.wrongly_signed.len(), "version", "versions")
        ));
    }
    if let Some(first) = downloads.ignored.first() {
        text.heading(&format!(
            "Warning: git ignores {} of the archives, such as {first}. To commit them, {}.",
            downloads.ignored.len(),
            unignore_help(folder)
        ));
    }
}
