//! From a version and values to resources. Commands do this; the server never does.

mod chart;
mod dm;
mod emit;
mod kcl;
mod python;
mod tool;

use std::time::Duration;

pub(crate) use emit::documents;
use serde_json::Value;

use crate::{
    domain::{Dependency, Files, Kind, Name},
    package,
};

/// A version, with the files of its archive.
#[derive(Clone)]
pub(crate) struct Renderable {
    pub(crate) name: Name,
    /// What to call it.
    pub(crate) label: String,
    pub(crate) kind: Kind,
    pub(crate) files: Files,
}

/// Gives a dependency of a DM template or a KCL module, or explains why not.
pub(crate) type Resolve<'a> = &'a dyn Fn(&Dependency) -> Result<Renderable, String>;

/// Whether Python templates may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PythonUse {
    Forbidden,
    /// Only in bubblewrap.
    Confined,
    /// In bubblewrap if that works, and otherwise without it.
    EvenUnconfined,
}

#[derive(Clone, Debug)]
pub(crate) struct Options {
    /// The name of the release or the deployment.
    pub(crate) release: String,
    pub(crate) python: PythonUse,
    /// The `--set` flags that give Helm the user's integers, since a file gives it only floats.
    pub(crate) integers: Vec<String>,
    /// For each run of another program, and for the expansion of a DM template as a whole.
    pub(crate) time_limit: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            release: "release".to_owned(),
            python: PythonUse::Forbidden,
            integers: Vec::new(),
            time_limit: Duration::from_secs(60),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The package refuses the values or fails to expand.
    #[error("{0}")]
    Refused(String),
    /// A tool is missing or not allowed, so nothing is known.
    #[error("{0}")]
    Unavailable(String),
}

impl Failure {
    fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Refused(text) => Self::Refused(reword(text)),
            Self::Unavailable(text) => Self::Unavailable(reword(text)),
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Unavailable(format!("can't work in a scratch folder: {error}"))
    }
}

/// Validates `values` (before defaults), then expands to YAML with one resource a document.
pub(crate) fn render(
    what: &Renderable,
    values: &Value,
    resolve: Resolve<'_>,
    options: &Options,
) -> Result<String, Failure> {
    let nothing = Value::Object(serde_json::Map::new());
    let values = if values.is_null() { &nothing } else { values };
    let format = package::format(what.kind);
    let contract = format.contract(&what.name, &what.files, None);
    if contract.is_none()
        && let Some(why) = format.limit_on_contract(&what.files)
    {
        let label = &what.label;
        return Err(Failure::Unavailable(format!(
            "values can't be held to {label}: {why}; render it with its own tool"
        )));
    }
    let rejections = contract.iter().flat_map(|it| it.rejections(values));
    let reasons: Vec<String> = rejections.map(|it| it.message).collect();
    if !reasons.is_empty() {
        let (label, reasons) = (&what.label, reasons.join("; "));
        return Err(Failure::Refused(format!(
            "{label} refuses these values: {reasons}"
        )));
    }
    match what.kind {
        Kind::Dm => Ok(documents(&dm::render(what, values, resolve, options)?)),
        Kind::Helm => emit::tidy(&chart::render(what, values, options)?),
        Kind::Kcl => emit::tidy(&kcl::render(what, values, resolve, options)?),
    }
}
