//! Merging values as Helm does, and validating the result.
//!
//! Nulls among the defaults are treated as in Helm 3, which drops only those of declared subcharts.

use std::borrow::Cow;

use serde_json::{Map, Value};

pub(super) use super::defaults::Chart;
use crate::{
    domain::{ChartDependency, limits},
    syntax::{
        document,
        schema::{Violation, ViolationKind},
    },
};

type Table = Map<String, Value>;

const GLOBAL: &str = "global";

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

impl Breach {
    /// The violation. If it is in a global that `written` sets for all charts, it points there.
    pub(super) fn placed_in(mut self, written: &Value) -> Violation {
        let inside = self.violation.pointer.strip_prefix(&self.chart);
        if let Some(global) =
            inside.filter(|it| it.starts_with("/global/") && written.pointer(it).is_some())
        {
            self.violation.pointer = global.to_owned();
        }
        self.violation
    }
}

/// A chart as one release uses it.
struct Instance<'a> {
    chart: &'a Chart,
    defaults: Cow<'a, Table>,
    subcharts: Vec<(&'a ChartDependency, Instance<'a>)>,
}

impl Chart {
    /// What the templates see when a user gives `given`.
    pub(super) fn merge(&self, given: &Value) -> Merged<'_> {
        let given = given.as_object().cloned().unwrap_or_default();
        let mut release = Instance::of(self);
        if !self.subcharts.is_empty() {
            let everything = release.coalesced(given.clone(), Nulls::Delete);
            release.drop_disabled(&everything, &table(everything.get("tags")));
        }
        release.adopt_nulls();
        release.import_values();
        let mut charts = Vec::new();
        release.list(String::new(), &mut charts);
        Merged {
            values: Value::Object(release.coalesced(given, Nulls::Delete)),
            charts,
        }
    }
}

impl Merged<'_> {
    /// What the schema of the chart, and that of each enabled subchart, has against the values.
    pub(super) fn breaches(&self) -> Vec<Breach> {
        let mut breaches = Vec::new();
        for (pointer, chart) in &self.charts {
            let found = match (self.values.pointer(pointer), &chart.schema) {
                (Some(Value::Object(_)), Some(schema)) => {
                    schema.compiled.violations_at(&self.values, pointer)
                }
                (Some(Value::Object(_)) | None, _) => continue,
                (Some(_), _) => {
                    let path = document::dotted_keys(pointer);
                    let message =
                        format!("`{path}` holds the values of a subchart, so it has to be a map");
                    vec![Violation {
                        kind: ViolationKind::Type,
                        ..Violation::other(pointer, message, "write them as `key: value`")
                    }]
                }
            };
            breaches.extend(found.into_iter().map(|violation| Breach {
                chart: pointer.clone(),
                violation,
            }));
        }
        breaches
    }
}

impl<'a> Instance<'a> {
    fn of(chart: &'a Chart) -> Self {
        Self {
            chart,
            defaults: Cow::Borrowed(&chart.defaults),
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
        for (key, default) in &*self.defaults {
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
            let own = values.get(one.key()).and_then(Value::as_object);
            subchart.drop_disabled(own.unwrap_or(&Table::new()), &tags);
        }
    }

    /// A chart that declares a dependency takes over the nulls among its subcharts' defaults, and the
    /// copies that globals make of them. Each then deletes the default beneath it, if there is one.
    fn adopt_nulls(&mut self) {
        (self.subcharts.iter_mut()).for_each(|(_, it)| it.adopt_nulls());
        let declared = &self.chart.metadata.dependencies;
        if self.subcharts.iter().any(|(one, _)| declared.contains(one)) {
            let nulls = nulls_in(&self.coalesced(Table::new(), Nulls::Keep));
            if !nulls.is_empty() {
                fill(self.defaults.to_mut(), &nulls, Nulls::Keep);
            }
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
                let (child, parent) = ends_of(import);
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
                fill(self.defaults.to_mut(), &placed, Nulls::Keep);
            }
        }
    }
}

/// The path in the subchart that one of `import-values` copies, and the path that it copies it to.
pub(super) fn ends_of(import: &Value) -> (String, &str) {
    let field = |name: &str| import[name].as_str().unwrap_or_default();
    match import {
        Value::String(name) => (format!("exports.{name}"), "."),
        _ => (field("child").to_owned(), field("parent")),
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

/// The nulls of `values`, in the maps that lead to them.
fn nulls_in(values: &Table) -> Table {
    let only_nulls = |(key, value): (&String, &Value)| match value {
        Value::Null => Some((key.clone(), Value::Null)),
        Value::Object(inner) => Some(nulls_in(inner))
            .filter(|it| !it.is_empty())
            .map(|it| (key.clone(), it.into())),
        _ => None,
    };
    values.iter().filter_map(only_nulls).collect()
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
pub(super) fn at<'a>(values: &'a Table, path: &str) -> Option<&'a Value> {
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
