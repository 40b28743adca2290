//! A chart with its subcharts, as far as they bear on values, read within the limits on their sum.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{
    coalesce::{at, ends_of},
    manifest::{CHART, Manifest},
    schema::ValuesSchema,
    values,
};
use crate::{
    domain::{ChartDependency, Files, Metadata, Range, Version, files, limits},
    syntax::{document, schema::Patterns},
};

pub(super) struct Chart {
    name: String,
    version: Version,
    pub(super) metadata: Metadata,
    pub(super) defaults: Map<String, Value>,
    pub(super) schema: Option<ValuesSchema>,
    /// One for each alias. A subchart that is not declared has a declaration with only its name.
    pub(super) subcharts: Vec<(ChartDependency, Arc<Chart>)>,
    pub(super) weight: Weight,
}

/// What merging has to copy. Aliases multiply it at each level.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    bytes: usize,
    pub(super) values: usize,
    charts: usize,
}

/// Why the defaults of a chart are not merged.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unmerged {
    #[error("it was not admitted")]
    NotAdmitted,
    #[error(
        "its defaults and its subcharts', counted for each alias, are over the limit of {}",
        limits::size(limits::MERGED_VALUES_BYTES)
    )]
    Bytes,
    #[error(
        "its defaults and its subcharts', counted for each alias, are over the limit of {} values",
        limits::MERGED_VALUES
    )]
    Values,
}

impl Weight {
    /// Adds `times` copies of `other`, and fails if the sum is over a limit.
    fn add(&mut self, other: Self, times: usize) -> Result<(), Unmerged> {
        self.bytes += other.bytes;
        self.charts += other.charts;
        self.values = self
            .values
            .saturating_add(other.values.saturating_mul(times));
        if self.bytes > limits::MERGED_VALUES_BYTES {
            Err(Unmerged::Bytes)
        } else if self.values > limits::MERGED_VALUES {
            Err(Unmerged::Values)
        } else {
            Ok(())
        }
    }
}

impl Chart {
    /// Reads the files of an archive. `None` if they were not admitted, or are too much to merge.
    pub(super) fn load(files: &Files) -> Option<Self> {
        Self::read(files).ok()
    }

    /// As [`Self::load`], with the reason. Every file of defaults is measured before any is held
    /// in memory.
    pub(super) fn read(files: &Files) -> Result<Self, Unmerged> {
        Self::measure(files, &mut Weight::default())?;
        Self::build(files, &mut Patterns::default())
    }

    fn measure(files: &Files, sum: &mut Weight) -> Result<(), Unmerged> {
        let text = values::bytes(files);
        let size = values::measure(text).map_err(|_| Unmerged::NotAdmitted)?;
        let own = Weight {
            bytes: size.bytes,
            values: size.values,
            charts: 1,
        };
        sum.add(own, 1)?;
        folders(files).try_for_each(|it| Self::measure(&it, sum))
    }

    fn build(files: &Files, patterns: &mut Patterns) -> Result<Self, Unmerged> {
        let Manifest {
            name,
            version,
            metadata,
            ..
        } = Manifest::read(files, None, &mut Vec::new()).ok_or(Unmerged::NotAdmitted)?;
        let text = values::bytes(files);
        let defaults = values::read(text).map_err(|_| Unmerged::NotAdmitted)?.value;
        let schema = ValuesSchema::check(files, patterns, &mut Vec::new());
        let present = folders(files).map(|it| Self::build(&it, patterns).map(Arc::new));
        let subcharts = declare(
            &metadata.dependencies,
            &present.collect::<Result<Vec<_>, _>>()?,
        );
        let mut weight = Weight {
            bytes: text.len() + 4096,
            values: document::count(&defaults),
            charts: 1,
        };
        let globals = Weight {
            values: defaults.get("global").map_or(0, document::count),
            ..Weight::default()
        };
        for (declared, subchart) in &subcharts {
            weight.add(subchart.weight, 1)?;
            let own = subchart.defaults.values().map(document::count).sum();
            for import in &declared.import_values {
                // It copies what either chart has at its path, and maybe what the subchart got from others.
                let path = ends_of(import).0;
                let above = defaults.get(declared.key()).and_then(Value::as_object);
                let found = [Some(&subchart.defaults), above].map(|it| at(it?, &path));
                let copied = Weight {
                    values: found
                        .into_iter()
                        .flatten()
                        .map(document::count)
                        .sum::<usize>()
                        + subchart.weight.values.saturating_sub(own),
                    ..Weight::default()
                };
                weight.add(copied, 1)?;
            }
            // Each chart gets the globals.
            weight.add(globals, subchart.weight.charts)?;
        }
        let Value::Object(defaults) = defaults else {
            return Err(Unmerged::NotAdmitted);
        };
        Ok(Self {
            name,
            version,
            metadata,
            defaults,
            schema,
            subcharts,
            weight,
        })
    }
}

/// The files of each subchart that is directly below the chart.
fn folders(files: &Files) -> impl Iterator<Item = Files> {
    files::below(files, "charts/")
        .filter_map(|(path, _)| path.strip_suffix(CHART)?.strip_suffix('/'))
        .filter(|folder| !folder.contains('/'))
        .map(|folder| files::subfolder(files, &format!("charts/{folder}/")))
}

/// Pairs each declaration with the first chart in its range. Other charts go by their own name.
fn declare(
    declared: &[ChartDependency],
    present: &[Arc<Chart>],
) -> Vec<(ChartDependency, Arc<Chart>)> {
    let fits = |one: &ChartDependency, chart: &Chart| {
        one.name == chart.name
            && one
                .version
                .parse::<Range>()
                .is_ok_and(|range| range.matches(&chart.version))
    };
    let mut pairs: Vec<_> = (declared.iter())
        .filter_map(|one| {
            Some((
                one.clone(),
                present.iter().find(|chart| fits(one, chart))?.clone(),
            ))
        })
        .collect();
    for chart in present
        .iter()
        .filter(|chart| !declared.iter().any(|one| fits(one, chart)))
    {
        let by_name = declared.iter().find(|one| one.key() == chart.name).cloned();
        let bare = ChartDependency {
            name: chart.name.clone(),
            ..ChartDependency::default()
        };
        pairs.push((by_name.unwrap_or(bare), chart.clone()));
    }
    pairs
}
