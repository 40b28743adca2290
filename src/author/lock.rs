//! A chart's lock file, kept so that `helm dependency build` accepts it.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{
    content::Content,
    edit::{Editor, Language},
};
use crate::{
    domain::{ChartDependency, Digest, Version},
    syntax::yaml::Dialect,
};

pub(super) const YAML: Language = Language::Yaml(Dialect::Helm);

/// Locks each of `moved`, by its place in `declared`. A chart without a lock gets none.
pub(super) fn update(
    content: &mut Content,
    declared: &[ChartDependency],
    moved: &[(usize, Version)],
) -> Result<()> {
    let mut paths = ["requirements.lock", "Chart.lock"].into_iter();
    let Some(path) = paths.find(|it| content.0.contains_key(*it)) else {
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
    // Helm hashes a repository's nickname as the URL that it stands for.
    for (one, locked) in declared.iter_mut().zip(&locked) {
        if one.repository.starts_with('@') || one.repository.starts_with("alias:") {
            one.repository.clone_from(&locked.repository);
        }
    }
    let source = |it: &ChartDependency| (it.name.clone(), it.repository.clone());
    if !declared.iter().map(source).eq(locked.iter().map(source)) {
        bail!("{path} does not list the chart's dependencies; run `helm dependency update`");
    }
    for (index, version) in moved {
        locked[*index].version = version.to_string();
        let pointer = format!("/dependencies/{index}/version");
        content.set_scalar(path, YAML, &pointer, &locked[*index].version)?;
    }
    match file.get("/digest") {
        Some(_) => content.set_scalar(path, YAML, "/digest", &digest(declared, locked)?),
        None => Ok(()),
    }
}

/// The hash of both lists as Go writes JSON: maps in key order, and HTML escaped.
fn digest(mut declared: Vec<ChartDependency>, locked: Vec<ChartDependency>) -> Result<String> {
    let imports = declared.iter_mut().flat_map(|it| &mut it.import_values);
    imports.for_each(Value::sort_all_objects);
    let mut json = serde_json::to_string(&[declared, locked])?;
    for escaped in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        json = json.replace(escaped, &format!("\\u{:04x}", u32::from(escaped)));
    }
    let digest = Digest::of(json).to_string();
    Ok(format!("sha256:{}", digest.trim_start_matches("sha256:")))
}
