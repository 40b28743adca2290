//! KCL modules, through the user's `kcl run`.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use serde_json::Value;

use super::{Failure, Options, Renderable, Resolve, tool};
use crate::{
    domain::{Dependency, limits},
    package::with_paths,
};

pub(super) fn render(
    what: &Renderable,
    values: &Value,
    resolve: Resolve<'_>,
    options: &Options,
) -> Result<String, Failure> {
    let kcl = tool::find("kcl", "CHARTHOUSE_KCL")?;
    let scratch = tempfile::tempdir()?;
    let top = write_modules(scratch.path(), what, resolve)?;
    let given = values.as_object().into_iter().flatten();
    let given = given.flat_map(|(key, value)| ["-D".to_owned(), format!("{key}={value}")]);
    let arguments = ["run", "--quiet"]
        .map(String::from)
        .into_iter()
        .chain(given);
    tool::run_tool(&kcl, arguments, &top, options.time_limit)
        .map_err(|failure| failure.reworded(|text| format!("{}: {text}", what.label)))
}

/// Writes the module and all that it needs, and gives the module's folder.
fn write_modules(
    scratch: &Path,
    what: &Renderable,
    resolve: Resolve<'_>,
) -> Result<PathBuf, Failure> {
    let top = scratch.join("module");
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
            // Each dependency becomes a path, so that kcl has nothing to download.
            let place = |dependency: &Dependency| {
                if dependency.embedded.is_some() {
                    return Ok(dependency
                        .repository
                        .strip_prefix("file://")
                        .map(Into::into));
                }
                let limit = limits::RENDER_TEMPLATES;
                ensure!(
                    places.len() <= limit,
                    "it needs more than the limit of {limit} modules"
                );
                let found = resolve(dependency).map_err(anyhow::Error::msg)?;
                let fresh = scratch.join(format!("dependency{}", places.len()));
                let place = places.entry(found.label.clone()).or_insert_with(|| {
                    pending.push((fresh.clone(), found));
                    fresh
                });
                Ok(Some(place.display().to_string()))
            };
            let rewritten = with_paths(blob, place)
                .map_err(|why| Failure::Refused(format!("{label}, {path}: {why}")))?;
            if let Some(rewritten) = rewritten {
                *blob = rewritten;
            }
        }
        tool::write_files(&folder, &files)?;
    }
    Ok(top)
}

#[cfg(test)]
mod tests {
    use super::{Renderable, write_modules};
    use crate::domain::{Blob, Dependency, Kind};

    #[test]
    fn the_modules_of_one_rendering_are_limited() {
        let module = |name: &str, manifest: String| Renderable {
            name: name.parse().unwrap(),
            label: name.to_owned(),
            kind: Kind::Kcl,
            files: [("kcl.mod".to_owned(), Blob::new(manifest))].into(),
        };
        let needs: String = (0..2001).map(|n| format!("m{n} = \"1.0.0\"\n")).collect();
        let top = module("top", format!("[dependencies]\n{needs}"));
        let resolve = |it: &Dependency| Ok(module(&it.name.to_string(), String::new()));
        let scratch = tempfile::tempdir().unwrap();
        let refusal = write_modules(scratch.path(), &top, &resolve).unwrap_err();
        assert!(refusal.to_string().contains("limit of 2000 modules"));
    }
}
