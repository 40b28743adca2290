//! Compares whole outputs with the snapshots in `tests/it/snapshots/`.
//!
//! After changing a message, run the tests with `INSTA_UPDATE=always` and review the diff. Never
//! record the text of another program, such as git, Helm or Python, because it varies by version.

use std::{cell::RefCell, env, sync::LazyLock, thread};

use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::Value;

use super::{Response, Run, Server, arg};

/// Collects the outputs of one test, and compares them with the stored file when it is dropped.
pub(crate) struct Snapshot {
    name: &'static str,
    entries: RefCell<Vec<String>>,
}

impl Snapshot {
    /// Starts the snapshot `tests/it/snapshots/<name>.snap`. The name has the form `topic/case`.
    pub(crate) fn new(name: &'static str) -> Self {
        Self {
            name,
            entries: RefCell::default(),
        }
    }

    /// Records a command's arguments, exit code, standard output and standard error.
    pub(crate) fn command(&self, run: &Run) {
        let mut entry = format!("$ {}\nexit code: {}", run.command, run.status);
        for (stream, text) in [("stdout", &run.stdout), ("stderr", &run.stderr)] {
            if !text.is_empty() {
                let text = text.strip_suffix('\n').unwrap_or(text);
                entry += &format!("\n--- {stream}\n{text}");
            }
        }
        self.push(entry);
    }

    /// Records a response's request line, status and body. A JSON body is indented.
    pub(crate) fn response(&self, response: &Response) {
        let body = match serde_json::from_slice::<Value>(&response.body) {
            Ok(json) => format!("{json:#}"),
            Err(_) => response.text(),
        };
        let (request, status) = (response.request_line(), response.status);
        self.push(format!("> {request}\nstatus: {status}\n{body}"));
    }

    /// Asserts that `response` is a problem document with this status and code, and records it.
    #[track_caller]
    pub(crate) fn problem(&self, response: Response, status: u16, code: &str) {
        self.response(&response);
        response.problem(status, code);
    }

    /// Records a value under a heading: a string as it is, and anything else as YAML.
    pub(crate) fn value(&self, heading: &str, value: impl Serialize) {
        let text = match serde_json::to_value(value).unwrap() {
            Value::String(text) => text,
            other => serde_yaml::to_string(&other).unwrap(),
        };
        self.push(format!("# {heading}\n{text}"));
    }

    /// Records the text of some HTML without its tags. For a whole page, that is the text of
    /// `<main>`.
    pub(crate) fn page(&self, heading: &str, html: &str) {
        static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^>]*>").unwrap());
        // A fragment may begin in the middle of a tag.
        let html = html.split_once("<main").map_or(html, |(_, rest)| rest);
        let html = html.split_once('>').map_or(html, |(_, rest)| rest);
        let html = html.split_once("</main>").map_or(html, |(main, _)| main);
        let text = TAG.replace_all(html, " ");
        let lines = text
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
        self.value(
            heading,
            Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n"),
        );
    }

    /// Records the warnings and errors that a server has logged. A retry repeats its lines, so
    /// each line is recorded once.
    pub(crate) fn warnings(&self, server: &Server) {
        let mut lines = Vec::new();
        let log = server.log();
        for (_time, line) in log.lines().filter_map(|line| line.split_once(' ')) {
            let line = line.trim_start();
            if (line.starts_with("WARN") || line.starts_with("ERROR")) && !lines.contains(&line) {
                lines.push(line);
            }
        }
        self.value("warnings in the server's log", lines.join("\n"));
    }

    fn push(&self, entry: String) {
        let entry = mask(entry.trim_end_matches('\n'));
        self.entries.borrow_mut().push(entry);
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if thread::panicking() {
            return;
        }
        let entries = self.entries.take();
        assert!(!entries.is_empty(), "{} recorded nothing", self.name);
        let (topic, case) = self.name.split_once('/').expect("a name like topic/case");
        insta::with_settings!({
            snapshot_path => format!("../snapshots/{topic}"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            insta::assert_snapshot!(case, entries.join("\n\n"));
        });
    }
}

/// Replaces what differs between runs or machines, and makes control characters visible.
fn mask(text: &str) -> String {
    static MASKS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
        let roots = [env::temp_dir().canonicalize().unwrap(), env::temp_dir()];
        let roots = roots.map(|root| regex::escape(arg(&root).trim_end_matches('/')));
        let folder = format!("(?:{})/charthouse-test-[[:alnum:]]{{6}}", roots.join("|"));
        [
            (folder.as_str(), "[TEMP]"),
            // The cache names an index after the hash of a temporary path.
            ("/indexes/[0-9a-f]{32}/", "/indexes/[KEY]/"),
            // The default data folder is named after its source, which is a temporary path.
            (
                "/share/charthouse/[^/]+-[0-9a-f]{16}/",
                "/share/charthouse/[SOURCE]/",
            ),
            (r"(127\.0\.0\.1[:_])\d{5}", "${1}[PORT]"),
            (r"[A-Z][a-z ]+ \(os error \d+\)", "[OS ERROR]"),
        ]
        .map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement))
    });
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap());
    static CONTROL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{Cc}--\n\t]").unwrap());

    let mut text = text.to_owned();
    for (pattern, replacement) in &*MASKS {
        text = pattern.replace_all(&text, *replacement).into_owned();
    }
    // Commits have fixed dates, which stay in the snapshot. Only the current time is masked.
    let text = TIME.replace_all(&text, |captures: &Captures<'_>| {
        let age = captures[0]
            .parse()
            .map(|time| Timestamp::now().duration_since(time));
        match age {
            Ok(age) if age.abs() < SignedDuration::from_hours(24) => "[NOW]".to_owned(),
            _ => captures[0].to_owned(),
        }
    });
    let escape = |captures: &Captures<'_>| captures[0].escape_default().to_string();
    CONTROL.replace_all(&text, escape).into_owned()
}
