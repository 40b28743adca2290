//! The `verify` command.

use std::{env, path::PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use super::{
    CommandContext, CommandStatus, data_folder, output::TextOutput, source_flags::SourceFlags,
};
use crate::client::audit::{AuditReport, AuditTarget, audit};

const NO_SINGLE_TARGET: &str = "give either --data with a data folder, or --registry with a server";

/// Check that a data folder or a running server matches what is in git
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse verify ~/charts --data /var/lib/charthouse
  charthouse verify git@example.com:platform/charts.git --registry https://charts.example.com")]
pub(super) struct Verify {
    #[command(flatten)]
    source_flags: SourceFlags,

    /// The data folder to check. It is only read, so a server may be using it [default without
    /// --registry: the folder that `serve` would use]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl Verify {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        ensure!(
            !(context.is_offline && self.source_flags.is_remote()?),
            "`verify` has to fetch SOURCE; run it without --offline, or pass the path of a clone"
        );
        let target = self.target(context)?;
        let (source, _copy) = self.source_flags.open(target.branch()?)?;
        // Report an unreadable source now, before the time is spent to read every archive.
        source.head()?;
        let report = audit(target.inventory()?, source)?;
        context.out.print(&report, |text| describe(&report, text))?;
        Ok(report.ok.into())
    }

    /// Selects what to audit. A flag takes priority over an environment variable.
    fn target(&self, context: &CommandContext) -> Result<AuditTarget> {
        Ok(match (&self.data, &context.registry) {
            (Some(_), Some(_)) if context.has_registry_flag => bail!(NO_SINGLE_TARGET),
            (Some(folder), _) => AuditTarget::Folder(folder.clone()),
            (None, Some(location)) => AuditTarget::Server(Box::new(
                context
                    .registries
                    .server(location)?
                    .context(NO_SINGLE_TARGET)?,
            )),
            (None, None) => AuditTarget::Folder(match env::var_os("CHARTHOUSE_DATA") {
                Some(folder) => folder.into(),
                None => {
                    let folder = data_folder::default_for(&self.source_flags)?;
                    ensure!(
                        folder.exists(),
                        "the default data folder for this source, {}, does not exist; {NO_SINGLE_TARGET}",
                        folder.display()
                    );
                    folder
                }
            }),
        })
    }
}

fn describe(report: &AuditReport, text: &mut TextOutput) {
    for finding in &report.findings {
        text.line(format_args!("{}: {}", finding.kind.id(), finding.message));
        text.line(format_args!("  help: {}", finding.help));
    }
    for note in &report.notes {
        text.line(format_args!("note: {note}"));
    }
    let outcome = if report.ok { "passed" } else { "failed" };
    text.line(format_args!(
        "Verification {outcome}. Versions: {}, archives read: {}, problems: {}.",
        report.versions,
        report.archives,
        report.findings.len()
    ));
}
