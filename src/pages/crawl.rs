//! Which pages an export has. It finds them by noting where the pages that it has link to.

use parking_lot::Mutex;

use super::{Address, Page, Tab};
use crate::api::Api;

/// Whose source files get pages.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum Sources {
    /// Every version's
    All,
    /// Those of each type's latest version
    #[default]
    Latest,
    /// No version's
    None,
}

/// The links of one exported page.
pub(crate) struct Crawl {
    sources: Sources,
    found: Mutex<Vec<Address>>,
}

impl Crawl {
    pub(crate) fn new(sources: Sources) -> Self {
        Self {
            sources,
            found: Mutex::default(),
        }
    }

    pub(crate) fn found(self) -> Vec<Address> {
        self.found.into_inner()
    }

    /// Notes and gives `to`, or the nearest page if the export leaves that one out.
    pub(super) fn follow(&self, api: Api<'_>, to: Address) -> Address {
        let to = self.stand_in(api, &to).map_or(to, Address::from);
        self.found.lock().push(to.clone());
        to
    }

    /// The page that takes the place of `to`, if the export leaves that out.
    pub(super) fn stand_in(&self, api: Api<'_>, to: &Address) -> Option<Page> {
        let Page::Version(id, tab) = &to.page else {
            return None;
        };
        let has_sources = || match self.sources {
            Sources::All => true,
            Sources::Latest => (api.get(&id.name).ok().and_then(|it| it.latest()))
                .is_some_and(|latest| *latest.version() == id.version),
            Sources::None => false,
        };
        let tab = match tab {
            Tab::Source(path) if !(has_sources() && fits_on_disk(to, path)) => Tab::Files,
            // The list of models is itself an `index.html` there.
            Tab::Model(id) if id.eq_ignore_ascii_case("index.html") || !fits_on_disk(to, id) => {
                Tab::Models
            }
            Tab::Try => Tab::Overview,
            _ => return None,
        };
        Some(Page::Version(id.clone(), tab))
    }
}

/// Whether `address`, in which a package chose `text`, names a folder that is its alone.
fn fits_on_disk(address: &Address, text: &str) -> bool {
    is_plain_path(text)
        && text.len() <= 512
        && Address::parse(&address.path()).as_ref() == Some(address)
}

/// Whether `path` stays below the folder that it is joined to, and out of git's own files.
pub(crate) fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|step| {
        !matches!(step, "" | "." | "..")
            && !step.eq_ignore_ascii_case(".git")
            && step.len() <= 255
            && !step.contains(|c: char| c == '\\' || c.is_control())
    })
}
