//! Merging values as Helm does, and validating the result.
//!
//! A default of null is kept, as in Helm 3. Helm 4 drops it.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{
    manifest::{CHART, Manifest},
    schema::ValuesSchema,
    values,
};
use crate::{
    domain::{ChartDependency, Files, Metadata, Range, Version, files, limits},
    syntax::{
        document,
        schema::{Violation, ViolationKind},
    },
};

type Table = Map<String, Value>;

const GLOBAL: &str = "global";

/// A chart with its subcharts, as far as they bear on values.
pub(super) struct Chart {
    name: String,
    version: Version,
    pub(super) metadata: Metadata,
    defaults: Table,
    pub(super) schema: Option<ValuesSchema>,
    /// One for each alias. A subchart that is not declared has a declaration with only its name.
    pub(super) subcharts: Vec<(ChartDependency, Arc<Chart>)>,
    /// What merging has to copy, in bytes. Aliases multiply it at each level.
    weight: usize,
}

/// The values of one release.
pub(super) struct Merged<'a> {
    pub(super) values: Value,
    /// The chart and each enabled subchart, outermost first, with the pointer to its values.
    pub(super) charts: Vec<(String, &'a Chart)>,
}

/// A violation of one chart's schema. Its pointer is told from the top of the release's values.
pub(super) struct Breach {
    /// The pointer to that chart's values, which is empty for the top chart.
    pub(super) chart: String,
    pub(super) violation: Violation,
}

/// A chart as one release uses it.
struct Instance<'a> {
    chart: &'a Chart,
    defaults: Table,
    subcharts: Vec<(&'a ChartDependency, Instance<'a>)>,
}

impl Chart {
    /// Reads the files of an archive. `None` if they were not admitted, or are too much to merge.
    pub(super) fn load(files: &Files) -> Option<Self> {
        Self::read(files).filter(|chart| !chart.is_too_heavy())
    }

    pub(super) fn is_too_heavy(&self) -> bool {
        self.weight > limits::MERGED_VALUES_BYTES
    }

    /// As [`Self::load`], whatever merging would cost.
    pub(super) fn read(files: &Files) -> Option<Self> {
        let Manifest {
            name,
            version,
            metadata,
            ..
        } = Manifest::read(files, None, &mut Vec::new())?;
        let text = values::bytes(files);
        let Value::Object(defaults) = values::read(text).ok()?.value else {
            return None;
        };
        let folders = files::below(files, "charts/")
            .filter_map(|(path, _)| path.strip_suffix(CHART)?.strip_suffix('/'));
        let present: Vec<Arc<Self>> = (folders.filter(|folder| !folder.contains('/')))
            .map(|folder| {
                Self::read(&files::subfolder(files, &format!("charts/{folder}/"))).map(Arc::new)
            })
            .collect::<Option<_>>()?;
        let subcharts = declare(&metadata.dependencies, &present);
        let weight = (subcharts.iter()).fold(text.len() + 4096, |sum, (_, it)| {
            it.weight.saturating_add(sum)
        });
        Some(Self {
            schema: ValuesSchema::of(files),
            name,
            version,
            metadata,
            defaults,
            subcharts,
            weight,
        })
    }

    /// What the templates see when a user gives `given`.
    pub(super) fn merge(&self, given: &Value) -> Merged<'_> {
        let given = given.as_object().cloned().unwrap_or_default();
        let mut release = Instance::of(self);
        let everything = release.coalesced(given.clone(), Nulls::Delete);
        release.drop_disabled(&everything, &table(everything.get("tags")));
        release.import_values();
        let mut charts = Vec::new();
        release.list(String::new(), &mut charts);
        Merged {
            values: Value::Object(release.coalesced(given, Nulls::Delete)),
            charts,
        }
    }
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

