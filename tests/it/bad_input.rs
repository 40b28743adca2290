//! Tests that bad input gets a finding with its rule, file and line, and that the other versions
//! are still served.

use std::{io::ErrorKind, net::TcpListener};

use serde_json::{Value, json};

use crate::support::*;

/// A chart's name, the path and content of its bad file, and the finding's rule and line.
type Case<'a> = (&'a str, &'a str, &'a [u8], &'a str, Option<u32>);

/// Serves `repo` with a good chart and each of `cases`, all of which have to end in `state`.
fn serve_cases(snapshot: &Snapshot, repo: &Repo, cases: &[Case<'_>], state: &str) -> Server {
    for (name, file, content, ..) in cases {
        repo.chart(name, "1.0.0")
            .write(&format!("types/{name}/1.0.0/{file}"), content);
    }
    repo.chart("good", "1.0.0").commit("Publish");
    let server = Server::start(repo);
    for (name, file, _, rule, line) in cases {
        let version = server.version(name, "1.0.0");
        assert_eq!(version["state"], state, "{version:#}");
        assert_finding(
            &version["findings"],
            &format!("types/{name}/1.0.0/{file}"),
            rule,
            *line,
        );
        snapshot.value(name, &version["findings"]);
    }
    server.archive("good", "1.0.0").is(200);
    server
}

#[track_caller]
fn assert_finding(findings: &Value, path: &str, rule: &str, line: Option<u32>) {
    let finding = find(findings, "path", path);
    assert_eq!(
        [&finding["rule"], &finding["line"]],
        [&json!(rule), &json!(line)],
        "{finding:#}"
    );
    assert_ne!(finding["help"], "");
}

#[test]
fn a_version_with_an_invalid_file_is_withheld() {
    const SCHEMA: &str = "values.schema.json";
    let snapshot = Snapshot::new("bad_input/withheld");
    let levels = (1..12).map(|n| {
        format!(
            ", k{n}: &k{n} [{}]",
            vec![format!("*k{}", n - 1); 9].join(",")
        )
    });
    let bomb = format!("a: 1\nb: {{k0: &k0 [x]{}}}\n", levels.collect::<String>());
    let (deep, large) = ("[".repeat(100_000), vec![b'x'; (5 << 20) + 1]);
    let utf16: Vec<u8> = "\u{feff}{}"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        sha256("")
    );
    #[rustfmt::skip]
    let cases: &[Case<'_>] = &[
        ("yaml", "Chart.yaml", b"apiVersion: v2\nname: a: b\n", "manifest-invalid", Some(2)),
        ("shape", "Chart.yaml", b"apiVersion: v2\nname: shape\nversion: 1.0.0\nkeywords: a\n", "manifest-invalid", Some(4)),
        ("name", "Chart.yaml", b"apiVersion: v2\nname: other\nversion: 1.0.0\n", "manifest-mismatch", Some(2)),
        ("number", "Chart.yaml", b"apiVersion: v2\nname: number\nversion: 1.0.1\n", "manifest-mismatch", Some(3)),
        ("values", "values.yaml", b"a: 1\nb: c: d\n", "values-invalid", Some(2)),
        ("bomb", "values.yaml", bomb.as_bytes(), "values-invalid", Some(2)),
        ("deep-yaml", "values.yaml", deep.as_bytes(), "values-invalid", Some(1)),
        ("json", SCHEMA, b"{\n\"type\": object\n}", "schema-invalid", Some(2)),
        ("meta", SCHEMA, b"{\n\"type\": \"objec\"\n}", "schema-invalid", Some(2)),
        ("dangling", SCHEMA, b"{\n\"$ref\": \"#/nothing\"\n}", "schema-invalid", Some(2)),
        ("deep-json", SCHEMA, deep.as_bytes(), "schema-invalid", Some(1)),
        ("wide", SCHEMA, &utf16, "schema-invalid", Some(1)),
        ("template", "templates/a.yaml", b"a: 1\n{{ end }}\n", "template-syntax", Some(2)),
        ("ignore-all", ".helmignore", b"/*\n!Chart.yaml\n", "helmignore-invalid", Some(1)),
        ("ignore-stars", ".helmignore", b"a\n**/x\n", "helmignore-invalid", Some(2)),
        ("large", "data.txt", &large, "too-large", None),
        ("pointer", "data.bin", pointer.as_bytes(), "path-unsafe", None),
        ("packed", "charts/a.tgz", b"no archive", "layout-invalid", None),
    ];
    let server = serve_cases(&snapshot, &Repo::new(), cases, "withheld");
    assert_eq!(server.json("/api/v1/problems")["total"], cases.len());
    assert_eq!(
        server.json("/index.yaml")["entries"]
            .as_object()
            .unwrap()
            .len(),
        1
    );
    let response = server.archive("values", "1.0.0");
    assert_eq!(
        column(&response.json()["findings"], "rule"),
        ["values-invalid"]
    );
    assert_contains(response.text(), &["types/values/1.0.0/values.yaml:2"]);
    snapshot.problem(response, 404, "version-withheld");
}

