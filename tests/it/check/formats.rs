//! Tests the output formats of `charthouse check`.

use std::fs;

use crate::support::*;

const SPECIAL_CHARACTERS: &str = "\x1b[2J\u{9b}\r::stop-commands::x ##[group] %0A ]]> <img src=x> & \" @team [a](http://example.com) \u{ffff}";

/// Returns a registry where `web:1.0.0` and a chart that uses it are published, and `web:1.0.1` is
/// in the work tree.
fn pull_request() -> Repo {
    let repo = Repo::new();
    repo.chart("web", "1.0.0")
        .chart_with("shop", "1.0.0", &[("web", "^1")])
        .commit("Add two");
    repo.chart("web", "1.0.1");
    repo
}

fn pull_request_with_error() -> Repo {
    let repo = pull_request();
    repo.write(
        "types/web/1.0.1/templates/a.yaml",
        "a: 1\r\nb: {{ end }}\r\n",
    );
    repo
}

/// Returns a pull request with text that needs escaping in a source line, in file names and in a
/// diff.
fn pull_request_with_special_characters() -> Repo {
    let repo = pull_request();
    repo.write(
        "types/web/1.0.1/templates/a,b::c%<i>&\".yaml",
        format!("{{{{ end }}}}{SPECIAL_CHARACTERS}"),
    )
    .write(
        "types/web/1.0.1/notes.txt",
        format!("```\n````\r`````\n</details>\n{SPECIAL_CHARACTERS}"),
    )
    .write(
        &format!("types/web/```\n{}/a", SPECIAL_CHARACTERS.replace('/', "")),
        "a",
    );
    repo
}

fn check(repo: &Repo, format: &str) -> Run {
    charthouse(&["check", repo.arg(), "--format", format])
}

fn html(markdown: &str) -> String {
    let mut options = comrak::Options::default();
    options.render.r#unsafe = true;
    options.extension.autolink = true;
    comrak::markdown_to_html(markdown, &options)
}

#[test]
fn text_shows_the_source_then_versions_dependents_and_the_result() {
    let snapshot = Snapshot::new("check/formats_text");
    let run = check(&pull_request_with_error(), "text").exits(1);
    snapshot.command(&run);
    assert_contains(
        run.stdout,
        &[
            "error[template-syntax]",
            "types/web/1.0.1/templates/a.yaml:2:",
        ],
    );
}

#[test]
fn the_text_report_is_one_line_if_nothing_changed() {
    let snapshot = Snapshot::new("check/formats_no_change");
    let repo = pull_request();
    repo.commit("Add web");
    let run = check(&repo, "text").exits(0);
    assert_eq!(run.stdout.lines().count(), 1);
    snapshot.command(&run);
    snapshot.command(&check(&repo, "junit").exits(0));
}

#[test]
fn no_format_prints_a_control_character() {
    let repo = pull_request_with_special_characters();
    for format in ["text", "github", "junit", "markdown"] {
        let text = check(&repo, format).exits(1).stdout;
        assert_contains(&text, &["stop-commands"]);
        assert!(
            text.chars().all(|c| c == '\n' || !c.is_control()),
            "{text:?}"
        );
    }
}

#[test]
fn github_gets_one_command_for_each_finding() {
    let repo = pull_request_with_special_characters();
    let findings = column(&check(&repo, "json").json()["findings"], "rule");
    let text = check(&repo, "github").exits(1).stdout;
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines.len(), findings.len() + 1, "{text}");
    for (line, rule) in lines.iter().zip(findings) {
        let starts = ["error", "warning", "notice"].map(|level| format!("::{level} title={rule},"));
        assert!(starts.iter().any(|start| line.starts_with(start)), "{line}");
    }
    assert_contains(
        &text,
        &[
            "templates/a%2Cb%3A%3Ac%25<i>&\".yaml,line=1,col=",
            "%250A",
            "%0Ahelp: ",
        ],
    );
}

