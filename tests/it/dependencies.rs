//! Tests that Helm dependencies are permanently pinned and embedded, and that DM and KCL
//! dependencies are resolved at request time.

use crate::support::*;

/// Returns `name:version` for every dependency of `reference`, at any depth.
#[track_caller]
fn pins(server: &Server, reference: &str) -> Vec<String> {
    let all = &server.resolve(reference).is(200).json()["dependencies"];
    let pairs = column(all, "name").into_iter().zip(column(all, "version"));
    pairs
        .map(|(name, version)| format!("{name}:{version}"))
        .collect()
}

/// Returns the folders of the charts that are embedded in `name:1.0.0`.
#[track_caller]
fn embedded(server: &Server, name: &str) -> Vec<String> {
    let files = unpack(&server.archive(name, "1.0.0").is(200).body);
    let folder = |path: &String| {
        Some(
            path.split_once("/charts/")?
                .1
                .strip_suffix("/Chart.yaml")?
                .to_owned(),
        )
    };
    files.keys().filter_map(folder).collect()
}

/// Writes `name:1.0.0` with one flow mapping for each dependency.
fn write_dependent<'a>(repo: &'a Repo, name: &str, dependencies: &[&str]) -> &'a Repo {
    let extra = format!("dependencies:\n  - {{{}}}\n", dependencies.join("}\n  - {"));
    repo.chart_at(&format!("types/{name}/1.0.0"), name, "1.0.0", &extra)
}

#[test]
fn a_pin_is_taken_from_the_registry_as_it_was_when_the_version_was_committed() {
    let repo = Repo::new();
    repo.chart("redis", "1.0.0")
        .chart("redis", "1.0.1")
        .chart("redis", "1.0.2");
    repo.chart_with("same-commit", "1.0.0", &[("redis", "~1.0")])
        .commit("Publish");
    let running = Server::start(&repo);
    repo.write("types/redis/type.yaml", "yanked: {1.0.2: Loses data.}\n");
    repo.chart_with("after-yank", "1.0.0", &[("redis", "~1.0")])
        .chart_with("exact", "1.0.0", &[("redis", "1.0.2")]);
    for (name, locked) in [("locked", "1.0.0"), ("stale-lock", "0.9.0")] {
        let lock =
            format!("dependencies:\n- {{name: redis, repository: \"\", version: {locked}}}\n");
        repo.chart_with(name, "1.0.0", &[("redis", "~1.0")])
            .write(&format!("types/{name}/1.0.0/Chart.lock"), lock);
    }
    repo.chart_with("bare", "1.0.0", &[("redis", "1.0.0")])
        .commit("Yank");
    repo.remove("types/redis/type.yaml").chart("redis", "1.0.3");
    repo.chart_with("suite", "1.0.0", &[("after-yank", "^1")])
        .commit("Move on");
    running.sync();

    for server in [running, Server::start(&repo)] {
        for (name, version) in [
            ("same-commit", "1.0.2"),
            ("after-yank", "1.0.1"),
            ("exact", "1.0.2"),
            ("locked", "1.0.0"),
            ("stale-lock", "1.0.1"),
            ("bare", "1.0.0"),
        ] {
            assert_eq!(pins(&server, name), [format!("redis:{version}")], "{name}");
            assert_eq!(
                embedded(&server, name),
                [format!("redis-{version}")],
                "{name}"
            );
        }
        assert_eq!(pins(&server, "suite"), ["after-yank:1.0.0", "redis:1.0.1"]);
        assert_eq!(
            embedded(&server, "suite"),
            ["after-yank-1.0.0", "after-yank-1.0.0/charts/redis-1.0.1"]
        );
        let dependents = server.json("/api/v1/types/redis/1.0.1/dependents");
        assert_eq!(
            column(&dependents["dependents"], "name"),
            ["after-yank", "stale-lock", "suite"]
        );
    }
}

#[test]
fn a_version_with_a_cycle_or_a_missing_dependency_is_withheld_and_the_chain_is_reported() {
    let snapshot = Snapshot::new("dependencies/charts");
    let repo = Repo::new();
    for (name, needs) in [
        ("a", "b"),
        ("b", "c"),
        ("c", "a"),
        ("own", "own"),
        ("top", "middle"),
        ("middle", "late"),
        ("hopeful", "broken"),
    ] {
        repo.chart_with(name, "1.0.0", &[(needs, "^1")]);
    }
    repo.chart("broken", "1.0.0")
        .write("types/broken/1.0.0/values.yaml", "a: [\n")
        .commit("Publish");
    repo.chart("late", "1.0.0").commit("Too late");
    let server = Server::start(&repo);
    for (name, rule) in [
        ("a", "dependency-cycle"),
        ("b", "dependency-cycle"),
        ("own", "dependency-cycle"),
        ("middle", "dependency-missing"),
        ("top", "dependency-missing"),
        ("hopeful", "dependency-withheld"),
    ] {
        let version = server.version(name, "1.0.0");
        let finding = find(&version["findings"], "rule", rule);
        assert_eq!(version["state"], "withheld");
        assert_eq!(finding["path"], format!("types/{name}/1.0.0/Chart.yaml"));
        assert_eq!(finding["line"], 6);
        snapshot.value("message", &finding["message"]);
    }
}

