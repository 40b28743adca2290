//! The `init` command, which sets up a registry.

use std::path::PathBuf;

use anyhow::Result;

use super::{
    CommandContext, CommandStatus, availability,
    output::TextOutput,
    parse, progress,
    upstream::{AccessFlags, RepoFlags, describe_problems, totals},
};
use crate::{
    authoring::author::{CiSystem, InitOptions, InitReport},
    registry::history::{TYPES_FOLDER, VENDOR_FOLDER, settings::MergeMode},
};

#[derive(clap::Args)]
pub(super) struct Init {
    /// The registry's root folder [default: --registry, or the current folder]
    path: Option<PathBuf>,

    /// The name that `@NAME` dependencies use to refer to this registry
    #[arg(long)]
    name: Option<String>,

    /// A URL at which the registry is served; may be repeated
    #[arg(long = "url", value_name = "URL")]
    urls: Vec<String>,

    /// A pattern for working folders, such as 'charts/*'; may be repeated. Automatically detected
    /// patterns are also added
    #[arg(long = "source", value_name = "GLOB")]
    sources: Vec<String>,

    /// The branch that is published [default: the repository's default branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// How pull requests are merged [default: as the recent commits suggest, or else rebase]
    #[arg(long, value_parser = parse::merge_mode())]
    merges: Option<MergeMode>,

    /// The CI system to write a check for [default: detected from the repository's files or its
    /// remote]
    #[arg(long, value_parser = parse::ci_system())]
    ci: Option<CiSystem>,

    /// Start the registry's history at the next commit, even if no version has ever changed
    #[arg(long)]
    adopt: bool,

    /// Also import the archives and signatures of the Helm repository at this URL or in this folder,
    /// and vendor what the other versions need
    #[arg(long, value_name = "URL")]
    import: Option<String>,

    /// With --import, also replace the versions that merged settings already publish
    #[arg(long, requires = "import")]
    replace: bool,

    #[command(flatten)]
    repos: RepoFlags,

    #[command(flatten)]
    access: AccessFlags,
}

impl Init {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        let migration = self.import.map(|source| {
            let mut import = self.access.import(source, context)?;
            import.replace = self.replace;
            let mut vendor = self.access.vendor(&self.repos, context)?;
            vendor.history = true;
            anyhow::Ok((import, vendor))
        });
        let options = InitOptions {
            root: (self.path).unwrap_or_else(|| context.registry.as_deref().unwrap_or(".").into()),
            name: self.name,
            urls: self.urls,
            sources: self.sources,
            branch: self.branch,
            merges: self.merges,
            ci: self.ci,
            adopt: self.adopt,
            migration: migration.transpose()?,
        };
        let report = progress::show(|progress| options.run(progress))?;
        context.out.print(&report, |text| describe(&report, text))?;
        Ok(report.is_complete().into())
    }
}

fn describe(report: &InitReport, text: &mut TextOutput) {
    let edits = &report.edits;
    let downloads = [
        ("Import", &report.import, TYPES_FOLDER),
        ("Vendor", &report.vendor, VENDOR_FOLDER),
    ];
    let downloads =
        downloads.map(|(title, downloads, folder)| Some((title, downloads.as_ref()?, folder)));
    let other_files =
        (downloads.iter().flatten()).flat_map(|(_, downloads, _)| &downloads.other_files);
    text.table(
        "",
        (edits.written.iter().chain(other_files))
            .map(|file| [file.action.to_string(), file.path.clone()]),
    );
    edits.notes.iter().for_each(|note| text.line(note));
    for (title, downloads, folder) in downloads.into_iter().flatten() {
        text.heading(&format!("{title}: {}", totals(downloads)));
        describe_problems(downloads, folder, text);
    }
    if !edits.findings.is_empty() {
        text.heading("These folders publish nothing");
        text.table(
            "  ",
            edits.findings.iter().map(|finding| [finding.to_string()]),
        );
    }
    if let Some(summary) = &report.availability {
        text.line("");
        availability::describe(summary, text);
    }
    text.heading(&format!("Next: {}.", edits.next));
}
