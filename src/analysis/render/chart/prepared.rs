//! Renders one chart many times, and parses its templates only once.

use std::collections::HashMap;

use charthouse_gotemplate::{Arena, Heap, ParsedFile, ValueReads, with_stack};
use charthouse_syntax::text::strip_bom;

use super::{
    check_installable,
    documents::{self, UnparsedDocument},
    templates::{Detail, Release, RenderedFile},
};
use crate::{
    analysis::render::{ChartError, ChartSettings},
    package::{Chart, ChartInstance, MergedValues},
};

pub(crate) struct PreparedChart<'a> {
    parsed: HashMap<&'a str, ParsedFile<'a>>,
}

/// What a rendering did, besides writing its output.
#[derive(Default)]
pub(crate) struct Trace {
    /// It is empty unless it was asked for.
    pub(crate) reads: ValueReads,
    pub(crate) steps: usize,
    pub(crate) has_placeholders: bool,
    /// Whether a template called `lookup`.
    pub(crate) asks_cluster: bool,
}

impl<'a> PreparedChart<'a> {
    pub(crate) fn new(arena: &'a Arena, chart: &'a Chart) -> Self {
        let mut prepared = Self {
            parsed: HashMap::new(),
        };
        let (heap, top) = (Heap::new(arena), ChartInstance::with_all_subcharts(chart));
        with_stack(|| prepared.parse(&heap, &top, &chart.name));
        prepared
    }

    /// A file that doesn't parse is left to the renderings that use it, which report the error.
    fn parse(&mut self, heap: &Heap<'a>, instance: &ChartInstance<'a>, full_name: &str) {
        for (path, blob) in instance.chart.templates() {
            let Ok(name) = heap.copy_str(&format!("{full_name}/{path}")) else {
                return;
            };
            let parsed = ParsedFile::new(heap, name, strip_bom(blob.bytes()));
            self.parsed.extend(parsed.map(|parsed| (name, parsed)));
        }
        for (declared, subchart) in &instance.subcharts {
            self.parse(
                heap,
                subchart,
                &format!("{full_name}/charts/{}", declared.key()),
            );
        }
    }

    /// Passes each document in the `crds/` folder of `chart` itself to `visit`.
    pub(crate) fn read_crds(
        chart: &Chart,
        visit: impl FnMut(UnparsedDocument<'_>) -> Result<(), ChartError>,
    ) -> Result<(), ChartError> {
        let files = chart.crd_files().map(|(path, blob)| RenderedFile {
            name: path.to_string(),
            path: format!("{}{path}", chart.folder),
            text: strip_bom(blob.bytes()).to_vec(),
            origins: Vec::new(),
            is_verbatim: true,
        });
        documents::unparsed(&files.collect::<Vec<_>>()).try_for_each(visit)
    }

    /// Renders the release `name`, and passes each document to `visit`.
    pub(crate) fn render(
        &self,
        merged: &MergedValues<'_>,
        name: &str,
        settings: &ChartSettings,
        records_reads: bool,
        visit: impl FnMut(UnparsedDocument<'_>) -> Result<(), ChartError>,
    ) -> (Result<(), ChartError>, Trace) {
        if let Err(error) = check_installable(merged.top.chart, name, settings) {
            return (Err(error), Trace::default());
        }
        let release = Release {
            merged,
            name,
            settings,
            parsed: &self.parsed,
        };
        let detail = Detail::of(settings);
        let (arena, environment) = (Arena::new(), settings.randomness.environment());
        let (heap, mut recorder) = (Heap::new(&arena), None);
        with_stack(|| {
            let files = release.run(
                &heap,
                &environment,
                detail,
                records_reads.then_some(&mut recorder),
            );
            let result = files.and_then(|files| documents::unparsed(&files).try_for_each(visit));
            let trace = Trace {
                reads: (recorder.take())
                    .map(|recorder| merged.with_helm_reads(recorder.finish()))
                    .unwrap_or_default(),
                steps: heap.steps_used(),
                has_placeholders: environment.was_used(),
                asks_cluster: environment.was_cluster_asked(),
            };
            (result, trace)
        })
    }
}