#[test]
fn a_dependency_comes_from_the_version_itself_or_else_from_the_registry() {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "name: stable\n")
        .chart("redis", "1.0.0")
        .chart("redis", "2.0.0");
    let remote = "name: redis, version: ^1, repository: 'https://example.invalid'";
    write_dependent(&repo, "folder", &[remote]).chart_at(
        "types/folder/1.0.0/charts/redis",
        "redis",
        "1.5.0",
        "",
    );
    let packed = pack(&[(
        "redis/Chart.yaml",
        "apiVersion: v2\nname: redis\nversion: 1.6.0\n",
    )]);
    write_dependent(&repo, "packed", &[remote])
        .write("types/packed/1.0.0/charts/redis-1.6.0.tgz", packed);
    write_dependent(
        &repo,
        "inside",
        &["name: redis, version: ^1, repository: 'file://parts/db'"],
    )
    .chart_at("types/inside/1.0.0/parts/db", "redis", "1.7.0", "");
    write_dependent(
        &repo,
        "beside",
        &["name: redis, version: ^1, repository: 'file://../redis'"],
    );
    write_dependent(
        &repo,
        "aliased",
        &[
            "name: redis, version: ^1, alias: cache, repository: '@stable'",
            "name: redis, version: ^1, alias: queue, repository: 'alias:stable'",
            "name: redis, version: ^2, alias: next",
        ],
    );
    repo.chart("legacy", "1.0.0")
        .write(
            "types/legacy/1.0.0/Chart.yaml",
            "apiVersion: v1\nname: legacy\nversion: 1.0.0\n",
        )
        .write(
            "types/legacy/1.0.0/requirements.yaml",
            "dependencies:\n- {name: redis, version: 2.x.x}\n",
        )
        .commit("Publish");
    let server = Server::start(&repo);
    for (name, source, folders) in [
        ("folder", "bundled", &["redis"][..]),
        ("packed", "bundled", &["redis-1.6.0"]),
        ("inside", "bundled", &["redis-1.7.0"]),
        ("beside", "registry", &["redis-1.0.0"]),
        ("aliased", "registry", &["redis-1.0.0", "redis-2.0.0"]),
        ("legacy", "registry", &["redis-2.0.0"]),
    ] {
        assert_eq!(embedded(&server, name), folders);
        assert_eq!(
            server.resolve(name).json()["dependencies"][0]["source"],
            source,
            "{name}"
        );
    }
}

#[test]
fn adding_a_registry_url_permanently_admits_the_versions_that_use_it() {
    let snapshot = Snapshot::new("dependencies/unknown_url");
    let repo = Repo::new();
    write_dependent(
        &repo,
        "app",
        &["name: redis, version: ^1, repository: 'http://charts.example.invalid/stable'"],
    );
    repo.chart("redis", "1.0.0").commit("Publish");
    let server = Server::start(&repo);
    snapshot.problem(server.resolve("app:=1.0.0"), 404, "version-withheld");
    repo.chart("redis", "1.1.0")
        .write(
            "charthouse.yaml",
            "urls: [https://charts.example.invalid]\n",
        )
        .commit("Claim the URL");
    server.sync();
    assert_eq!(pins(&server, "app"), ["redis:1.0.0"]);
    repo.remove("charthouse.yaml").commit("Drop it");
    assert_eq!(pins(&Server::start(&repo), "app"), ["redis:1.0.0"]);
}

#[test]
fn dm_and_kcl_dependencies_are_resolved_at_request_time() {
    let snapshot = Snapshot::new("dependencies/dm_and_kcl");
    let repo = Repo::new();
    let module = |name: &str, version: &str, dependencies: &str| {
        let manifest = format!(
            "[package]\nname = \"{name}\"\nversion = \"{version}\"\n[dependencies]\n{dependencies}"
        );
        repo.write(&format!("types/{name}/{version}/kcl.mod"), manifest)
            .write(&format!("types/{name}/{version}/main.k"), "a = 1\n");
    };
    module(
        "model",
        "1.0.0",
        "base = \"1.0.0\"\nfar = { oci = \"oci://example.invalid/far\", tag = \"1.0.0\" }\n",
    );
    repo.template("stack", "v1", &["tier:v1"])
        .template("tier", "v1", &["service:v1"]);
    repo.template("ping", "v1", &["pong:v1"])
        .template("pong", "v1", &["ping:v1"])
        .commit("Publish");
    let server = Server::start(&repo);
    for (name, index, code) in [
        ("stack", 1, "dependency-missing"),
        ("ping", 1, "dependency-cycle"),
        ("model", 0, "dependency-missing"),
    ] {
        let problem = &server.resolve(name).is(200).json()["dependencies"][index]["problem"];
        assert_eq!(problem["code"], code);
        snapshot.value("detail", &problem["detail"]);
        charthouse(&["resolve", name, "--registry", &server.url]).exits(1);
    }

    module("base", "1.0.0", "");
    module("base", "1.0.1", "");
    for version in ["v1", "v1.0.1", "v1.1"] {
        repo.template("service", version, &["Service"]);
    }
    repo.commit("Fill the gaps");
    server.sync();
    assert_eq!(pins(&server, "stack"), ["tier:1.0.0", "service:1.0.1"]);
    assert_eq!(pins(&server, "model"), ["base:1.0.0", "far:null"]);
    assert_eq!(
        column(&server.resolve("model").json()["dependencies"], "source"),
        ["registry", "external"]
    );
    assert_eq!(
        column(
            &server.json("/api/v1/types/service/1.0.1/dependents")["dependents"],
            "name"
        ),
        ["tier"]
    );
}
