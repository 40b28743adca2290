//! Tests of the models, contracts and findings of KCL modules.

use charthouse_core::{Blob, Files};
use serde_json::{Value, json};

use super::{contract, models, module::Module, skipped};

const MAIN: &str = r#"import base as b
import .base.port
import kube.meta.v1

type Size = "s" | "l"
schema App(b.Base):
    mixin [TagMixin]
    name: str
    size: Size = "s"
    ports?: [port.Port]
    meta?: v1.ObjectMeta
    url: str = "http://" + name
    _secret = 1
mixin TagMixin:
    tags: {str:str} = {a = "1"}
schema Open(v1.ObjectMeta):
    next: Open = {}
schema _Private:
    a: int
"#;
const BASE: &str = r#"schema Base:
    # What it is called.
    name: str = "app"
    replicas: int = 1
    check:
        1 <= replicas < 10
"#;

fn files() -> Files {
    [
        (
            "kcl.mod",
            "[dependencies]\nkube = {oci = \"oci://example.com/k8s\", tag = \"1.0\"}",
        ),
        ("main.k", MAIN),
        ("main_test.k", "schema Test:\n    a: int"),
        ("base/base.k", BASE),
        (
            "base/port.k",
            "schema Port:\n    number: int = 80\n    [...str]: bool",
        ),
    ]
    .into_iter()
    .map(|(path, text)| (path.parse().unwrap(), Blob::new(text)))
    .collect()
}

#[test]
fn models_inherit_and_link() {
    let models = models::all(&Module::read(&files()));
    let ids: Vec<_> = models.iter().map(|model| model.id.as_str()).collect();
    assert_eq!(
        ids,
        ["Size", "App", "TagMixin", "Open", "base.Base", "base.Port"]
    );
    assert_eq!(models[1].extends, ["base.Base", "TagMixin"]);
    let Value::Array(found) = json!(models[1].parameters) else {
        panic!()
    };
    let [name, replicas, _, ports, meta, url, tags] = &found[..] else {
        panic!("{found:#?}")
    };
    assert_eq!(name["default"], "app");
    assert_eq!(name["description"], "What it is called.");
    assert_eq!(replicas["inheritedFrom"], "base.Base");
    assert_eq!(
        replicas["constraints"],
        json!({"minimum": 1, "exclusiveMaximum": 10})
    );
    assert_eq!(
        ports["links"],
        json!([{"text": "port.Port", "model": "base.Port"}])
    );
    assert_eq!(ports["constraints"], json!({"optional": true}));
    assert_eq!(
        meta["links"],
        json!([{"text": "v1.ObjectMeta", "model": "meta.v1.ObjectMeta", "dependency": "k8s"}])
    );
    assert_eq!(url["defaultExpression"], "\"http://\" + name");
    assert_eq!(tags["inheritedFrom"], "TagMixin");
}

#[test]
fn a_contract_fills_in_defaults_and_validates_values() {
    let files = files();
    let module = Module::read(&files);
    let app = contract::of(&module, Some("App")).unwrap();
    let defined = app.schemas()[0].1["$defs"].as_object().unwrap();
    assert_eq!(
        defined.keys().collect::<Vec<_>>(),
        ["App", "Size", "base.Port"]
    );
    assert_eq!(
        app.merge_defaults(&json!({"ports": [{}], "tags": {"b": "2"}})),
        json!({"name": "app", "replicas": 1, "size": "s", "ports": [{"number": 80}], "tags": {"a": "1", "b": "2"}})
    );
    for (given, is_valid) in [
        (json!({"meta": 1, "ports": [{"open": true}]}), true),
        (json!({"ports": null}), true),
        (json!({"ports": [{"open": 1}]}), false),
        (json!({"name": null}), false),
        (json!({"replicas": 10}), false),
        (json!({"size": "m"}), false),
        (json!({"other": 1}), false),
    ] {
        assert_eq!(app.violations(&given).is_empty(), is_valid, "{given}");
    }
    let recursive = contract::of(&module, Some("Open")).unwrap();
    assert!(recursive.violations(&json!({"other": 1})).is_empty());
    assert!(contract::of(&module, Some("Port")).is_some());
    assert!(contract::of(&module, Some("_Private")).is_none());
    assert!(contract::of(&module, None).is_none());
}

#[test]
fn inheritance_cycles_and_long_chains_are_truncated() {
    let link = |n: usize| format!("schema S{n}(S{}):\n    a{n}: int\n", (n + 1) % 200);
    let files = Files::from([(
        "main.k".parse().unwrap(),
        Blob::new((0..200).map(link).collect::<String>()),
    )]);
    let models = models::all(&Module::read(&files));
    assert!(
        models
            .iter()
            .all(|model| model.truncated && model.parameters.len() == 1)
    );
}

#[test]
fn reports_a_keyword_in_the_wrong_case() {
    let code = r#"Schema App:
    size: int
schema Fine:
    """
Schema Quoted:
    """
Type = 1
TYPE Size = int
"#;
    let found = |code: String| -> Vec<String> {
        let findings = skipped::check(&[("main.k".parse().unwrap(), Blob::new(code))].into());
        let lines = findings
            .iter()
            .map(|finding| format!("{} {}", finding.location(), finding.help));
        lines.collect()
    };
    let expected = ["main.k:1:1 write `schema`", "main.k:8:1 write `type`"];
    assert_eq!(found(code.to_owned()), expected);
    assert_eq!(
        found(format!("\u{feff}{}", code.replace('\n', "\r\n"))),
        expected
    );
    assert!(found(MAIN.to_owned()).is_empty());
}
