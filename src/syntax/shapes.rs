//! The JSON Schemas in `schemas/`, compiled on first use.

use std::sync::LazyLock;

use super::schema::{Draft, Schema};

macro_rules! shape {
    ($name:ident, $file:literal) => {
        pub(crate) static $name: LazyLock<Schema> =
            LazyLock::new(|| compile(include_str!(concat!("../../schemas/", $file))));
    };
}

shape!(SETTINGS, "charthouse.schema.json");
shape!(TYPE_NOTES, "type.schema.json");
shape!(CASES, "cases.schema.json");
shape!(CHART, "chart.schema.json");
shape!(REQUIREMENTS, "requirements.schema.json");
shape!(KCL_MOD, "kcl-mod.schema.json");
shape!(DM_SCHEMA, "dm-schema.schema.json");

fn compile(text: &str) -> Schema {
    let value = serde_json::from_str(text).expect("a built-in schema is JSON");
    Schema::compile(&value, Draft::Draft202012).expect("a built-in schema is valid")
}
