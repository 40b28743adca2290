//! Tests downloads from mirrors, and the choice of a version by its date.

use super::{
    registries::{registry, repository, vendor_db},
    *,
};

/// Starts a host that has been retired.
fn retired() -> String {
    mock(|_, _| status("410 Gone"))
}

#[test]
fn either_kind_of_upstream_can_mirror_a_repository_or_the_archives_of_an_index() {
    let (old, archive) = (retired(), packaged("db", "1.0.0", ""));
    let private = |respond: fn(&str) -> (String, Vec<u8>)| {
        mock(
            move |path, request| match request.contains("Basic dXNlcjpzM2NyZXQ=") {
                true => respond(path),
                false => status("401 No"),
            },
        )
    };
    let mirrors = [
        format!("http://user:s3cret@{}/copy", private(repository)),
        format!(
            "oci://user:s3cret@{}/org",
            private(|path| registry(&["1.0.0"], path))
        ),
    ];
    let index_with = |url: String| {
        let entry = json!({"version": "1.0.0", "digest": sha256(&archive), "urls": [url]});
        format!(
            "http://{}",
            mock(move |_, _| ok(json!({"entries": {"db": [entry]}}).to_string()))
        )
    };
    let folder = format!("http://{old}/charts");
    for (url, replaced) in [
        (folder.clone(), folder.as_str()),
        (format!("oci://{old}/charts"), &folder),
        ("alias:old".to_owned(), "@old"),
        (index_with(format!("{folder}/db-1.0.0.tgz")), &folder),
        (index_with(format!("oci://{old}/charts/db:1.0.0")), &folder),
    ] {
        for mirror in &mirrors {
            let pair = format!("{replaced}={mirror}");
            let run = vendor_db("^1", &url, temp_dir().path(), |command| {
                command.args(["--mirror", &pair])
            });
            assert_contains(&run.exits(0).json()["written"], &["db-1.0.0.tgz"]);
        }
    }
}

#[test]
fn an_old_range_gets_the_tag_that_a_registry_had_at_the_time() {
    let host = mock(|path, _| {
        let (status, body) = registry(&["1.0.0", "1.1.0", "1.2.0"], path);
        let year = match path.rsplit_once("/manifests/") {
            Some((_, "1.2.0")) => 2025,
            Some(_) => 2023,
            None => return (status, body),
        };
        let mut manifest: Value = serde_json::from_slice(&body).unwrap();
        manifest["annotations"] =
            json!({"org.opencontainers.image.created": format!("{year}-01-01T00:00:00Z")});
        ok(manifest.to_string())
    });
    let (repo, dependency) = (
        Repo::new(),
        dependency_yaml("db", "^1", &format!("oci://{host}/org")),
    );
    repo.write("charthouse.yaml", "sources: [charts/*]\n");
    repo.chart_at("charts/app", "app", "1.0.0", &dependency)
        .commit("Publish in 2024");
    repo.chart_at("charts/app", "app", "2.0.0", "")
        .commit("Drop the dependency");
    let done = run(&repo, &["vendor", "--history"]).exits(0).json();
    assert_contains(&done["written"], &["db-1.1.0.tgz"]);
}
