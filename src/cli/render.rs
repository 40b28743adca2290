//! `charthouse render`.

use std::{cell::RefCell, time::Duration};

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::Value;

use super::{
    Answer, Context,
    loader::{Loader, Source},
    output::{self, Format, say},
    values::ValueFlags,
};
use crate::{
    client::Operand,
    domain::{Dependency, Finding, Kind, Reference, Rule},
    render::{self, Failure, Options, PythonUse, Renderable},
    syntax::yaml::{self, Dialect},
    values::{Objection, Target, Validation},
};

/// Validate values, then print the resources that a version makes of them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse render 'redis:~1.0' -f production.yaml --name cache
  charthouse render web-service:v1 --set image=nginx --allow-python --manifests | kubectl apply -f -")]
pub(super) struct Render {
    /// A reference, a folder or a .tgz
    #[arg(value_name = "REF")]
    version: String,

    #[command(flatten)]
    values: ValueFlags,

    /// The name of the release or the deployment
    #[arg(long, default_value_t = Options::default().release)]
    name: String,

    #[command(flatten)]
    expansion: ExpansionFlags,

    /// Of a DM template's resources, print only the Kubernetes objects
    #[arg(long)]
    manifests: bool,
}

/// The flags of every command that expands templates.
#[derive(clap::Args)]
pub(super) struct ExpansionFlags {
    /// Run Python templates, confined by bubblewrap
    #[arg(long)]
    allow_python: bool,

    /// If bubblewrap does not work, run them anyway, with access to your files and your network
    #[arg(long, requires = "allow_python")]
    allow_unconfined: bool,

    /// The time limit for one expansion, and for each program that is run
    #[arg(long, value_name = "SECONDS", default_value_t = Options::default().time_limit.as_secs(), value_parser = clap::value_parser!(u64).range(1..=u32::MAX.into()))]
    timeout: u64,
}

impl ExpansionFlags {
    pub(super) fn options(&self) -> Options {
        Options {
            python: match (self.allow_python, self.allow_unconfined) {
                (false, _) => PythonUse::Forbidden,
                (true, false) => PythonUse::Confined,
                (true, true) => PythonUse::EvenUnconfined,
            },
            time_limit: Duration::from_secs(self.timeout),
            ..Options::default()
        }
    }
}

/// The result as JSON. If it is not `ok`, it has no resources.
#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    verdict: Validation,
    resources: Vec<Value>,
}

impl Render {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        let given = self.values.read()?;
        let mut loader = Loader::new(context);
        let version = loader.load(&Source::of(&self.version, None)?)?;
        version.require_complete()?;
        let what = renderable(&version);
        let (mut verdict, given) = match Target::new(what.kind, &what.name, &what.files, None) {
            Ok(target) => target.validate(&given.inputs()),
            // A KCL module need not have one model that its options are held to.
            Err(_) => crate::values::read_unchecked(what.kind, &given.inputs()),
        };
        verdict.findings.iter().for_each(|it| say(&it.finding));
        if !verdict.ok {
            say(format_args!("{} refuses these values.", what.label));
            return print(context, verdict, "");
        }
        let loader = RefCell::new(loader);
        let resolve = |it: &Dependency| resolve(&mut loader.borrow_mut(), it);
        let options = Options {
            release: self.name,
            integers: given.integer_flags(),
            ..self.expansion.options()
        };
        let mut text = match render::render(&what, &given.values, &resolve, &options) {
            Ok(text) => text,
            Err(Failure::Refused(why)) => {
                format!("error: {why}").lines().for_each(say);
                let help = "correct the values, or the template";
                verdict.ok = false;
                verdict.findings.push(Objection {
                    finding: Finding::new(Rule::RenderFailed, &what.label, why, help),
                    parameter: String::new(),
                });
                return print(context, verdict, "");
            }
            Err(unavailable) => return Err(unavailable.into()),
        };
        if self.manifests && what.kind == Kind::Dm {
            let objects: Vec<Value> = (resources(&text)?.iter_mut())
                .map(|it| it["properties"].take())
                .filter(|it| it["apiVersion"].is_string() && it["kind"].is_string())
                .collect();
            text = render::documents(&objects);
        }
        print(context, verdict, &text)
    }
}

fn print(context: &Context, verdict: Validation, documents: &str) -> Result<Answer> {
    let answer = verdict.ok.into();
    if context.out.format == Format::Json {
        let resources = resources(documents)?;
        context.out.print_json(&Report { verdict, resources })?;
    } else {
        output::write(documents.as_bytes())?;
    }
    Ok(answer)
}

fn resources(text: &str) -> Result<Vec<Value>> {
    let documents = yaml::parse_all(text, Dialect::Helm).map_err(|it| anyhow!(it.message))?;
    Ok(documents.into_iter().map(|it| it.value).collect())
}

pub(super) fn renderable(version: &Operand) -> Renderable {
    let side = version.side();
    Renderable {
        name: side.name.clone(),
        label: version.label.clone(),
        kind: side.kind,
        files: side.files.clone(),
    }
}

/// The version that a package's dependency means, in the registry that the package came from.
pub(super) fn resolve(
    loader: &mut Loader<'_>,
    dependency: &Dependency,
) -> Result<Renderable, String> {
    let found = reference(dependency).and_then(|it| loader.load_declared(&it));
    found
        .map(|it| renderable(&it))
        .map_err(|error| format!("{error:#}"))
}

fn reference(dependency: &Dependency) -> Result<Reference> {
    Ok(Reference {
        registry: Some(dependency.repository.clone()).filter(|it| !it.is_empty()),
        name: dependency.name.parse()?,
        spec: dependency.range.to_string().parse()?,
    })
}
