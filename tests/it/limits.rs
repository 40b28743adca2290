//! Tests that input over a documented limit is rejected with a message that names the limit. The
//! limits on YAML, schemas and archives are tested next to their parsers.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

const MIB: usize = 1 << 20;

#[test]
fn a_version_over_a_limit_is_withheld() {
    let snapshot = Snapshot::new("limits/versions");
    let repo = Repo::new();
    let write = |name: &str, path: &str, content: &[u8]| {
        repo.write(&format!("types/{name}/1.0.0/{path}"), content);
    };
    for name in ["good", "subcharts", "long", "deep"] {
        repo.chart(name, "1.0.0");
    }
    for name in ["file", "bytes", "files", "chain"] {
        repo.template(name, "1.0.0", &["Service"]);
    }
    write("file", "data", &vec![0; 16 * MIB + 1]);
    write("bytes", "data", &vec![0; MIB]);
    for n in 0..100 {
        repo.link(&format!("types/bytes/1.0.0/copy{n}"), "data");
    }
    for n in 0..150 {
        write("files", &format!("data/{n}"), b"");
        repo.link(&format!("types/files/1.0.0/copy{n}"), "data");
    }
    for n in 0..501 {
        let manifest = format!("apiVersion: v2\nname: c{n}\nversion: 1.0.0\n");
        write(
            "subcharts",
            &format!("charts/c{n}/Chart.yaml"),
            manifest.as_bytes(),
        );
    }
    write("long", &vec!["a".repeat(210); 5].join("/"), b"");
    write("deep", &format!("{}a", "a/".repeat(65)), b"");
    write(
        "chain",
        "chain.jinja",
        format!("{{{{ {}1 }}}}", "1+".repeat(4001)).as_bytes(),
    );
    let manifest = "apiVersion: v2\nname: signed\nversion: 1.0.0\n";
    write(
        "signed",
        "signed-1.0.0.tgz",
        &pack(&[("signed/Chart.yaml", manifest)]),
    );
    write(
        "signed",
        "signed-1.0.0.tgz.prov",
        &vec![b'a'; (256 << 10) + 1],
    );
    repo.chart(&"n".repeat(129), "1.0.0")
        .chart("number", &format!("1.0.0-{}", "a".repeat(123)))
        .commit("Publish");

    let server = Server::start(&repo);
    let problems = server.json("/api/v1/problems");
    for (name, rule) in [
        ("file/", "too-large"),
        ("bytes/", "too-large"),
        ("files/", "too-large"),
        ("subcharts/", "too-large"),
        ("signed/", "too-large"),
        ("long/", "path-unsafe"),
        ("deep/", "path-unsafe"),
        ("chain/", "template-syntax"),
        ("nnn", "name-invalid"),
        ("number/", "version-invalid"),
    ] {
        let mut findings = problems["findings"].as_array().unwrap().iter();
        let folder = format!("types/{name}");
        let finding =
            findings.find(|finding| finding["path"].as_str().unwrap().starts_with(&folder));
        assert_eq!(finding.expect(name)["rule"], rule);
        snapshot.value(name, finding);
    }
    assert_eq!(server.json("/api/v1/status")["versions"]["published"], 1);
    for spec in ["1".repeat(512), "1,".repeat(300)] {
        let response = server.resolve(&format!("good:{spec}")).is(400);
        snapshot.response(&response);
    }
    let search = server.get(&format!("/api/v1/search?q={}", "a".repeat(513)));
    snapshot.response(&search.is(400));
}

/// Commits 25,600 files below `folder`, and writes few of them to the disk.
fn commit_many_files(repo: &Repo, folder: &str) {
    crate::check::scale::stage_many(repo, folder, "txt");
    repo.git(&["commit", "--quiet", "--message", "Add a crowd"]);
}

#[test]
fn a_commit_that_vendors_too_much_is_rejected() {
    let snapshot = Snapshot::new("limits/vendor");
    let repo = Repo::new();
    repo.chart("db", "1.0.0").commit("Publish");
    commit_many_files(repo.write("vendor/a/db/db-1.0.0.tgz", ""), "vendor/z");
    let check = charthouse(&["check", repo.arg(), "--base", "HEAD^", "--head", "HEAD"]);
    let run = check.exits(1);
    snapshot.command(&run);
    assert_contains(&run.stdout, &["vendor-invalid"]);
}

