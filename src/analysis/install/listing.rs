//! The text of what a chart renders, with the line of the template that wrote each line.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use bstr::ByteSlice as _;
use charthouse_kube::Release;
use serde_json::Value;

use super::{
    budget::Budget,
    installation::{DocumentCounter, Installation},
    object::{ObjectRole, ObjectSummary},
    simulator::{Simulator, Variant},
};
use crate::analysis::render::{ChartError, Place, UnparsedDocument};

pub(crate) struct Listing {
    /// The documents that have objects, in the order of `helm template`.
    pub(crate) documents: Vec<ListedDocument>,
    /// The release of Kubernetes that they were rendered for.
    pub(crate) release: Release,
    pub(crate) has_placeholders: bool,
    /// It is false if recording where each line was written went over a limit.
    pub(crate) has_origins: bool,
}

pub(crate) struct ListedDocument {
    /// Its object, or the first one if it is a `List`.
    pub(crate) object: ObjectSummary,
    pub(crate) object_count: usize,
    /// The number of documents that its template wrote before it.
    pub(crate) index: usize,
    /// Whether its template is one of the package's files, and not inside a packed subchart.
    pub(crate) has_file: bool,
    /// A document in `crds/` has none, because it is not a template's output.
    pub(crate) lines: Vec<ListedLine>,
}

pub(crate) struct ListedLine {
    pub(crate) text: String,
    /// The path and the line in the package's files that wrote it.
    pub(crate) origin: Option<(Arc<str>, u32)>,
}

impl Listing {
    /// Lists `installation`, which is what `chart` rendered for `values`.
    pub(crate) fn of(
        chart: &Simulator<'_>,
        (values, variant): (&Value, Variant<'_>),
        installation: &Installation,
        budget: &Budget,
    ) -> Result<Self, ChartError> {
        let list = |has_origins| {
            let (mut counter, mut paths) = (DocumentCounter::default(), HashSet::new());
            let rendered = installation.documents.iter();
            let mut rendered: HashMap<_, _> =
                (rendered.map(|document| (&document.key, &document.objects))).collect();
            let mut documents = Vec::new();
            let visit = |document: UnparsedDocument<'_>| {
                let key = counter.key_of(&document);
                let Some(objects @ [first, ..]) = rendered.remove(&key).map(Vec::as_slice) else {
                    return Ok(());
                };
                let lines = document.lines().map(|(text, chain)| ListedLine {
                    text: text.to_str_lossy().into_owned(),
                    origin: origin(chart, chain, &mut paths),
                });
                documents.push(ListedDocument {
                    object: first.summary(chart.namespace()),
                    object_count: objects.len(),
                    index: key.1,
                    has_file: chart.package.files.contains_key(document.path()),
                    lines: match first.role {
                        ObjectRole::CrdFile => Vec::new(),
                        _ => lines.collect(),
                    },
                });
                Ok(())
            };
            chart.trace(values, variant, has_origins, budget, visit)?;
            documents.sort_by_cached_key(|document| document.object.order());
            Ok(Self {
                documents,
                release: chart.usual_release(),
                has_placeholders: installation.has_placeholders,
                has_origins,
            })
        };
        // A source map takes more memory, so it may reach a limit that rendering did not.
        list(true).or_else(|_: ChartError| list(false))
    }
}

/// Returns the innermost place of `chain` that is in one of the package's files. That leaves out
/// text given to `tpl`, and the files inside a packed subchart.
fn origin(
    chart: &Simulator<'_>,
    chain: &[Place],
    paths: &mut HashSet<Arc<str>>,
) -> Option<(Arc<str>, u32)> {
    chain.iter().find_map(|place| {
        let path = place.path.as_deref()?;
        if !paths.contains(path) && chart.package.files.contains_key(path) {
            paths.insert(path.into());
        }
        Some((paths.get(path)?.clone(), place.line))
    })
}
