//! A place in a chart's templates.

use std::{collections::HashMap, fmt};

use charthouse_core::Position;
use charthouse_gotemplate::Frame;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Place {
    /// The file, relative to the chart. It is null in text that was passed to `tpl`.
    pub(crate) path: Option<String>,
    pub(crate) line: u32,
    pub(crate) column: u32,
    /// The name of the `define` that it is in.
    pub(crate) template: Option<String>,
    /// The text of the line. It is empty in text that was passed to `tpl`, which may be a secret.
    pub(crate) source: String,
}

/// The path in the chart for each name that templates know a file by. They differ for subcharts,
/// whose names have their aliases in place of their folders.
pub(super) type PathsByName<'a> = HashMap<&'a str, String>;

impl Place {
    pub(super) fn of_frames(frames: Vec<Frame>, paths: &PathsByName<'_>) -> Vec<Self> {
        let place = |frame: Frame| Self {
            source: if frame.file.is_some() {
                frame.line
            } else {
                String::new()
            },
            path: frame.file.and_then(|name| paths.get(&*name).cloned()),
            line: frame.position.line,
            column: frame.position.column,
            template: frame.template,
        };
        frames.into_iter().map(place).collect()
    }

    /// Returns the innermost place of `chain` that is in a file, and not in text given to `tpl`.
    pub(crate) fn first_in_file(chain: &[Self]) -> Option<&Self> {
        chain.iter().find(|place| place.path.is_some())
    }

    pub(crate) fn position(&self) -> Position {
        Position {
            line: self.line,
            column: self.column,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{path}:{}:{}", self.line, self.column),
            None => write!(f, "line {} of the text given to `tpl`", self.line),
        }
    }
}
