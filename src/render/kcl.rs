//! KCL modules, through the user's `kcl run`.

use std::{collections::HashMap, path::PathBuf};

use serde_json::Value;

use super::{Failure, Options, Renderable, Resolve, tool};
use crate::{
    domain::{Blob, limits},
    package::kcl_dependency,
};

pub(super) fn render(
    what: &Renderable,
    values: &Value,
    resolve: Resolve<'_>,
    options: &Options,
) -> Result<String, Failure> {
    let kcl = tool::find("kcl", "CHARTHOUSE_KCL")?;
    let scratch = tempfile::tempdir()?;
    let top = scratch.path().join("module");
    let mut places: HashMap<String, PathBuf> = HashMap::from([(what.label.clone(), top.clone())]);
    let mut pending = vec![(top.clone(), what.clone())];
    while let Some((
        folder,
        Renderable {
            label, mut files, ..
        },
    )) = pending.pop()
    {
        let is_named = |path: &str, name| path.rsplit('/').next() == Some(name);
        files.retain(|path, _| !is_named(path, "kcl.mod.lock"));
        for (path, blob) in files.iter_mut().filter(|it| is_named(it.0, "kcl.mod")) {
            let refused = |why: String| Failure::Refused(format!("{label}, {path}: {why}"));
            let mut manifest: toml::Table = toml::from_str(&String::from_utf8_lossy(blob.bytes()))
                .map_err(|error| refused(error.to_string()))?;
            let declared = manifest.get_mut("dependencies");
            // Each becomes a path, so that kcl has nothing to download.
            for (key, source) in declared
                .and_then(|it| it.as_table_mut())
                .into_iter()
                .flatten()
            {
                let json = serde_json::to_value(&*source).unwrap_or_default();
                let dependency = kcl_dependency(key, &json);
                let place = match json["path"].as_str() {
                    Some(path) if dependency.embedded.is_some() => path.to_owned(),
                    _ if places.len() > limits::RENDER_TEMPLATES => {
                        let limit = limits::RENDER_TEMPLATES;
                        return Err(refused(format!(
                            "it needs more than the limit of {limit} modules"
                        )));
                    }
                    _ => {
                        let found = resolve(&dependency).map_err(refused)?;
                        let fresh = scratch.path().join(format!("dependency{}", places.len()));
                        let place = places.entry(found.label.clone()).or_insert_with(|| {
                            pending.push((fresh.clone(), found));
                            fresh
                        });
                        place.display().to_string()
                    }
                };
                *source = toml::Table::from_iter([("path".to_owned(), place.into())]).into();
            }
            *blob = Blob::new(manifest.to_string());
        }
        tool::write_files(&folder, &files)?;
    }
    let given = values.as_object().into_iter().flatten();
    let given = given.flat_map(|(key, value)| ["-D".to_owned(), format!("{key}={value}")]);
    let arguments = ["run", "--quiet"]
        .map(String::from)
        .into_iter()
        .chain(given);
    tool::run_tool(&kcl, arguments, &top, options.time_limit)
        .map_err(|failure| failure.reworded(|text| format!("{}: {text}", what.label)))
}
