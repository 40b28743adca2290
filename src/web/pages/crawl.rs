//! Decides which pages an export has. The export discovers them by recording the links on each page
//! that it renders.

use parking_lot::Mutex;

use super::{Address, Page, Tab};
use crate::api::Api;

/// Which versions get pages for their source files.
#[derive(Clone, Copy, Default)]
pub(crate) enum SourcePages {
    All,
    /// Only the latest version of each type
    #[default]
    Latest,
    None,
}

/// Collects the links on one exported page.
pub(crate) struct LinkCollector {
    sources: SourcePages,
    links: Mutex<Vec<Address>>,
}

impl LinkCollector {
    pub(crate) fn new(sources: SourcePages) -> Self {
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
        self.links.lock().push(target.clone());
        target
    }

    /// Returns the page to link to instead of `target`, if the export leaves `target` out.
    pub(super) fn substitute(&self, api: Api<'_>, target: &Address) -> Option<Page> {
        let Page::Version(id, tab) = &target.page else {
            return None;
        };
        let has_sources = || match self.sources {
            SourcePages::All => true,
            SourcePages::Latest => api.get_type(&id.name).is_ok_and(|package_type| {
                (package_type.current_versions()).any(|current| *current.version() == id.version)
            }),
            SourcePages::None => false,
        };
        let tab = match tab {
            Tab::Source(path) if !(has_sources() && has_unique_folder(target, path)) => Tab::Files,
            // A model with this id would collide with the `index.html` of the list of models.
            Tab::Model(id)
                if id.eq_ignore_ascii_case("index.html") || !has_unique_folder(target, id) =>
            {
                Tab::Models
            }
            Tab::Try => Tab::Overview,
            _ => return None,
        };
        Some(Page::Version(id.clone(), tab))
    }
}

/// Returns whether `address`, which contains the package-supplied `text`, maps to a valid folder
/// that no other page uses.
fn has_unique_folder(address: &Address, text: &str) -> bool {
    is_safe_relative_path(text)
        && text.len() <= 512
        && Address::parse(&address.path()).as_ref() == Some(address)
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
