//! The values that a chart accepts.

use std::collections::BTreeSet;

use serde_json::Value;

use super::coalesce::Chart;
use crate::{
    model::Contract,
    syntax::{document, schema::Violation},
};

impl Contract for Chart {
    fn schemas(&self) -> Vec<(String, &Value)> {
        let own = self
            .schema
            .iter()
            .map(|schema| (String::new(), &schema.bundled));
        let below = self.subcharts.iter().flat_map(|(declared, subchart)| {
            let key = document::push("", declared.key());
            subchart
                .schemas()
                .into_iter()
                .map(move |(pointer, schema)| (format!("{key}{pointer}"), schema))
        });
        own.chain(below).collect()
    }

    fn applies(&self, pointer: &str, given: &Value) -> bool {
        pointer.is_empty() || self.merge(given).charts.iter().any(|(at, _)| at == pointer)
    }

    fn merged(&self, given: &Value) -> Value {
        self.merge(given).values
    }

    fn rejections(&self, given: &Value) -> Vec<Violation> {
        self.merge(given)
            .breaches()
            .into_iter()
            .map(|breach| breach.placed_in(given))
            .collect()
    }

    fn defect(&self) -> Option<Violation> {
        let own = self
            .schema
            .as_ref()
            .and_then(|it| it.compiled.excess().cloned());
        own.or_else(|| self.subcharts.iter().find_map(|(_, it)| it.defect()))
    }

    fn unfetched(&self, given: &Value) -> BTreeSet<&String> {
        let enabled = self.merge(given).charts.into_iter();
        enabled
            .flat_map(|(_, it)| &it.schema)
            .flat_map(|it| &it.urls)
            .collect()
    }
}
