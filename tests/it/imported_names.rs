//! Tests imported charts whose names are not valid for a type.

use std::fs;

use crate::support::*;

fn needs(name: &str, url: &str) -> String {
    format!("dependencies: [{{name: {name}, version: ^1, repository: '{url}'}}]\n")
}

fn archive(name: &str, version: &str) -> Vec<u8> {
    let manifest = format!("apiVersion: v2\nname: {name}\nversion: {version}\n");
    pack(&[("chart/Chart.yaml", &manifest)])
}

#[test]
fn helm_pulls_verifies_and_depends_on_a_chart_by_its_old_name() {
    let Some(key) = SigningKey::new() else { return };
    for helm in helms() {
        let (source, repo) = (Repo::new(), Repo::new());
        repo.write("charthouse.yaml", "");
        let names = ["Workbench", "My App--2"];
        for name in names {
            source.chart_at(name, name, "1.0.0", "");
            key.package(&helm, &source.path().join(name), source.path());
            charthouse(&[
                "add",
                &format!("{}/{name}-1.0.0.tgz", source.arg()),
                "-r",
                repo.arg(),
            ])
            .exits(0);
        }
        repo.chart("workbench", "2.0.0").commit("Import");
        let server = Server::start(&repo);
        helm.run(&["repo", "add", "x", &server.url]).exits(0);
        for name in names {
            helm.run(&[
                "pull",
                &format!("x/{name}"),
                "--verify",
                "--keyring",
                arg(&key.public()),
            ])
            .exits(0);
            let [pulled, original] = [helm.folder(), source.path()]
                .map(|folder| fs::read(folder.join(format!("{name}-1.0.0.tgz"))).unwrap());
            assert_eq!(pulled, original);
        }
        helm.run(&["template", "x/my-app-2"]).exits(0);
        let oci = format!("{}/workbench", server.url.replace("http", "oci"));
        helm.run(&["template", &oci, "--version", "1.0.0", "--plain-http"])
            .exits(0);

        repo.write("charthouse.yaml", format!("urls: ['{}']\n", server.url))
            .chart_at(
                "types/web/1.0.0",
                "web",
                "1.0.0",
                &needs("Workbench", &server.url),
            )
            .commit("Publish");
        server.sync();
        let web = repo.path().join("types/web/1.0.0");
        helm.run(&["dependency", "update", arg(&web)]).exits(0);
        let [ours, theirs] = [&format!("{}/get/web", server.url), arg(&web)]
            .map(|chart| helm.run(&["template", "x", chart]).exits(0).stdout);
        assert_contains(&ours, &["chart: Workbench-1.0.0"]);
        assert_eq!(ours, theirs);
        let dependencies = &server.resolve("web").json()["dependencies"];
        assert_eq!(column(dependencies, "problem"), ["null"]);
    }
}

#[test]
fn each_name_lists_only_the_versions_that_go_by_it() {
    let repo = Repo::new();
    let exact = archive("workbench", "1.2.0");
    repo.write(
        "types/workbench/1.0.0/Workbench-1.0.0.tgz",
        archive("Workbench", "1.0.0"),
    )
    .write(
        "types/workbench/1.1.0/workbench-1.1.0.tgz",
        archive("Workbench", "1.1.0"),
    )
    .chart("workbench", "1.1.1")
    .write("types/workbench/type.yaml", "yanked: {1.1.0: Bad.}")
    .write(
        "types/workbench/1.2.0/Workbench-1.2.0.tgz",
        archive("Workbench", "1.2.0"),
    )
    .write("types/workbench/1.2.0/workbench-1.2.0.tgz", &exact)
    .commit("Import");
    let server = Server::start(&repo);
    let entries = &server.json("/index.yaml")["entries"];
    assert_eq!(column(&entries["Workbench"], "version"), ["1.0.0"]);
    assert_eq!(
        column(&entries["workbench"], "version"),
        ["1.2.0", "1.1.1", "1.1.0", "1.0.0"]
    );
    assert_eq!(server.archive("workbench", "1.2.0").body, exact);
}

#[test]
fn findings_say_which_name_to_use() {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [charts/*]\n")
        .chart_at("charts/Workbench", "Workbench", "2.0.0", "")
        .write(
            "types/workbench/1.0.0/Workbench-1.0.0.tgz",
            archive("Workbench", "1.0.0"),
        )
        .write(
            "types/other/1.0.0/Other-1.0.0.tgz",
            archive("Workbench", "1.0.0"),
        )
        .chart_with("web", "1.0.0", &[("workbench", "^1")])
        .commit("Publish");
    let problems = Server::start(&repo).json("/api/v1/problems");
    assert_eq!(problems["total"], 3);
    Snapshot::new("imported_names/findings").value("findings", &problems["findings"]);
}
