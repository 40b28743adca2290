//! Pages for people. The server sends them and `export` writes them, from this one code.

mod address;
mod assets;
mod budget;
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
    model::PARAMETERS,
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
        let Address { page, part } = address;
        if *part > 1 && !page.has_parts() {
            return Err(Problem::new(Code::NotFound, "there is no such page"));
        }
        let (entry, view) = match page {
            Page::Home => (None, home::view(self, *part)),
            Page::Problems => (None, problems::view(self, *part)),
            Page::Versions(name) => (None, timeline::view(self, name, *part)),
            Page::Compare { name, old, new } => (None, compare::view(self, name, [old, new])),
            Page::Version(id, tab) => {
                let entry = self.api.entry(&id.name, &id.version)?;
                (Some(entry), self.tab(entry, tab, *part))
            }
        };
        frame::around(self, Some(page), entry, &view?)
    }

    fn tab(self, entry: Entry<'a>, tab: &Tab, part: usize) -> Result<View, Problem> {
        match tab {
            Tab::Overview => overview::view(self, entry),
            Tab::Parameters => model::page(self, entry, PARAMETERS, part),
            Tab::Models => models::list(self, entry, part),
            Tab::Model(id) => model::page(self, entry, id, part),
            Tab::Dependencies => dependencies::view(self, entry),
            Tab::Files => source::tree(self, entry, part),
            Tab::Source(path) => source::file(self, entry, path, part),
            Tab::Try => trial::page(self, entry),
        }
    }

    /// The document that says why there is no page.
    pub(crate) fn explain(self, problem: &Problem) -> Result<String, Problem> {
        frame::around(self, None, None, &frame::refusal(self, problem)?)
    }
}
