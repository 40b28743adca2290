//! Tests `charthouse render` and `test` on charts, and compares the output with Helm's.

use std::process::Command;

use charthouse_core::Blob;
use charthouse_syntax::tgz;
use serde_json::json;

use crate::support::*;

const MANIFEST: &str = "\
apiVersion: v2
name: web
version: v1.2
kubeVersion: '>=1.25.0-0'
annotations: {team: a}
maintainers: [{name: Web team}]
dependencies:
- {name: db, version: 1.x, alias: main, import-values: [shared, {child: size, parent: copied}]}
- {name: db, version: 1.x, alias: spare, condition: spare.enabled}
- {name: db, version: 1.x, alias: tagged, tags: [extra]}
- {name: lib, version: 1.x}
";

const VALUES: &str = "\
gone: null
tags: {extra: false}
global: {tls: {mode: {strict: true}}, unset: null}
spare: {enabled: false}
main: {size: {disk: null}}
---
text: |
  no line break at the end";

const EVERYTHING: &str = "
kind: Zebra
release: {{ toJson .Release }}
chart: {{ toJson .Chart }}
values: {{ toJson .Values }}
types: {{ printf \"%T %T %T\" .Values.global.n .Values.main.global.n .Values.list }}
files: {{ range $path, $_ := .Files }}{{ $path }} {{ end }}
kube: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has \"a/v1\" }}
subchart: {{ .Subcharts.main.Chart.Name }} {{ .Values.main.seen }}
names: {{ include \"name\" . }} {{ include \"lib.name\" . }}  

---

---
kind: Service
--- # only a comment
";

const HOOKS: &str = "\
kind: Job
metadata: {annotations: {helm.sh/hook: ' Pre-Install, post-upgrade'}}
---
kind: Secret
metadata: {annotations: {helm.sh/hook: crd-install}}
---
kind: ConfigMap
metadata: {annotations: {helm.sh/hook: test}}

";

fn manifest(name: &str, extra: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{extra}")
}

/// Creates the folder `web`, whose chart uses every part of Helm's pipeline.
fn full_chart() -> Repo {
    let repo = Repo::new();
    let database = "\
kind: StatefulSet
name: {{ .Chart.Name }} {{ .Template.Name }} {{ include `name` . }}
{{- $_ := set .Values `seen` `by the parent` }}
values: {{ toJson .Values }}
";
    let defaults = "size: {disk: 1, cpu: 2}\nexports: {shared: {port: 5432}}\n\
                    global: {tls: {mode: {ciphers: few}}}\n";
    for (path, content) in [
        ("Chart.yaml", MANIFEST),
        ("values.yaml", VALUES),
        ("files/note.txt", "\u{feff}note"),
        ("crds/widget.yaml", "kind: CustomResourceDefinition\n\n"),
        ("crds/README.md", "Not a CRD"),
        ("templates/_name.tpl", "{{ define `name` }}of web{{ end }}"),
        ("templates/everything.yaml", EVERYTHING),
        ("templates/hooks.yaml", HOOKS),
        ("templates/empty.yaml", " \n{{/* nothing */}}\n"),
        ("templates/NOTES.txt", "not: YAML: {{ .Release.Name }}"),
        ("charts/db/Chart.yaml", &manifest("db", "")),
        ("charts/db/values.yaml", defaults),
        ("charts/db/crds/db.json", "{}"),
        (
            "charts/db/templates/_name.tpl",
            "{{ define `name` }}of db{{ end }}",
        ),
        ("charts/db/templates/db.yaml", database),
        ("charts/lib/Chart.yaml", &manifest("lib", "type: library\n")),
        (
            "charts/lib/templates/_lib.tpl",
            "{{ define `lib.name` }}lib{{ end }}",
        ),
        (
            "charts/lib/templates/ignored.yaml",
            "{{ fail `never run` }}",
        ),
    ] {
        repo.write(&format!("web/{path}"), content);
    }
    repo
}

fn chart_with(template: &str) -> Repo {
    let repo = Repo::new();
    repo.write("web/Chart.yaml", manifest("web", ""))
        .write("web/templates/main.yaml", template);
    repo
}

/// Runs a command on the folder `web`, with no Helm to be found.
fn run(repo: &Repo, command: &str, flags: &[&str]) -> Run {
    charthouse_with(&[&[command, "./web"], flags].concat(), |command| {
        command.current_dir(repo.path()).env("PATH", "")
    })
}

/// Returns the version of Helm that the output is meant to match, if the tests have it.
fn matched_helm() -> Option<Helm> {
    let is_matched = |helm: &Helm| {
        helm.run(&["version", "--short"])
            .stdout
            .starts_with("v4.2.0")
    };
    helms().into_iter().find(is_matched)
}

#[test]
fn a_chart_renders_without_helm() {
    let snapshot = Snapshot::new("render/chart");
    snapshot.command(&run(&full_chart(), "render", &["--include-crds"]).exits(0));
}

#[test]
fn the_output_is_what_helm_prints() {
    let Some(helm) = matched_helm() else { return };
    let repo = full_chart();
    let folder = repo.path().join("web");
    for flags in [
        "",
        "--include-crds --no-hooks --is-upgrade --namespace shop",
        "--kube-version 1.30.2-gke.1 --api-versions a/v1,b/v1 -a c/v1",
        "--set spare.enabled=true,tags.extra=true,global.n=1000000,list={1,2}",
        "--set main.size.cpu=null,gone=null,new=null,global.tls=null,main.global.n=2",
        "--show-only templates/hooks.yaml -s charts/*/templates/db.yaml -s templates/e*",
        "--include-crds --show-only crds/widget.yaml",
        "--show-only templates/empty.yaml",
        "--kube-version 1.24",
        "--set spare=null --set spare=1",
    ] {
        let flags: Vec<_> = flags.split_whitespace().collect();
        let expected = helm.run(&[&["template", "release", arg(&folder)], &flags[..]].concat());
        let built_in = run(&repo, "render", &flags);
        assert_eq!(built_in.stdout, expected.stdout, "{flags:?}");
        built_in.exits(i32::from(expected.stdout.is_empty()));
        let second_opinion = charthouse_with(
            &[&["render", arg(&folder)], &flags[..]].concat(),
            |command| command.env("CHARTHOUSE_HELM", &helm.program),
        );
        assert_eq!(second_opinion.stdout, expected.stdout, "{flags:?}");
    }
}

#[test]
fn documents_are_ordered_and_refused_as_in_helm() {
    let Some(helm) = matched_helm() else { return };
    let kinds = "Widget ValidatingWebhookConfiguration MutatingWebhookConfiguration APIService Ingress \
        IngressClass CronJob Job StatefulSet HorizontalPodAutoscaler Deployment ReplicaSet \
        ReplicationController Pod DaemonSet Service RoleBindingList RoleBinding RoleList Role \
        ClusterRoleBindingList ClusterRoleBinding ClusterRoleList ClusterRole CustomResourceDefinition \
        PersistentVolumeClaim PersistentVolume StorageClass ConfigMap SecretList Secret ServiceAccount \
        PodDisruptionBudget PodSecurityPolicy LimitRange ResourceQuota NetworkPolicy Namespace \
        PriorityClass Certificate 1";
    let all_kinds: String = kinds
        .split(' ')
        .map(|kind| format!("---\nkind: {kind}\n"))
        .collect();
    for template in [
        &all_kinds,
        "",
        "a: 1\r\n---\r\nb: 2\r\n---kind: Pod",
        "\u{a0}\n---\n\u{a0}a: 1\n...\n]",
        "KIND: Pod\nmetadata: {name: 1.5, annotations: {a: 1, b: null}}",
        "metadata: {annotations: {helm.sh/hook: 'test,'}}",
        "text",
        "kind: [a]",
        "METADATA: {Name: {}}",
        "metadata: {annotations: {a: [1]}}",
        "a: .inf",
        "a: {{ trunc 1 `é` }}",
    ] {
        let repo = chart_with(template);
        let expected = helm.run(&["template", "release", arg(&repo.path().join("web"))]);
        assert_eq!(
            run(&repo, "render", &[]).stdout,
            expected.stdout,
            "{template}"
        );
    }
}

#[test]
fn an_error_shows_its_place_its_chain_and_its_value() {
    let snapshot = Snapshot::new("render/chart_errors");
    let repo = chart_with("kind: Pod\nspec:\n  {{- include `image` . | nindent 2 }}\n");
    let helper = "\
{{- define `image` -}}
image: {{ required `set the tag` .Values.image.tag }}
{{- if .Values.old }}{{ fail `old is gone` }}{{ end }}
{{- tpl (.Values.extra | default ``) . }}
{{- end }}";
    repo.write("web/templates/_image.tpl", helper);
    for (value, kind) in [
        ("other=1", "evaluation"),
        ("image.other=1", "required"),
        ("image.tag=a,old=true", "fail"),
        ("image.tag=a: b", "output"),
        ("image.tag=a,extra=a {{ end }}", "syntax"),
    ] {
        snapshot.command(&run(&repo, "render", &["--set", value]).exits(1));
        let report = run(&repo, "render", &["--set", value, "--format", "json"]).json();
        assert_eq!(report["error"]["kind"], kind);
    }
    snapshot.command(&run(&repo, "render", &["--format", "json"]).exits(1));
    snapshot.command(&run(&repo, "render", &["--name", "Web_1"]).exits(1));
    snapshot.command(&run(&repo, "render", &["--set=image.tag=a", "--source-map"]).exits(0));
    snapshot.command(&run(&repo, "test", &[]).exits(1));
}

#[test]
fn a_syntax_error_fails_only_its_own_chart() {
    let repo = chart_with("{{ if .Values.a }}");
    let report = run(&repo, "render", &["--format=json"]).exits(1).json();
    assert_eq!(report["error"]["kind"], "syntax");
    repo.chart_at("other", "other", "1.0.0", "");
    assert_contains(
        run(&repo, "test", &["./other"]).exits(1).stdout,
        &["1 passed, 1 failed"],
    );
}

#[test]
fn the_source_map_follows_sorting_and_selection() {
    let flags = [
        "--source-map",
        "--format=json",
        "--include-crds",
        "-s",
        "charts/main/*/*",
    ];
    let report = run(&full_chart(), "render", &flags).exits(0).json();
    let line = find(&report["sourceMap"], "text", "kind: StatefulSet");
    let place = json!({
        "path": "charts/db/templates/db.yaml",
        "line": 1,
        "column": 1,
        "template": null,
        "source": "kind: StatefulSet",
    });
    assert_eq!(line["chain"], json!([place]));
}

#[test]
fn charts_share_the_maps_deep_in_the_globals() {
    let repo = chart_with("global: {{ toJson .Values.global }}");
    let change =
        "{{ $_ := set .Values.global.a `own` 1 }}{{ $_ := set .Values.global.a.b `shared` 1 }}";
    repo.write("web/values.yaml", "global: {a: {b: {}}}")
        .write("web/charts/db/Chart.yaml", manifest("db", ""))
        .write("web/charts/db/templates/change.yaml", change);
    let output = run(&repo, "render", &[]).exits(0).stdout;
    assert_contains(&output, &[r#"global: {"a":{"b":{"shared":1}}}"#]);
    if let Some(helm) = matched_helm() {
        let expected = helm.run(&["template", "release", arg(&repo.path().join("web"))]);
        assert_eq!(output, expected.stdout);
    }
}

#[test]
fn an_error_does_not_repeat_the_text_given_to_tpl() {
    let flags = ["--set=password=hunter2{{ end }}", "--format=json"];
    let failed = run(
        &chart_with("{{ tpl .Values.password . }}"),
        "render",
        &flags,
    )
    .exits(1);
    assert_eq!(failed.json()["error"]["kind"], "syntax");
    assert!(!(failed.stdout + &failed.stderr).contains("hunter2"));
}

#[test]
fn only_required_skips_the_defaults() {
    let skipped = run(
        &chart_with("{{ required (print `a` `b`) .Values.a }}"),
        "test",
        &[],
    );
    assert_contains(
        skipped.exits(0).stdout,
        &["a required value has no default: ab"],
    );
    run(&chart_with("{{ fail `required` }}"), "test", &[]).exits(1);
}

#[test]
fn several_versions_are_tested_in_the_order_given() {
    let repo = chart_with("a: 1");
    repo.chart("db", "1.0.0")
        .chart_at("other", "other", "1.0.0", "");
    let report = charthouse_with(
        &["test", "./web", "db", "./other", "--format=json"],
        |command| command.current_dir(repo.path()),
    );
    let labels = column(&report.exits(0).json()["versions"], "label");
    assert_eq!(labels, ["./web", "db:1.0.0", "./other"]);
}

#[test]
fn an_archive_renders_all_that_it_contains() {
    let pack = |name: &str, contents: &[(&str, &[u8])]| {
        let files = (contents.iter())
            .map(|(path, bytes)| (path.parse().unwrap(), Blob::new(bytes.to_vec())));
        tgz::pack(
            &name.parse().unwrap(),
            tgz::Layout::TopFolder,
            &files.collect(),
        )
        .unwrap()
    };
    let schema = br#"{"properties": {"port": {"type": "integer"}}}"#;
    let subchart = pack(
        "db",
        &[
            ("Chart.yaml", manifest("db", "").as_bytes()),
            ("values.schema.json", schema),
            ("templates/db.yaml", b"kind: Database"),
        ],
    );
    let archive = pack(
        "web",
        &[
            ("Chart.yaml", manifest("web", "").as_bytes()),
            (".helmignore", b"tests"),
            ("templates/tests/pod.yaml", b"kind: Pod"),
            ("charts/db-1.0.0.tgz", &subchart),
            ("charts/_old.tgz", b"not an archive"),
        ],
    );
    let (repo, path) = (Repo::new(), "types/web/1.0.0/web-1.0.0.tgz");
    repo.write(path, archive).commit("Import");
    for version in ["web", arg(&repo.path().join(path))] {
        let command = ["render", version, "-r", repo.arg(), "--format=json"];
        let report = charthouse(&command).exits(0).json();
        assert_eq!(column(&report["resources"], "kind"), ["Pod", "Database"]);
        charthouse(&["validate", version, "-r", repo.arg(), "--set=db.port=a"]).exits(1);
    }
}

#[test]
fn the_flags_for_charts_are_refused_for_other_kinds() {
    let repo = Repo::new();
    repo.template("wide", "v1", &[]).commit("Publish");
    let run = charthouse(&["render", "wide", "-r", repo.arg(), "--namespace", "shop"]);
    assert_contains(run.exits(2).stderr, &["is not a Helm chart"]);
}

#[test]
fn rendered_secrets_are_real() {
    let repo = chart_with(
        "{{ $ca := genCA `ca` 1 }}{{ $own := genSignedCert `web` nil (list `web.test`) 1 $ca }}\n\
         {{ toYaml (dict `password` (randAlphaNum 16) `ca` $ca.Cert `own` $own.Cert) }}",
    );
    let render = || run(&repo, "render", &["--format=json"]).exits(0).json()["resources"][0].take();
    let secret = render();
    assert_ne!(secret["password"], render()["password"]);
    let deployed = repo.path().join("deployed.yaml");
    let deploy = format!("cat > {}", arg(&deployed));
    charthouse(&["test", arg(&repo.path().join("web")), "--deploy", &deploy]).exits(0);
    let deployed: serde_json::Value =
        serde_yaml::from_slice(&std::fs::read(deployed).unwrap()).unwrap();
    let Some(openssl) = tool("openssl") else {
        return;
    };
    for secret in [secret, deployed] {
        for name in ["ca", "own"] {
            repo.write(name, secret[name].as_str().unwrap());
        }
        let mut verify = Command::new(&openssl);
        verify
            .current_dir(repo.path())
            .args(["verify", "-CAfile", "ca", "own"]);
        assert_eq!(verify.output().unwrap().stdout, b"own: OK\n");
    }
}

#[test]
fn a_template_that_never_ends_is_refused_with_the_limit() {
    let snapshot = Snapshot::new("limits/chart_templates");
    for template in [
        "{{ define `a` }}{{ include `a` . }}{{ end }}{{ include `a` . }}",
        "{{ until 9000000000 }}",
        "{{ range 9000000000 }}{{ end }}",
        "{{ $s := `a` }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}",
        "{{ range 9000000000 }}{{ genPrivateKey `rsa` }}{{ end }}",
        "a: [{{ repeat 1500000 `{a},` }}]",
        "{{ $m := dict }}{{ set $m `m` $m | toYaml }}",
    ] {
        snapshot.command(&run(&chart_with(template), "render", &[]).exits(1));
    }
}
