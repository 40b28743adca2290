//! Reports the values that a chart's templates read but its schema forbids.

use std::collections::HashSet;

use charthouse_core::{Files, Finding};

use super::{
    schema::{SCHEMA, ValuesSchema},
    templates,
};
use crate::package::{
    ResolvedPackage,
    forbidden_keys::{ForbiddenKeyFinder, ForbiddenReadReport},
};

pub(super) fn review(
    ResolvedPackage {
        files, metadata, ..
    }: &ResolvedPackage,
) -> Vec<Finding> {
    let Some(schema) =
        ValuesSchema::of(files).filter(|schema| schema.compiled.exceeded_limit().is_none())
    else {
        return Vec::new();
    };
    let mut finder = ForbiddenKeyFinder::new(&schema.bundled, schema.draft);
    let subcharts = metadata
        .dependencies
        .iter()
        .map(|dependency| dependency.key());
    let added_by_helm: HashSet<&str> = subcharts.chain(["global"]).collect();
    let written = std::cell::LazyCell::new(|| written_by_templates(files));
    let mut report = ForbiddenReadReport::default();
    for (path, blob) in templates::all(files, metadata) {
        // A template that does not parse has already caused the version to be withheld.
        let uses = templates::inspect(blob, |template| template.value_uses());
        let mut seen = HashSet::new();
        for usage in uses.iter().flatten().filter(|usage| usage.certain) {
            if !usage
                .path
                .first()
                .is_some_and(|key| added_by_helm.contains(key.as_str()))
                && let Some(key) = finder.forbidden_key(&usage.path)
                && !(0..=usage.path.len()).any(|end| written.contains(&usage.path[..end]))
                && seen.insert(key.path.clone())
            {
                report.add(&key, (path, SCHEMA), || usage.position);
            }
        }
    }
    report.findings()
}

/// Returns the paths that any template writes to, including a subchart's helpers.
fn written_by_templates(files: &Files) -> HashSet<Vec<String>> {
    (files.iter())
        .filter(|(path, _)| path.split('/').any(|step| step == "templates"))
        .filter_map(|(_, blob)| templates::inspect(blob, |template| template.value_writes()))
        .flatten()
        .collect()
}
