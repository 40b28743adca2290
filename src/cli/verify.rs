//! `verify`.

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context as _, Result, bail};

use super::{Answer, Context, output::Text};
use crate::{
    audit::{Holdings, Report, audit},
    client::Location,
    history::{Mirror, Remote, Scratch, Source},
};

const CHOOSE: &str = "give either --data with a data folder, or --registry with a server";

/// Audit a data folder or a running server against git
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse verify ~/charts --data /var/lib/charthouse
  charthouse verify git@example.com:platform/charts.git --registry https://charts.example.com")]
pub(super) struct Verify {
    /// What the server follows: a git URL, a repository (bare or not), or a folder in one
    #[arg(env = "CHARTHOUSE_SOURCE", hide_env_values = true, default_value = ".")]
    source: String,

    /// The data folder, which is only read and may be in use [default without --registry: $CHARTHOUSE_DATA]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    /// The branch that is published [default: the one that HEAD is on]
    #[arg(long, env = "CHARTHOUSE_BRANCH")]
    branch: Option<String>,

    /// How long one fetch from a URL may take
    #[arg(
        long,
        env = "CHARTHOUSE_FETCH_TIMEOUT",
        value_name = "SECONDS",
        default_value_t = 600
    )]
    fetch_timeout: u32,
}

impl Verify {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        let copy = Scratch::new()?;
        let source = self.source(copy.path())?;
        // A source that can't be read should say so before every archive has been.
        source.tip()?;
        let report = audit(self.holdings(context)?, source)?;
        context.out.print(&report, |text| describe(&report, text))?;
        Ok(report.ok.into())
    }

    fn source(&self, copy: &Path) -> Result<Source> {
        let (url, folder) = match Location::parse(&self.source)? {
            Location::Path(path) => return Source::git(path, self.branch.as_deref()),
            Location::Git { url, folder } => (url, folder),
            Location::Server(url) => (url.to_owned(), ""),
        };
        let mirror = Mirror::new(&url, copy.join("git"))?;
        let limit = Duration::from_secs(self.fetch_timeout.into());
        Ok(Source::Remote(
            Remote::new(mirror, folder, self.branch.clone(), limit).into(),
        ))
    }

    /// A flag counts for more than a variable.
    fn holdings(&self, context: &Context) -> Result<Holdings> {
        match (&self.data, &context.registry) {
            (Some(_), Some(it)) if env::var("CHARTHOUSE_REGISTRY").as_ref() != Ok(it) => {
                bail!(CHOOSE)
            }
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
