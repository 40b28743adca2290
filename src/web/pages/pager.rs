//! The navigation links between the parts of a long page.

use askama::Template;

use super::{Address, Page, Site};
use crate::api::{Problem, ProblemCode};

/// The links to a page's parts. Templates insert it with `{{ pager|safe }}`. It is empty for a page
/// with one part.
#[derive(Template)]
#[template(path = "pager.html")]
pub(super) struct Pager {
    pub(super) current: usize,
    pub(super) parts: usize,
    /// The numbers and links of the first part, the last part and those near the current one.
    links: Vec<(usize, String)>,
}

impl Pager {
    /// Creates the pager for `page`, which has `parts` parts. Fails if part `current` doesn't
    /// exist.
    pub(super) fn new(
        site: Site<'_>,
        page: &Page,
        current: usize,
        parts: usize,
    ) -> Result<Self, Problem> {
        if current > parts.max(1) {
            return Err(Problem::new(
                ProblemCode::NotFound,
                format!("this page has no part {current}"),
            ));
        }
        let shown = (1..=parts).filter(|part| {
            parts > 1 && (*part == 1 || *part == parts || part.abs_diff(current) <= 4)
        });
        let links = shown.map(|part| {
            (
                part,
                site.link(Address {
                    page: page.clone(),
                    part,
                }),
            )
        });
        Ok(Self {
            current,
            parts,
            links: links.collect(),
        })
    }
}
