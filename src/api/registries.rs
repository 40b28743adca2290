//! The queries that cover several registries of one server.

use charthouse_core::Name;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, Problem, SearchQuery, SearchResults, catalog::SearchResult};
use crate::registry::snapshot::SearchIndex;

/// One registry of a server that has several.
pub(crate) struct NamedRegistry<'a> {
    pub(crate) name: &'a Name,
    /// `None` until the registry has a snapshot.
    pub(crate) api: Option<Api<'a>>,
    pub(crate) search: &'a SearchIndex,
    pub(crate) sync_error: Option<String>,
}

/// The registries that the caller may read.
#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct RegistryList {
    pub(crate) registries: Vec<RegistrySummary>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RegistrySummary {
    pub(crate) name: Name,
    /// The number of types. It is null until the registry serves.
    pub(crate) types: Option<usize>,
    /// Why the last sync failed. It is null if it succeeded.
    pub(crate) sync_error: Option<String>,
}

impl RegistryList {
    pub(crate) fn new(registries: &[NamedRegistry<'_>]) -> Self {
        let summary = |registry: &NamedRegistry<'_>| RegistrySummary {
            name: registry.name.clone(),
            types: registry.api.map(|api| api.snapshot.types().count()),
            sync_error: registry.sync_error.clone(),
        };
        Self {
            registries: registries.iter().map(summary).collect(),
        }
    }
}

impl NamedRegistry<'_> {
    /// Searches all of `registries`, without waiting for one whose index is not built yet.
    pub(crate) fn search_all(
        registries: &[Self],
        query: &SearchQuery,
    ) -> Result<SearchResults, Problem> {
        let words = query.words()?;
        let (mut hits, mut unsearched) = (Vec::new(), Vec::new());
        for registry in registries {
            match registry.api.filter(|_| registry.search.is_built()) {
                Some(api) => hits.extend(
                    api.search_hits(registry.search, words, query)
                        .map(|hit| (registry.name, hit)),
                ),
                None => unsearched.push(registry.name.clone()),
            }
        }
        hits.sort_by_key(|(registry, hit)| (hit.rank, &hit.entry.parent_type.name, *registry));
        let results = SearchResults::page(hits.into_iter(), query, |(registry, hit)| {
            let mut result = SearchResult::new(&hit);
            (result.matches.iter_mut())
                .for_each(|found| found.url.insert_str(0, &format!("{registry}/")));
            SearchResult {
                registry: Some(registry.clone()),
                ..result
            }
        });
        Ok(SearchResults {
            unsearched,
            ..results
        })
    }
}
