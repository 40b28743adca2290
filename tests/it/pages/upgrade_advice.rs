//! Tests the changes for which the usual advice of the upgrade guide would be wrong.

use super::BACKUP_CRD;
use crate::support::*;

const GUIDE: &str = "/types/app/compare/1.0.0/2.0.0/";

/// Writes a release that needs a newer cluster, drops a CRD and the value `old`, and makes
/// `portal.enabled` depend on `token`.
fn registry() -> Repo {
    let repo = Repo::new();
    let map = |name: &str, condition: &str| {
        format!(
            "{{{{- if {condition} }}}}\n---\napiVersion: v1\nkind: ConfigMap\n\
             metadata: {{name: {name}}}\n{{{{- end }}}}\n"
        )
    };
    repo.chart_at("types/app/1.0.0", "app", "1.0.0", "")
        .write("types/app/1.0.0/crds/backup.yaml", BACKUP_CRD)
        .write(
            "types/app/1.0.0/values.yaml",
            "greeting: hi\nportal: {enabled: false}\nold: false\n",
        )
        .write(
            "types/app/1.0.0/templates/parts.yaml",
            map("portal", ".Values.portal.enabled") + &map("old", ".Values.old"),
        )
        .chart_at(
            "types/app/2.0.0",
            "app",
            "2.0.0",
            "kubeVersion: '>=1.32.0-0'\n",
        )
        .write(
            "types/app/2.0.0/values.yaml",
            "greeting: hi\nportal: {enabled: false}\ntoken: ''\n",
        )
        .write(
            "types/app/2.0.0/templates/parts.yaml",
            map("portal", "and .Values.token .Values.portal.enabled"),
        )
        .write(
            "types/app/2.0.0/UPGRADE.md",
            "## 2.0.0\nSee [below](#details) and [the values](values.yaml).\n### Details\nNone.\n",
        );
    for version in ["1.0.0", "2.0.0"] {
        let schema = r#"{"properties": {"greeting": {"type": "string"}}}"#;
        repo.write(&format!("types/app/{version}/values.schema.json"), schema);
    }
    repo.commit("Publish");
    repo
}

#[test]
fn a_value_that_is_still_read_is_not_called_useless() {
    let repo = registry();
    let server = Server::start(&repo);
    let general = server.get(GUIDE).is(200).text();
    let own = server.post(
        GUIDE,
        format!("values={}", encode("portal: {enabled: true}\nold: true")),
    );
    for html in [&general, &own.is(200).text()] {
        let (gone, conditional) = html.split_once("Values that now depend on others").unwrap();
        assert_contains(gone, &["<code>old</code></a> no longer has an effect"]);
        assert_contains(
            conditional,
            &[
                "Keep it, and look up",
                "<code>portal.enabled</code></a> is still read",
            ],
        );
    }
    assert_contains(
        general,
        &[
            "href=\"#user-content-details\"",
            "2.0.0/source/values.yaml/\">the values",
        ],
    );
}

#[test]
fn only_what_the_upgrade_does_to_this_release_asks_for_action() {
    let repo = registry();
    let server = Server::start(&repo);
    let post = |form: &str| server.post(GUIDE, form).is(200).text();
    for values in ["{}", "USER-SUPPLIED VALUES:\r\nnull"] {
        let recent = post(&format!("values={}&kube=1.33", encode(values)));
        assert_contains(
            &recent,
            &[
                "No change was found that breaks",
                "Helm leaves it in your cluster",
            ],
        );
        assert!(!recent.contains("kubeVersion"));
    }
    assert_contains(post("values={}"), &["may need you to act", "kubeVersion"]);
    assert_contains(
        post("values={}&kube=1.31"),
        &["upgrade needs you to act", "allow your Kubernetes v1.31"],
    );

    let mistake = "greeting: 1";
    let page = post(&format!("values={}", encode(mistake)));
    assert_contains(&page, &["1.0.0 already refuses these values", "1.0.0/try/"]);
    let report = server
        .post("/api/v1/diff?old=app:1.0.0&new=app:2.0.0", mistake)
        .is(200)
        .json();
    assert!(
        !column(&report["changes"], "impact").contains(&"breaking".to_owned()),
        "{report:#}"
    );
}
