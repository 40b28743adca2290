//! Renders a version with values into resources. Only commands do this, never the server.

mod chart;
mod dm;
mod emit;
mod error;
mod kcl;
mod options;
mod python;
mod tool;

use charthouse_core::Kind;
pub(crate) use emit::documents;
pub(crate) use error::RenderError;
pub(crate) use options::{PackageResolver, PythonPolicy, RenderSettings};
use serde_json::Value;

use crate::package::ResolvedPackage;

/// Validates `values`, to which no defaults have been applied yet, and renders `version` as YAML
/// with one document for each resource.
pub(crate) fn render(
    version: &ResolvedPackage,
    values: &Value,
    resolve: PackageResolver<'_>,
    options: &RenderSettings,
) -> Result<String, RenderError> {
    let no_values = Value::Object(serde_json::Map::new());
    let values = if values.is_null() { &no_values } else { values };
    let package = version.to_string();
    if let Some(contract) = version.contract(None) {
        let violations = contract.violations(values);
        if !violations.is_empty() {
            return Err(RenderError::InvalidValues {
                package,
                violations,
            });
        }
    } else if let Some(limit) = version.format().exceeded_contract_limit(&version.files) {
        return Err(RenderError::ContractOverLimit { package, limit });
    }
    match version.kind {
        Kind::Dm => Ok(documents(&dm::render(version, values, resolve, options)?)),
        Kind::Helm => emit::remove_empty_documents(&chart::render(version, values, options)?),
        Kind::Kcl => emit::remove_empty_documents(&kcl::render(version, values, resolve, options)?),
    }
}