#[test]
fn new_fails_and_writes_nothing_if_the_version_has_too_many_files() {
    let snapshot = Snapshot::new("limits/new");
    let repo = Repo::new();
    commit_many_files(repo.chart("db", "1.0.0"), "types/db/1.0.0/data");
    repo.remove("types/db/1.0.0").write("charthouse.yaml", "");
    let new = Run::of(isolated(PROGRAM, repo.path()).args(["new", "db", "patch"]));
    snapshot.command(&new.exits(2));
    assert!(!repo.path().join("types/db/1.0.1").exists());
}

#[test]
fn a_bundle_over_a_limit_is_rejected() {
    let snapshot = Snapshot::new("limits/bundle");
    let repo = Repo::new();
    // The noise repeats at a distance larger than deflate's window, so it does not compress.
    let mut random = SeededRandom(1);
    let noise: Vec<u8> = (0..1 << 16).map(|_| random.below(256) as u8).collect();
    let noise = noise.repeat(14 * 16);
    for n in 0..7 {
        repo.template("large", &format!("1.0.{n}"), &["Service"])
            .write(&format!("types/large/1.0.{n}/data"), &noise);
    }
    let mut parts = Vec::new();
    for n in 0..10_000 {
        let (name, version) = (format!("part{}", n / 100), format!("1.0.{}", n % 100));
        repo.template(&name, &version, &[]);
        parts.push(format!("{name}:={version}"));
    }
    let parts: Vec<_> = parts.iter().map(String::as_str).collect();
    repo.template("whole", "1.0.0", &parts).commit("Publish");

    let server = Server::start(&repo);
    let large: String = (0..7).map(|n| format!("ref=large:=1.0.{n}&")).collect();
    for query in [&*large, "ref=whole"] {
        let response = server.get(&format!("/api/v1/bundle?{query}"));
        snapshot.problem(response, 400, "invalid-request");
    }
}

#[test]
fn a_chain_of_dependencies_is_limited() {
    let snapshot = Snapshot::new("limits/dependency_chain");
    let repo = Repo::new();
    for n in 0..66 {
        repo.template(&format!("t{n}"), "v1", &[&format!("t{}:v1", n + 1)]);
    }
    repo.template("t66", "v1", &["Service"]).commit("Publish");
    let server = Server::start(&repo);
    let resolved = server.resolve("t0").json();
    let problems = resolved["dependencies"]
        .as_array()
        .unwrap()
        .iter()
        .map(|dependency| &dependency["problem"]);
    snapshot.value(
        "problems",
        Vec::from_iter(problems.filter(|problem| !problem.is_null())),
    );
}

#[test]
fn a_running_and_a_fresh_server_report_the_same_findings_for_a_long_chain_of_charts() {
    let repo = Repo::new();
    let add_charts = |numbers: std::ops::Range<usize>| {
        for n in numbers {
            repo.chart_with(
                &format!("c{n}"),
                "1.0.0",
                &[(&format!("c{}", n + 1), "1.0.0")],
            );
        }
        repo.commit("Publish");
    };
    repo.chart("c34", "1.0.0");
    add_charts(3..34);
    // This server embeds archives that it has already published. A new one reads them all from git.
    let running = Server::start(&repo);
    add_charts(0..3);
    running.sync();
    let too_long = "this chain is over the limit of 64 folders deep";
    let too_deep = "in the archive, this path is nested deeper than the limit of 64 folders";
    for server in [running, Server::start(&repo)] {
        for (n, rule, reason) in [
            (0, "too-large", too_long),
            (1, "too-large", too_long),
            (2, "path-unsafe", too_deep),
        ] {
            let findings = &server.version(&format!("c{n}"), "1.0.0")["findings"];
            assert_eq!(column(findings, "rule"), [rule]);
            assert_eq!(
                column(findings, "message"),
                [format!("c{n}:1.0.0 → c{}:1.0.0: {reason}", n + 1)]
            );
        }
        assert_eq!(server.version("c3", "1.0.0")["state"], "published");
    }
}