#[test]
fn junit_is_xml_in_which_only_errors_fail() {
    let Some(xmllint) = tool("xmllint") else {
        return;
    };
    let snapshot = Snapshot::new("check/formats_junit");
    let repo = pull_request_with_special_characters();
    repo.write("types/shop/type.yaml", "removed: {1.0.0: It leaked.}\n");
    let levels = column(&check(&repo, "json").json()["findings"], "level");
    let errors = levels.iter().filter(|level| *level == "error").count();
    assert!(0 < errors && errors < levels.len(), "{levels:?}");
    repo.write("report.xml", check(&repo, "junit").exits(1).stdout);
    let query = "concat(count(//testcase), ' ', //@tests, ' ', count(//failure), ' ', //@failures)";
    let counts = Run::of(isolated(xmllint, repo.path()).args(["--xpath", query, "report.xml"]));
    let cases = levels.len();
    assert_eq!(
        counts.exits(0).stdout.trim(),
        format!("{cases} {cases} {errors} {errors}")
    );
    snapshot.command(&check(&pull_request(), "junit").exits(0));
}

#[test]
fn markdown_has_the_diff_against_the_predecessor() {
    let snapshot = Snapshot::new("check/formats_markdown");
    let repo = pull_request_with_error();
    repo.write("types/web/1.0.1/logo.png", b"\x89PNG\0")
        .remove("types/web/1.0.1/README.md");
    snapshot.command(&check(&repo, "markdown").exits(1));
}

#[test]
fn markdown_puts_text_from_packages_in_code_spans_or_blocks() {
    let page = html(
        &check(&pull_request_with_special_characters(), "markdown")
            .exits(1)
            .stdout,
    );
    assert_contains(&page, &["@team", "&lt;img", "&lt;/details"]);
    let outside = page
        .split("<code")
        .map(|part| part.split_once("</code>").map_or(part, |halves| halves.1));
    let outside: String = outside.collect();
    for mark in ["@", "img", "<a", "<i>", "stop-commands", "`"] {
        assert!(!outside.contains(mark), "{mark} in {page}");
    }
    assert_eq!(page.matches("</details>").count(), 1);
}

#[test]
fn long_markdown_is_truncated_with_a_note() {
    let repo = pull_request();
    for patch in 1..30 {
        let lines = format!(
            "{}\n{}",
            "`".repeat(5000),
            format!("é {patch}\n").repeat(2000)
        );
        repo.chart("web", &format!("1.0.{patch}"))
            .write(&format!("types/web/1.0.{patch}/{patch}.txt"), lines);
    }
    for file in 0..400 {
        repo.write(&format!("types/web/bad-{file}/a"), "a");
    }
    let text = check(&repo, "markdown").exits(1).stdout;
    assert!((50_000..=60_000).contains(&text.len()), "{}", text.len());
    let page = html(&text);
    assert_contains(
        &page,
        &[
            "prints them all",
            "more lines.</em>",
            "more versions.</em>",
            "[cut to fit]",
        ],
    );
    assert_eq!(
        page.matches("<details>").count(),
        page.matches("</details>").count()
    );
}

#[test]
fn the_summary_file_is_appended_to_regardless_of_the_format() {
    let snapshot = Snapshot::new("check/formats_unwritable_summary");
    let (repo, folder) = (pull_request_with_error(), temp_dir());
    let file = folder.path().join("summary.md");
    let run = |path| {
        charthouse(&[
            "check",
            repo.arg(),
            "--format",
            "json",
            "--summary",
            arg(path),
        ])
    };
    for _ in 0..2 {
        assert_eq!(run(&file).exits(1).json()["ok"], false);
    }
    assert_eq!(
        fs::read_to_string(&file).unwrap(),
        check(&repo, "markdown").stdout.repeat(2)
    );
    snapshot.command(&run(folder.path()).exits(2));
}

#[test]
fn other_commands_reject_the_formats_of_check() {
    let snapshot = Snapshot::new("check/formats_other_commands");
    for format in ["github", "junit", "markdown"] {
        let run = charthouse(&["list", "--format", format]).exits(2);
        assert_eq!(run.stdout, "");
        snapshot.command(&run);
    }
}
