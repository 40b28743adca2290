//! Python syntax.

use super::{SyntaxError, text};

pub(crate) fn check(source: &str) -> Result<(), SyntaxError> {
    ruff_python_parser::parse_module(source)
        .map(drop)
        .map_err(|error| SyntaxError {
            at: Some(text::position(source, error.location.start().to_usize())),
            message: format!("this is not Python 3: {}", error.error),
            help: "correct it, or waive `python-syntax` if the template is Python 2".to_owned(),
        })
}
