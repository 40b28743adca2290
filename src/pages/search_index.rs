//! The files that `assets/search.js` searches where no server answers.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::tree::Layout;
use crate::{
    api::{Api, Code, Problem},
    package,
    snapshot::{Entry, searchable},
};

/// A model's id, its name unless that is the id's last step, and its paths by the part that has them.
#[derive(Serialize)]
struct Indexed(String, String, BTreeMap<usize, Vec<String>>);

/// Paths from the site's root, and contents: the types, then their models and parameters.
pub(crate) fn search_index(api: Api<'_>) -> Result<Vec<(String, Vec<u8>)>, Problem> {
    let mut types = api.all_types();
    types.retain(|it| it.version.is_some());
    let latest: Vec<_> = api.snapshot.types().filter_map(|it| it.latest()).collect();
    let models = latest
        .into_par_iter()
        .map(|entry| Ok((&entry.of.name, indexed(api, entry)?)))
        .collect::<Result<BTreeMap<_, _>, Problem>>()?;
    Ok(vec![
        file("search.json", &types)?,
        file("search-models.json", &models)?,
    ])
}

fn file(path: &str, content: &impl Serialize) -> Result<(String, Vec<u8>), Problem> {
    let json = serde_json::to_vec(content).map_err(|error| Problem::new(Code::Internal, error))?;
    Ok((path.to_owned(), json))
}

fn indexed(api: Api<'_>, entry: Entry<'_>) -> Result<Vec<Indexed>, Problem> {
    let release = api.release(entry)?;
    let files = api.snapshot.archives.files_once(release)?;
    let models = package::format(release.kind).models(&entry.of.name, &files);
    let mut all: Vec<_> = (models.iter())
        .map(|it| {
            let is_implied = it.id.rsplit('.').next() == Some(&it.name);
            let name = if is_implied { "" } else { &it.name };
            Indexed(it.id.clone(), name.to_owned(), BTreeMap::new())
        })
        .collect();
    let mut layouts = BTreeMap::new();
    for (index, path) in searchable(&models) {
        if let Some(path) = path {
            let layout = (layouts.entry(index)).or_insert_with(|| Layout::of(&models[index]));
            let part = layout.part_of(path).unwrap_or(1);
            all[index].2.entry(part).or_default().push(path.to_owned());
        }
    }
    Ok(all)
}
