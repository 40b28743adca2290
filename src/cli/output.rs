//! Printing. Text from a package must not be able to drive the terminal.

use std::{
    collections::BTreeMap,
    env,
    fmt::Display,
    io::{self, ErrorKind, IsTerminal, Write},
};

use anyhow::{Result, bail};
use serde::Serialize;

use super::snippets;
use crate::domain::{Blob, Finding};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// For people
    #[default]
    Text,
    /// For programs
    Json,
    /// Annotations for GitHub Actions (`check` only)
    Github,
    /// JUnit XML, for GitLab and other CI systems (`check` only)
    Junit,
    /// A summary for a pull request (`check` only)
    Markdown,
}

impl Format {
    pub(super) fn is_only_for_check(self) -> bool {
        !matches!(self, Self::Text | Self::Json)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Colour {
    On,
    Off,
}

impl Colour {
    fn of_stdout() -> Self {
        let is_unwanted = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|name| name == "dumb");
        if io::stdout().is_terminal() && !is_unwanted {
            Self::On
        } else {
            Self::Off
        }
    }
}

pub(super) struct Output {
    pub(super) format: Format,
}

impl Output {
    pub(super) fn new(format: Format) -> Self {
        Self { format }
    }

    /// Prints `result` as JSON, or else what `describe` writes.
    pub(super) fn print(
        &self,
        result: &impl Serialize,
        describe: impl FnOnce(&mut Text),
    ) -> Result<()> {
        let mut text = Text::default();
        match self.format {
            Format::Json => text.0 = serde_json::to_string_pretty(result)? + "\n",
            _ => describe(&mut text),
        }
        write(text.0.as_bytes())
    }

    /// Prints `result` if JSON is asked for, and otherwise nothing.
    pub(super) fn print_json(&self, result: &impl Serialize) -> Result<()> {
        self.print(result, |_| {})
    }
}

pub(super) fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            bail!("can't print the result: {error}")
        }
        _ => Ok(()),
    }
}

/// Tells the user something that is not the result.
pub(super) fn say(words: impl Display) {
    drop(writeln!(io::stderr(), "{}", one_line(words)));
}

/// `text` with each control character made harmless.
pub(super) fn one_line(text: impl Display) -> String {
    let flat = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        _ => harmless(c),
    };
    text.to_string().chars().map(flat).collect()
}

/// Replaces a character that could drive a terminal, end a line, or reorder the text around it.
pub(super) fn harmless(c: char) -> char {
    let moves_text = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if moves_text || (c.is_control() && c != '\t') {
        char::REPLACEMENT_CHARACTER
    } else {
        c
    }
}

/// Output for people, built line by line.
#[derive(Default)]
pub(super) struct Text(String);

impl Text {
    pub(super) fn line(&mut self, line: impl Display) {
        self.0.push_str(one_line(line).trim_end());
        self.0.push('\n');
    }

    /// Each finding with its source line, if `sources` has its path, and a blank line after it.
    pub(super) fn findings(&mut self, findings: &[Finding], sources: &BTreeMap<String, Blob>) {
        self.0 += &snippets::render(findings, sources, Colour::of_stdout());
    }

    /// Starts a part with a blank line and a title.
    pub(super) fn heading(&mut self, title: &str) {
        self.line("");
        self.line(title);
    }

    /// Rows with their columns lined up.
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

/// The text of `value`, or nothing.
pub(super) fn or_blank(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
