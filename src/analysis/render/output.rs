//! The result of rendering.

use super::place::Place;

#[derive(Debug, Default)]
pub(crate) struct Output {
    pub(crate) text: String,
    /// With a source map, where each line was written, followed by the calls that led there.
    pub(crate) origins: Vec<Vec<Place>>,
    /// What was left out without failing.
    pub(crate) warnings: Vec<String>,
    /// Whether it has placeholders for the time, random data or keys.
    pub(crate) has_placeholders: bool,
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}
