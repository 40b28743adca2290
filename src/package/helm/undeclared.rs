//! The values that a chart's templates read and its schema forbids.

use std::collections::HashSet;

use super::{
    schema::{SCHEMA, ValuesSchema},
    templates,
};
use crate::{
    domain::{Files, Finding},
    package::{
        Subject,
        closed::{Closed, Report},
    },
    syntax::gotemplate,
};

pub(super) fn review(
    Subject {
        files, metadata, ..
    }: Subject<'_>,
) -> Vec<Finding> {
    let Some(schema) = ValuesSchema::of(files).filter(|it| it.compiled.excess().is_none()) else {
        return Vec::new();
    };
    let mut closed = Closed::new(&schema.bundled, schema.draft);
    let subcharts = metadata.dependencies.iter().map(|it| it.key());
    let added_by_helm: HashSet<&str> = subcharts.chain(["global"]).collect();
    let written = std::cell::LazyCell::new(|| written_by_templates(files));
    let mut report = Report::default();
    for (path, blob) in templates::all(files, metadata) {
        // A template that does not parse has withheld its version.
        let uses = gotemplate::parse(blob.bytes()).map(|it| it.value_uses());
        let mut seen = HashSet::new();
        for one in uses.iter().flatten().filter(|it| it.certain) {
            if !one
                .path
                .first()
                .is_some_and(|it| added_by_helm.contains(it.as_str()))
                && let Some(key) = closed.undeclared(&one.path)
                && !(0..=one.path.len()).any(|end| written.contains(&one.path[..end]))
                && seen.insert(key.path.clone())
            {
                report.add(&key, (path, SCHEMA), || one.at);
            }
        }
    }
    report.findings()
}

/// The paths that some template writes to, a subchart's helpers included.
fn written_by_templates(files: &Files) -> HashSet<Vec<String>> {
    (files.iter())
        .filter(|(path, _)| path.split('/').any(|step| step == "templates"))
        .filter_map(|(_, blob)| gotemplate::parse(blob.bytes()).ok())
        .flat_map(|template| template.value_writes())
        .collect()
}
