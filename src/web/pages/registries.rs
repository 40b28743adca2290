//! The home page of a server with several registries.

use askama::Template;
use charthouse_core::shorten;

use super::{ASSETS, CONTENT_SECURITY_POLICY};
use crate::api::{
    NamedRegistry, Problem, ProblemCode, Query, RegistryList, SearchQuery, SearchResult,
    SearchResults,
};

#[derive(Template)]
#[template(path = "registries.html")]
struct RegistriesPage<'a> {
    list: RegistryList,
    words: &'a str,
    found: Option<SearchResults>,
    /// The query string of the next page of results.
    more: Option<String>,
    user: Option<&'a str>,
    can_log_in: bool,
}

/// Renders the page for a `user` who may read `registries`.
pub(crate) fn render_registries(
    registries: &[NamedRegistry<'_>],
    query: &SearchQuery,
    user: Option<&str>,
    can_log_in: bool,
) -> Result<String, Problem> {
    let words = query.q.as_deref().unwrap_or_default().trim();
    let found = (!words.is_empty())
        .then(|| NamedRegistry::search_all(registries, query))
        .transpose()?;
    let next = found.as_ref().and_then(|found| found.next_offset);
    let more = next.map(|next| {
        SearchQuery {
            offset: Some(next),
            ..query.clone()
        }
        .to_query_string()
    });
    let page = RegistriesPage {
        list: RegistryList::new(registries),
        words,
        found,
        more,
        user,
        can_log_in,
    };
    page.render()
        .map_err(|error| Problem::new(ProblemCode::Internal, error))
}

/// Returns the path of a result's page, relative to its registry's root.
fn page_of(
    SearchResult {
        summary, waiting, ..
    }: &SearchResult,
) -> String {
    let latest = summary.version.as_ref().filter(|_| !waiting);
    match latest.or(summary.newer_waiting.as_ref()) {
        Some(version) => format!("types/{}/{version}/", summary.name),
        None => format!("types/{}/", summary.name),
    }
}