#[test]
fn a_cycle_that_is_longer_than_the_limit_on_a_chain_is_withheld() {
    let repo = Repo::new();
    for n in 0..70 {
        let next = format!("c{}", (n + 1) % 70);
        repo.chart_with(&format!("c{n}"), "1.0.0", &[(&next, "1.0.0")]);
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    for n in 0..70 {
        let findings = &server.version(&format!("c{n}"), "1.0.0")["findings"];
        assert_eq!(column(findings, "rule"), ["too-large"], "c{n}");
    }
}

#[test]
fn the_subcharts_of_a_skipped_version_do_not_count_towards_the_length_of_a_chain() {
    let repo = Repo::new();
    // Adds 21 charts that each depend on the next. The last one depends on `next`.
    let add_chain = |prefix: &str, version: &str, next: &str| {
        repo.chart_with(prefix, version, &[(&format!("{prefix}1"), "^1")]);
        for n in 1..20 {
            let dependency = format!("{prefix}{}", n + 1);
            repo.chart_with(&format!("{prefix}{n}"), "1.0.0", &[(&dependency, "^1")]);
        }
        repo.chart_with(&format!("{prefix}20"), "1.0.0", &[(next, "^1")]);
    };
    // Version 1.1.0 of `a`, `b` and `c` embeds a chart that is removed, so a range skips it. To
    // find that out from `top`, over 80 levels of subcharts have to be read.
    for (name, next) in [("a", "leaked"), ("b", "a"), ("c", "b")] {
        let removed = format!("{name}-leaked");
        repo.chart(name, "1.0.0")
            .chart("leaked", "1.0.0")
            .chart(&removed, "1.0.0");
        add_chain(name, "1.1.0", next);
        repo.chart_with(
            &format!("{name}20"),
            "1.0.0",
            &[(next, "^1"), (&removed, "^1")],
        )
        .commit("Publish");
        repo.write(
            &format!("types/{removed}/type.yaml"),
            "removed: {1.0.0: Leaked.}\n",
        )
        .commit("Remove");
    }
    add_chain("d", "1.0.0", "c");
    repo.commit("Publish");
    let running = Server::start(&repo);
    repo.chart_with("top", "1.0.0", &[("d", "^1")]);
    charthouse(&["check", repo.arg(), "--base", "HEAD"]).exits(0);
    repo.commit("Publish");
    running.sync();
    let archive = |server: &Server| server.archive("top", "1.0.0").is(200).body;
    assert_eq!(archive(&running), archive(&Server::start(&repo)));
}

#[test]
fn values_are_not_validated_against_defaults_over_a_limit() {
    let snapshot = Snapshot::new("limits/defaults");
    let repo = Repo::new();
    let aliases = (0..40).map(|n| format!("- {{name: part, version: 1.0.0, alias: a{n}}}\n"));
    let dependencies = format!("dependencies:\n{}", aliases.collect::<String>());
    let endless = "properties:\n  a: {default: {}, properties: {b: {$ref: '#/properties/a'}}}\n";
    repo.chart_at("types/app/1.0.0", "app", "1.0.0", &dependencies)
        .chart_at("types/app/1.0.0/charts/part", "part", "1.0.0", "")
        .write(
            "types/app/1.0.0/charts/part/values.yaml",
            format!("a: 1\n#{}\n", "x".repeat(MIB)),
        )
        .template("endless", "v1", &["Service"])
        .write("types/endless/v1/endless.jinja.schema", endless)
        .commit("Publish");
    let server = Server::start(&repo);
    let validate = |name| {
        server
            .post(&format!("/api/v1/types/{name}/1.0.0/validate"), "{}")
            .text()
    };
    snapshot.value("app", validate("app"));
    snapshot.value("endless", validate("endless"));
}

/// Renders each template, and asserts that it fails with an error that names the given limit.
fn assert_stopped_at_limit(name: &'static str, cases: &[(&str, &str)]) {
    let snapshot = Snapshot::new(name);
    let repo = Repo::new();
    for (n, (template, _)) in cases.iter().enumerate() {
        repo.write(
            &format!("types/t{n}/v1/t{n}.jinja"),
            template.replace("SELF", &format!("t{n}.jinja")),
        );
    }
    repo.commit("Publish");
    for (n, (_, limit)) in cases.iter().enumerate() {
        let run = charthouse(&["render", &format!("t{n}"), "-r", repo.arg()]).exits(1);
        assert_contains(&run.stderr, &[&format!("t{n}.jinja"), limit]);
        snapshot.command(&run);
    }
}

#[test]
fn one_template_is_stopped_at_each_limit() {
    const STEPS: &str = "1000000 steps";
    assert_stopped_at_limit(
        "limits/template",
        &[
            (
                "{% set n = namespace(a='x') %}{% for _ in range(40) %}{% set n.a = n.a ~ n.a %}{% endfor %}",
                STEPS,
            ),
            ("{{ 'x' * 10**10 }}", STEPS),
            ("{{ 'a\nb' | indent(9000000000) }}", STEPS),
            ("{{ 'x' * 5000000 }}", "4 MiB"),
            (
                "{% set n = namespace() %}{% set n.a = n %}{{ n | string }}",
                "64 MiB of stack",
            ),
        ],
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_of_one_template_step_is_limited() {
    const MEMORY: &str = "512 MiB of memory";
    assert_stopped_at_limit(
        "limits/memory",
        &[
            ("{{ '{:>9000000000}'.format(1) }}", MEMORY),
            ("{{ ''.join(['x' * 10**6] * 10**5) }}", MEMORY),
            ("{{ ('{0}' * 10**5).format('x' * 10**6) }}", MEMORY),
        ],
    );
}

#[test]
fn a_template_step_is_stopped_at_the_time_limit() {
    let template = "{% set n = namespace(a=[], b=[]) %}{% for _ in range(60) %}\
        {% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}{{ n.a == n.b }}";
    assert_stopped_at_limit("limits/time", &[(template, "10 seconds")]);
}

#[test]
fn a_rendering_is_stopped_at_each_limit() {
    let each = |count: usize, kind: &str| {
        format!(
            "resources:\n{{% for n in range({count} if env.name == 'release' else 0) %}}- {{name: r{{{{ n }}}}, type: {kind}}}\n{{% endfor %}}"
        )
    };
    // Nothing reads past the first document, so the padding costs no parsing.
    let padded = each(9, "SELF") + "---\n{{ ' ' * 4000000 }}";
    assert_stopped_at_limit(
        "limits/rendering",
        &[
            ("resources:\n- {name: a, type: SELF}", "32 levels"),
            (&each(2000, "SELF"), "2000 templates"),
            (&each(10_001, "A"), "10000 resources"),
            (&padded, "32 MiB"),
        ],
    );
}

#[test]
fn a_program_that_writes_too_much_is_stopped() {
    let snapshot = Snapshot::new("limits/program_output");
    let (repo, folder) = (Repo::new(), temp_dir());
    repo.chart("db", "1.0.0").commit("Publish");
    let helm = folder.path().join("helm");
    fs::write(&helm, "#!/bin/sh\nhead -c 34000000 /dev/zero\n").unwrap();
    fs::set_permissions(&helm, fs::Permissions::from_mode(0o755)).unwrap();
    let run = charthouse_with(&["render", "db", "-r", repo.arg()], |command| {
        command.env("CHARTHOUSE_HELM", &helm)
    });
    snapshot.command(&run.exits(1));
}

#[test]
fn check_survives_a_template_over_a_limit_and_the_server_does_not_run_it() {
    let snapshot = Snapshot::new("limits/template_in_check");
    let repo = Repo::new();
    let template = "resources: []\n{{ 'x' * 10**10 }}";
    repo.write("types/wide/v1/wide.jinja", template)
        .commit("Publish");
    let run = charthouse(&["check", repo.arg(), "--all"]);
    snapshot.command(&run);
    assert_contains(&run.stderr, &["wide.jinja:2", "limit of"]);
    let server = Server::start(&repo);
    assert_eq!(server.version("wide", "1.0.0")["state"], "published");
    server.get("/types/wide/1.0.0").is(200);
    server.post("/api/v1/types/wide/1.0.0/validate", "{}");
    assert!(!server.log().contains("limit of"));
}
