//! KCL modules, through the user's `kcl run`.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{Failure, Options, Renderable, Resolve, tool};
use crate::{
    domain::{Blob, limits},
    package::kcl_dependency,
    syntax::text,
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
            let refused = |why: String| Failure::Refused(format!("{label}, {path}: {why}"));
            let source =
                text::decode(blob.bytes()).map_err(|it| refused(format!("{it}; {}", it.help)))?;
            let mut manifest: toml::Table =
                toml::from_str(source).map_err(|error| refused(error.to_string()))?;
            let declared = manifest.get_mut("dependencies");
            // Each becomes a path, so that kcl has nothing to download.
            for (key, source) in declared
                .and_then(|it| it.as_table_mut())
                .into_iter()
                .flatten()
            {
                let json = serde_json::to_value(&*source).map_err(|it| refused(it.to_string()))?;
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
                        let fresh = scratch.join(format!("dependency{}", places.len()));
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
    Ok(top)
}

#[cfg(test)]
mod tests {
    use super::{Blob, Renderable, write_modules};
    use crate::domain::{Dependency, Kind};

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
