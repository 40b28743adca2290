//! Prints results and messages. All text is sanitized, so that a package can't control the
//! terminal.

use std::{
    collections::BTreeMap,
    fmt::Display,
    fs::File,
    io::{self, ErrorKind, Write},
    path::Path,
};

use anyhow::{Result, bail};
use charthouse_core::{Blob, Finding};
use serde::Serialize;

use super::snippets;
pub(super) use super::terminal::Colour;
pub(super) use crate::sys::text::{sanitize_char, sanitize_line};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// Human-readable text
    #[default]
    Text,
    /// JSON, for scripts
    Json,
    /// Annotations for GitHub Actions (`check` and `publish` only)
    Github,
    /// JUnit XML, for GitLab and other CI systems (`check` and `publish` only)
    Junit,
    /// A Markdown summary for a pull request (`check` and `publish` only)
    Markdown,
}

impl Format {
    pub(super) fn is_only_for_check_reports(self) -> bool {
        !matches!(self, Self::Text | Self::Json)
    }
}

pub(super) struct Output {
    pub(super) format: Format,
}

impl Output {
    pub(super) fn new(format: Format) -> Self {
        Self { format }
    }

    /// Prints `result` as JSON if that format was requested, and otherwise the text that `describe`
    /// writes.
    pub(super) fn print(
        &self,
        result: &impl Serialize,
        describe: impl FnOnce(&mut TextOutput),
    ) -> Result<()> {
        let mut text = TextOutput::default();
        match self.format {
            Format::Json => text.0 = serde_json::to_string_pretty(result)? + "\n",
            _ => describe(&mut text),
        }
        write(text.0.as_bytes())
    }

    /// Prints `result` if JSON was requested, and otherwise prints nothing.
    pub(super) fn print_json(&self, result: &impl Serialize) -> Result<()> {
        self.print(result, |_| {})
    }
}

pub(super) fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // A broken pipe is not an error: a reader such as `head` has read all that it needs.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            bail!("can't print the result: {error}")
        }
        _ => Ok(()),
    }
}

/// Appends `text` to the file at `path`, which is created if it is missing.
pub(super) fn append(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    file.write_all(text.as_bytes())
}

/// Prints a one-line note, warning or error to standard error.
pub(super) fn print_stderr(message: impl Display) {
    drop(writeln!(io::stderr(), "{}", sanitize_line(message)));
}

/// Human-readable output, built line by line.
#[derive(Default)]
pub(super) struct TextOutput(String);

impl TextOutput {
    pub(super) fn line(&mut self, line: impl Display) {
        self.0.push_str(sanitize_line(line).trim_end());
        self.0.push('\n');
    }

    /// Adds each finding followed by a blank line, with its source line if `sources` has the file.
    pub(super) fn findings(&mut self, findings: &[Finding], sources: &BTreeMap<String, Blob>) {
        self.0 += &snippets::render(findings, sources, Colour::for_stdout());
    }

    /// Starts a section with a blank line and a title.
    pub(super) fn heading(&mut self, title: &str) {
        self.line("");
        self.line(title);
    }

    /// Adds rows with aligned columns.
    pub(super) fn table<const N: usize>(
        &mut self,
        indent: &str,
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let rows: Vec<_> = rows.into_iter().collect();
        let width = |column: usize| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
        };
        let widths: [usize; N] = std::array::from_fn(|column| width(column).min(60));
        for row in &rows {
            let cells = row
                .iter()
                .zip(widths)
                .map(|(cell, width)| format!("{cell:width$}  "));
            self.line(format_args!("{indent}{}", cells.collect::<String>()));
        }
    }
}

/// Returns `value` as text, or an empty string for `None`.
pub(super) fn or_blank(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub(super) fn count(number: usize, singular: &str, plural: &str) -> String {
    format!("{number} {}", if number == 1 { singular } else { plural })
}
