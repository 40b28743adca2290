//! The contract for a DM template's properties.

use std::collections::BTreeSet;

use charthouse_syntax::schema::{Contract, Violation};
use serde_json::Value;

use super::schema::TemplateSchema;

/// The schema of a template, if it has one. A template without a schema accepts anything.
pub(super) struct TemplateContract(pub(super) Option<TemplateSchema>);

impl Contract for TemplateContract {
    fn schemas(&self) -> Vec<(String, &Value)> {
        self.0
            .iter()
            .map(|schema| (String::new(), &schema.json))
            .collect()
    }

    fn merge_defaults(&self, given: &Value) -> Value {
        let filled = self
            .0
            .as_ref()
            .and_then(|schema| schema.with_defaults(given).ok());
        filled.unwrap_or_else(|| given.clone())
    }

    fn violations(&self, given: &Value) -> Vec<Violation> {
        self.0
            .iter()
            .flat_map(|schema| schema.violations(given))
            .collect()
    }

    fn schema_error(&self) -> Option<Violation> {
        self.0.as_ref()?.compiled.exceeded_limit().cloned()
    }

    fn unfetched_urls(&self, _: &Value) -> BTreeSet<&String> {
        self.0.iter().flat_map(|schema| &schema.urls).collect()
    }
}
