//! `verify`.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail, ensure};

use super::{Answer, Context, followed::Followed, output::Text};
use crate::audit::{Holdings, Report, audit};

const CHOOSE: &str = "give either --data with a data folder, or --registry with a server";

/// Audit a data folder or a running server against git
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse verify ~/charts --data /var/lib/charthouse
  charthouse verify git@example.com:platform/charts.git --registry https://charts.example.com")]
pub(super) struct Verify {
    #[command(flatten)]
    followed: Followed,

    /// The data folder, which is only read and may be in use [default without --registry: $CHARTHOUSE_DATA]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl Verify {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        ensure!(
            !(context.is_offline && self.followed.is_remote()?),
            "this fetches SOURCE; run it without --offline, or pass a clone's path"
        );
        let (source, _copy) = self.followed.open()?;
        // A source that can't be read should say so before every archive has been.
        source.tip()?;
        let report = audit(self.holdings(context)?, source)?;
        context.out.print(&report, |text| describe(&report, text))?;
        Ok(report.ok.into())
    }

    /// A flag counts for more than a variable.
    fn holdings(&self, context: &Context) -> Result<Holdings> {
        match (&self.data, &context.registry) {
            (Some(_), Some(_)) if context.is_registry_typed => bail!(CHOOSE),
            (Some(folder), _) => Holdings::of_folder(folder),
            (None, Some(it)) => {
                Holdings::of_server(&context.registries.server(it)?.context(CHOOSE)?)
            }
            (None, None) => {
                let folder = env::var_os("CHARTHOUSE_DATA").context(CHOOSE)?;
                Holdings::of_folder(Path::new(&folder))
            }
        }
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
