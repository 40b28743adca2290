//! The page for a request that failed before its page could be rendered. It needs no snapshot.

use askama::Template;

use super::{View, bare::BarePage};
use crate::api::{Problem, ProblemCode};

/// How far the first sync has come.
#[derive(Clone, Copy)]
pub(crate) struct IndexingProgress {
    pub(crate) validated: usize,
    /// The number of versions, which is zero until history has been read.
    pub(crate) total: usize,
    pub(crate) seconds: i64,
    pub(crate) has_failed: bool,
}

#[derive(Template)]
#[template(path = "refusal.html")]
pub(crate) struct RefusalPage<'a> {
    pub(crate) problem: &'a Problem,
    /// The relative URL from the page to the folder that has the home page and the assets.
    pub(crate) root: &'a str,
    /// False if the reader may not have the style sheet and the script.
    pub(crate) has_assets: bool,
    /// Whether the request sent a form, which a reload by the page itself would lose.
    pub(crate) is_post: bool,
    pub(crate) progress: Option<IndexingProgress>,
}

impl RefusalPage<'_> {
    fn is_temporary(&self) -> bool {
        matches!(self.problem.code, ProblemCode::NotReady | ProblemCode::Busy)
    }

    fn reloads(&self) -> bool {
        self.is_temporary() && !self.is_post
    }

    pub(crate) fn html(&self) -> Result<String, Problem> {
        let page = BarePage {
            root: self.root,
            has_assets: self.has_assets,
            reloads: self.reloads(),
            view: &View::new(format!("{} · Charthouse", self.problem.title), self)?,
        };
        page.html()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_is_shown_and_only_a_page_without_a_form_reloads() {
        for is_post in [false, true] {
            let page = RefusalPage {
                problem: &Problem::new(ProblemCode::NotReady, ""),
                root: "",
                has_assets: true,
                is_post,
                progress: Some(IndexingProgress {
                    validated: 3,
                    total: 8,
                    seconds: 1,
                    has_failed: false,
                }),
            };
            let html = page.html().unwrap();
            assert!(html.contains("max=\"8\" value=\"3\"") && html.contains("3 of 8 versions"));
            assert_eq!(html.contains("refresh"), !is_post);
            assert_eq!(html.contains("retried"), !is_post);
        }
    }
}
