//! A failure to render, with where it happened and the value that caused it.

use charthouse_syntax::Position;

use crate::fault::{ErrorKind, Fault, Limit};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct RenderError {
    pub kind: ErrorKind,
    pub message: String,
    pub help: String,
    /// Where it happened, followed by the calls that led there. A deep recursion keeps only both
    /// ends. It is empty if a limit was reached outside any template.
    pub frames: Vec<Frame>,
    pub value: Option<Box<ValueConcerned>>,
}

/// A place in a template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The name of the file, or `None` in text that was passed to `tpl`.
    pub file: Option<String>,
    /// The `define` that the place is in.
    pub template: Option<String>,
    pub position: Position,
    /// The text of the line, shortened if it is very long.
    pub line: String,
}

impl Frame {
    pub(crate) fn size(&self) -> usize {
        let texts = self.file.iter().chain(&self.template).chain([&self.line]);
        size_of::<Self>() + texts.map(String::len).sum::<usize>()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueConcerned {
    /// How the template refers to it, such as `$image.tag`.
    pub expression: String,
    /// Its type, such as "nil" or "a string". The value itself may be a secret.
    pub description: String,
    /// Its keys in the release's values, if it comes from there. A list index is a number.
    pub path: Option<Vec<String>>,
}

impl RenderError {
    pub(crate) fn new(fault: Fault, frames: Vec<Frame>, value: Option<ValueConcerned>) -> Self {
        Self {
            kind: fault.0.kind,
            message: fault.0.message,
            help: fault.0.help,
            frames,
            value: value.map(Box::new),
        }
    }
}

impl From<Limit> for RenderError {
    fn from(limit: Limit) -> Self {
        Self::new(limit.into(), Vec::new(), None)
    }
}
