//! `verify`.

use std::{env, path::PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use super::{Answer, Context, data_folder, followed::SourceFlags, output::Text};
use crate::audit::{Holder, Report, audit};

const CHOOSE: &str = "give either --data with a data folder, or --registry with a server";

/// Audit a data folder or a running server against git
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse verify ~/charts --data /var/lib/charthouse
  charthouse verify git@example.com:platform/charts.git --registry https://charts.example.com")]
pub(super) struct Verify {
    #[command(flatten)]
    followed: SourceFlags,

    /// The data folder, which is only read and may be in use [default without --registry: the one that `serve` would use]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl Verify {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        ensure!(
            !(context.is_offline && self.followed.is_remote()?),
            "this fetches SOURCE; run it without --offline, or pass a clone's path"
        );
        let holder = self.holder(context)?;
        let (source, _copy) = self.followed.open(holder.branch()?)?;
        // A source that can't be read should say so before every archive has been.
        source.tip()?;
        let report = audit(holder.holdings()?, source)?;
        context.out.print(&report, |text| describe(&report, text))?;
        Ok(report.ok.into())
    }

    /// A flag counts for more than a variable.
    fn holder(&self, context: &Context) -> Result<Holder> {
        Ok(match (&self.data, &context.registry) {
            (Some(_), Some(_)) if context.is_registry_typed => bail!(CHOOSE),
            (Some(folder), _) => Holder::Folder(folder.clone()),
            (None, Some(it)) => {
                Holder::Server(Box::new(context.registries.server(it)?.context(CHOOSE)?))
            }
            (None, None) => Holder::Folder(match env::var_os("CHARTHOUSE_DATA") {
                Some(folder) => folder.into(),
                None => Some(data_folder::default_for(&self.followed)?)
                    .filter(|it| it.exists())
                    .context(CHOOSE)?,
            }),
        })
    }
}

fn describe(report: &Report, text: &mut Text) {
    for fault in &report.faults {
        text.line(format_args!("{}: {}", fault.kind.id(), fault.message));
        text.line(format_args!("  help: {}", fault.help));
    }
    for note in &report.notes {
        text.line(format_args!("note: {note}"));
    }
    text.line(format_args!(
        "versions: {}, archives read: {}, faults: {}",
        report.versions,
        report.archives,
        report.faults.len()
    ));
}
