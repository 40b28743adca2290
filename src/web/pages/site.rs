//! The context that every page is rendered in, and the content that a page produces.

use charthouse_core::{Name, VersionId};

use super::{Address, LinkCollector, Page, Tab};
use crate::{
    api::{Api, DownloadCounts, Problem, ProblemCode},
    registry::{signing::PrivateKey, snapshot::SearchIndex},
};

/// The context in which a page is rendered.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) api: Api<'a>,
    /// The relative URL from the page to the site's root.
    pub(crate) root: &'a str,
    /// The URL at which tools reach the registry, without a trailing slash, if it is known.
    pub(crate) url: Option<&'a str>,
    /// The current request. It is `None` in an export, where there is no server to handle forms.
    pub(crate) live: Option<LiveRequest<'a>>,
    /// In an export, collects the page's links and decides which pages exist.
    pub(crate) crawl: Option<&'a LinkCollector>,
    pub(crate) keys: KeyState,
}

/// Whether the registry signs its versions. On a server, this changes without a new snapshot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyState {
    Absent,
    Present,
    /// A file of keys can't be read, so no signature is served.
    Unreadable,
}

impl KeyState {
    pub(crate) fn of(keys: &[PrivateKey]) -> Self {
        match keys {
            [] => Self::Absent,
            _ => Self::Present,
        }
    }
}

/// The inputs that are available only when a running server renders the page.
#[derive(Clone, Copy)]
pub(crate) struct LiveRequest<'a> {
    pub(crate) search: &'a SearchIndex,
    /// The fields of the query string, followed by those of a posted form.
    pub(crate) fields: &'a [(String, String)],
    /// Whether the server requires a token.
    pub(crate) needs_token: bool,
    /// The registry's name on a server that has several, and lists them one level above its root.
    pub(crate) name_on_server: Option<&'a Name>,
    pub(crate) downloads: &'a dyn DownloadCounts,
}

/// Returns what titles call the registry.
pub(super) fn registry_title<'a>(api: Api<'a>, name_on_server: Option<&'a Name>) -> &'a str {
    let own = api.snapshot.head.settings.name.as_deref();
    (own.or(name_on_server.map(Name::as_str))).unwrap_or("registry")
}

/// A page's title and main content, without the shared layout.
pub(super) struct View {
    pub(super) title: String,
    /// The main content, as HTML.
    pub(super) body: String,
}

impl View {
    pub(super) fn new(
        title: impl Into<String>,
        body: &impl askama::Template,
    ) -> Result<Self, Problem> {
        let body = body
            .render()
            .map_err(|error| Problem::new(ProblemCode::Internal, error))?;
        Ok(Self {
            title: title.into(),
            body,
        })
    }
}

impl<'a> Site<'a> {
    /// Returns the relative link from this page to `target`.
    pub(super) fn link(&self, target: impl Into<Address>) -> String {
        let target = match self.crawl {
            Some(crawl) => crawl.record_link(self.api, target.into()),
            None => target.into(),
        };
        let link = format!("{}{target}", self.root);
        if link.is_empty() {
            "./".to_owned()
        } else {
            link
        }
    }

    /// Returns whether the site has `page`. An export leaves some pages out.
    pub(super) fn has_page(&self, page: &Address) -> bool {
        self.crawl
            .is_none_or(|crawl| crawl.substitute(self.api, page).is_none())
    }

    pub(super) fn tab_link(&self, id: &VersionId, tab: Tab) -> String {
        self.link(Page::Version(id.clone(), tab))
    }

    /// Returns the link to a file or to one of its lines, unless an export leaves the file out.
    pub(super) fn source_link(
        &self,
        id: &VersionId,
        path: &str,
        line: Option<u32>,
    ) -> Option<String> {
        let page = Address::from(Page::Version(id.clone(), Tab::Source(path.to_owned())));
        let fragment = line.map(|line| format!("#L{line}")).unwrap_or_default();
        self.has_page(&page).then(|| self.link(page) + &fragment)
    }

    /// Returns whether a server renders the page, and requires a token.
    pub(super) fn needs_token(&self) -> bool {
        self.live.is_some_and(|live| live.needs_token)
    }

    /// Returns a field of the request, unless it is missing or blank.
    pub(crate) fn field(&self, name: &str) -> Option<&'a str> {
        let mut fields = self.live?.fields.iter();
        fields
            .find(|(key, value)| key == name && !value.trim().is_empty())
            .map(|(_, value)| value.as_str())
    }

    /// Returns the text area `values`, whose lines keep their numbers.
    pub(crate) fn pasted_values(&self) -> String {
        // Browsers send every line ending of a text area as CRLF.
        let mut values = (self.field("values").unwrap_or_default()).replace("\r\n", "\n");
        // `helm get values` prints this line unless it is given `-o yaml`.
        if values.starts_with("USER-SUPPLIED VALUES:\n") {
            values.insert_str(0, "# ");
        }
        values
    }
}
