//! Loads a chart and its subcharts, within the limits on the total size of their values.

use std::sync::Arc;

use charthouse_core::{
    Blob, ChartDependency, Files, Finding, Metadata, PackagePath, Range, Rule, Version, files,
    limits,
};
use charthouse_syntax::{
    SyntaxError,
    document::{self, Size},
    schema::PatternSet,
};
use serde_json::{Map, Value};

use super::{
    manifest::{self, CHART, Manifest, Role, WrittenFields},
    packed_subcharts,
    schema::ValuesSchema,
    templates,
    values::{self, HelmVersion},
};

pub(crate) struct Chart {
    pub(crate) name: String,
    version: Version,
    pub(crate) metadata: Metadata,
    pub(crate) written: WrittenFields,
    /// The chart's folder in the top-level chart. It is empty or ends in a slash.
    pub(crate) folder: String,
    /// The chart's files, including those of its subcharts.
    pub(crate) files: Files,
    pub(super) helm: HelmVersion,
    pub(crate) defaults: Map<String, Value>,
    pub(super) schema: Option<ValuesSchema>,
    /// One entry for each alias. An undeclared subchart gets a declaration that has only its name.
    pub(super) subcharts: Vec<(ChartDependency, Arc<Chart>)>,
    /// Each subchart once, with a declaration that has only its name.
    pub(super) contained: Vec<(ChartDependency, Arc<Chart>)>,
    pub(super) size: MergeSize,
}

/// The amount of data that merging has to copy. Aliases multiply it at each level.
#[derive(Clone, Copy, Default)]
pub(super) struct MergeSize {
    bytes: usize,
    pub(super) values: usize,
    charts: usize,
}

/// The reason why a chart's defaults can't be merged.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum MergeError {
    #[error("the chart was not admitted")]
    NotAdmitted,
    #[error("{}", .0)]
    InvalidValues(Box<Finding>),
    #[error(
        "the defaults of the chart and its subcharts, counted once for each alias, are over the limit of {}",
        limits::format_size(limits::MERGED_VALUES_BYTES)
    )]
    TooManyBytes,
    #[error(
        "the defaults of the chart and its subcharts, counted once for each alias, are over the limit of {} values",
        limits::MERGED_VALUES
    )]
    TooManyValues,
}

impl MergeSize {
    /// Adds `other`, counting its values `times` times. Fails if the sum exceeds a limit.
    fn add(&mut self, other: Self, times: usize) -> Result<(), MergeError> {
        self.bytes += other.bytes;
        self.charts += other.charts;
        self.values = self
            .values
            .saturating_add(other.values.saturating_mul(times));
        if self.bytes > limits::MERGED_VALUES_BYTES {
            Err(MergeError::TooManyBytes)
        } else if self.values > limits::MERGED_VALUES {
            Err(MergeError::TooManyValues)
        } else {
            Ok(())
        }
    }
}

impl Chart {
    /// Reads the files of an archive. Returns `None` if they were not admitted, or are too large to
    /// merge.
    pub(super) fn load(files: &Files) -> Option<Self> {
        Self::read(files, HelmVersion::Three).ok()
    }

    /// Works like [`Self::load`], but returns the reason for a failure. Every values file is
    /// measured before any of them is loaded into memory.
    pub(crate) fn read(files: &Files, helm: HelmVersion) -> Result<Self, MergeError> {
        let files = packed_subcharts::unpack(files).ok_or(MergeError::NotAdmitted)?;
        // Most charts are too small to exceed a limit, whatever their files contain.
        let at_most = |text: &[u8]| Ok(values::largest_size(text));
        if Self::measure(&files, "", &at_most, &mut MergeSize::default()).is_err() {
            let exact = |text: &[u8]| values::measure_for(helm, text);
            Self::measure(&files, "", &exact, &mut MergeSize::default())?;
        }
        Self::build(files, String::new(), helm, &mut PatternSet::default())
    }

    pub(crate) fn is_library(&self) -> bool {
        manifest::is_library(&self.metadata)
    }

    /// Returns the declaration of the subchart whose values are under `key`.
    pub(crate) fn subchart_at(&self, key: &str) -> Option<&ChartDependency> {
        let mut declarations = self.subcharts.iter().map(|(declared, _)| declared);
        declarations.find(|declared| declared.key() == key)
    }

    /// Returns the chart's own files that Helm parses as templates.
    pub(crate) fn templates(&self) -> impl Iterator<Item = (&PackagePath, &Blob)> {
        templates::all(&self.files, &self.metadata)
    }

    /// Returns the chart's own files that Helm installs as they are, before it renders anything.
    pub(crate) fn crd_files(&self) -> impl Iterator<Item = (&PackagePath, &Blob)> {
        self.files.iter().filter(|(path, _)| {
            let extension = || {
                path.rsplit_once('.')
                    .unwrap_or_default()
                    .1
                    .to_ascii_lowercase()
            };
            path.starts_with("crds/") && matches!(&*extension(), "yaml" | "yml" | "json")
        })
    }

    fn measure(
        files: &Files,
        folder: &str,
        size_of: &impl Fn(&[u8]) -> Result<Size, SyntaxError>,
        sum: &mut MergeSize,
    ) -> Result<(), MergeError> {
        let measured = size_of(values::bytes(files)).map_err(|error| invalid(error, folder))?;
        let own = MergeSize {
            bytes: measured.bytes,
            values: measured.values,
            charts: 1,
        };
        sum.add(own, 1)?;
        subchart_files(files, folder)
            .try_for_each(|(folder, files)| Self::measure(&files, &folder, size_of, sum))
    }

