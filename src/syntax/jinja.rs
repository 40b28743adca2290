//! Jinja, as Deployment Manager runs it.

use minijinja::{AutoEscape, Environment};

use super::{Position, SyntaxError, text};

/// An environment that reads templates as Jinja2 does, with Python's methods on strings and maps.
pub(crate) fn environment<'source>() -> Environment<'source> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment
}

pub(crate) fn check(source: &str) -> Result<(), SyntaxError> {
    let environment = environment();
    let Err(error) = environment.template_from_str(source) else {
        return Ok(());
    };
    let line = error.line().and_then(|line| u32::try_from(line).ok());
    Err(SyntaxError {
        at: (error
            .range()
            .map(|range| text::position(source, range.start)))
        .or(line.map(|line| Position { line, column: 1 })),
        message: error
            .detail()
            .unwrap_or("this is not valid Jinja")
            .to_owned(),
        help: "correct the Jinja here, and see that every block and `{{` above is closed"
            .to_owned(),
    })
}