impl Merged<'_> {
    /// What the schema of the chart, and that of each enabled subchart, has against the values.
    pub(super) fn breaches(&self) -> Vec<Breach> {
        let mut breaches = Vec::new();
        for (pointer, chart) in &self.charts {
            let found = match (self.values.pointer(pointer), &chart.schema) {
                (Some(values @ Value::Object(_)), Some(schema)) => {
                    schema.compiled.violations(values)
                }
                (Some(Value::Object(_)) | None, _) => continue,
                (Some(_), _) => vec![Violation {
                    kind: ViolationKind::Type,
                    ..Violation::other(
                        "",
                        "its values have to be a map".to_owned(),
                        "write them as `key: value`",
                    )
                }],
            };
            breaches.extend(found.into_iter().map(|mut violation| {
                violation.pointer.insert_str(0, pointer);
                Breach {
                    chart: pointer.clone(),
                    violation,
                }
            }));
        }
        breaches
    }
}

impl<'a> Instance<'a> {
    fn of(chart: &'a Chart) -> Self {
        Self {
            chart,
            defaults: chart.defaults.clone(),
            subcharts: chart
                .subcharts
                .iter()
                .map(|(one, it)| (one, Self::of(it)))
                .collect(),
        }
    }

    fn list(&self, pointer: String, charts: &mut Vec<(String, &'a Chart)>) {
        charts.push((pointer.clone(), self.chart));
        for (one, subchart) in &self.subcharts {
            subchart.list(document::push(&pointer, one.key()), charts);
        }
    }

    fn coalesced(&self, mut values: Table, nulls: Nulls) -> Table {
        for (key, default) in &self.defaults {
            // A null for a subchart has to reach the subchart's own defaults.
            let is_handed_on = values.get(key).is_some_and(Value::is_object)
                && self.subcharts.iter().any(|(one, _)| one.key() == key);
            fill_key(
                &mut values,
                key,
                default,
                if is_handed_on { Nulls::Keep } else { nulls },
            );
        }
        let globals = table(values.get(GLOBAL));
        for (one, subchart) in &self.subcharts {
            if let Value::Object(own) = values
                .entry(one.key())
                .or_insert_with(|| Table::new().into())
            {
                hand_down(&globals, own);
                *own = subchart.coalesced(std::mem::take(own), nulls);
            }
        }
        values
    }

    /// Conditions are told from this chart's `values`, and tags from the top chart's.
    fn drop_disabled(&mut self, values: &Table, tags: &Table) {
        let mut tags = tags.clone();
        fill(&mut tags, &table(self.defaults.get("tags")), Nulls::Delete);
        self.subcharts.retain(|(one, _)| {
            let by_condition = one
                .condition
                .trim()
                .split(',')
                .find_map(|path| at(values, path)?.as_bool());
            let by_tags = || {
                one.tags
                    .iter()
                    .filter_map(|tag| tags.get(tag)?.as_bool())
                    .max()
            };
            by_condition.or_else(by_tags).unwrap_or(true)
        });
        for (one, subchart) in &mut self.subcharts {
            subchart.drop_disabled(&table(values.get(one.key())), &tags);
        }
    }

    /// Adds what `import-values` names to the defaults. It sees no values of the user's.
    fn import_values(&mut self) {
        self.subcharts
            .iter_mut()
            .for_each(|(_, it)| it.import_values());
        if self
            .subcharts
            .iter()
            .all(|(one, _)| one.import_values.is_empty())
        {
            return;
        }
        let defaults = self.coalesced(Table::new(), Nulls::Keep);
        for (one, _) in &self.subcharts {
            for import in &one.import_values {
                let field = |name: &str| import[name].as_str().unwrap_or_default();
                let (child, parent) = match import {
                    Value::String(name) => (format!("exports.{name}"), "."),
                    _ => (field("child").to_owned(), field("parent")),
                };
                let Some(Value::Object(found)) = at(&defaults, &format!("{}.{child}", one.key()))
                else {
                    continue;
                };
                let steps = parent
                    .rsplit('.')
                    .filter(|step| !step.is_empty())
                    .take(limits::NESTING);
                let placed = steps.fold(found.clone(), |inner, step| {
                    Table::from_iter([(step.to_owned(), inner.into())])
                });
                fill(&mut self.defaults, &placed, Nulls::Keep);
            }
        }
    }
}

/// What a null does to the default beneath it.
#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    Delete,
    Keep,
}

