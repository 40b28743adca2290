//! The links between the parts of a long page.

use askama::Template;

use super::{Address, Page, Site};
use crate::api::{Code, Problem};

/// Write it with `{{ pager|safe }}`. A page of one part shows nothing.
#[derive(Template)]
#[template(path = "pager.html")]
pub(super) struct Pager {
    open: usize,
    /// The first, the last, and those near the open one.
    links: Vec<(usize, String)>,
}

impl Pager {
    /// Fails if `page`, which has `parts`, has no part `open`.
    pub(super) fn new(
        site: Site<'_>,
        page: &Page,
        open: usize,
        parts: usize,
    ) -> Result<Self, Problem> {
        if open > parts.max(1) {
            return Err(Problem::new(
                Code::NotFound,
                format!("this page has no part {open}"),
            ));
        }
        let shown = (1..=parts)
            .filter(|part| parts > 1 && (*part == 1 || *part == parts || part.abs_diff(open) <= 4));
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
            open,
            links: links.collect(),
        })
    }
}
