//! The index files that `assets/search.js` searches in an exported site, which has no server.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::tree::RowLayout;
use crate::{
    api::{Api, Problem, ProblemCode, SearchResult},
    package,
    registry::snapshot::{SnapshotVersion, searchable_items},
};

/// A model's id, its name (empty if it is the id's last segment), and its parameter paths grouped
/// by page part.
#[derive(Serialize)]
struct IndexedModel(String, String, BTreeMap<usize, Vec<String>>);

/// Returns the path and content of each index file: one for the types' current versions, and one for
/// their models and parameters. The paths are relative to the site's root.
pub(crate) fn search_index(api: Api<'_>) -> Result<Vec<(String, Vec<u8>)>, Problem> {
    let current: Vec<_> = (api.snapshot.types())
        .flat_map(|package_type| package_type.current_versions())
        .collect();
    let types: Vec<_> = (current.iter().copied().map(SearchResult::without_matches)).collect();
    let models = current
        .into_par_iter()
        .map(|entry| Ok((entry.record.id.to_string(), index_models(api, entry)?)))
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

fn index_models(api: Api<'_>, entry: SnapshotVersion<'_>) -> Result<Vec<IndexedModel>, Problem> {
    let source = api.require_files(entry)?;
    let files = api.snapshot.files_uncached(source)?;
    let models = package::format(source.kind()).models(&entry.parent_type.name, &files);
    let mut all: Vec<_> = (models.iter())
        .map(|model| {
            let is_implied = model.id.rsplit('.').next() == Some(&model.name);
            let name = if is_implied { "" } else { &model.name };
            IndexedModel(model.id.clone(), name.to_owned(), BTreeMap::new())
        })
        .collect();
    let mut layouts = BTreeMap::new();
    for (index, path) in searchable_items(&models) {
        if let Some(path) = path {
            let layout =
                (layouts.entry(index)).or_insert_with(|| RowLayout::from_model(&models[index]));
            let part = layout.part_of(path).unwrap_or(1);
            all[index].2.entry(part).or_default().push(path.to_owned());
        }
    }
    Ok(all)
}
