//! The contract for a chart's values.

use std::collections::BTreeSet;

use charthouse_syntax::{
    document,
    schema::{Contract, Violation},
};
use serde_json::Value;

use super::chart_tree::Chart;

impl Contract for Chart {
    fn schemas(&self) -> Vec<(String, &Value)> {
        let own = self
            .schema
            .iter()
            .map(|schema| (String::new(), &schema.bundled));
        let nested = self.subcharts.iter().flat_map(|(declared, subchart)| {
            let key = document::child_pointer("", declared.key());
            subchart
                .schemas()
                .into_iter()
                .map(move |(pointer, schema)| (format!("{key}{pointer}"), schema))
        });
        own.chain(nested).collect()
    }

    fn applies(&self, pointer: &str, given: &Value) -> bool {
        pointer.is_empty()
            || self
                .merge(given)
                .charts
                .iter()
                .any(|(enabled_at, _)| enabled_at == pointer)
    }

    fn merge_defaults(&self, given: &Value) -> Value {
        self.merge(given).values
    }

    fn violations(&self, given: &Value) -> Vec<Violation> {
        self.merge(given).violations_of(given)
    }

    fn schema_error(&self) -> Option<Violation> {
        let own = self
            .schema
            .as_ref()
            .and_then(|schema| schema.compiled.exceeded_limit().cloned());
        own.or_else(|| {
            self.subcharts
                .iter()
                .find_map(|(_, subchart)| subchart.schema_error())
        })
    }

    fn unfetched_urls(&self, given: &Value) -> BTreeSet<&String> {
        let enabled = self.merge(given).charts.into_iter();
        enabled
            .flat_map(|(_, chart)| &chart.schema)
            .flat_map(|schema| &schema.urls)
            .collect()
    }
}
