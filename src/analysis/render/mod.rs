//! Renders a version with values into resources.

mod chart;
mod chart_error;
mod dm;
mod emit;
mod error;
mod kcl;
mod options;
mod output;
mod place;
mod python;
mod renderer;
mod tool;

pub(crate) use chart::{
    PreparedChart, Role, Trace, UnparsedDocument, allows_kube_version, install_order,
};
pub(crate) use chart_error::{ChartError, ChartErrorKind};
pub(crate) use emit::documents;
pub(crate) use error::RenderError;
pub(crate) use options::{
    ChartSettings, PackageResolver, PythonPolicy, Randomness, RenderSettings,
};
pub(crate) use output::Output;
pub(crate) use place::Place;
pub(crate) use renderer::Renderer;
