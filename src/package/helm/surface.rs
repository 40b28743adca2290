//! Collects a chart's defaults, its helpers, and the values that it reads.

use charthouse_core::{Files, Metadata};
use charthouse_gotemplate::{self as gotemplate, Arena, Template};
use memchr::memmem;
use serde_json::Value;

use super::{
    manifest::{CHART, is_library},
    templates::is_helper,
    values::{self, VALUES},
};
use crate::package::{Surface, ValueRead};

pub(super) fn of(files: &Files, metadata: &Metadata) -> Surface {
    let defaults = values::defaults(files);
    let mut surface = Surface {
        is_library: is_library(metadata),
        ..Surface::default()
    };
    let mut passed_keys: Vec<String> = vec!["exports".to_owned()];
    for (path, blob) in files {
        let subchart = path
            .strip_prefix("charts/")
            .and_then(|rest| rest.split_once('/'));
        if let Some((folder, CHART)) = subchart {
            passed_keys.extend([folder.to_owned(), "global".to_owned()]);
        }
        // Helm reads files as bytes, so they need not be UTF-8.
        let contains = |text: &str| memmem::find(blob.bytes(), text.as_bytes()).is_some();
        if contains("CustomResourceDefinition")
            && !path.starts_with("crds/")
            && !path.ends_with(".md")
        {
            let kinds = blob
                .bytes()
                .split(|byte| *byte == b'\n')
                .filter_map(|line| str::from_utf8(line).ok())
                .filter_map(|line| line.trim().strip_prefix("kind:"));
            surface
                .templated_models
                .extend(kinds.map(|kind| kind.trim().trim_matches(['"', '\'']).to_owned()));
        }
        // Any of the chart's own files may be passed to `tpl`, and a subchart's helpers may be
        // called with the chart's context.
        let may_run = match subchart {
            Some(_) => is_helper(path),
            None => path != VALUES && !path.starts_with("ci/") && !path.starts_with("README"),
        };
        if !may_run || !contains("{{") {
            continue;
        }
        let arena = Arena::new();
        let Ok(template) = gotemplate::parse(&arena, blob.bytes()) else {
            continue;
        };
        surface
            .reads
            .extend(reads(&template).filter(|read| subchart.is_none() || !read.path.is_empty()));
        let names = template.defines().into_iter().map(|(name, _)| name);
        match subchart {
            Some(_) => surface.dependency_helpers.extend(names),
            None if path.starts_with("templates/") => surface.helpers.extend(names),
            None => {}
        }
    }
    for dependency in &metadata.dependencies {
        passed_keys.extend([dependency.key().to_owned(), "global".to_owned()]);
        let tags = dependency
            .tags
            .iter()
            .map(|tag| vec!["tags".to_owned(), tag.clone()]);
        let conditions = dependency
            .condition
            .split(',')
            .map(|condition| condition.trim().split('.').map(str::to_owned).collect());
        surface
            .reads
            .extend(conditions.chain(tags).map(|path| ValueRead {
                path,
                includes_children: false,
            }));
    }
    surface
        .reads
        .extend(passed_keys.into_iter().map(|key| ValueRead {
            path: vec![key],
            includes_children: true,
        }));
    if let Some(defaults) = defaults {
        add_reads_in_defaults(&defaults.value, &mut surface);
        surface.defaults = Some(defaults.value);
    }
    surface
}

/// Returns the values that `template` reads. It ignores that `tpl` may read any value, because the
/// strings that the chart can pass to `tpl` are analyzed instead.
fn reads(template: &Template<'_>) -> impl Iterator<Item = ValueRead> {
    (template.value_uses().into_iter())
        .filter(|usage| usage.certain || !usage.path.is_empty())
        .map(|usage| ValueRead {
            path: usage.path,
            includes_children: usage.whole,
        })
}

/// Records the values that are read by defaults which are themselves templates.
fn add_reads_in_defaults(value: &Value, surface: &mut Surface) {
    match value {
        Value::String(text) if text.contains("{{") => {
            if let Ok(template) = gotemplate::parse(&Arena::new(), text.as_bytes()) {
                surface.reads.extend(reads(&template));
            }
        }
        Value::Array(items) => items
            .iter()
            .for_each(|item| add_reads_in_defaults(item, surface)),
        Value::Object(keys) => keys
            .values()
            .for_each(|child| add_reads_in_defaults(child, surface)),
        _ => {}
    }
}
