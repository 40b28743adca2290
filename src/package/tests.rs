//! Tests what the kinds have in common: how they identify a version and locate its dependencies.

use std::collections::BTreeSet;

use charthouse_core::{Blob, Files, Folder, Kind, Position, Version, VersionId};

use super::{FindingCache, embed, format, model::PARAMETERS_MODEL_ID, read};

fn files(entries: &[(&str, &str)]) -> Files {
    let file = |(path, text): &(&str, &str)| (path.parse().unwrap(), Blob::new(text.to_string()));
    entries.iter().map(file).collect()
}

#[test]
fn a_manifest_is_identified_as_its_own_tool_reads_it() {
    let rows = [
        (Kind::Helm, "name: a\nversion: v1.2", "a:1.2.0"),
        (Kind::Helm, "name: a\nversion: 1.10", "a:1.1.0"),
        (Kind::Helm, "name: a\nversion: '1.10'", "a:1.10.0"),
        (Kind::Helm, "Name: a\nVERSION: 01.0.0", "a:1.0.0"),
        (Kind::Helm, "name: a\nName: b\nversion: 1", "a:1.0.0"),
        (
            Kind::Helm,
            "name: null\nName: b\nversion: 1",
            "name-invalid at line 1",
        ),
        (
            Kind::Helm,
            "name: \"a\\x01\"\nversion: 1",
            "name-invalid at line 1",
        ),
        (
            Kind::Helm,
            "name: a\nVersion: x",
            "version-invalid at line 2",
        ),
        (Kind::Helm, "- name: a", "name-invalid at line 1"),
        (
            Kind::Kcl,
            "[package]\nname = 'a'\nversion = '1.10'",
            "a:1.10.0",
        ),
        (
            Kind::Kcl,
            "[package]\nname = 'a'\nversion = 1.1",
            "version-invalid at line 3",
        ),
        (
            Kind::Kcl,
            "[package]\nName = 'a'\nversion = '1'",
            "name-invalid at line 1",
        ),
    ];
    for (kind, manifest, expected) in rows {
        let identity = format(kind).identify(manifest.as_bytes()).unwrap();
        let actual = match identity.parse("manifest") {
            Ok(id) => id.to_string(),
            Err(finding) => format!("{} at line {}", finding.rule, finding.line.unwrap()),
        };
        assert_eq!(actual, expected, "{manifest}");
    }
}

#[test]
fn an_unquoted_version_is_also_available_as_written() {
    for (kind, manifest) in [
        (Kind::Helm, "Version: 1.10"),
        (Kind::Dm, "info: {version: 1.10}"),
    ] {
        let identity = format(kind).identify(manifest.as_bytes()).unwrap();
        assert_eq!(identity.version.as_written(), Some("1.10"));
    }
}

#[test]
fn references_are_located_after_a_byte_order_mark_and_any_line_break() {
    let template = "\u{feff}type = 'b:v1'\r\né = {'type': 'c:v1'}\rtype = 'd:v1'\n";
    let folder = Folder {
        files: files(&[("a.py", template)]),
        findings: Vec::new(),
    };
    let id = VersionId::new(&"a".parse().unwrap(), &Version::new(1, 0, 0));
    let requirements = read(&id, folder, &FindingCache::default()).requirements;
    let found: Vec<_> = (requirements.iter())
        .map(|found| (&*found.dependency.name, found.at))
        .collect();
    let at = |line, column| Some(Position { line, column });
    assert_eq!(found, [("b", at(1, 9)), ("c", at(2, 15)), ("d", at(3, 9))]);
}

#[test]
fn a_charts_contracts_include_its_parameters() {
    let (name, chart) = (
        "a".parse().unwrap(),
        files(&[("Chart.yaml", "name: a\nversion: 1.0.0")]),
    );
    let mut contracts = format(Kind::Helm).contracts(&name, &chart, &[PARAMETERS_MODEL_ID]);
    assert!(contracts(PARAMETERS_MODEL_ID).is_some());
}

#[test]
fn a_subchart_is_removed_whatever_the_case_of_its_keys() {
    let mut chart = files(&[
        ("Chart.yaml", "name: db"),
        ("charts/db-1.0.0/Chart.yaml", "Name: db"),
    ]);
    embed::remove_subcharts(&mut chart, &BTreeSet::from(["db".to_owned()]));
    assert_eq!(
        Vec::from_iter(chart.keys().map(|path| path.as_str())),
        ["Chart.yaml"]
    );
}
