//! Renders a version with values into resources. Only commands do this, never the server.

mod chart;
mod dm;
mod emit;
mod error;
mod kcl;
mod options;
mod python;
mod renderable;
mod tool;

use charthouse_core::Kind;
pub(crate) use emit::documents;
pub(crate) use error::RenderError;
pub(crate) use options::{PythonPolicy, RenderSettings};
pub(crate) use renderable::{Renderable, RenderableResolver};
use serde_json::Value;

use crate::package;

/// Validates `values`, to which no defaults have been applied yet, and renders `version` as YAML
/// with one document for each resource.
pub(crate) fn render(
    version: &Renderable,
    values: &Value,
    resolve: RenderableResolver<'_>,
    options: &RenderSettings,
) -> Result<String, RenderError> {
    let no_values = Value::Object(serde_json::Map::new());
    let values = if values.is_null() { &no_values } else { values };
    let format = package::format(version.kind);
    let contract = format.contract(&version.name, &version.files, None);
    if contract.is_none()
        && let Some(reason) = format.exceeded_contract_limit(&version.files)
    {
        let label = &version.label;
        return Err(RenderError::Unavailable(format!(
            "values can't be validated against {label}: {reason}; render it with its own tool"
        )));
    }
    let rejections = contract
        .iter()
        .flat_map(|contract| contract.violations(values));
    let reasons: Vec<String> = rejections.map(|violation| violation.message).collect();
    if !reasons.is_empty() {
        let (label, reasons) = (&version.label, reasons.join("; "));
        return Err(RenderError::Rejected(format!(
            "{label} rejects these values: {reasons}"
        )));
    }
    match version.kind {
        Kind::Dm => Ok(documents(&dm::render(version, values, resolve, options)?)),
        Kind::Helm => emit::remove_empty_documents(&chart::render(version, values, options)?),
        Kind::Kcl => emit::remove_empty_documents(&kcl::render(version, values, resolve, options)?),
    }
}