#[test]
fn a_quality_finding_is_shown_and_its_version_is_published() {
    const SCHEMA: &str = "values.schema.json";
    let snapshot = Snapshot::new("bad_input/published");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let remote = format!(
        "{{\"required\": [\"port\"], \"properties\": {{\"greeting\": {{\"type\": \"integer\"}}, \"a\":\n{{\"$ref\": \"http://{}/s.json\"}}}}}}",
        listener.local_addr().unwrap()
    );
    let repo = Repo::new();
    repo.write(
        "types/file/1.0.0/library.json",
        r#"{"description": "From the library."}"#,
    )
    .write(
        "types/defaults/1.0.0/values.schema.json",
        r#"{"properties": {"b": {"type": "string"}}}"#,
    )
    .chart("marked", "1.0.0")
    .write(
        "types/marked/1.0.0/Chart.yaml",
        "\u{feff}apiVersion: v2\nname: marked\nversion: 1.0.0\n",
    )
    .write(
        "types/marked/1.0.0/templates/a.yaml",
        "\u{feff}{{/* Nothing. */}}\n",
    );
    #[rustfmt::skip]
    let cases: &[Case<'_>] = &[
        ("file", SCHEMA, b"{\n\"$ref\": \"./library.json\"}", "schema-ref-file", Some(2)),
        ("remote", SCHEMA, remote.as_bytes(), "schema-ref-remote", Some(2)),
        ("closed", SCHEMA, b"{\"properties\": {\"greeting\": {}},\n\"additionalProperties\": false}", "schema-forbids-global", Some(2)),
        ("defaults", "values.yaml", b"a: 1\nb: 2\n", "defaults-invalid", Some(2)),
        ("function", "templates/a.yaml", b"\n{{ toYml . }}\n", "function-unknown", Some(2)),
    ];
    let server = serve_cases(&snapshot, &repo, cases, "published");
    assert_contains(
        server.json("/api/v1/types/file/1.0.0/schema"),
        &["From the library."],
    );
    assert_contains(
        &server.version("remote", "1.0.0")["findings"],
        &["defaults-invalid"],
    );
    server.json("/api/v1/types/remote/1.0.0/schema");
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    server.archive("marked", "1.0.0").is(200);
}

#[test]
fn invalid_folders_links_and_packages_are_listed_as_problems() {
    let snapshot = Snapshot::new("bad_input/folders_and_links");
    let repo = Repo::new();
    for name in [
        "good",
        "escape",
        "absolute",
        "circle",
        "backslash",
        "module",
    ] {
        repo.chart(name, "1.0.0");
    }
    repo.chart("Bad_Name", "1.0.0")
        .chart("good", "one")
        .link("types/escape/1.0.0/link", "../../../../values.yaml")
        .link(
            "types/absolute/1.0.0/link",
            arg(&repo.path().join("types/good/1.0.0/values.yaml")),
        )
        .link("types/circle/1.0.0/link", "link")
        .write("types/backslash/1.0.0/a\\b", "")
        .write(
            "types/decimal/1.10/Chart.yaml",
            "apiVersion: v2\nname: decimal\nversion: 1.10\n",
        )
        .write("types/unknown/1.0.0/README.md", "")
        .write("types/jinja/v1/jinja.jinja", "resources:\n{% endfor %}\n")
        .template("dm", "v1", &["Service"])
        .write(
            "types/dm/v1/dm.jinja.schema",
            "properties:\n  a: {type: strng}\n",
        )
        .write("types/kcl/1.0.0/kcl.mod", "[package]\nname = kcl\n");
    let commit = repo.commit("Publish");
    repo.git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{commit},types/module/1.0.0/sub"),
    ]);
    repo.git(&["commit", "--amend", "--no-edit"]);
    let server = Server::start(&repo);
    let findings = &server.json("/api/v1/problems")["findings"];
    for (path, rule, line) in [
        ("Bad_Name/1.0.0", "name-invalid", None),
        ("good/one", "version-invalid", None),
        ("escape/1.0.0/link", "path-unsafe", None),
        ("absolute/1.0.0/link", "path-unsafe", None),
        ("circle/1.0.0/link", "path-unsafe", None),
        ("backslash/1.0.0/a\\b", "path-unsafe", None),
        ("module/1.0.0/sub", "path-unsafe", None),
        ("decimal/1.10/Chart.yaml", "manifest-mismatch", Some(3)),
        ("unknown/1.0.0", "kind-unknown", None),
        ("jinja/v1/jinja.jinja", "template-syntax", Some(2)),
        ("dm/v1/dm.jinja.schema", "schema-invalid", Some(2)),
        ("kcl/1.0.0/kcl.mod", "manifest-invalid", Some(2)),
    ] {
        assert_finding(findings, &format!("types/{path}"), rule, line);
    }
    snapshot.value("findings", findings);
    assert_eq!(server.json("/api/v1/status")["versions"]["published"], 1);
    server.archive("good", "1.0.0").is(200);
}
