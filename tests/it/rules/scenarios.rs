//! Tests the rules that need a history of their own, or a command other than plain `check`.

use super::*;

/// A rule, and a function that builds a fixture in an empty registry and returns its findings. The
/// fixture triggers the rule if the flag is set.
type Case = (&'static str, fn(&Repo, bool) -> Value);

const VENDORED: &str = "vendor/charts.example.invalid/db/db-1.0.0.tgz";
const NEEDS_VENDORED: &str =
    "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.invalid'}]\n";
const CRD: &str = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  group: example.com\n  names:\n    kind: Job\n  versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object}}}]\n";

#[rustfmt::skip]
pub(super) const CASES: &[Case] = &[
    ("version-reused", |repo, fails| {
        repo.chart("app", "1.0.0").write("types/app/type.yaml", "removed: {1.0.1: A slip.}").commit("Publish");
        findings(repo.chart("app", pick(fails, "1.0.1", "1.0.2")))
    }),
    ("vendor-mutated", |repo, fails| {
        repo.write(VENDORED, db_archive("1.0.0", "First.")).commit("Vendor");
        findings(repo.write(VENDORED, db_archive("1.0.0", pick(fails, "Second.", "First."))))
    }),
    ("vendor-invalid", |repo, fails| findings(repo.write(VENDORED, db_archive(pick(fails, "2.0.0", "1.0.0"), "First.")))),
    ("vendor-ignored", |repo, fails| {
        repo.write(".gitignore", pick(fails, "*.tgz\n", "*.tgz\n!**/vendor/**/*.tgz\n")).write(VENDORED, db_archive("1.0.0", "First."));
        findings(repo.chart_at("types/app/1.0.0", "app", "1.0.0", NEEDS_VENDORED))
    }),
    ("setting-permanent", |repo, fails| {
        add_settings(repo, "urls: [https://a.example.com]").commit("Add a URL");
        findings(add_settings(repo, pick(fails, "urls: [https://b.example.com]", "urls: [https://a.example.com, https://b.example.com]")))
    }),
    ("version-reverted", |repo, fails| {
        write_version(add_settings(repo, "sources: [charts/*]"), "1.0.0").commit("Publish");
        write_version(repo, "1.0.1").commit("Publish");
        findings(write_version(repo, "1.0.0").write("types/app/type.yaml", pick(fails, "owners: [a]", "yanked: {1.0.1: Bad.}")))
    }),
    ("version-replaced", |_, fails| {
        // Only a repository that has never had settings may set `historyStartsHere`.
        let repo = Repo::new();
        repo.chart("app", "1.0.0").commit("Publish");
        set_greeting(&repo, "app/1.0.0", pick(fails, "bye", "hello")).commit("Edit");
        findings(add_settings(&repo, "historyStartsHere: true"))
    }),
    ("folder-deleted", |repo, fails| {
        write_version(add_settings(repo, "sources: [charts/*]"), "1.0.0").commit("Publish");
        findings(repo.remove("charts").write("types/app/type.yaml", pick(fails, "owners: [a]", "deprecated: Retired.")))
    }),
    ("shared-files-changed", |repo, fails| {
        repo.write("LICENSE", "First.").chart("app", "1.0.0").link("types/app/1.0.0/LICENSE", "../../../LICENSE").commit("Publish");
        findings(repo.write(pick(fails, "LICENSE", "NOTICE"), "Second."))
    }),
    ("bump-too-small", |repo, fails| {
        let schemas = ["{}", r#"{"properties": {"greeting": {"enum": ["hello"]}}}"#];
        upgrade(repo, pick(fails, "1.1.0", "2.0.0"), schemas.map(|text| (SCHEMA, text)))
    }),
    ("break-likely", |repo, fails| {
        let values = ["# Text.\ngreeting: hello", "# Text.\ngreeting: [hello]"];
        upgrade(repo, pick(fails, "1.1.0", "2.0.0"), values.map(|text| ("values.yaml", text)))
    }),
    ("break-unknown", |repo, fails| upgrade(repo, pick(fails, "1.1.0", "2.0.0"), [("crds/job.yaml", CRD), ("templates/job.yaml", CRD)])),
    ("feature-in-patch", |repo, fails| {
        let values = ["# Text.\ngreeting: hello", "# Text.\ngreeting: hello\n# Pods.\nreplicas: 1"];
        upgrade(repo, pick(fails, "1.0.1", "1.1.0"), values.map(|text| ("values.yaml", text)))
    }),
    ("too-costly", |repo, fails| {
        let subschemas = (1..=pick(fails, 65, 64)).map(|n| format!("schema S{n}(S{}):\n    _a: int = 1\n", n - 1));
        findings(write_module(repo, "app", "", &format!("schema S0:\n    _a: int = 1\n{}", subschemas.collect::<String>())))
    }),
    ("lock-stale", |repo, fails| {
        let lock = format!("dependencies: [{{name: db, version: {}}}]", pick(fails, "2.0.0", "1.0.0"));
        findings(repo.chart("db", "1.0.0").chart_with("app", "1.0.0", &[("db", "^1")]).write("types/app/1.0.0/Chart.lock", lock))
    }),
    ("dependency-credentials", |repo, fails| {
        let lock = format!("dependencies: [{{name: db, version: 1.0.0, repository: 'https://{}charts.test'}}]", pick(fails, "me:hush@", ""));
        findings(repo.chart("app", "1.0.0").write("types/app/1.0.0/Chart.lock", lock))
    }),
    ("dependency-invalid", |repo, fails| findings(module_with_dependency(repo, pick(fails, "1.0.O", "1.0.0")))),
    ("dependency-unportable", |repo, fails| findings(module_with_dependency(repo, pick(fails, "^1", "1.0.0")))),
    ("value-refused", |repo, fails| {
        repo.chart("app", "1.0.0").write("types/app/1.0.0/values.schema.json", r#"{"properties": {"greeting": {"type": "string"}}}"#);
        validate(repo, pick(fails, "greeting=1", "greeting=hi"))
    }),
    ("value-unknown", |repo, fails| validate(repo.chart("app", "1.0.0"), pick(fails, "greting=hi", "greeting=hi"))),
    ("check-unevaluated", |repo, fails| {
        let code = format!("schema A:\n    low: int = 1\n    high: int = 2\n    check:\n        low <= {}\n", pick(fails, "high", "2"));
        validate(write_module(repo, "app", "", &code), "low=1")
    }),
    ("render-failed", |repo, fails| render(repo, pick(fails, "{{ absent() }}", "{{ 'web' }}"), "web")),
    ("resource-invalid", |repo, fails| with_object(repo, pick(fails, "{apiVersion: v1, kind: Secret, date: {}", "{apiVersion: v1, kind: Secret, data: {}"))),
    ("api-removed", |repo, fails| with_object(repo, pick(fails, "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget", "{apiVersion: policy/v1, kind: PodDisruptionBudget"))),
    ("selector-unstable", |repo, fails| with_object(repo, &format!("{{apiVersion: v1, kind: Secret, type: 'v{{{{ .Chart.{} }}}}'", pick(fails, "Version", "Name")))),
    ("value-unused", |repo, fails| findings(repo.chart("app", "1.0.0").write("types/app/1.0.0/values.yaml", pick(fails, "# A.\ngreetings: a", "# A.\ngreeting: a")))),
    ("value-ignored", |repo, fails| validate(repo.chart("app", "1.0.0"), pick(fails, "salutation=a", "greeting=a"))),
    ("case-failed", |repo, fails| render(repo, "web", pick(fails, "db", "web"))),
];

#[test]
fn each_scenario_rule_is_reported_only_for_its_bad_scenario() {
    let snapshot = Snapshot::new("rules/scenarios");
    for (rule, run) in CASES {
        assert_rule_pair(
            rule,
            &snapshot,
            [true, false].map(|fails| run(&quiet_registry(), fails)),
        );
    }
}

/// Returns the findings of `check` for the uncommitted changes.
fn findings(repo: &Repo) -> Value {
    check(repo, &["--base", "HEAD"])["findings"].take()
}

/// Returns the findings for a chart that renders the flow map that starts with `start`.
fn with_object(repo: &Repo, start: &str) -> Value {
    let object = format!("{start}, metadata: {{name: a}}}}");
    findings(
        repo.chart("app", "1.0.0")
            .write("types/app/1.0.0/templates/object.yaml", object),
    )
}

fn add_settings<'a>(repo: &'a Repo, line: &str) -> &'a Repo {
    repo.write("charthouse.yaml", format!("{QUIET_SETTINGS}{line}\n"))
}

