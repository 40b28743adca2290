//! The `render` command.

use std::{cell::RefCell, time::Duration};

use anyhow::{Result, anyhow};
use charthouse_core::{Dependency, Finding, Kind, Rule};
use charthouse_syntax::yaml::{self, Dialect};
use serde::Serialize;
use serde_json::Value;

use super::{
    CommandContext, CommandResult, CommandStatus,
    loader::{VersionLoader, VersionSource},
    output::{self, Format, print_stderr},
    values::ValueFlags,
};
use crate::analysis::{
    render::{self, PythonPolicy, RenderSettings},
    values::{Validation, ValidationTarget, ValueFinding},
};

/// Validate values, then render a version and print the resulting resources
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse render 'redis:~1.0' -f production.yaml --name cache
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

    /// The time limit for rendering one version, and for each external program that is run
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

/// The JSON output. It has no resources if validation or rendering failed.
#[derive(Serialize)]
struct RenderReport {
    #[serde(flatten)]
    validation: Validation,
    resources: Vec<Value>,
}

impl Render {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let supplied = self.values.read()?;
        let mut loader = VersionLoader::new(context);
        let version = loader.load(&VersionSource::parse(&self.version, None)?)?;
        let (mut validation, given) = match ValidationTarget::new(&version, None) {
            Ok(target) => target.validate(&supplied.inputs()),
            // A KCL module may have no single model to validate its options against.
            Err(_) => crate::analysis::values::read_unchecked(version.kind, &supplied.inputs()),
        };
        validation
            .findings
            .iter()
            .for_each(|entry| print_stderr(&entry.finding));
        if !validation.ok {
            print_stderr(format_args!("{version} rejects these values."));
            return print(context, validation, "");
        }
        let loader = RefCell::new(loader);
        let resolve = |dependency: &Dependency| loader.borrow_mut().load_declared(dependency);
        let options = RenderSettings {
            release: self.name,
            integer_flags: given.integer_flags(),
            ..self.expansion.options()
        };
        let mut text = match render::render(&version, &given.values, &resolve, &options) {
            Ok(text) => text,
            Err(error) if error.is_rejection() => {
                let reason = error.to_string();
                format!("error: {reason}").lines().for_each(print_stderr);
                let help = "correct the values, or the template";
                validation.ok = false;
                validation.findings.push(ValueFinding {
                    finding: Finding::new(Rule::RenderFailed, version.to_string(), reason, help),
                    parameter: String::new(),
                });
                return print(context, validation, "");
            }
            Err(unavailable) => return Err(unavailable.into()),
        };
        if self.manifests && version.kind == Kind::Dm {
            let objects: Vec<Value> = (resources(&text)?.iter_mut())
                .map(|resource| resource["properties"].take())
                .filter(|object| object["apiVersion"].is_string() && object["kind"].is_string())
                .collect();
            text = render::documents(&objects);
        }
        print(context, validation, &text)
    }
}

fn print(
    context: &CommandContext,
    validation: Validation,
    documents: &str,
) -> CommandResult<CommandStatus> {
    let status = validation.ok.into();
    if context.out.format == Format::Json {
        let resources = resources(documents)?;
        context.out.print_json(&RenderReport {
            validation,
            resources,
        })?;
    } else {
        output::write(documents.as_bytes())?;
    }
    Ok(status)
}

fn resources(text: &str) -> Result<Vec<Value>> {
    let documents = yaml::parse_all(text, Dialect::Helm).map_err(|error| anyhow!(error.message))?;
    Ok(documents
        .into_iter()
        .map(|document| document.value)
        .collect())
}
