//! Reads and writes the name and version in a package's manifest.

use anyhow::{Context, Result, bail};
use charthouse_core::{Name, VersionId};
use charthouse_syntax::Language;

use super::{edit::explain, file_tree::FileTree};
use crate::package::{self, Format, Identity};

/// The file in which a package stores its name and version.
pub(super) struct Manifest {
    pub(super) format: &'static dyn Format,
    pub(super) path: String,
    language: Language,
}

impl Manifest {
    /// Finds the manifest in `content`. `name` is only needed to find a DM template.
    pub(super) fn find(content: &FileTree, name: &Name) -> Option<Self> {
        let (format, marker) = package::detect(name, |path| content.0.contains_key(path))?;
        let (path, language) = format.manifest(marker);
        Some(Self {
            format,
            path,
            language,
        })
    }

    pub(super) fn identity(&self, content: &FileTree) -> Result<Identity> {
        let bytes = content.read(&self.path)?.unwrap_or_default();
        (self.format.identify(&bytes).map_err(explain)).with_context(|| self.path.clone())
    }
}

/// Sets the manifest's name and version to those of `id`, where the kind's tool would read others.
pub(super) fn set_identity(content: &mut FileTree, id: &VersionId) -> Result<()> {
    let Some(manifest) = Manifest::find(content, &id.name) else {
        bail!(
            "there is no Chart.yaml, kcl.mod, {0}.jinja or {0}.py; add one",
            id.name
        );
    };
    let identity = manifest.identity(content)?;
    let mut set = |pointer, value: &str| {
        content.set_scalar(&manifest.path, manifest.language, pointer, value)
    };
    if let Some(name) = &identity.name
        && name
            .text
            .as_ref()
            .is_some_and(|old| old != id.name.as_str())
    {
        set(name.pointer, id.name.as_str())?;
    }
    match identity.version.as_written() {
        Some(old) if !identity.has_version(&id.version) => {
            let prefix = if old.starts_with('v') { "v" } else { "" };
            set(identity.version.pointer, &format!("{prefix}{}", id.version))
        }
        None if identity.name.is_some() => bail!("{} has no version; add one", manifest.path),
        _ => Ok(()),
    }
}
