//! Tests that `add` keeps the signature file that is next to an archive.

use super::*;

#[test]
fn a_signed_archive_is_added_byte_for_byte_with_its_signature() {
    let snapshot = Snapshot::new("authoring/signed_bad_signatures");
    let (repo, source) = (Repo::new(), Repo::new());
    run_ok(&repo, "init --source charts/*");
    repo.chart_at("charts/app", "app", "1.0.0", "")
        .commit("Start");
    let archive = pack(&[(
        "app/Chart.yaml",
        "apiVersion: v2\nname: app\nversion: v2.0.0\n",
    )]);
    let signature = |sum: String| {
        format!(
            "-----BEGIN PGP SIGNED MESSAGE-----\n\n...\nfiles:\n  app-v2.0.0.tgz: sha256:{sum}\n"
        )
    };
    let add = format!("add {}/download.tgz", source.arg());
    source
        .write("download.tgz", &archive)
        .write("download.tgz.prov", signature(sha256("other bytes")));
    assert_rejected(&snapshot, &repo, &add);
    source.write("download.tgz.prov", signature(sha256(&archive)));
    for flags in ["--version 2.0.1", "--name other"] {
        assert_rejected(&snapshot, &repo, &format!("{add} {flags}"));
    }

    assert_eq!(written_paths(&run_ok(&repo, &add)), ["types/app/2.0.0"]);
    run_ok(&repo, "check");
    repo.commit("Add");
    let server = Server::start(&repo);
    assert_eq!(
        server.version("app", "2.0.0")["archive"]["sha256"],
        sha256(&archive)
    );
    assert_eq!(
        server.get("/archives/app/app-v2.0.0.tgz.prov").text(),
        signature(sha256(&archive))
    );
}
