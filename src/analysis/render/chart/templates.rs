//! Runs the templates of a chart and of its enabled subcharts.

use std::{cmp::Reverse, collections::HashMap};

use charthouse_gotemplate::{
    Environment, Evaluator, Heap, Limit, Map, MapType, ParsedFile, ReadRecorder, TemplateSet, Value,
};
use charthouse_syntax::text::strip_bom;

use super::context;
use crate::analysis::render::{
    chart_error::ChartError,
    options::ChartSettings,
    place::{PathsByName, Place},
};
use crate::package::{ChartInstance, MergedValues};

pub(super) struct Release<'a> {
    pub(super) merged: &'a MergedValues<'a>,
    pub(super) name: &'a str,
    pub(super) settings: &'a ChartSettings,
    /// The files that are already parsed, by name.
    pub(super) parsed: &'a HashMap<&'a str, ParsedFile<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Text,
    SourceMap,
}

impl Detail {
    pub(super) fn of(settings: &ChartSettings) -> Self {
        match settings.source_map {
            true => Self::SourceMap,
            false => Self::Text,
        }
    }
}

/// The output of one template file.
pub(super) struct RenderedFile {
    /// The name that Helm shows, such as `web/charts/cache/templates/service.yaml`.
    pub(super) name: String,
    /// The path in the top-level chart.
    pub(super) path: String,
    pub(super) text: Vec<u8>,
    /// For each line, where it was written and the calls that led there, if that was asked for.
    pub(super) origins: Vec<Vec<Place>>,
    /// Whether the text is the file itself, as for a file in `crds/`.
    pub(super) is_verbatim: bool,
}

struct TemplateFile<'a> {
    name: &'a str,
    path: String,
    source: &'a [u8],
    is_helper: bool,
    /// The root object of the file's chart, and the name of the chart's folder of templates.
    context: Map<'a>,
    base_path: &'a str,
}

impl<'r> Release<'r> {
    /// If `recorder` is given, it is set to one that watches the values.
    pub(super) fn run<'a>(
        &self,
        heap: &Heap<'a>,
        environment: &Environment,
        detail: Detail,
        recorder: Option<&mut Option<ReadRecorder<'a>>>,
    ) -> Result<Vec<RenderedFile>, ChartError>
    where
        'r: 'a,
    {
        let MergedValues { values, top, .. } = self.merged;
        let values = context::values(heap, values, top, &self.settings.integers)?;
        let mut collector = Collector {
            heap,
            settings: self.settings,
            release: context::release(heap, self.name, self.settings)?,
            capabilities: self.settings.capabilities.to_value(heap)?,
            files: Vec::new(),
        };
        collector.add(top, &top.chart.name, &top.chart.name, values)?;
        let mut files = collector.files;
        // The last definition of a name wins, which is the one nearest the top-level chart.
        files.sort_by_cached_key(|file| Reverse((file.name.matches('/').count(), file.name)));
        let paths: PathsByName<'_> =
            (files.iter().map(|file| (file.name, file.path.clone()))).collect();
        let located = |error| ChartError::of_template(error, &paths);

        let mut templates = TemplateSet::default();
        for file in &files {
            match self.parsed.get(file.name) {
                Some(parsed) => templates.add_parsed(parsed),
                None => (templates.add(heap, file.name, file.source)).map_err(located)?,
            }
        }
        if let Some(recorder) = recorder {
            *recorder = Some(ReadRecorder::start(heap, values));
        }
        let mut evaluator = Evaluator::new(heap, &templates, environment, values);
        if detail == Detail::SourceMap {
            evaluator = evaluator.with_source_map();
        }
        let mut outputs = Vec::new();
        for file in files.into_iter().filter(|file| !file.is_helper) {
            let fields = [("Name", file.name), ("BasePath", file.base_path)];
            let fields = fields.map(|(key, text)| (key, Value::text(text)));
            let template = context::map(heap, MapType::Values, fields)?;
            file.context
                .insert(heap, b"Template", Value::Map(template))?;
            let root = Value::Map(file.context.with_type(MapType::Values));
            let rendered = evaluator.render(file.name, root).map_err(located)?;
            let origins = rendered.origins.into_iter();
            outputs.push(RenderedFile {
                name: file.name.to_owned(),
                path: file.path,
                text: rendered.text,
                is_verbatim: false,
                origins: origins
                    .map(|frames| Place::of_frames(frames, &paths))
                    .collect(),
            });
        }
        Ok(outputs)
    }
}

struct Collector<'a, 'h> {
    heap: &'h Heap<'a>,
    settings: &'h ChartSettings,
    release: Value<'a>,
    capabilities: Value<'a>,
    files: Vec<TemplateFile<'a>>,
}

impl<'a> Collector<'a, '_> {
    /// Adds the templates of a chart and its subcharts, and returns the chart's root object.
    fn add(
        &mut self,
        instance: &'a ChartInstance<'a>,
        name: &'a str,
        full_name: &str,
        values: Map<'a>,
    ) -> Result<Map<'a>, Limit> {
        let (heap, chart) = (self.heap, instance.chart);
        let mut subcharts = Vec::new();
        for (declared, subchart) in &instance.subcharts {
            let key = declared.key();
            // Helm reads the key as a path, so a subchart whose name has a dot gets no values.
            let own = context::map_at(values, key.split('.'));
            let own = own.map_or_else(|| heap.map(MapType::Any, &[]), Ok)?;
            let root = self.add(subchart, key, &format!("{full_name}/charts/{key}"), own)?;
            subcharts.push((key, Value::Map(root)));
        }
        let fields = [
            ("Capabilities", self.capabilities),
            (
                "Chart",
                context::metadata(heap, instance, name, self.settings)?,
            ),
            ("Files", context::files(heap, chart)?),
            ("Release", self.release),
            (
                "Subcharts",
                Value::Map(context::map(heap, MapType::Any, subcharts)?),
            ),
            ("Values", Value::Map(values.with_type(MapType::Values))),
        ];
        let context = context::map(heap, MapType::Any, fields)?;
        let base_path = heap.copy_str(&format!("{full_name}/templates"))?;
        for (path, blob) in chart.templates() {
            self.files.push(TemplateFile {
                name: heap.copy_str(&format!("{full_name}/{path}"))?,
                path: format!("{}{path}", chart.folder),
                source: strip_bom(blob.bytes()),
                is_helper: path.file_name().starts_with('_'),
                context,
                base_path,
            });
        }
        Ok(context)
    }
}
