//! Workflow commands, which GitHub Actions shows beside the lines of a pull request.
//!
//! The runner looks for its older `##[command]` form anywhere in a line that is not a command
//! already. So text from a package is printed only inside our own commands.

use super::text::verdict;
use crate::{
    check::Report,
    cli::output::one_line,
    domain::{Finding, Level},
};

pub(super) fn render(report: &Report) -> String {
    let annotations: String = report.findings.iter().map(annotation).collect();
    let notice = |note: &String| format!("::notice title=branch::{}\n", data(note));
    let notes: String = report.notes.iter().map(notice).collect();
    format!("{annotations}{notes}{}\n", verdict(report))
}

fn annotation(finding: &Finding) -> String {
    let command = match finding.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Advice => "notice",
    };
    let mut properties = format!("title={}", finding.rule.id());
    // The job's log shows only the message, so that has the place too.
    let mut place = String::new();
    if !finding.path.is_empty() {
        let file = data(&finding.path).replace(':', "%3A").replace(',', "%2C");
        properties += &format!(",file={file}");
        properties.extend(finding.line.map(|line| format!(",line={line}")));
        properties.extend(finding.column.map(|column| format!(",col={column}")));
        place = format!("{}: ", data(&finding.place()));
    }
    let (message, help) = (data(&finding.message), data(&finding.help));
    format!("::{command} {properties}::{place}{message}%0Ahelp: {help}\n")
}

fn data(text: &str) -> String {
    one_line(text).replace('%', "%25")
}
