//! Tests of bundling, compiling and validating.

use serde_json::{Map, json};

use super::{bundle::BundledSchema, *};

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

fn try_compile(schema: &Value) -> Result<Schema, Vec<Violation>> {
    Schema::compile(schema, draft_of(schema, Draft::Draft202012))
}

fn check(schema: &Value, value: Value) -> Vec<Violation> {
    try_compile(schema).unwrap().violations(&value)
}

fn messages(schema: &Value, value: Value) -> Vec<String> {
    check(schema, value)
        .into_iter()
        .map(|violation| violation.message)
        .collect()
}

fn compile_error(schema: Value) -> Violation {
    try_compile(&schema).unwrap_err().remove(0)
}

fn bundled(root: Value, files: Value) -> BundledSchema {
    bundle(&root, "values.schema.json", &|path| {
        files.get(path).cloned()
    })
}

/// Builds `length` definitions that each refer to the next one through `link`, followed by `end`.
fn chain(length: usize, link: impl Fn(Value) -> Value, end: Value) -> Value {
    let next = |n: usize| link(json!({"$ref": format!("#/$defs/{}", n + 1)}));
    let mut definitions: Map<_, _> = (0..length).map(|n| (n.to_string(), next(n))).collect();
    definitions.insert(length.to_string(), end);
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(1), |inner, _| json!({"a": inner}))
}

#[test]
fn reads_the_declared_draft() {
    let draft = |url| draft_of(&json!({"$schema": url}), Draft::Draft202012);
    assert_eq!(
        draft("https://json-schema.org/draft-07/schema"),
        Draft::Draft7
    );
    assert_eq!(draft("http://json-schema.org/schema#"), Draft::Draft202012);
    let unknown = json!({"$schema": "https://example.invalid/meta", "type": "string"});
    assert_eq!(check(&unknown, json!(1))[0].kind, ViolationKind::Type);
}

#[test]
fn violations_give_the_path_and_the_fix() {
    let schema = json!({"properties": {"image": {
        "properties": {"tag": {"type": "string"}, "name": {}},
        "required": ["name"],
        "additionalProperties": false,
    }}});
    let mut found = check(&schema, json!({"image": {"tag": 1.1, "nam": "x"}}));
    found.sort_by(|a, b| a.pointer.cmp(&b.pointer));
    let found: Vec<_> = found
        .iter()
        .map(|violation| (&*violation.pointer, violation.kind, &*violation.help))
        .collect();
    let expected = [
        (
            "/image/nam",
            ViolationKind::Unknown,
            "rename it to `name`, or remove it",
        ),
        ("/image/name", ViolationKind::Missing, "set `image.name`"),
        ("/image/tag", ViolationKind::Type, "put the value in quotes"),
    ];
    assert_eq!(found, expected);
    assert_eq!(
        messages(&schema, json!({"image": {"tag": 1.1, "name": "x"}})),
        ["`image.tag` is a number (1.1), but must be a string"]
    );
}

#[test]
fn suggests_keys_through_references() {
    let schema = json!({
        "$ref": "#/$defs/base",
        "unevaluatedProperties": false,
        "$defs": {"base": {"properties": {"replicas": {}}}},
    });
    assert!(
        check(&schema, json!({"replica": 1}))[0]
            .help
            .contains("`replicas`")
    );
}

#[test]
fn reports_the_closest_alternative() {
    let schema = json!({"properties": {"s": {"oneOf": [
        {"type": "null"},
        {"type": "object", "properties": {"kind": {"const": "disk"}}},
        {"type": "object", "properties": {"kind": {"const": "s3"}}, "required": ["bucket"]},
    ]}}});
    for (value, message) in [
        (json!({"kind": "s3"}), "`s.bucket` is required, but missing"),
        (
            json!({"kind": "x"}),
            r#"`s.kind` is "x", but must be "disk" or "s3""#,
        ),
        (json!(1), "`s` is a number (1), but must be a map or null"),
    ] {
        assert_eq!(messages(&schema, json!({"s": value})), [message]);
    }
}

#[test]
fn reports_at_most_a_hundred_violations() {
    assert_eq!(
        check(&json!({"items": false}), json!(vec![1; 500])).len(),
        100
    );
}

#[test]
fn asserts_formats_up_to_draft_7() {
    assert_eq!(check(&json!({"format": "ipv4"}), json!("x")), []);
    assert_eq!(
        check(&json!({"$schema": DRAFT_7, "format": "ipv4"}), json!("x")).len(),
        1
    );
}

#[test]
fn draft_7_is_as_strict_as_in_helm() {
    let duration = json!({"$schema": DRAFT_7, "format": "duration"});
    assert_eq!(check(&duration, json!("PT5M")), []);
    assert_eq!(check(&duration, json!("5m")).len(), 1);
    assert_eq!(
        compile_error(json!({"$schema": DRAFT_7, "enum": [1, 1]})).pointer,
        "/enum"
    );
}

