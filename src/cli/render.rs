//! The `render` command.

use std::{cell::RefCell, sync::Arc, time::Duration};

use anyhow::anyhow;
use charthouse_core::{Dependency, Kind};
use serde_json::Value;

use super::{
    CommandContext, CommandResult, CommandStatus,
    chart_flags::ChartFlags,
    loader::{VersionLoader, VersionSource},
    output::print_stderr,
    render_report::{print, print_failure, resources},
    values::ValueFlags,
};
use crate::analysis::{
    render::{self, ChartSettings, Output, PythonPolicy, Randomness, RenderSettings, Renderer},
    values,
};

/// Validate values, then render a version and print the resulting resources
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse render 'redis:~1.0' -f production.yaml --name cache
  charthouse render ./charts/web --kube-version 1.33 --show-only templates/ingress.yaml
  charthouse render web-service:v1 --set image=nginx --allow-python --manifests | kubectl apply -f -")]
pub(super) struct Render {
    /// The version to render: a reference, a folder or a .tgz
    #[arg(value_name = "REF")]
    version: String,

    #[command(flatten)]
    values: ValueFlags,

    /// The name of the Helm release or the Deployment Manager deployment
    #[arg(long, default_value_t = RenderSettings::default().release)]
    name: String,

    #[command(flatten)]
    expansion: ExpansionFlags,

    /// For a Deployment Manager template, print only the Kubernetes objects among its resources
    #[arg(long)]
    manifests: bool,

    #[command(flatten)]
    chart: ChartFlags,
}

/// The flags that every command that renders templates shares.
#[derive(clap::Args)]
pub(super) struct ExpansionFlags {
    /// Allow Python templates to run, inside a bubblewrap sandbox
    #[arg(long)]
    allow_python: bool,

    /// If bubblewrap does not work, run Python templates without a sandbox, with access to your
    /// files and network
    #[arg(long, requires = "allow_python")]
    allow_unconfined: bool,

    /// The time limit for expanding a Deployment Manager template, and for each external program
    #[arg(long, value_name = "SECONDS", default_value_t = RenderSettings::default().time_limit.as_secs(), value_parser = clap::value_parser!(u64).range(1..=u32::MAX.into()))]
    timeout: u64,
}

impl ExpansionFlags {
    pub(super) fn options(&self) -> RenderSettings {
        RenderSettings {
            python: match (self.allow_python, self.allow_unconfined) {
                (false, _) => PythonPolicy::Forbidden,
                (true, false) => PythonPolicy::Confined,
                (true, true) => PythonPolicy::AllowUnconfined,
            },
            time_limit: Duration::from_secs(self.timeout),
            ..RenderSettings::default()
        }
    }
}

impl Render {
    pub(super) fn is_for_path(&self) -> bool {
        matches!(
            VersionSource::parse(&self.version, None),
            Ok(VersionSource::Disk(_))
        )
    }

    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let supplied = self.values.read()?;
        let mut loader = VersionLoader::for_rendering(context);
        let version = Arc::new(loader.load(&VersionSource::parse(&self.version, None)?)?);
        if version.kind != Kind::Helm && self.chart != ChartFlags::default() {
            let message = anyhow!("{version} is not a Helm chart; remove the flags for charts");
            return Err(message.into());
        }
        let renderer = Renderer::new(version.clone());
        let (validation, given) = match renderer.contract() {
            Some(contract) => values::validate(&version, None, contract, &supplied.inputs()),
            None => values::read_unchecked(version.kind, &supplied.inputs()),
        };
        validation
            .findings
            .iter()
            .for_each(|entry| print_stderr(&entry.finding));
        if !validation.ok {
            print_stderr(format_args!("{version} rejects these values."));
            return print(context, validation, &Output::default());
        }
        let loader = RefCell::new(loader);
        let resolve = |dependency: &Dependency| loader.borrow_mut().load_declared(dependency);
        let options = RenderSettings {
            release: self.name,
            chart: ChartSettings {
                integers: given.integers(),
                randomness: Randomness::Real,
                ..self.chart.settings()
            },
            ..self.expansion.options()
        };
        let mut output = match renderer.render(&given.values, &resolve, &options) {
            Ok(output) => output,
            Err(error) if error.is_rejection() => {
                return print_failure(context, validation, &version, &error);
            }
            Err(unavailable) => return Err(unavailable.into()),
        };
        if self.manifests && version.kind == Kind::Dm {
            let objects: Vec<Value> = (resources(&output.text)?.iter_mut())
                .map(|resource| resource["properties"].take())
                .filter(|object| object["apiVersion"].is_string() && object["kind"].is_string())
                .collect();
            output.text = render::documents(&objects);
        }
        print(context, validation, &output)
    }
}
