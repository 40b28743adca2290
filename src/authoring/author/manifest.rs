//! Reads and writes the name and version in a package's manifest.

use anyhow::{Context, Result, bail};
use charthouse_core::{Kind, Name, Version, VersionId};
use charthouse_syntax::yaml::Dialect;

use super::{
    edit::{Editor, Language},
    file_tree::FileTree,
};
use crate::package;

/// The file and the fields in which a package stores its name and version.
pub(super) struct Manifest {
    pub(super) kind: Kind,
    pub(super) path: String,
    language: Language,
    name: Option<&'static str>,
    version: &'static str,
}

impl Manifest {
    /// Finds the manifest in `content`. `name` is only needed to find a DM template.
    pub(super) fn find(content: &FileTree, name: &Name) -> Option<Self> {
        [Kind::Helm, Kind::Kcl, Kind::Dm]
            .into_iter()
            .find_map(|kind| {
                let mut markers = package::format(kind).marker_files(name).into_iter();
                let marker = markers.find(|marker| content.0.contains_key(marker))?;
                let (path, language, name, version) = match kind {
                    Kind::Helm => (
                        marker,
                        Language::Yaml(Dialect::Helm),
                        Some("/name"),
                        "/version",
                    ),
                    Kind::Kcl => (
                        marker,
                        Language::Toml,
                        Some("/package/name"),
                        "/package/version",
                    ),
                    Kind::Dm => (
                        marker + ".schema",
                        Language::Yaml(Dialect::Python),
                        None,
                        "/info/version",
                    ),
                };
                Some(Self {
                    kind,
                    path,
                    language,
                    name,
                    version,
                })
            })
    }

    /// Returns the name and the version as they are written in the manifest.
    pub(super) fn identity(&self, content: &FileTree) -> Result<[Option<String>; 2]> {
        let bytes = content.read(&self.path)?.unwrap_or_default();
        let file = Editor::new(&bytes, self.language).with_context(|| self.path.clone())?;
        Ok([self.name, Some(self.version)].map(|pointer| file.get(pointer?).map(str::to_owned)))
    }

    fn set(&self, content: &mut FileTree, pointer: &str, value: &str) -> Result<()> {
        content.set_scalar(&self.path, self.language, pointer, value)
    }
}

/// Sets the manifest's name and version to those of `id`, where they differ.
pub(super) fn set_identity(content: &mut FileTree, id: &VersionId) -> Result<()> {
    let Some(manifest) = Manifest::find(content, &id.name) else {
        bail!(
            "there is no Chart.yaml, kcl.mod, {0}.jinja or {0}.py; add one",
            id.name
        );
    };
    let [name, version] = manifest.identity(content)?;
    if let Some(pointer) = manifest
        .name
        .filter(|_| name.is_some_and(|name| name != id.name.as_str()))
    {
        manifest.set(content, pointer, id.name.as_str())?;
    }
    let is_same_version = |old: &str| {
        Version::parse_loosely(old)
            .is_ok_and(|version| version.to_string() == id.version.to_string())
    };
    match version {
        Some(old) if !is_same_version(&old) => {
            let prefix = if old.starts_with('v') { "v" } else { "" };
            manifest.set(
                content,
                manifest.version,
                &format!("{prefix}{}", id.version),
            )
        }
        None if manifest.kind != Kind::Dm => bail!("{} has no version; add one", manifest.path),
        _ => Ok(()),
    }
}
