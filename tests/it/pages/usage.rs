//! Runs the commands that a version's overview shows.

use std::fs;

use crate::support::*;

/// Runs the Install snippet, with `helm template` in place of `helm install`.
fn install(helm: &Helm, server: &Server, name: &str) -> Run {
    let html = server.get(&format!("/types/{name}/1.0.0/")).is(200).text();
    let commands = shell_commands(&snippet(&html, "Install").unwrap());
    let [add, install] =
        [0, 1].map(|index| Vec::from_iter(commands[index].iter().map(String::as_str)));
    helm.run(&add[1..]).exits(0);
    helm.run(&[&["template"], &install[2..]].concat())
}

#[test]
fn the_install_command_sets_everything_that_helm_asks_for() {
    let cases = [
        (
            "db: {password: }",
            r#""db": {"required": ["password"], "properties": {"password": {"type": "string"}}}"#,
            "password: change-me",
        ),
        (
            "hosts: []",
            r#""hosts": {"type": "array", "minItems": 1, "items": {"type": "string"}}"#,
            "- change-me",
        ),
        (
            "db: {}",
            r#""db": {"required": ["ports", "id"], "properties": {
                "id": {"type": "string", "pattern": "^[0-9]{4}$"},
                "ports": {"type": "array", "minItems": 2, "items": {"type": "object", "required": ["number"],
                    "properties": {"number": {"type": "integer", "minimum": 1024}}}}}}"#,
            "number: 1024",
        ),
        (
            "key: ''",
            r#""key": {"minLength": 20, "type": "string"}"#,
            "key: ",
        ),
        (
            "mode:",
            r#""mode": {"enum": ["fast", "safe"]}"#,
            "mode: fast",
        ),
        ("host: ''", "", "host: example.com"),
    ];
    let template = "{{ if hasKey .Values \"host\" }}{{ $_ := required \"set it\" .Values.host }}{{ end }}\n\
        apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |{{ toYaml .Values | nindent 4 }}\n";
    let repo = Repo::new();
    for (number, (values, properties, _)) in cases.iter().enumerate() {
        repo.chart(&format!("c{number}"), "1.0.0").write_parts(
            &format!("types/c{number}/1.0.0"),
            &[
                ("values.yaml", values),
                (
                    "values.schema.json",
                    &format!("{{\"properties\": {{{properties}}}}}"),
                ),
                ("templates/configmap.yaml", template),
            ],
        );
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    for helm in helms() {
        for (number, (.., expected)) in cases.iter().enumerate() {
            let run = install(&helm, &server, &format!("c{number}")).exits(0);
            assert_contains(run.stdout, &[expected]);
        }
    }
}

#[test]
fn a_template_gets_samples_of_its_required_properties() {
    let schema = "required: [zones]\nproperties:\n  zones: {type: array, minItems: 1, items: {type: string}}\n";
    let repo = Repo::new();
    repo.template("web", "1.0.0", &[])
        .write("types/web/1.0.0/web.jinja.schema", schema)
        .commit("Publish");
    let html = Server::start(&repo).get("/types/web/1.0.0/").is(200).text();
    let text = snippet(&html, "Add to a configuration").unwrap();
    assert_contains(text, &["properties:\n    zones:\n    - change-me"]);
}

#[test]
fn registries_without_a_name_get_different_names_in_helm() {
    let repo = Repo::new();
    repo.chart("app", "1.0.0").commit("Publish");
    let servers = [Server::start(&repo), Server::start(&repo)];
    for helm in helms() {
        for server in &servers {
            install(&helm, server, "app").exits(0);
        }
    }
}

#[test]
fn an_exported_kcl_module_is_unpacked_from_its_archive() {
    let (repo, site, work) = (Repo::new(), temp_dir(), temp_dir());
    let (Some(nginx), Some(_)) = (Nginx::serve(site.path()), tool("curl")) else {
        return;
    };
    let manifest = "[package]\nname = \"my-lib\"\nversion = \"1.0.0\"\n";
    repo.write("types/my-lib/1.0.0/kcl.mod", manifest)
        .write("types/my-lib/1.0.0/main.k", "a = 1\n")
        .commit("Publish");
    charthouse(&[
        "export",
        arg(site.path()),
        "-r",
        repo.arg(),
        "--public-url",
        &nginx.url,
    ])
    .exits(0);
    let html = fs::read_to_string(site.path().join("types/my-lib/1.0.0/index.html")).unwrap();
    assert!(!html.contains("oci://"));
    let script = snippet(&html, "Unpack it beside your module").unwrap();
    assert_contains(&script, &["my_lib = { path = \"../my-lib-1.0.0\" }"]);
    let module = work.path().join("app");
    fs::create_dir(&module).unwrap();
    Run::of(isolated("sh", &module).args(["-ec", &script])).exits(0);
    assert_eq!(
        fs::read_to_string(module.join("../my-lib-1.0.0/kcl.mod")).unwrap(),
        manifest
    );
}
