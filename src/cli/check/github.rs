//! Formats the report as workflow commands, which GitHub Actions shows next to the lines of a pull
//! request.
//!
//! The runner recognizes the older `##[command]` syntax anywhere in a line that is not already a
//! command. To prevent injection, text from a package is only printed inside our own commands.

use charthouse_core::{Finding, Level};

use super::text::summary_line;
use crate::{authoring::check::Report, cli::output::sanitize_line};

pub(super) fn render(report: &Report) -> String {
    let annotations: String = report.findings.iter().map(annotation).collect();
    let notice = |note: &String| format!("::notice title=branch::{}\n", escape(note));
    let notes: String = report.notes.iter().map(notice).collect();
    format!("{annotations}{notes}{}\n", summary_line(report))
}

fn annotation(finding: &Finding) -> String {
    let command = match finding.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Advice => "notice",
    };
    let mut properties = format!("title={}", finding.rule.id());
    // The job log shows only the message, so the message repeats the location.
    let mut location = String::new();
    if !finding.path.is_empty() {
        let file = escape(&finding.path)
            .replace(':', "%3A")
            .replace(',', "%2C");
        properties += &format!(",file={file}");
        properties.extend(finding.line.map(|line| format!(",line={line}")));
        properties.extend(finding.column.map(|column| format!(",col={column}")));
        location = format!("{}: ", escape(&finding.location()));
    }
    let (message, help) = (escape(&finding.message), escape(&finding.help));
    format!("::{command} {properties}::{location}{message}%0Ahelp: {help}\n")
}

fn escape(text: &str) -> String {
    sanitize_line(text).replace('%', "%25")
}
