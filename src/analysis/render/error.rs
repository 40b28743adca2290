//! The ways in which rendering can fail.

use std::{io, path::PathBuf, process::ExitStatus, time::Duration};

use charthouse_core::{Finding, PathError, shorten};
use charthouse_syntax::{SyntaxError, schema::Violation};

use super::chart_error::ChartError;
use crate::{package::TemplateError, sys::process::LimitError};

/// Why a version was not rendered. [`Self::is_rejection`] tells whether the package is at fault.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RenderError {
    #[error("{package} rejects these values: {}", join_messages(.violations))]
    InvalidValues {
        package: String,
        violations: Vec<Violation>,
    },
    #[error(transparent)]
    Chart(#[from] ChartError),
    #[error("{0}")]
    InvalidDefaults(Box<Finding>),
    #[error(transparent)]
    Template(#[from] TemplateError),
    /// A dependency that the file at `path` declares is not available.
    #[error("{path}: {cause:#}")]
    Dependency { path: String, cause: anyhow::Error },
    #[error("{path}: {error}")]
    Resource { path: String, error: ResourceError },
    #[error("{path} does not produce valid YAML: {}: {}", .finding.location(), .finding.message)]
    TemplateOutputNotYaml { path: String, finding: Box<Finding> },
    #[error("the path {name} {error}")]
    UnsafeImport { name: String, error: PathError },
    #[error("the expansion is over the limit of {limit} {unit}")]
    ExpansionTooLarge { limit: usize, unit: &'static str },
    #[error("the expansion ran over the time limit of {0:?}")]
    ExpansionTooSlow(Duration),
    #[error("the output is not YAML: {}", .0.message)]
    OutputNotYaml(SyntaxError),
    #[error("the output of {tool} is not UTF-8")]
    OutputNotUtf8 { tool: String },
    #[error("{tool} {limit}")]
    ToolOverLimit { tool: String, limit: LimitError },
    #[error(transparent)]
    ToolFailed(ToolError),

    /// The tool says that something it needs is not installed.
    #[error(transparent)]
    ToolIncomplete(ToolError),
    #[error("can't find `{}`; install {tool}, or set {variable} to its path", .program.display())]
    ToolMissing {
        program: PathBuf,
        tool: &'static str,
        variable: &'static str,
    },
    #[error("can't run {tool}: {error}")]
    ToolNotStarted { tool: String, error: io::Error },
    #[error("a Python template can run any code; pass --allow-python if you trust it")]
    PythonForbidden,
    #[error("python3 does not work: {0}")]
    PythonBroken(Box<Self>),
    #[error(
        "Python templates run in bubblewrap, which does not work here ({0}); \
         to run them with access to your files and network, add --allow-unconfined"
    )]
    SandboxBroken(Box<Self>),
    #[error("values can't be validated against {package}: {limit}; render it with its own tool")]
    ContractOverLimit { package: String, limit: String },
    #[error("can't use a temporary folder: {0}")]
    TemporaryFolder(io::Error),

    #[error("{package}: {error}")]
    InPackage { package: String, error: Box<Self> },
    /// `chain` has the templates that were being expanded, outermost first.
    #[error("{error}; in {}", .chain.join(" > "))]
    InTemplates {
        chain: Vec<String>,
        error: Box<Self>,
    },
}

/// What is wrong with the resources that a DM template produces.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ResourceError {
    #[error("its output has no list called `resources`")]
    NoList,
    #[error("each resource needs a `name` and a `type`")]
    Incomplete,
    #[error("two resources are named `{}`; rename one", shorten(.name, 80))]
    Duplicate { name: String },
    #[error("`{}` is not a file of this version", shorten(.file, 200))]
    MissingTemplate { file: String },
    #[error("{package} is not a DM template")]
    NotATemplate { package: String },
}

/// A tool exited with a failure.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolError {
    #[error("{tool} failed with {status}")]
    Silent { tool: String, status: ExitStatus },
    #[error("{}", shorten(.stderr, 4000))]
    Explained { stderr: String },
}

fn join_messages(violations: &[Violation]) -> String {
    let messages = violations.iter().map(|violation| &*violation.message);
    messages.collect::<Vec<_>>().join("; ")
}

impl RenderError {
    /// Returns whether the package rejects the values, or its templates fail. Otherwise a tool is
    /// missing or not allowed, so it is unknown whether the package renders.
    pub(crate) fn is_rejection(&self) -> bool {
        match self {
            Self::InPackage { error, .. } | Self::InTemplates { error, .. } => error.is_rejection(),
            Self::InvalidValues { .. }
            | Self::Chart(_)
            | Self::InvalidDefaults(_)
            | Self::Template(_)
            | Self::Dependency { .. }
            | Self::Resource { .. }
            | Self::TemplateOutputNotYaml { .. }
            | Self::UnsafeImport { .. }
            | Self::ExpansionTooLarge { .. }
            | Self::ExpansionTooSlow(_)
            | Self::OutputNotYaml(_)
            | Self::OutputNotUtf8 { .. }
            | Self::ToolOverLimit { .. }
            | Self::ToolFailed(_) => true,
            Self::ToolIncomplete(_)
            | Self::ToolMissing { .. }
            | Self::ToolNotStarted { .. }
            | Self::PythonForbidden
            | Self::PythonBroken(_)
            | Self::SandboxBroken(_)
            | Self::ContractOverLimit { .. }
            | Self::TemporaryFolder(_) => false,
        }
    }

    /// Returns whether a DM template ran to its end, and wrote something that is not valid.
    pub(crate) fn is_in_output(&self) -> bool {
        match self {
            Self::InTemplates { error, .. } => error.is_in_output(),
            other => matches!(
                other,
                Self::TemplateOutputNotYaml { .. } | Self::Resource { .. }
            ),
        }
    }

    pub(super) fn in_package(self, package: &impl ToString) -> Self {
        Self::InPackage {
            package: package.to_string(),
            error: Box::new(self),
        }
    }
}

impl From<io::Error> for RenderError {
    fn from(error: io::Error) -> Self {
        Self::TemporaryFolder(error)
    }
}
