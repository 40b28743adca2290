//! Renders KCL modules by running the user's `kcl run`.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::ensure;
use charthouse_core::{Dependency, Files, limits};
use serde_json::Value;

use super::{PackageResolver, RenderError, RenderSettings, tool};
use crate::package::{ResolvedPackage, with_path_dependencies};

pub(super) fn render(
    version: &ResolvedPackage,
    values: &Value,
    resolve: PackageResolver<'_>,
    options: &RenderSettings,
) -> Result<String, RenderError> {
    let kcl = tool::find("kcl", "CHARTHOUSE_KCL")?;
    let temporary = tempfile::tempdir()?;
    let top = write_modules(temporary.path(), version, resolve)?;
    let given = values.as_object().into_iter().flatten();
    let given = given.flat_map(|(key, value)| ["-D".to_owned(), format!("{key}={value}")]);
    let arguments = ["run", "--quiet"]
        .map(String::from)
        .into_iter()
        .chain(given);
    tool::run_tool(&kcl, arguments, &top, options.time_limit, None)
        .map_err(|failure| failure.in_package(version))
}

/// Writes the module and its transitive dependencies, and returns the module's folder.
fn write_modules(
    temporary: &Path,
    version: &ResolvedPackage,
    resolve: PackageResolver<'_>,
) -> Result<PathBuf, RenderError> {
    let top = temporary.join("module");
    let mut folders: HashMap<String, PathBuf> = HashMap::from([(version.to_string(), top.clone())]);
    let mut pending = vec![(top.clone(), Arc::new(version.clone()))];
    while let Some((folder, module)) = pending.pop() {
        let mut files = Files::clone(&module.files);
        let is_named = |path: &str, name| path.rsplit('/').next() == Some(name);
        files.retain(|path, _| !is_named(path, "kcl.mod.lock"));
        for (path, blob) in files
            .iter_mut()
            .filter(|(path, _)| is_named(path, "kcl.mod"))
        {
            // Each dependency is rewritten as a local path, so that kcl downloads nothing.
            let locate = |dependency: &Dependency| {
                if dependency.embedded.is_some() {
                    return Ok(dependency
                        .repository
                        .strip_prefix("file://")
                        .map(Into::into));
                }
                let limit = limits::RENDER_TEMPLATES;
                ensure!(
                    folders.len() <= limit,
                    "the module needs more than the limit of {limit} modules"
                );
                let found = resolve(dependency)?;
                let new_folder = temporary.join(format!("dependency{}", folders.len()));
                let module_folder = folders.entry(found.to_string()).or_insert_with(|| {
                    pending.push((new_folder.clone(), found));
                    new_folder
                });
                Ok(Some(module_folder.display().to_string()))
            };
            let rewritten =
                with_path_dependencies(blob, locate).map_err(|cause| RenderError::Dependency {
                    path: format!("{module}, {path}"),
                    cause,
                })?;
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
    use std::sync::Arc;

    use charthouse_core::{Blob, Dependency, Kind, Version, VersionId};

    use super::{ResolvedPackage, write_modules};

    #[test]
    fn the_number_of_modules_is_limited() {
        let module = |name: &str, manifest: String| {
            Arc::new(ResolvedPackage {
                id: VersionId::new(&name.parse().unwrap(), &Version::new(1, 0, 0)),
                kind: Kind::Kcl,
                metadata: Arc::default(),
                files: Arc::new([("kcl.mod".parse().unwrap(), Blob::new(manifest))].into()),
                dependencies: Vec::new(),
                embeds: Default::default(),
                path: None,
            })
        };
        let dependencies: String = (0..2001).map(|n| format!("m{n} = \"1.0.0\"\n")).collect();
        let top = module("top", format!("[dependencies]\n{dependencies}"));
        let resolve =
            |dependency: &Dependency| Ok(module(&dependency.name.to_string(), String::new()));
        let temporary = tempfile::tempdir().unwrap();
        let error = write_modules(temporary.path(), &top, &resolve).unwrap_err();
        assert!(error.to_string().contains("limit of 2000 modules"));
    }
}
