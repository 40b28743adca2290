//! Pages for people. The server sends them and `export` writes them, from this one code.

mod address;
mod assets;
mod compare;
mod crawl;
mod dependencies;
mod frame;
mod graph;
mod highlight;
mod home;
mod markdown;
mod model;
mod models;
mod overview;
mod pager;
mod problems;
mod prose;
mod search_index;
mod source;
mod timeline;
mod tree;
mod trial;
mod usage;

pub(crate) use address::{Address, Page, Tab};
pub(crate) use assets::{ASSETS, POLICY};
pub(crate) use crawl::{Crawl, Sources, is_plain_path};
pub(crate) use search_index::search_index;

use crate::{
    api::{Api, Code, Problem},
    domain::VersionId,
    snapshot::{Entry, Search},
};

/// What a page is made from.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) api: Api<'a>,
    /// Leads from the page to the site's root.
    pub(crate) root: &'a str,
    /// Where tools reach the registry, without a last slash, if that is known.
    pub(crate) url: Option<&'a str>,
    /// `None` in an export, where no server answers a form.
    pub(crate) live: Option<Live<'a>>,
    /// In an export, it decides which pages there are.
    pub(crate) crawl: Option<&'a Crawl>,
}

/// What only a running server has.
#[derive(Clone, Copy)]
pub(crate) struct Live<'a> {
    pub(crate) search: &'a Search,
    /// The query string's fields, and those of a form that was posted.
    pub(crate) fields: &'a [(String, String)],
}

/// The part of a page that is its own.
struct View {
    title: String,
    /// HTML.
    body: String,
}

impl View {
    fn new(title: impl Into<String>, body: &impl askama::Template) -> Result<Self, Problem> {
        let body = body
            .render()
            .map_err(|error| Problem::new(Code::Internal, error))?;
        Ok(Self {
            title: title.into(),
            body,
        })
    }
}

impl<'a> Site<'a> {
    /// The link from this page to `to`.
    fn link(&self, to: impl Into<Address>) -> String {
        let to = match self.crawl {
            Some(crawl) => crawl.follow(self.api, to.into()),
            None => to.into(),
        };
        let link = format!("{}{to}", self.root);
        if link.is_empty() {
            "./".to_owned()
        } else {
            link
        }
    }

    /// Whether the site has that page. An export leaves some out.
    fn has(&self, page: &Address) -> bool {
        self.crawl
            .is_none_or(|crawl| crawl.stand_in(self.api, page).is_none())
    }

    fn tab_link(&self, id: &VersionId, tab: Tab) -> String {
        self.link(Page::Version(id.clone(), tab))
    }

    /// A field of the request, unless it is absent or blank.
    pub(crate) fn field(&self, name: &str) -> Option<&'a str> {
        let mut fields = self.live?.fields.iter();
        fields
            .find(|(key, value)| key == name && !value.trim().is_empty())
            .map(|(_, value)| value.as_str())
    }

    /// The whole document at `address`.
    pub(crate) fn render(self, address: &Address) -> Result<String, Problem> {
        let entry = match &address.page {
            Page::Version(id, _) => Some(self.api.entry(&id.name, &id.version)?),
            _ => None,
        };
        let view = self.view(address, entry)?;
        frame::around(self, Some(&address.page), entry, &view)
    }

    fn view(self, address: &Address, entry: Option<Entry<'a>>) -> Result<View, Problem> {
        match (&address.page, entry) {
            (Page::Versions(name), _) => timeline::view(self, name, address.part),
            (Page::Compare { name, old, new }, _) => {
                compare::view(self, name, [old, new], address.part)
            }
            (Page::Version(_, Tab::Dependencies), Some(entry)) => {
                dependencies::view(self, entry, address.part)
            }
            (Page::Version(_, Tab::Files), Some(entry)) => source::tree(self, entry, address.part),
            (Page::Version(_, Tab::Source(path)), Some(entry)) => {
                source::file(self, entry, path, address.part)
            }
            // Each page has one line here, such as:
            // (Page::Version(_, Tab::Files), Some(entry)) => source::list(self, entry, address.part),
            (Page::Version(_, Tab::Parameters), Some(entry)) => {
                model::page(self, entry, crate::model::PARAMETERS, address.part)
            }
            (Page::Version(_, Tab::Model(id)), Some(entry)) => {
                model::page(self, entry, id, address.part)
            }
            (Page::Version(_, Tab::Models), Some(entry)) => models::list(self, entry, address.part),
            (Page::Version(_, Tab::Try), Some(entry)) => trial::page(self, entry),
            (Page::Home, _) => home::view(self, address.part),
            (Page::Problems, _) => problems::view(self, address.part),
            (Page::Version(_, Tab::Overview), Some(entry)) if address.part == 1 => {
                overview::view(self, entry)
            }
            _ => Err(Problem::new(Code::NotFound, "there is no such page")),
        }
    }

    /// The document that says why there is no page.
    pub(crate) fn explain(self, problem: &Problem) -> Result<String, Problem> {
        frame::around(self, None, None, &frame::refusal(self, problem)?)
    }
}