/// `given` laid over the `defaults` of a chart that is taken by itself.
pub(super) fn with_defaults(given: &Value, defaults: &Value) -> Value {
    let mut values = table(Some(given));
    fill(&mut values, &table(Some(defaults)), Nulls::Delete);
    values.into()
}

fn fill(values: &mut Table, defaults: &Table, nulls: Nulls) {
    for (key, default) in defaults {
        fill_key(values, key, default, nulls);
    }
}

fn fill_key(values: &mut Table, key: &str, default: &Value, nulls: Nulls) {
    match (values.get_mut(key), default) {
        (None, _) => drop(values.insert(key.to_owned(), default.clone())),
        (Some(Value::Null), _) if nulls == Nulls::Delete => drop(values.shift_remove(key)),
        (Some(Value::Object(inner)), Value::Object(default)) => fill(inner, default, nulls),
        (Some(_), _) => {}
    }
}

/// A parent's globals beat a subchart's, except where only one of the two is a map.
fn hand_down(globals: &Table, subchart: &mut Table) {
    let Value::Object(own) = subchart
        .entry(GLOBAL)
        .or_insert_with(|| Table::new().into())
    else {
        return;
    };
    for (key, global) in globals {
        let mut global = global.clone();
        match (&mut global, own.get(key)) {
            (Value::Object(global), Some(Value::Object(below))) => fill(global, below, Nulls::Keep),
            (Value::Object(_), Some(_)) | (_, Some(Value::Object(_))) => continue,
            _ => {}
        }
        own.insert(key.clone(), global);
    }
}

fn table(value: Option<&Value>) -> Table {
    value
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default()
}

/// The value at a path such as `a.b`.
fn at<'a>(values: &'a Table, path: &str) -> Option<&'a Value> {
    let mut steps = path.split('.');
    let first = values.get(steps.next()?)?;
    steps.try_fold(first, |value, step| value.get(step))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Chart;
    use crate::domain::Blob;

    #[test]
    fn merges_as_helm_does() {
        let top = "name: top\nversion: 1.0.0\ndependencies:
- {name: mid, version: 1.0.0, alias: a, condition: 'a.unset,a.wanted', tags: [t], import-values: [data, {child: port, parent: got.port}]}
- {name: mid, version: 1.0.0, alias: b, tags: [t]}";
        let mid = "{gone: 1, kept: 1, port: {http: 80}, exports: {data: {own: 1, new: 1}}, global: {g: {mid: 1, both: 1}}}";
        let files = [
            ("Chart.yaml", top),
            (
                "values.yaml",
                "{own: 2, tags: {t: false}, global: {g: {both: 2}}, a: {wanted: true, gone: 2}}",
            ),
            ("charts/mid/Chart.yaml", "name: mid\nversion: 1.0.0"),
            ("charts/mid/values.yaml", mid),
            (
                "charts/mid/charts/leaf/Chart.yaml",
                "name: leaf\nversion: 1.0.0",
            ),
        ];
        let files = files.map(|(path, text)| (path.to_owned(), Blob::new(text)));
        let chart = Chart::load(&files.into()).unwrap();
        let merged = chart.merge(&json!({"a": {"gone": null}}));
        let enabled: Vec<&str> = merged.charts.iter().map(|(at, _)| at.as_str()).collect();
        assert_eq!(enabled, ["", "/a", "/a/leaf"]);
        let global = json!({"g": {"mid": 1, "both": 2}});
        let expected = json!({
            "own": 2, "new": 1, "got": {"port": {"http": 80}}, "tags": {"t": false}, "global": {"g": {"both": 2}},
            "a": {
                "wanted": true, "kept": 1, "port": {"http": 80}, "exports": {"data": {"own": 1, "new": 1}},
                "global": global, "leaf": {"global": global},
            },
        });
        assert_eq!(merged.values, expected);
    }
}
