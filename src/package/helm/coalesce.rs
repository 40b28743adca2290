//! Merges values as Helm does, and validates the result.

use std::borrow::Cow;

use charthouse_core::{ChartDependency, limits};
use charthouse_syntax::{
    document,
    schema::{Violation, ViolationKind},
};
use serde_json::{Map, Value};

use super::{
    chart_tree::{Chart, import_paths, value_at},
    values::HelmVersion,
};

type Table = Map<String, Value>;

const GLOBAL: &str = "global";

/// The merged values of one Helm release.
pub(crate) struct MergedValues<'a> {
    pub(crate) values: Value,
    pub(crate) top: ChartInstance<'a>,
    /// The chart and each enabled subchart, outermost first, each with the pointer to its values.
    pub(super) charts: Vec<(String, &'a Chart)>,
}

/// A violation of one chart's schema. Its pointer is relative to the root of the release's values.
pub(super) struct ChartViolation {
    /// The pointer to that chart's values, which is empty for the top-level chart.
    pub(super) chart: String,
    pub(super) violation: Violation,
}

impl ChartViolation {
    /// Returns the violation. If it concerns a global that `written` sets for all charts, the
    /// pointer is changed to that global.
    pub(super) fn into_violation(mut self, written: &Value) -> Violation {
        let inside = self.violation.pointer.strip_prefix(&self.chart);
        if let Some(global) = inside
            .filter(|pointer| pointer.starts_with("/global/") && written.pointer(pointer).is_some())
        {
            self.violation.pointer = global.to_owned();
        }
        self.violation
    }
}

/// A chart as one Helm release uses it.
pub(crate) struct ChartInstance<'a> {
    pub(crate) chart: &'a Chart,
    defaults: Cow<'a, Table>,
    /// The enabled subcharts.
    pub(crate) subcharts: Vec<(&'a ChartDependency, ChartInstance<'a>)>,
}

impl Chart {
    /// Returns the values that the templates receive when a user sets `given`.
    pub(crate) fn merge(&self, given: &Value) -> MergedValues<'_> {
        let given = given.as_object().cloned().unwrap_or_default();
        let mut release = ChartInstance::of(self);
        if !self.subcharts.is_empty() {
            let all_values = release.coalesced(given.clone(), NullHandling::Delete);
            release.drop_disabled(&all_values, &table_or_empty(all_values.get("tags")));
        }
        release.adopt_subchart_defaults();
        let mut charts = Vec::new();
        release.collect_charts(String::new(), &mut charts);
        MergedValues {
            values: Value::Object(release.coalesced(given, NullHandling::Delete)),
            top: release,
            charts,
        }
    }
}

impl MergedValues<'_> {
    /// Returns the violations of the schemas, with pointers into the values that the user gave.
    pub(crate) fn violations_of(&self, given: &Value) -> Vec<Violation> {
        let located = self.violations().into_iter();
        located.map(|found| found.into_violation(given)).collect()
    }

    /// Validates the values against the schemas of the chart and of each enabled subchart.
    pub(super) fn violations(&self) -> Vec<ChartViolation> {
        let mut violations = Vec::new();
        for (pointer, chart) in &self.charts {
            let found = match (self.values.pointer(pointer), &chart.schema) {
                (Some(Value::Object(_)), Some(schema)) => {
                    schema.compiled.violations_at(&self.values, pointer)
                }
                (Some(Value::Object(_)) | None, _) => continue,
                (Some(_), _) => {
                    let path = document::dotted_key_path(pointer);
                    let message =
                        format!("`{path}` contains the values of a subchart, so it must be a map");
                    vec![Violation {
                        kind: ViolationKind::Type,
                        ..Violation::other(pointer, message, "write them as `key: value`")
                    }]
                }
            };
            violations.extend(found.into_iter().map(|violation| ChartViolation {
                chart: pointer.clone(),
                violation,
            }));
        }
        violations
    }
}

impl<'a> ChartInstance<'a> {
    fn of(chart: &'a Chart) -> Self {
        Self {
            chart,
            defaults: Cow::Borrowed(&chart.defaults),
            subcharts: chart
                .subcharts
                .iter()
                .map(|(dependency, subchart)| (dependency, Self::of(subchart)))
                .collect(),
        }
    }

