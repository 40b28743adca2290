//! The `verify` command.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail, ensure};
use charthouse_core::Name;
use serde::Serialize;
use serde_json::json;

use super::{
    CommandContext, CommandStatus, data_folder, output::TextOutput,
    server_config::ConfiguredRegistries, source_flags::SourceFlags,
};
use crate::{
    client::audit::{AuditReport, AuditTarget, audit},
    web::server::ServerConfig,
};

const NO_SINGLE_TARGET: &str = "give either --data with a data folder, or --registry with a server";

/// Check that a data folder or a running server matches what is in git
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse verify ~/charts --data /var/lib/charthouse
  charthouse verify git@example.com:platform/charts.git --registry https://charts.example.com
  charthouse verify --config registries.yaml --data /var/lib/charthouse")]
pub(super) struct Verify {
    #[command(flatten)]
    source_flags: SourceFlags,

    /// The data folder to check. It is only read, so a server may be using it [default without
    /// --registry: the folder that `serve` would use]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    /// Check each registry in this file of `serve --config`. --data or --registry is then the
    /// server's
    #[arg(long, env = "CHARTHOUSE_SERVER_CONFIG", value_name = "FILE", conflicts_with_all = ["source", "branch"])]
    config: Option<PathBuf>,

    /// With --config, check only this registry; may be repeated
    #[arg(long, value_name = "NAME", requires = "config")]
    only: Vec<Name>,
}

/// The result for one registry of a configuration file.
#[derive(Serialize)]
#[serde(untagged)]
enum RegistryOutcome {
    Checked(AuditReport),
    Failed { ok: bool, error: String },
}

impl Verify {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        if let Some(file) = &self.config {
            return self.verify_all(file, context);
        }
        let report = verify(&self.source_flags, || self.target(context), context)?;
        context.out.print(&report, |text| describe(&report, text))?;
        Ok(report.ok.into())
    }

    /// Checks the registries in `file`. One that can't be checked fails, and doesn't stop the others.
    fn verify_all(&self, file: &Path, context: &CommandContext) -> Result<CommandStatus> {
        ensure!(
            self.data.is_none() || !context.has_registry_flag,
            NO_SINGLE_TARGET
        );
        let data = (self.data.clone()).or_else(|| Some(env::var_os("CHARTHOUSE_DATA")?.into()));
        let registries = ConfiguredRegistries::new(file, &self.source_flags, data)?;
        let mut configured = ServerConfig::read(file, &registries.data)?.registries;
        if let Some(unknown) = self
            .only
            .iter()
            .find(|name| !configured.contains_key(*name))
        {
            bail!("--only: {} has no registry {unknown}", file.display());
        }
        configured.retain(|name, _| self.only.is_empty() || self.only.contains(name));
        let outcomes = BTreeMap::from_iter(configured.into_iter().map(|(name, config)| {
            let target = || match context.registry.as_ref().filter(|_| self.data.is_none()) {
                Some(location) => {
                    let server = context
                        .registries
                        .server(location)?
                        .context(NO_SINGLE_TARGET)?;
                    Ok(AuditTarget::Server(Box::new(server.into_named(&name)?)))
                }
                None => Ok(AuditTarget::Folder(config.storage.data.clone())),
            };
            let report = (registries.source_flags(&config.storage))
                .and_then(|flags| verify(&flags, target, context));
            let failed = |error| RegistryOutcome::Failed {
                ok: false,
                error: format!("{error:#}"),
            };
            (name, report.map_or_else(failed, RegistryOutcome::Checked))
        }));
        let ok = (outcomes.values())
            .all(|outcome| matches!(outcome, RegistryOutcome::Checked(report) if report.ok));
        context
            .out
            .print(&json!({"ok": ok, "registries": outcomes}), |text| {
                for (name, outcome) in &outcomes {
                    text.line(format_args!("Registry {name}"));
                    match outcome {
                        RegistryOutcome::Checked(report) => describe(report, text),
                        RegistryOutcome::Failed { error, .. } => {
                            text.line(format_args!("Verification failed: {error}"))
                        }
                    }
                }
            })?;
        Ok(ok.into())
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

fn verify(
    flags: &SourceFlags,
    target: impl FnOnce() -> Result<AuditTarget>,
    context: &CommandContext,
) -> Result<AuditReport> {
    ensure!(
        !(context.is_offline && flags.is_remote()?),
        "`verify` has to fetch SOURCE; run it without --offline, or pass the path of a clone"
    );
    let target = target()?;
    let (source, _copy) = flags.open(target.branch()?)?;
    // Report an unreadable source now, before the time is spent to read every archive.
    source.head()?;
    audit(target.inventory()?, source)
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
