//! Decides which pages an export has. The export discovers them by recording the links on each page
//! that it renders.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    Address, Page, Tab,
    source_plan::{SourceForm, SourcePlan},
};
use crate::api::Api;

/// Collects the links on one exported page.
pub(crate) struct LinkCollector {
    sources: Arc<SourcePlan>,
    links: Mutex<Vec<Address>>,
}

impl LinkCollector {
    pub(crate) fn new(sources: Arc<SourcePlan>) -> Self {
        Self {
            sources,
            links: Mutex::default(),
        }
    }

    pub(crate) fn into_links(self) -> Vec<Address> {
        self.links.into_inner()
    }

    /// Records and returns `target`, or its substitute if the export leaves `target` out.
    pub(super) fn record_link(&self, api: Api<'_>, target: Address) -> Address {
        let target = self.substitute(api, &target).map_or(target, Address::from);
        // A version's small source pages are written all at once, with its list of files.
        let is_small = matches!(&target.page, Page::Version(id, Tab::Source(_))
            if self.sources.form(id) == SourceForm::Small);
        if !is_small {
            self.links.lock().push(target.clone());
        }
        target
    }

    /// Returns the page to link to instead of `target`, if the export leaves `target` out.
    pub(super) fn substitute(&self, api: Api<'_>, target: &Address) -> Option<Page> {
        let Page::Version(id, tab) = &target.page else {
            return None;
        };
        let has_sources = || match self.sources.form(id) {
            SourceForm::Full => true,
            SourceForm::Small => {
                (api.snapshot.version(id)).is_some_and(|entry| entry.record.archive().is_some())
            }
            SourceForm::Omitted => false,
        };
        let is_parsed_back = || Address::parse(&target.path()).as_ref() == Some(target);
        let tab = match tab {
            Tab::Source(path) if !(has_sources() && is_usable_as_folder(path)) => Tab::Files,
            // A model with this id would collide with the `index.html` of the list of models.
            Tab::Model(id)
                if id.eq_ignore_ascii_case("index.html")
                    || !(is_usable_as_folder(id) && is_parsed_back()) =>
            {
                Tab::Models
            }
            Tab::Try => Tab::Overview,
            _ => return None,
        };
        Some(Page::Version(id.clone(), tab))
    }
}

/// Returns whether the package-supplied `text` can be part of the path of an exported page.
pub(super) fn is_usable_as_folder(text: &str) -> bool {
    is_safe_relative_path(text) && text.len() <= 512
}

/// Returns whether `path` stays inside the folder that it is joined to, and outside `.git`.
pub(crate) fn is_safe_relative_path(path: &str) -> bool {
    path.split('/').all(|segment| {
        !matches!(segment, "" | "." | "..")
            && !segment.eq_ignore_ascii_case(".git")
            && segment.len() <= 255
            && !segment.contains(|c: char| c == '\\' || c.is_control())
    })
}