    /// Returns the source and the target of each entry of `import-values`, other than those whose
    /// explicit source is not a map.
    pub(crate) fn imports<'d>(&self, declared: &'d ChartDependency) -> Vec<(String, &'d str)> {
        let has_source = |import: &&Value| {
            let source = format!("{}.{}", declared.key(), import_paths(import).0);
            import.is_string() || value_at(&self.defaults, &source).is_some_and(Value::is_object)
        };
        let imports = declared.import_values.iter();
        imports.filter(has_source).map(import_paths).collect()
    }

    fn collect_charts(&self, pointer: String, charts: &mut Vec<(String, &'a Chart)>) {
        charts.push((pointer.clone(), self.chart));
        for (dependency, subchart) in &self.subcharts {
            subchart.collect_charts(document::child_pointer(&pointer, dependency.key()), charts);
        }
    }

    fn coalesced(&self, mut values: Table, nulls: NullHandling) -> Table {
        for (key, default) in &*self.defaults {
            // A null in a subchart's values must be kept until it reaches the subchart's own
            // defaults.
            let is_for_subchart = values.get(key).is_some_and(Value::is_object)
                && self
                    .subcharts
                    .iter()
                    .any(|(dependency, _)| dependency.key() == key);
            let nulls_inside = if is_for_subchart {
                NullHandling::Keep
            } else {
                nulls
            };
            let drops_nulls = nulls == NullHandling::Delete && self.chart.helm == HelmVersion::Four;
            match values.get(key) {
                None if drops_nulls && default.is_null() => {}
                None if drops_nulls => drop(values.insert(key.clone(), without_nulls(default))),
                Some(Value::Object(_)) if drops_nulls && !is_for_subchart => {
                    fill_key(&mut values, key, &without_nulls(default), nulls);
                }
                _ => fill_key(&mut values, key, default, nulls_inside),
            }
        }
        let globals = table_or_empty(values.get(GLOBAL));
        for (dependency, subchart) in &self.subcharts {
            if let Value::Object(own) = values
                .entry(dependency.key())
                .or_insert_with(|| Table::new().into())
            {
                propagate_globals(&globals, own);
                *own = subchart.coalesced(std::mem::take(own), nulls);
            }
        }
        values
    }

    /// Removes the disabled subcharts. Conditions are relative to this chart's `values`, and tags
    /// come from the top-level chart's values.
    fn drop_disabled(&mut self, values: &Table, tags: &Table) {
        let mut tags = tags.clone();
        fill(
            &mut tags,
            &table_or_empty(self.defaults.get("tags")),
            NullHandling::Delete,
        );
        self.subcharts.retain(|(dependency, _)| {
            let by_condition = dependency
                .condition
                .trim()
                .split(',')
                .find_map(|path| value_at(values, path)?.as_bool());
            let by_tags = || {
                dependency
                    .tags
                    .iter()
                    .filter_map(|tag| tags.get(tag)?.as_bool())
                    .max()
            };
            by_condition.or_else(by_tags).unwrap_or(true)
        });
        for (dependency, subchart) in &mut self.subcharts {
            let own = values.get(dependency.key()).and_then(Value::as_object);
            subchart.drop_disabled(own.unwrap_or(&Table::new()), &tags);
        }
    }

    /// Gives a chart that declares a dependency a copy of its subcharts' defaults, and adds the
    /// values that `import-values` names. The user's values have no effect on this.
    fn adopt_subchart_defaults(&mut self) {
        (self.subcharts.iter_mut()).for_each(|(_, subchart)| subchart.adopt_subchart_defaults());
        let declared = &self.chart.metadata.dependencies;
        if !(self.subcharts.iter()).any(|(dependency, _)| declared.contains(dependency)) {
            return;
        }
        let mut defaults = self.coalesced(Table::new(), NullHandling::Keep);
        let mut imported = Table::new();
        for (dependency, _) in &self.subcharts {
            for import in &dependency.import_values {
                let (child, parent) = import_paths(import);
                let Some(Value::Object(found)) =
                    value_at(&defaults, &format!("{}.{child}", dependency.key()))
                else {
                    continue;
                };
                let steps = parent
                    .rsplit('.')
                    .filter(|step| !step.is_empty())
                    .take(limits::NESTING);
                let nested = steps.fold(found.clone(), |inner, step| {
                    Table::from_iter([(step.to_owned(), inner.into())])
                });
                fill(&mut imported, &nested, NullHandling::Keep);
            }
        }
        fill(&mut defaults, &imported, NullHandling::Keep);
        self.defaults = Cow::Owned(defaults);
    }
}

/// What a null does to the default that it overrides.
#[derive(Clone, Copy, PartialEq)]
enum NullHandling {
    Delete,
    Keep,
}

/// Returns `given` merged over the `defaults` of a single chart, ignoring its subcharts.
pub(super) fn with_defaults(given: &Value, defaults: &Value) -> Value {
    let mut values = table_or_empty(Some(given));
    fill(
        &mut values,
        &table_or_empty(Some(defaults)),
        NullHandling::Delete,
    );
    values.into()
}

/// Returns a copy without the nulls in maps. Lists are copied as they are.
fn without_nulls(value: &Value) -> Value {
    let Value::Object(keys) = value else {
        return value.clone();
    };
    let kept = keys.iter().filter(|(_, inner)| !inner.is_null());
    kept.map(|(key, inner)| (key.clone(), without_nulls(inner)))
        .collect()
}

fn fill(values: &mut Table, defaults: &Table, nulls: NullHandling) {
    for (key, default) in defaults {
        fill_key(values, key, default, nulls);
    }
}

fn fill_key(values: &mut Table, key: &str, default: &Value, nulls: NullHandling) {
    match (values.get_mut(key), default) {
        (None, _) => drop(values.insert(key.to_owned(), default.clone())),
        (Some(Value::Null), _) if nulls == NullHandling::Delete => drop(values.shift_remove(key)),
        (Some(Value::Object(inner)), Value::Object(default)) => fill(inner, default, nulls),
        (Some(_), _) => {}
    }
}

/// Copies a parent's globals into a subchart's values. The parent's value wins, unless exactly one
/// of the two values is a map.
fn propagate_globals(globals: &Table, subchart: &mut Table) {
    let Value::Object(own) = subchart
        .entry(GLOBAL)
        .or_insert_with(|| Table::new().into())
    else {
        return;
    };
    for (key, global) in globals {
        let mut global = global.clone();
        match (&mut global, own.get(key)) {
            (Value::Object(global), Some(Value::Object(existing))) => {
                fill(global, existing, NullHandling::Keep)
            }
            (Value::Object(_), Some(_)) | (_, Some(Value::Object(_))) => continue,
            _ => {}
        }
        own.insert(key.clone(), global);
    }
}

fn table_or_empty(value: Option<&Value>) -> Table {
    value
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use charthouse_core::Blob;
    use serde_json::json;

    use super::Chart;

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
        let files = files.map(|(path, text)| (path.parse().unwrap(), Blob::new(text)));
        let chart = Chart::load(&files.into()).unwrap();
        let merged = chart.merge(&json!({"a": {"gone": null}}));
        let enabled: Vec<&str> = merged
            .charts
            .iter()
            .map(|(pointer, _)| pointer.as_str())
            .collect();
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
