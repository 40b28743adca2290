//! The contract for a DM template's properties.

use std::collections::BTreeSet;

use serde_json::Value;

use super::schema::TemplateSchema;
use crate::{model::Contract, syntax::schema::Violation};

/// A template without a schema accepts anything.
impl Contract for Option<TemplateSchema> {
    fn schemas(&self) -> Vec<(String, &Value)> {
        self.iter()
            .map(|schema| (String::new(), &schema.json))
            .collect()
    }

    fn merge_defaults(&self, given: &Value) -> Value {
        let filled = self
            .as_ref()
            .and_then(|schema| schema.with_defaults(given).ok());
        filled.unwrap_or_else(|| given.clone())
    }

    fn violations(&self, given: &Value) -> Vec<Violation> {
        self.iter()
            .flat_map(|schema| schema.violations(given))
            .collect()
    }

    fn schema_error(&self) -> Option<Violation> {
        self.as_ref()?.compiled.exceeded_limit().cloned()
    }

    fn unfetched_urls(&self, _: &Value) -> BTreeSet<&String> {
        self.iter().flat_map(|schema| &schema.urls).collect()
    }
}
