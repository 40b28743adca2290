//! Tests KCL modules: their JSON Schema, and the documentation rules for their docstrings.

mod dependencies;

use serde_json::json;

use crate::support::*;

fn repo_with_module(code: &str) -> Repo {
    let repo = Repo::new();
    repo.commit("Start");
    let manifest = "[package]\nname = \"app\"\nversion = \"1.0.0\"\ndescription = \"A module.\"\n";
    repo.write("types/app/1.0.0/kcl.mod", manifest)
        .write("types/app/1.0.0/main.k", code);
    repo
}

/// Returns the findings of the docs rules, as `rule:line message help`.
fn docs_findings(code: &str) -> Vec<String> {
    let repo = repo_with_module(code);
    let report = charthouse(&["check", repo.arg(), "--base", "HEAD", "--format", "json"]).json();
    let [rules, lines, messages, helps] =
        ["rule", "line", "message", "help"].map(|key| column(&report["findings"], key));
    (0..rules.len())
        .filter(|&index| rules[index].starts_with("docs-"))
        .map(|index| {
            format!(
                "{}:{} {} {}",
                rules[index], lines[index], messages[index], helps[index]
            )
        })
        .collect()
}

/// Returns a schema with `entry` on line 5, in its docstring.
fn documented_schema(name: &str, entry: &str, attribute: &str) -> String {
    format!(
        "schema {name}:\n    \"\"\"\n    Attributes\n    ----------\n    {entry}\n        Words.\n    \"\"\"\n    {attribute}  # Words.\n"
    )
}

#[test]
fn each_kcl_schema_is_served_as_a_json_schema_definition() {
    let repo = repo_with_module(
        "# A port.\nschema Port:\n    number: int = 80\n    name: str\n    next?: Port\n    check:\n        number > 0\n",
    );
    repo.commit("Add app");
    let schema = Server::start(&repo).json("/api/v1/types/app/1.0.0/schema");
    let port = json!({
        "type": "object", "description": "A port.", "required": ["name"], "additionalProperties": false,
        "properties": {
            "number": {"type": "integer", "default": 80, "exclusiveMinimum": 0},
            "name": {"type": "string"},
            "next": {"anyOf": [{"$ref": "#/$defs/Port"}, {"type": "null"}]},
        },
    });
    assert_eq!(schema["$defs"], json!({"Port": port}));
}

#[test]
fn an_incorrect_docstring_is_reported() {
    let snapshot = Snapshot::new("kcl/wrong_docstrings");
    for (entry, attribute, location) in [
        ("prot : int", "port: int", "docs-stale:5"),
        ("a : [str]", "a: [int]", "docs-mismatch:5"),
        ("a : Old", "a: A", "docs-mismatch:5"),
        ("a : int, default is 1", "a: int = 2", "docs-mismatch:5"),
        ("a : int, default is 1", "a?: int", "docs-mismatch:5"),
        ("a: int, optional.", "a: int", "docs-mismatch:5"),
        ("a : int, required", "a?: int", "docs-mismatch:5"),
    ] {
        let found = docs_findings(&documented_schema("A", entry, attribute));
        assert_eq!(found.len(), 1, "{entry}: {found:?}");
        assert_contains(&found[0], &[location]);
        snapshot.value(entry, &found[0]);
    }
}

#[test]
fn equivalent_notations_and_prose_in_a_docstring_are_accepted() {
    let rows = [
        ("a : int, default is Undefined, required", "a: int = 1"),
        (
            "a : str, default is 'x', optional",
            "a: \"x\" | \"y\" = \"x\"",
        ),
        ("$type : str|int", "$type: int | str"),
        ("a : string", "a: Name"),
        ("a : {str:}, default is {}", "a: {str:any} = {}"),
        ("a : bool, default is true", "a: bool = True"),
        ("a : float, default is 1", "a: float = 1.0"),
        ("a : int, default is 60", "a: int = 6 * 10"),
        ("a: What it is, in words.", "a: int"),
        ("Note: Experimental", "a: int"),
    ];
    let schemas = rows
        .iter()
        .zip('A'..)
        .map(|((entry, attribute), name)| documented_schema(&name.to_string(), entry, attribute));
    let mixin = documented_schema("HostMixin", "of_host : int", "a: int");
    let code = format!("type Name = str\n{mixin}{}", schemas.collect::<String>());
    assert_eq!(docs_findings(&code), [""; 0]);
}

#[test]
fn undescribed_attributes_are_reported_once_per_file_and_other_findings_are_capped() {
    let snapshot = Snapshot::new("kcl/undescribed_attributes");
    let found = docs_findings("schema A:\n    a: int\n    _b: int\nschema B(A):\n    c: int\n");
    assert_eq!(found.len(), 1);
    snapshot.value("finding", &found[0]);
    assert_contains(&found[0], &["docs-missing:2"]);
    let stale = (0..30).map(|n| documented_schema(&format!("S{n}"), "gone : int", "a: int"));
    assert_eq!(docs_findings(&stale.collect::<String>()).len(), 20);
}

#[test]
fn validation_names_the_checks_that_it_does_not_cover() {
    let repo = Repo::new();
    let manifest = "[package]\nname = \"m\"\nversion = \"1.0.0\"\n";
    repo.write("types/m/1.0.0/kcl.mod", manifest);
    let folder = format!("{}/types/m/1.0.0", repo.arg());
    for (check, is_covered) in [
        ("1 <= low <= 9 and high == 2, \"why\"", true),
        ("low <= 9 if low", true),
        ("low <= high", false),
        ("0 < low < high", false),
        ("low > 0 and name.startswith(\"a\")", false),
        ("low > 0 or high > 0", false),
        ("len(name) >= 3", false),
    ] {
        let code = format!(
            "schema A:\n    low: int = 1\n    high: int = 2\n    name: str = \"abc\"\n    check:\n        {check}\n"
        );
        repo.write("types/m/1.0.0/main.k", code);
        let run = charthouse(&["validate", &folder, "--set", "low=1", "--format=json"]);
        let docs_findings = &run.exits(0).json()["findings"];
        assert_eq!(
            column(docs_findings, "rule"),
            ["check-unevaluated"][usize::from(is_covered)..],
            "{check}"
        );
        assert!(is_covered || column(docs_findings, "message")[0].contains(check));
    }
}

#[test]
fn an_unknown_model_name_and_an_ambiguous_one_get_different_messages() {
    let schema = "schema Port:\n    number: int\n";
    let repo = repo_with_module("");
    repo.write("types/app/1.0.0/a/main.k", schema)
        .write("types/app/1.0.0/b/main.k", schema);
    let folder = format!("{}/types/app/1.0.0", repo.arg());
    for (model, message) in [
        (
            "Port",
            "app has several models named `Port`; choose one by its id: a.Port, b.Port",
        ),
        (
            "Volume",
            "app has no model named `Volume`; choose a model: a.Port, b.Port",
        ),
    ] {
        let run = charthouse(&["validate", &folder, "--model", model]);
        assert_contains(run.stderr, &[message]);
    }
}