/// Writes a version of `app` to its working folder.
fn write_version<'a>(repo: &'a Repo, version: &str) -> &'a Repo {
    repo.chart_at("charts/app", "app", version, "")
}

fn db_archive(version: &str, description: &str) -> Vec<u8> {
    let manifest =
        format!("apiVersion: v2\nname: db\nversion: {version}\ndescription: {description}\n");
    pack(&[("db/Chart.yaml", &manifest)])
}

/// Publishes `app` 1.0.0 with the first file, and returns the findings for `version` with the
/// second.
fn upgrade(repo: &Repo, version: &str, [old, new]: [(&str, &str); 2]) -> Value {
    repo.chart("app", "1.0.0")
        .write(&format!("types/app/1.0.0/{}", old.0), old.1)
        .commit("Publish");
    findings(
        repo.chart("app", version)
            .write(&format!("types/app/{version}/{}", new.0), new.1),
    )
}

/// Writes a KCL module at version 1.0.0. `extra` is appended to its `kcl.mod`.
fn write_module<'a>(repo: &'a Repo, name: &str, extra: &str, code: &str) -> &'a Repo {
    let manifest = format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\n{extra}");
    repo.write(&format!("types/{name}/1.0.0/kcl.mod"), manifest)
        .write(&format!("types/{name}/1.0.0/main.k"), code)
}

fn module_with_dependency<'a>(repo: &'a Repo, version: &str) -> &'a Repo {
    write_module(repo, "lib", "", "a = 1\n").commit("Publish");
    write_module(
        repo,
        "app",
        &format!("[dependencies]\nlib = \"{version}\"\n"),
        "a = 1\n",
    )
}

/// Returns the findings of `validate` for `app` 1.0.0 with one `--set`.
fn validate(repo: &Repo, set: &str) -> Value {
    let args = [
        "validate",
        "./types/app/1.0.0",
        "--set",
        set,
        "--format",
        "json",
    ];
    charthouse_with(&args, |command| command.current_dir(repo.path())).json()["findings"].take()
}

/// Returns the findings of `check --render` for a template whose only resource is called `name`,
/// and whose only test case expects the name `expected`.
fn render(repo: &Repo, name: &str, expected: &str) -> Value {
    let cases =
        format!("cases:\n- name: names it\n  assert: [{{path: name, equals: {expected}}}]\n");
    repo.write(
        "types/app/1.0.0/app.jinja",
        format!("resources:\n- name: {name}\n  type: Service\n"),
    )
    .write("types/app/1.0.0/tests/cases.yaml", cases);
    check(repo, &["--base", "HEAD", "--render"])["findings"].take()
}
