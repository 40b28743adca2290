//! The name and the version that a package claims for itself.

use anyhow::{Context, Result, bail};

use super::{
    content::Content,
    edit::{Editor, Language},
};
use crate::{
    domain::{Kind, Name, Version, VersionId},
    package,
    syntax::yaml::Dialect,
};

/// Where a kind keeps them.
pub(super) struct Manifest {
    pub(super) kind: Kind,
    pub(super) path: String,
    language: Language,
    name: Option<&'static str>,
    version: &'static str,
}

impl Manifest {
    /// That of `content`. Only a DM template needs its `name` to be found.
    pub(super) fn of(content: &Content, name: &Name) -> Option<Self> {
        [Kind::Helm, Kind::Kcl, Kind::Dm]
            .into_iter()
            .find_map(|kind| {
                let mut markers = package::format(kind).markers(name).into_iter();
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

    /// The name and the version as they are written.
    pub(super) fn claims(&self, content: &Content) -> Result<[Option<String>; 2]> {
        let bytes = content.read(&self.path)?.unwrap_or_default();
        let file = Editor::new(&bytes, self.language).with_context(|| self.path.clone())?;
        Ok([self.name, Some(self.version)].map(|pointer| file.get(pointer?).map(str::to_owned)))
    }

    fn set(&self, content: &mut Content, pointer: &str, value: &str) -> Result<()> {
        content.set_scalar(&self.path, self.language, pointer, value)
    }
}

/// Makes `content` claim to be `id`, wherever it claims something else.
pub(super) fn stamp(content: &mut Content, id: &VersionId) -> Result<()> {
    let Some(manifest) = Manifest::of(content, &id.name) else {
        bail!(
            "there is no Chart.yaml, kcl.mod, {0}.jinja or {0}.py; add one",
            id.name
        );
    };
    let [name, version] = manifest.claims(content)?;
    if let Some(pointer) = manifest
        .name
        .filter(|_| name.is_some_and(|it| it != id.name.as_str()))
    {
        manifest.set(content, pointer, id.name.as_str())?;
    }
    let agrees = |old: &str| {
        Version::parse_loosely(old).is_ok_and(|it| it.to_string() == id.version.to_string())
    };
    match version {
        Some(old) if !agrees(&old) => {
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