    fn build(
        files: Files,
        folder: String,
        helm: HelmVersion,
        patterns: &mut PatternSet,
    ) -> Result<Self, MergeError> {
        let Manifest {
            name,
            version,
            metadata,
            written,
            ..
        } = Manifest::read(&files, Role::Subchart, &mut Vec::new())
            .ok_or(MergeError::NotAdmitted)?;
        let text = values::bytes(&files);
        let defaults = values::read_for(helm, text).map_err(|error| invalid(error, &folder))?;
        let schema = ValuesSchema::check(&files, patterns, &mut Vec::new());
        let present = subchart_files(&files, &folder)
            .map(|(folder, files)| Self::build(files, folder, helm, patterns).map(Arc::new));
        let present = present.collect::<Result<Vec<_>, _>>()?;
        let subcharts = pair_with_declarations(&metadata.dependencies, &present);
        let mut size = MergeSize {
            bytes: text.len() + 4096,
            values: document::count_values(&defaults),
            charts: 1,
        };
        let globals = MergeSize {
            values: defaults.get("global").map_or(0, document::count_values),
            ..MergeSize::default()
        };
        for (declared, subchart) in &subcharts {
            size.add(subchart.size, 1)?;
            let own = subchart.defaults.values().map(document::count_values).sum();
            for import in &declared.import_values {
                // An import copies what either chart has at its path, and possibly what the
                // subchart received from its own subcharts.
                let path = import_paths(import).0;
                let in_parent = defaults.get(declared.key()).and_then(Value::as_object);
                let found =
                    [Some(&subchart.defaults), in_parent].map(|values| value_at(values?, &path));
                let copied = MergeSize {
                    values: found
                        .into_iter()
                        .flatten()
                        .map(document::count_values)
                        .sum::<usize>()
                        + subchart.size.values.saturating_sub(own),
                    ..MergeSize::default()
                };
                size.add(copied, 1)?;
            }
            // Every chart receives a copy of the globals.
            size.add(globals, subchart.size.charts)?;
        }
        let Value::Object(defaults) = defaults else {
            return Err(MergeError::NotAdmitted);
        };
        Ok(Self {
            name,
            version,
            metadata,
            written,
            folder,
            files,
            helm,
            defaults,
            schema,
            subcharts,
            contained: pair_with_declarations(&[], &present),
            size,
        })
    }
}

fn invalid(error: SyntaxError, folder: &str) -> MergeError {
    let path = format!("{folder}{}", values::VALUES);
    MergeError::InvalidValues(error.into_finding(Rule::ValuesInvalid, &path).into())
}

/// Returns the folder and the files of each direct subchart of the chart in `parent`.
fn subchart_files(files: &Files, parent: &str) -> impl Iterator<Item = (String, Files)> {
    files::files_under(files, "charts/")
        .filter_map(|(path, _)| path.strip_suffix(CHART)?.strip_suffix('/'))
        .filter(|name| !name.contains('/'))
        .map(|name| format!("charts/{name}/"))
        .filter(|folder| !packed_subcharts::is_ignored(folder))
        .map(move |folder| {
            (
                format!("{parent}{folder}"),
                files::subfolder(files, &folder),
            )
        })
}

/// Pairs each declaration with the first chart in its range. The other charts use their own names.
fn pair_with_declarations(
    declared: &[ChartDependency],
    present: &[Arc<Chart>],
) -> Vec<(ChartDependency, Arc<Chart>)> {
    let satisfies = |dependency: &ChartDependency, chart: &Chart| {
        dependency.name == chart.name
            && dependency
                .version
                .parse::<Range>()
                .is_ok_and(|range| range.matches(&chart.version))
    };
    let mut pairs: Vec<_> = (declared.iter())
        .filter_map(|dependency| {
            Some((
                dependency.clone(),
                present
                    .iter()
                    .find(|chart| satisfies(dependency, chart))?
                    .clone(),
            ))
        })
        .collect();
    for chart in present.iter().filter(|chart| {
        !declared
            .iter()
            .any(|dependency| satisfies(dependency, chart))
    }) {
        let by_name = declared
            .iter()
            .find(|dependency| dependency.key() == chart.name)
            .cloned();
        let bare = ChartDependency {
            name: chart.name.clone(),
            ..ChartDependency::default()
        };
        pairs.push((by_name.unwrap_or(bare), chart.clone()));
    }
    pairs
}

/// Returns the source path in the subchart and the target path in the parent for one entry of
/// `import-values`.
pub(crate) fn import_paths(import: &Value) -> (String, &str) {
    let field = |name: &str| import[name].as_str().unwrap_or_default();
    match import {
        Value::String(name) => (format!("exports.{name}"), "."),
        _ => (field("child").to_owned(), field("parent")),
    }
}

/// Returns the value at a dotted path such as `a.b`.
pub(super) fn value_at<'a>(values: &'a Map<String, Value>, path: &str) -> Option<&'a Value> {
    let mut steps = path.split('.');
    let first = values.get(steps.next()?)?;
    steps.try_fold(first, |value, step| value.get(step))
}
