//! Printing. Text from a package must not be able to drive the terminal.

use std::{
    fmt::Display,
    io::{self, ErrorKind, Write},
};

use anyhow::{Result, bail};
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// For people
    #[default]
    Text,
    /// For programs
    Json,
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
            Format::Text => describe(&mut text),
        }
        write(text.0.as_bytes())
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
    let harmless = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    };
    text.to_string().chars().map(harmless).collect()
}

/// Output for people, built line by line.
#[derive(Default)]
pub(super) struct Text(String);

impl Text {
    pub(super) fn line(&mut self, line: impl Display) {
        self.0.push_str(one_line(line).trim_end());
        self.0.push('\n');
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
