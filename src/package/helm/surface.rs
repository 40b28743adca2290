//! A chart's defaults and helpers, and the values that it reads.

use serde_json::Value;

use super::{
    manifest::CHART,
    templates::is_helper,
    values::{self, VALUES},
};
use crate::{
    domain::{Files, Metadata},
    package::{Read, Surface},
    syntax::gotemplate::{self, Template},
};

pub(super) fn of(files: &Files, metadata: &Metadata) -> Surface {
    let defaults = values::defaults(files);
    let mut surface = Surface {
        is_library: super::is_library(metadata),
        ..Surface::default()
    };
    let mut handed_on: Vec<String> = vec!["exports".to_owned()];
    for (path, blob) in files {
        let subchart = path
            .strip_prefix("charts/")
            .and_then(|it| it.split_once('/'));
        if let Some((folder, CHART)) = subchart {
            handed_on.extend([folder.to_owned(), "global".to_owned()]);
        }
        let text = String::from_utf8_lossy(blob.bytes());
        if text.contains("CustomResourceDefinition")
            && !path.starts_with("crds/")
            && !path.ends_with(".md")
        {
            let kinds = text
                .lines()
                .filter_map(|line| line.trim().strip_prefix("kind:"));
            surface
                .generated
                .extend(kinds.map(|kind| kind.trim().trim_matches(['"', '\'']).to_owned()));
        }
        // Any file of the chart's own may be given to `tpl`, and a subchart's helpers may be
        // called with the chart's context.
        let may_run = match subchart {
            Some(_) => is_helper(path),
            None => path != VALUES && !path.starts_with("ci/") && !path.starts_with("README"),
        };
        if !may_run || !text.contains("{{") {
            continue;
        }
        let Ok(template) = gotemplate::parse(blob.bytes()) else {
            continue;
        };
        surface
            .reads
            .extend(reads(&template).filter(|it| subchart.is_none() || !it.path.is_empty()));
        let names = template.defines().into_iter().map(|(name, _)| name);
        match subchart {
            Some(_) => surface.borrowed_helpers.extend(names),
            None if path.starts_with("templates/") => surface.helpers.extend(names),
            None => {}
        }
    }
    for one in &metadata.dependencies {
        handed_on.extend([one.key().to_owned(), "global".to_owned()]);
        let tags = one
            .tags
            .iter()
            .map(|tag| vec!["tags".to_owned(), tag.clone()]);
        let conditions = one
            .condition
            .split(',')
            .map(|it| it.trim().split('.').map(str::to_owned).collect());
        surface.reads.extend(
            conditions
                .chain(tags)
                .map(|path| Read { path, whole: false }),
        );
    }
    surface.reads.extend(handed_on.into_iter().map(|key| Read {
        path: vec![key],
        whole: true,
    }));
    if let Some(defaults) = defaults {
        reads_in_text(&defaults.value, &mut surface);
        surface.defaults = Some(defaults.value);
    }
    surface
}

/// That `tpl` may read anything is left out: the texts that the chart gives it are read instead.
fn reads(template: &Template<'_>) -> impl Iterator<Item = Read> {
    (template.value_uses().into_iter())
        .filter(|it| it.certain || !it.path.is_empty())
        .map(|it| Read {
            path: it.path,
            whole: it.whole,
        })
}

/// Notes what the defaults that are themselves templates read.
fn reads_in_text(value: &Value, surface: &mut Surface) {
    match value {
        Value::String(text) if text.contains("{{") => {
            if let Ok(template) = gotemplate::parse(text.as_bytes()) {
                surface.reads.extend(reads(&template));
            }
        }
        Value::Array(items) => items.iter().for_each(|it| reads_in_text(it, surface)),
        Value::Object(keys) => keys.values().for_each(|it| reads_in_text(it, surface)),
        _ => {}
    }
}
