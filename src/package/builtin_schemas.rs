//! The JSON Schemas in `schemas/`, compiled on first use.

use std::sync::LazyLock;

use charthouse_syntax::schema::{Draft, Schema};

macro_rules! builtin_schema {
    ($name:ident, $file:literal) => {
        pub(crate) static $name: LazyLock<Schema> =
            LazyLock::new(|| compile(include_str!(concat!("../../schemas/", $file))));
    };
}

builtin_schema!(SETTINGS, "charthouse.schema.json");
builtin_schema!(TYPE_CONFIG, "type.schema.json");
builtin_schema!(SERVER, "server.schema.json");
builtin_schema!(CASES, "cases.schema.json");
builtin_schema!(CHART, "chart.schema.json");
builtin_schema!(REQUIREMENTS, "requirements.schema.json");
builtin_schema!(KCL_MOD, "kcl-mod.schema.json");
builtin_schema!(DM_SCHEMA, "dm-schema.schema.json");

fn compile(text: &str) -> Schema {
    let value = serde_json::from_str(text).expect("a built-in schema is JSON");
    Schema::compile_trusted(&value, Draft::Draft202012).expect("a built-in schema is valid")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_schema_satisfies_the_meta_schema() {
        let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/schemas")).unwrap();
        let paths = folder.map(|entry| entry.unwrap().path());
        let schemas: Vec<_> = paths
            .filter(|path| path.extension() == Some("json".as_ref()))
            .collect();
        assert!(!schemas.is_empty());
        for path in schemas {
            let value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
            let compiled = Schema::compile(&value, Draft::Draft202012);
            assert!(compiled.is_ok(), "{}", path.display());
        }
    }
}
