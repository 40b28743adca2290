//! Tests the rules that a pull request triggers by changing a published type.

use super::*;

/// A rule, and a change that triggers it if the flag is set. The change is made to the type that
/// is named after the rule, which has the published version 1.0.0.
type Case = (&'static str, fn(&Repo, &str, bool));

/// Writes a file of a type.
fn write_file(repo: &Repo, name: &str, path: &str, content: &str) {
    repo.write(&format!("types/{name}/{path}"), content);
}

/// These cases share one repository.
#[rustfmt::skip]
pub(super) const TOGETHER: &[Case] = &[
    ("version-mutated", |repo, name, fails| write_file(repo, name, pick(fails, "1.0.0/a.md", "a.md"), "")),
    ("version-deleted", |repo, name, fails| {
        write_file(repo.remove(&format!("types/{name}")), name, "type.yaml", pick(fails, "", "removed: {1.0.0: A secret.}"));
    }),
    ("version-duplicate", |repo, name, fails| _ = repo.chart(name, pick(fails, "v1", "v2"))),
    ("version-restaged", |repo, name, fails| {
        repo.chart(name, "1.0.1").commit("Draft");
        write_file(repo, name, pick(fails, "1.0.1/a.md", "a.md"), "");
    }),
    ("settings-invalid", |repo, name, fails| write_file(repo, name, "type.yaml", pick(fails, "owner: [a]", "owners: [a]"))),
    ("name-invalid", |repo, name, fails| _ = repo.chart(&format!("{name}{}", pick(fails, "X", "x")), "1.0.0")),
    ("version-invalid", |repo, name, fails| _ = repo.chart(name, pick(fails, "two", "v2"))),
    ("file-ignored", |repo, name, fails| write_file(repo.chart(name, "1.0.1"), name, pick(fails, "1.0.1/Crds/a.md", "1.0.1/crds/a.md"), "")),
    ("kind-unknown", |repo, name, fails| write_file(repo, name, &format!("v2/{name}.{}", pick(fails, "txt", "jinja")), "")),
    ("path-unsafe", |repo, name, fails| {
        repo.chart(name, "v2").link(&format!("types/{name}/v2/link"), pick(fails, "../../../../README.md", "../1.0.0/README.md"));
    }),
    ("dependency-missing", |repo, name, fails| _ = repo.chart_with(name, "v2", &[("db", pick(fails, "^9", "^1"))])),
    ("dependency-withheld", |repo, name, fails| {
        set_greeting(repo.chart("part", "v1"), "part/v1", pick(fails, "a: b", "a")).chart_with(name, "v2", &[("part", "^1")]);
    }),
    ("dependency-cycle", |repo, name, fails| {
        repo.chart_with(name, "v2", &[("ring", "^1")]).chart_with("ring", "v1", &[(name, pick(fails, "^2", "^1"))]);
    }),
    ("subchart-out-of-range", |repo, name, fails| {
        repo.chart_with(name, "v2", &[("sub", pick(fails, "^2", "^1"))]).chart_at(&format!("types/{name}/v2/charts/sub"), "sub", "1.0.0", "");
    }),
    ("version-unknown", |repo, name, fails| write_file(repo, name, "type.yaml", pick(fails, "yanked: {1.0.9: Bad.}", "yanked: {1.0.0: Bad.}"))),
    ("removal-permanent", |repo, name, fails| write_file(repo, name, "type.yaml", pick(fails, "removed: {1.0.0: Bad.}", "yanked: {1.0.0: Bad.}"))),
    ("fix-missing", |repo, name, fails| _ = set_greeting(repo.chart(name, "1.1.0"), &format!("{name}/1.1.0"), pick(fails, "hello", "fixed"))),
    ("schema-dialect", |repo, name, fails| {
        let schema = pick(fails, "properties: {a: {type: int}}", "properties: {a: {type: integer}}");
        write_file(repo.template(name, "v2", &["Service"]), name, &format!("v2/{name}.jinja.schema"), schema);
    }),
    ("python-syntax", |repo, name, fails| write_file(repo, name, &format!("v2/{name}.py"), pick(fails, "print 'a'\n", "print('a')\n"))),
];

/// These cases affect the whole repository, so each has its own.
#[rustfmt::skip]
pub(super) const ALONE: &[Case] = &[
    ("history-rewritten", |repo, _, fails| _ = repo.write("charthouse.yaml", format!("historyStartsHere: {fails}"))),
    ("object-missing", |repo, name, fails| {
        repo.chart(name, "v2").commit("Add");
        let id = repo.git(&["rev-parse", &format!("HEAD:types/{name}/v2/Chart.yaml")]);
        if fails {
            repo.remove(&format!(".git/objects/{}/{}", &id[..2], &id[2..]));
        }
    }),
];

/// Returns the report for a pull request that makes each change in `cases`.
fn report_for(cases: &[Case], fails: bool) -> Value {
    let repo = quiet_registry();
    for name in cases.iter().map(|(rule, _)| *rule).chain(["db"]) {
        repo.chart(name, "1.0.0");
    }
    repo.commit("Publish");
    repo.git(&["switch", "--create", "pr"]);
    commit_on_main(&repo, |repo| {
        set_greeting(
            repo.chart("fix-missing", "1.0.1"),
            "fix-missing/1.0.1",
            "fixed",
        )
    });
    for (rule, change) in cases {
        change(&repo, rule, fails);
    }
    if !repo.git(&["status", "--porcelain"]).is_empty() {
        repo.commit("Change");
    }
    check(&repo, &["--head", "pr"])
}

#[test]
fn each_change_rule_is_reported_only_for_its_bad_change() {
    let snapshot = Snapshot::new("rules/changes");
    for cases in ALONE.chunks(1).chain([TOGETHER]) {
        let reports = [true, false].map(|fails| report_for(cases, fails));
        for (rule, _) in cases {
            let folder = pick(cases.len() > 1, format!("types/{rule}"), String::new());
            let findings = reports
                .each_ref()
                .map(|report| findings_below(report, &folder));
            assert_rule_pair(rule, &snapshot, findings);
        }
    }
}
