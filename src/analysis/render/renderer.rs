//! Validates values, and renders them with the engine for the version's kind.

use std::sync::{Arc, OnceLock};

use charthouse_core::Kind;
use charthouse_syntax::schema::{Contract, Violation};
use serde_json::Value;

use super::{
    chart,
    chart_error::ChartErrorKind,
    dm, emit,
    error::RenderError,
    kcl,
    options::{PackageResolver, RenderSettings},
    output::Output,
};
use crate::package::{Chart, HelmVersion, MergeError, ResolvedPackage};

/// A version that has been loaded once, to be rendered with any number of values.
pub(crate) struct Renderer {
    pub(crate) version: Arc<ResolvedPackage>,
    loaded: Loaded,
}

enum Loaded {
    /// The chart is read when it is first needed.
    Chart(OnceLock<Box<Result<Chart, MergeError>>>),
    /// A KCL module may have no single model to validate its options against.
    Other(Option<Box<dyn Contract>>),
}

impl Renderer {
    pub(crate) fn new(version: Arc<ResolvedPackage>) -> Self {
        let loaded = match version.kind {
            Kind::Helm => Loaded::Chart(OnceLock::new()),
            Kind::Dm | Kind::Kcl => Loaded::Other(version.contract(None)),
        };
        Self { version, loaded }
    }

    /// Returns what the values are validated against.
    pub(crate) fn contract(&self) -> Option<&dyn Contract> {
        match &self.loaded {
            Loaded::Chart(chart) => Some(self.read(chart).as_ref().ok()?),
            Loaded::Other(contract) => contract.as_deref(),
        }
    }

    /// Validates `values`, to which no defaults have been applied yet, and renders them as a stream
    /// of YAML documents.
    pub(crate) fn render(
        &self,
        values: &Value,
        resolve: PackageResolver<'_>,
        options: &RenderSettings,
    ) -> Result<Output, RenderError> {
        let no_values = Value::Object(serde_json::Map::new());
        let values = if values.is_null() { &no_values } else { values };
        let version = &*self.version;
        match &self.loaded {
            Loaded::Chart(chart) => {
                return match self.read(chart) {
                    Ok(chart) => self.render_chart(chart, values, options),
                    Err(MergeError::InvalidValues(finding)) => {
                        Err(RenderError::InvalidDefaults(finding.clone()))
                    }
                    Err(limit) => Err(self.over_limit(limit.to_string())),
                };
            }
            Loaded::Other(Some(contract)) => self.check(contract.violations(values))?,
            Loaded::Other(None) => {
                if let Some(limit) = version.format().exceeded_contract_limit(&version.files) {
                    return Err(self.over_limit(limit));
                }
            }
        }
        Ok(Output::from(match version.kind {
            Kind::Dm => emit::documents(&dm::render(version, values, resolve, options)?),
            _ => emit::remove_empty_documents(&kcl::render(version, values, resolve, options)?)?,
        }))
    }

    fn read<'a>(
        &self,
        chart: &'a OnceLock<Box<Result<Chart, MergeError>>>,
    ) -> &'a Result<Chart, MergeError> {
        chart.get_or_init(|| Chart::read(&self.version.files, HelmVersion::Four).into())
    }

    fn render_chart(
        &self,
        chart: &Chart,
        values: &Value,
        options: &RenderSettings,
    ) -> Result<Output, RenderError> {
        let merged = chart.merge(values);
        self.check(merged.violations_of(values))?;
        let own = || chart::render(&merged, &options.release, &options.chart);
        if options.chart.source_map || !chart::helm::is_chosen() {
            return Ok(own()?);
        }
        match chart::helm::render(chart, values, options)
            .map_err(|error| error.in_package(&self.version))
        {
            Ok(text) => Ok(text.into()),
            // Helm's message doesn't say whether `required` caused it, which skips a test.
            Err(error) if error.is_rejection() => match own() {
                Err(own) if own.kind == ChartErrorKind::Required => Err(own.into()),
                _ => Err(error),
            },
            Err(error) => Err(error),
        }
    }

    fn check(&self, violations: Vec<Violation>) -> Result<(), RenderError> {
        if violations.is_empty() {
            return Ok(());
        }
        Err(RenderError::InvalidValues {
            package: self.version.to_string(),
            violations,
        })
    }

    fn over_limit(&self, limit: String) -> RenderError {
        let package = self.version.to_string();
        RenderError::ContractOverLimit { package, limit }
    }
}
