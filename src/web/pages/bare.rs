//! The frame of the pages that say nothing about the registry as a whole: those that are rendered
//! without a snapshot, and those that an export has too many of for the full layout.

use askama::Template;

use super::{ASSETS, CONTENT_SECURITY_POLICY, View};
use crate::api::{Problem, ProblemCode};

#[derive(Template)]
#[template(path = "bare.html")]
pub(super) struct BarePage<'a> {
    /// The relative URL from the page to the folder that has the home page and the assets.
    pub(super) root: &'a str,
    /// False if the reader may not have the style sheet and the script.
    pub(super) has_assets: bool,
    /// Whether a browser without JavaScript loads the page again after a moment.
    pub(super) reloads: bool,
    pub(super) view: &'a View,
}

impl BarePage<'_> {
    pub(super) fn html(&self) -> Result<String, Problem> {
        (self.render()).map_err(|error| Problem::new(ProblemCode::Internal, error))
    }
}
