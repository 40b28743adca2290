//! Holds a sample of verdicts to Helm and a real API server.

use serde_json::json;

use super::*;
use crate::cluster::Cluster;

#[test]
fn helm_installs_and_upgrades_exactly_what_is_predicted() {
    let (Some(cluster), Some(helm)) = (Cluster::start(), helms().pop()) else {
        return;
    };
    let kubeconfig = cluster.kubeconfig();
    let headless = (
        "templates/service.yaml",
        "type: {{ .Values.service.type }}",
        "clusterIP: None",
    );
    let claims = (
        "values.yaml",
        "enabled: false\n  size",
        "enabled: true\n  size",
    );
    #[rustfmt::skip]
    let cases: [(&[Edit<'_>], &[Edit<'_>], bool); 7] = [
        (&[], &[("templates/_helpers.tpl", "labels:", "labels:\n  team: a")], true),
        (&[], &[NEW_SELECTOR], false),
        (&[], &[headless], false),
        (&[headless], &[("values.yaml", "LoadBalancer", "ClusterIP")], true),
        (&[], &[("templates/claim.yaml", "ReadWriteOnce", "ReadWriteMany")], false),
        (&[claims], &[claims, ("values.yaml", "1Gi", "1024Mi")], true),
        (&[], &[("templates/deployment.yaml", "args:\n", "arguments:\n")], false),
    ];
    for (index, (old, new, upgrades)) in cases.into_iter().enumerate() {
        let repo = Repo::new();
        let (old, new) = (web(&repo, "1.0.0", old), web(&repo, "1.0.1", new));
        let diff = charthouse(&["diff", &old, &new, "--format", "json"]).json();
        let mut changes = diff["changes"].as_array().unwrap().iter();
        let refusal = changes.find(|change| {
            change["rule"] == "immutable-field-changed" || change["rule"] == "resource-refused"
        });
        assert_eq!(refusal.is_none(), upgrades, "{index}: {diff:#}");
        repo.write(
            "witness.json",
            refusal
                .map_or(json!({}), |change| change["witness"].clone())
                .to_string(),
        );

        let (namespace, witness) = (
            format!("case-{index}"),
            format!("{}/witness.json", repo.arg()),
        );
        let body =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        let address = format!("/api/v1/namespaces/{namespace}?fieldManager=test");
        cluster.request("PATCH", &address, Some(&body)).unwrap();
        let flags = [
            "--kubeconfig",
            arg(&kubeconfig),
            "--namespace",
            &namespace,
            "-f",
            &witness,
        ];
        helm.run(&[&["install", "release", &old], &flags[..]].concat())
            .exits(0);
        helm.run(&[&["upgrade", "release", &new], &flags[..]].concat())
            .exits(i32::from(!upgrades));
    }
}

#[test]
fn upgrades_of_the_own_chart_keep_the_peer_secret() {
    let (Some(cluster), Some(helm)) = (Cluster::start(), helms().pop()) else {
        return;
    };
    let (kubeconfig, chart) = (cluster.kubeconfig(), crate::own_chart::CHART);
    let upgrade = |chart: &str, flags: &[&str]| {
        let command = [
            "upgrade",
            "--install",
            "charthouse",
            chart,
            "--kubeconfig",
            arg(&kubeconfig),
        ];
        helm.run(&[&command[..], flags].concat()).exits(0);
    };
    let secret = || {
        let address = "/api/v1/namespaces/default/secrets/charthouse-peers";
        let secret = cluster.request("GET", address, None).unwrap();
        let secret: serde_json::Value = serde_json::from_str(&secret).unwrap();
        secret["data"]["secret"].as_str().unwrap().to_owned()
    };
    let source = "source.url=git@git.example.com:charts.git";
    upgrade(&format!("{chart}/../0.1.0"), &["--set", source]);
    upgrade(chart, &["--set", source]);
    let generated = secret();
    let values = format!("{chart}/ci/registries-values.yaml");
    upgrade(
        chart,
        &[
            "-f",
            &values,
            "--set",
            "peers.secret=,serviceMonitor.enabled=false,replicas=5",
        ],
    );
    assert_eq!(secret(), generated);
}
