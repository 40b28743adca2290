//! Compares the output of templates with what Helm gave for them.
//!
//! Each file in `cases` has comments, blank lines and cases. A case is a template on one line, in
//! which `⏎` stands for a line break. The next line is `= ` and the output, or `! ` and Helm's
//! error. To fill in the missing results, set `CHARTHOUSE_RECORD_WITH_HELM` to the path of Helm.

use std::{
    collections::HashSet,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use bstr::ByteSlice as _;
use charthouse_gotemplate::{Environment, function_names};

use crate::support::{FILES, VALUES, render_in};

fn case_files() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/cases");
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn is_result(line: &str) -> bool {
    line.starts_with("= ") || line.starts_with("! ")
}

/// Returns each line of a file other than the results, and the result that follows it.
fn entries(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut lines = text.lines().peekable();
    std::iter::from_fn(move || Some((lines.next()?, lines.next_if(|line| is_result(line)))))
}

fn is_case(line: &str) -> bool {
    !line.is_empty() && !line.starts_with("# ")
}

fn show(output: &[u8]) -> String {
    format!("= {:?}", output.as_bstr())
}

fn run_helm(helm: &str, template: &str) -> String {
    let chart = tempfile::tempdir().unwrap();
    let wrapper = r#"out: "{{ include "chart/templates/_case" . | printf "%x" }}""#;
    let own = [
        ("Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0"),
        ("values.yaml", VALUES),
        ("templates/_case", template),
        ("templates/out.yaml", wrapper),
    ];
    for (path, content) in own
        .map(|(path, text)| (path, text.as_bytes()))
        .iter()
        .chain(FILES)
    {
        let path = chart.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let mut command = Command::new(helm);
    command.env("TZ", "UTC").arg("template").arg(chart.path());
    let output = command.output().unwrap();
    if output.status.success() {
        let digits = output.stdout.split_str("\"").nth(1).unwrap();
        return show(&hex::decode(digits).unwrap());
    }
    let stderr = output.stderr.to_str_lossy();
    let error = stderr.lines().take_while(|line| !line.is_empty()).last();
    format!("! {:.100}", error.unwrap().trim())
}

fn record(helm: &str, path: &Path) {
    let mut recorded = String::new();
    for (line, result) in entries(&fs::read_to_string(path).unwrap()) {
        recorded += &format!("{line}\n");
        if is_case(line) {
            let run = || run_helm(helm, &line.replace('⏎', "\n"));
            recorded += &format!("{}\n", result.map_or_else(run, str::to_owned).trim_end());
        }
    }
    fs::write(path, recorded).unwrap();
}

#[test]
fn templates_give_what_helm_gave() {
    let mut differences = Vec::new();
    for path in case_files() {
        if let Ok(helm) = env::var("CHARTHOUSE_RECORD_WITH_HELM") {
            record(&helm, &path);
        }
        let text = fs::read_to_string(&path).unwrap();
        for (case, expected) in entries(&text).filter(|(line, _)| is_case(line)) {
            let expected = expected.unwrap_or("no result is recorded");
            match render_in(&Environment::real(), &case.replace('⏎', "\n")) {
                Ok(output) if show(&output) == expected => {}
                Err(_) if expected.starts_with('!') => {}
                Ok(output) => {
                    differences.push((case.to_owned(), expected.to_owned(), show(&output)))
                }
                Err(error) => {
                    differences.push((case.to_owned(), expected.to_owned(), format!("! {error}")))
                }
            }
        }
    }
    for (case, helm, ours) in &differences {
        eprintln!("{case}\n  Helm {helm}\n  ours {ours}");
    }
    assert_eq!(differences.len(), 0);
}

/// These came after the version of Helm that records the cases, so `time.rs` tests them.
const NEWER_FUNCTIONS: &str = "mustToDuration durationSeconds durationMilliseconds \
    durationMicroseconds durationNanoseconds durationMinutes durationHours durationDays \
    durationWeeks durationRoundTo durationTruncateTo";

#[test]
fn every_function_has_a_recorded_case() {
    let mut words: HashSet<_> = NEWER_FUNCTIONS.split(' ').map(str::to_owned).collect();
    for path in case_files() {
        let text = fs::read_to_string(path).unwrap();
        for (case, _) in entries(&text).filter(|(line, _)| is_case(line)) {
            let split = case.split(|c: char| !c.is_alphanumeric() && !"_.$\"".contains(c));
            words.extend(split.map(str::to_owned));
        }
    }
    let missing: Vec<_> = function_names()
        .filter(|name| !words.contains(*name))
        .collect();
    assert_eq!(missing, [""; 0]);
}
