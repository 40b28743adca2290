//! The index files that `assets/search.js` searches in an exported site, which has no server.

use std::collections::BTreeMap;

use charthouse_core::Name;
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    api::{Api, Problem, ProblemCode, SearchResult},
    package,
    registry::snapshot::{FileSource, Outline},
};

/// Returns the path and content of each index file: one for the types' current versions, and one for
/// their models and parameters. The paths are relative to the site's root.
pub(crate) fn search_index(api: Api<'_>) -> Result<Vec<(String, Vec<u8>)>, Problem> {
    let current: Vec<_> = (api.snapshot.types())
        .flat_map(|package_type| package_type.searched_versions())
        .collect();
    let types: Vec<_> = (current.iter().copied().map(SearchResult::without_matches)).collect();
    let models = current
        .into_par_iter()
        .filter_map(|entry| Some((&entry.record.id, entry.file_source()?)))
        .map(|(id, source)| Ok((id.to_string(), outline(api, &id.name, source)?)))
        .collect::<Result<BTreeMap<_, _>, Problem>>()?;
    Ok(vec![
        json_file("search.json", &types)?,
        json_file("search-models.json", &models)?,
    ])
}

fn json_file(path: &str, content: &impl Serialize) -> Result<(String, Vec<u8>), Problem> {
    let json =
        serde_json::to_vec(content).map_err(|error| Problem::new(ProblemCode::Internal, error))?;
    Ok((path.to_owned(), json))
}

fn outline(api: Api<'_>, name: &Name, source: FileSource<'_>) -> Result<Outline, Problem> {
    let files = api.snapshot.files_uncached(source)?;
    Ok(Outline::of(
        &package::format(source.kind()).models(name, &files),
    ))
}