#[test]
fn patterns_are_re2_and_quoted_as_written() {
    let schema = json!({
        "$schema": DRAFT_7,
        "patternProperties": {r"^\w$": {"pattern": r"(?i)^[\w-.]\b$"}},
        "additionalProperties": {"$ref": "#/patternProperties/%5E%5Cw$"},
    });
    assert_eq!(
        messages(&schema, json!({"a": "b", "cc": "é"})),
        [r#"`cc` is "é", but must match `(?i)^[\w-.]\b$`"#]
    );
}

#[test]
fn schema_errors_point_into_the_schema() {
    for (subschema, keyword) in [
        (json!({"type": "int"}), "type"),
        (json!({"items": [{}]}), "items"),
        (json!({"pattern": "(?=a)"}), "pattern"),
        (json!({"$ref": "#/$defs/absent"}), "$ref"),
        (json!({"$ref": "https://example.invalid/s.json"}), "$ref"),
    ] {
        let violation = compile_error(json!({"properties": {"a": subschema}}));
        assert_eq!(violation.pointer, format!("/properties/a/{keyword}"));
    }
}

#[test]
fn rejects_cyclic_exponential_and_deep_schemas() {
    let all = |next| json!({"allOf": [next]});
    for (schema, limit) in [
        (json!({"$ref": "#"}), "back to itself"),
        (
            chain(2, all, json!({"$ref": "#/$defs/0"})),
            "back to itself",
        ),
        (
            chain(40, |next| json!({"allOf": [next, next]}), json!({})),
            "1000000 steps",
        ),
        (chain(5000, |next| next, json!({})), "128 subschemas"),
    ] {
        assert!(compile_error(schema).message.contains(limit), "{limit}");
    }
}

#[test]
fn rejects_values_on_which_recursion_is_too_expensive() {
    let again = json!({"properties": {"a": {"$ref": "#"}}});
    let doubling = json!({"allOf": [again, again]});
    assert_eq!(check(&doubling, nested(5)), []);
    assert!(messages(&doubling, nested(60))[0].contains("1000000 steps"));

    let end = json!({"type": "object", "properties": {"a": {"$ref": "#"}}});
    let deep = chain(50, |next| json!({"anyOf": [next, false]}), end);
    assert_eq!(check(&deep, nested(3)).len(), 1);
    assert!(messages(&deep, nested(100))[0].contains("nested subschemas"));
}

#[test]
fn the_deepest_schemas_fit_the_stack() {
    let wrap = |next| (0..120).fold(next, |inner, _| json!({"items": inner}));
    assert_eq!(check(&chain(12, wrap, json!({})), json!([[]])), []);

    let again = (0..60).fold(
        json!({"$ref": "#"}),
        |inner, _| json!({"anyOf": [inner, false]}),
    );
    let schema = json!({"type": "object", "properties": {"a": again}});
    assert_eq!(check(&schema, nested(8)).len(), 1);
}

#[test]
fn inlines_files_through_cycles_ids_and_anchors() {
    let bundle = bundled(
        json!({"$id": "https://example.invalid/root", "properties": {
            "a": {"$ref": "./lib/a.json#/node"},
            "b": {"$ref": "https://example.invalid/flag"},
        }, "$defs": {"flag": {"$id": "flag", "type": "boolean"}}}),
        json!({
            "lib/a.json": {"node": {"properties": {"next": {"$ref": "../b c.json#start"}}}},
            "b c.json": {"$id": "urn:b", "$defs": {"s": {
                "$anchor": "start", "type": "object", "$ref": "lib/a.json#/node",
            }}},
        }),
    );
    assert_eq!(bundle.external_refs.len(), 3);
    for note in &bundle.external_refs {
        assert_eq!(
            (&*note.pointer, note.kind),
            ("/properties/a/$ref", ExternalRefKind::File)
        );
    }
    let found = check(&bundle.schema, json!({"a": {"next": {"next": 1}}, "b": 1}));
    let pointers: Vec<_> = found.iter().map(|violation| &violation.pointer).collect();
    assert_eq!(pointers, ["/a/next/next", "/b"]);
}

#[test]
fn an_inlined_file_keeps_its_draft() {
    let files = json!({"a.json": {"$schema": DRAFT_7, "items": [{"type": "string"}]}});
    let bundle = bundled(json!({"$ref": "a.json"}), files);
    assert_eq!(check(&bundle.schema, json!([1, 1])).len(), 1);
}

#[test]
fn unresolvable_references_accept_any_value() {
    let remote = json!({"$ref": "https://example.invalid/s.json"});
    let root = json!({"default": remote, "properties": {
        "a": {"oneOf": [remote, {"$ref": "../outside.json"}]},
        "b": {"not": remote},
        "$ref": {"type": "string"},
    }});
    let bundle = bundled(root, json!({"outside.json": false}));
    let kinds: Vec<_> = bundle.external_refs.iter().map(|note| note.kind).collect();
    assert_eq!(
        kinds,
        [
            ExternalRefKind::Remote,
            ExternalRefKind::MissingFile,
            ExternalRefKind::Remote
        ]
    );
    assert_eq!(bundle.schema["default"], remote);
    let found = check(&bundle.schema, json!({"a": 1, "b": 1, "$ref": 1}));
    assert_eq!((found.len(), &*found[0].pointer), (1, "/$ref"));
}

#[test]
fn a_missing_file_is_remote_if_the_schema_has_a_url_as_its_id() {
    let urls = |id: &str| {
        let schema = json!({"$id": id, "properties": {"a": {"$ref": "parts/a.json#/b"}}});
        Vec::from_iter(bundle(&schema, "values.schema.json", &|_| None).remote_urls())
    };
    assert_eq!(
        urls("https://example.com/v1/values.json"),
        ["https://example.com/v1/parts/a.json"]
    );
    assert_eq!(urls("urn:example:values"), [""; 0]);
}
