//! Updates a chart's lock file so that `helm dependency build` still accepts it.

use anyhow::{Context, Result, bail};
use charthouse_core::{ChartDependency, Digest, Version, repository_alias};
use charthouse_syntax::{Language, yaml::Dialect};
use serde_json::Value;

use super::{edit::Editor, file_tree::FileTree};

pub(super) const FILES: [&str; 2] = ["requirements.lock", "Chart.lock"];
pub(super) const YAML: Language = Language::Yaml(Dialect::Helm);

/// Locks each dependency in `upgraded`, given by its index in `declared`, to its new version. Does
/// nothing if the chart has no lock file.
pub(super) fn update(
    content: &mut FileTree,
    declared: &[ChartDependency],
    upgraded: &[(usize, Version)],
) -> Result<()> {
    let mut paths = FILES.into_iter();
    let Some(path) = paths.find(|path| content.0.contains_key(*path)) else {
        return Ok(());
    };
    let bytes = content.read(path)?.unwrap_or_default();
    let file = Editor::new(&bytes, YAML).context(path)?;
    let entry = |index: usize| {
        let field = |key: &str| file.get(&format!("/dependencies/{index}/{key}"));
        Some(ChartDependency {
            name: field("name")?.to_owned(),
            version: field("version").unwrap_or_default().to_owned(),
            repository: field("repository").unwrap_or_default().to_owned(),
            ..ChartDependency::default()
        })
    };
    let mut locked: Vec<ChartDependency> = (0..usize::MAX).map_while(entry).collect();
    let mut declared = declared.to_vec();
    // Helm hashes the URL that a repository alias stands for, not the alias.
    for (dependency, locked) in declared.iter_mut().zip(&locked) {
        if repository_alias(&dependency.repository).is_some() {
            dependency.repository.clone_from(&locked.repository);
        }
    }
    let source =
        |dependency: &ChartDependency| (dependency.name.clone(), dependency.repository.clone());
    if !declared.iter().map(source).eq(locked.iter().map(source)) {
        bail!("{path} does not list the chart's dependencies; run `helm dependency update`");
    }
    for (index, version) in upgraded {
        locked[*index].version = version.to_string();
        let pointer = format!("/dependencies/{index}/version");
        content.set_scalar(path, YAML, &pointer, &locked[*index].version)?;
    }
    match file.get("/digest") {
        Some(_) => content.set_scalar(path, YAML, "/digest", &digest(declared, locked)?),
        None => Ok(()),
    }
}

/// Computes Helm's digest of both lists. They are encoded as Go encodes JSON, with sorted map keys
/// and escaped HTML characters.
fn digest(mut declared: Vec<ChartDependency>, locked: Vec<ChartDependency>) -> Result<String> {
    let imports = declared
        .iter_mut()
        .flat_map(|dependency| &mut dependency.import_values);
    imports.for_each(Value::sort_all_objects);
    let mut json = serde_json::to_string(&[declared, locked])?;
    for escaped in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        json = json.replace(escaped, &format!("\\u{:04x}", u32::from(escaped)));
    }
    let digest = Digest::of(json).to_string();
    Ok(format!("sha256:{}", digest.trim_start_matches("sha256:")))
}
