//! Merges the values of a chart and its subcharts as Helm does, and validates the result.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use charthouse_core::{ChartDependency, limits};
use charthouse_gotemplate::ValueReads;
use charthouse_syntax::{
    document,
    schema::{Violation, ViolationKind},
};
use serde_json::Value;

use super::{
    chart_tree::{Chart, import_paths, value_at},
    tables::{
        GLOBAL, NullHandling, Table, copy_shared_globals, fill, fill_key, propagate_globals,
        table_or_empty, without_nulls,
    },
    values::HelmVersion,
};

/// The merged values of one Helm release.
pub(crate) struct MergedValues<'a> {
    pub(crate) values: Value,
    pub(crate) top: ChartInstance<'a>,
    /// The chart and each enabled subchart, outermost first, each with the pointer to its values.
    pub(super) charts: Vec<(String, &'a Chart)>,
    /// The pointers at which a subchart's values were not a map, at any stage of merging.
    not_maps: BTreeSet<String>,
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
    /// Whether the aliases, conditions and tags that the chart declares apply.
    pub(crate) follows_declarations: bool,
    /// The names of the subcharts that those conditions and tags disable.
    disabled: Vec<&'a str>,
    /// The enabled subcharts.
    pub(crate) subcharts: Vec<(&'a ChartDependency, ChartInstance<'a>)>,
}

impl Chart {
    /// Returns the values that the templates receive when a user sets `given`.
    pub(crate) fn merge(&self, given: &Value) -> MergedValues<'_> {
        let given = given.as_object().cloned().unwrap_or_default();
        let (mut top, mut not_maps) = (ChartInstance::of(self), BTreeSet::new());
        top.follow_declarations(&given, "", &mut not_maps);
        top.adopt_subchart_defaults("", &mut not_maps);
        let mut charts = Vec::new();
        top.collect_charts(String::new(), &mut charts);
        MergedValues {
            values: Value::Object(top.coalesced(given, NullHandling::Delete, "", &mut not_maps)),
            top,
            charts,
            not_maps,
        }
    }
}

impl Chart {
    /// Returns the defaults of the chart and of all its subcharts, enabled or not.
    pub(crate) fn all_defaults(&self) -> Value {
        let top = ChartInstance::with_all_subcharts(self);
        Value::Object(top.coalesced(Table::new(), NullHandling::Keep, "", &mut BTreeSet::new()))
    }
}

impl MergedValues<'_> {
    /// Returns the chart and each enabled subchart.
    pub(crate) fn charts(&self) -> impl Iterator<Item = &Chart> {
        self.charts.iter().map(|(_, chart)| *chart)
    }

    /// Adds to what the templates read what Helm itself does: conditions, tags and globals.
    pub(crate) fn with_helm_reads(&self, mut reads: ValueReads) -> ValueReads {
        for (pointer, chart) in &self.charts {
            let prefix = document::pointer_segments(pointer);
            for dependency in &chart.metadata.dependencies {
                let conditions = dependency.condition.trim().split(',');
                for condition in conditions.filter(|condition| !condition.is_empty()) {
                    let keys = condition.split('.').map(str::to_owned);
                    reads.add(&prefix.iter().cloned().chain(keys).collect::<Vec<_>>());
                }
                for tag in &dependency.tags {
                    reads.add(&["tags".to_owned(), tag.clone()]);
                }
            }
            if !prefix.is_empty() {
                reads.copy(&[prefix, vec![GLOBAL.to_owned()]].concat(), GLOBAL);
            }
        }
        reads
    }

    /// Returns the violations of the schemas, with pointers into the values that the user gave.
    pub(crate) fn violations_of(&self, given: &Value) -> Vec<Violation> {
        let located = self.violations().into_iter();
        located.map(|found| found.into_violation(given)).collect()
    }

    /// Validates the values against the schemas of the chart and of each enabled subchart.
    pub(super) fn violations(&self) -> Vec<ChartViolation> {
        let mut violations = Vec::new();
        let mut add = |chart: &String, violation| {
            let chart = chart.clone();
            violations.push(ChartViolation { chart, violation });
        };
        for (pointer, chart) in &self.charts {
            if let (Some(Value::Object(_)), Some(schema)) =
                (self.values.pointer(pointer), &chart.schema)
            {
                let found = schema.compiled.violations_at(&self.values, pointer);
                found
                    .into_iter()
                    .for_each(|violation| add(pointer, violation));
            }
        }
        for pointer in &self.not_maps {
            let path = document::dotted_key_path(pointer);
            let message =
                format!("`{path}` contains the values of a subchart, so it must be a map");
            let violation = Violation {
                kind: ViolationKind::Type,
                ..Violation::other(pointer, message, "write them as `key: value`")
            };
            add(pointer, violation);
        }
        violations
    }
}

impl<'a> ChartInstance<'a> {
    /// Returns the chart with every subchart that it contains, each under its own name.
    fn of(chart: &'a Chart) -> Self {
        Self {
            chart,
            defaults: Cow::Borrowed(&chart.defaults),
            follows_declarations: false,
            disabled: Vec::new(),
            subcharts: Self::of_each(&chart.contained),
        }
    }

    /// Returns the chart with every subchart that some values enable, each under its alias.
    pub(crate) fn with_all_subcharts(chart: &'a Chart) -> Self {
        let instance = |(dependency, chart): &'a (_, Arc<Chart>)| {
            (dependency, Self::with_all_subcharts(chart))
        };
        Self {
            chart,
            defaults: Cow::Borrowed(&chart.defaults),
            follows_declarations: true,
            disabled: Vec::new(),
            subcharts: chart.subcharts.iter().map(instance).collect(),
        }
    }

    fn of_each(subcharts: &'a [(ChartDependency, Arc<Chart>)]) -> Vec<(&'a ChartDependency, Self)> {
        let instance = |(dependency, chart): &'a (_, Arc<Chart>)| (dependency, Self::of(chart));
        subcharts.iter().map(instance).collect()
    }

    fn collect_charts(&self, pointer: String, charts: &mut Vec<(String, &'a Chart)>) {
        charts.push((pointer.clone(), self.chart));
        for (dependency, subchart) in &self.subcharts {
            subchart.collect_charts(document::child_pointer(&pointer, dependency.key()), charts);
        }
    }

    /// Returns `values`, which are at `pointer`, with the defaults added.
    fn coalesced(
        &self,
        mut values: Table,
        nulls: NullHandling,
        pointer: &str,
        not_maps: &mut BTreeSet<String>,
    ) -> Table {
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
        for (dependency, subchart) in &self.subcharts {
            let globals = table_or_empty(values.get(GLOBAL));
            let pointer = document::child_pointer(pointer, dependency.key());
            if let Value::Object(own) = values
                .entry(dependency.key())
                .or_insert_with(|| Table::new().into())
            {
                propagate_globals(&globals, own);
                *own = subchart.coalesced(std::mem::take(own), nulls, &pointer, not_maps);
                let changed = table_or_empty(own.get(GLOBAL));
                copy_shared_globals(&changed, &mut values);
            } else {
                not_maps.insert(pointer);
            }
        }
        self.update_shared_globals(&mut values);
        values
    }

    /// Gives every subchart the changes that later subcharts made to the shared globals.
    fn update_shared_globals(&self, values: &mut Table) {
        if self.subcharts.is_empty() {
            return;
        }
        let globals = table_or_empty(values.get(GLOBAL));
        for (dependency, subchart) in &self.subcharts {
            if let Some(Value::Object(own)) = values.get_mut(dependency.key()) {
                copy_shared_globals(&globals, own);
                subchart.update_shared_globals(own);
            }
        }
    }

    /// Applies aliases, and removes the disabled subcharts. Helm stops at a chart that declares no
    /// dependencies, so the declarations of the charts inside it have no effect.
    ///
    /// `values` are those of the whole release, in which this chart's are at `pointer`. As in Helm,
    /// each chart's defaults are merged in at the top level, which is how its `tags` apply.
    fn follow_declarations(
        &mut self,
        values: &Table,
        pointer: &str,
        not_maps: &mut BTreeSet<String>,
    ) {
        if !self.chart.written.declares_dependencies {
            return;
        }
        self.follows_declarations = true;
        self.subcharts = Self::of_each(&self.chart.subcharts);
        // Helm puts the subcharts that are not declared first.
        let declared = &self.chart.metadata.dependencies;
        self.subcharts
            .sort_by_key(|(dependency, _)| declared.contains(dependency));
        let values = self.coalesced(values.clone(), NullHandling::Delete, "", not_maps);
        let steps = document::pointer_segments(pointer);
        let own = (steps.iter()).try_fold(&values, |outer, step| outer.get(step)?.as_object());
        let disabled = declared.iter().filter(|dependency| {
            let mut conditions = dependency.condition.trim().split(',');
            let by_condition = conditions.find_map(|path| value_at(own?, path)?.as_bool());
            let tags = dependency.tags.iter();
            let by_tags = tags.filter_map(|tag| values.get("tags")?.get(tag)?.as_bool());
            by_condition.or(by_tags.max()) == Some(false)
        });
        self.disabled = disabled.map(ChartDependency::key).collect();
        (self.subcharts).retain(|(dependency, _)| !self.disabled.contains(&dependency.key()));
        for (dependency, subchart) in &mut self.subcharts {
            let pointer = document::child_pointer(pointer, dependency.key());
            subchart.follow_declarations(&values, &pointer, not_maps);
        }
    }

    /// Returns the chart's declarations, other than those of disabled subcharts, each with the name
    /// that its subchart has.
    pub(crate) fn declarations(&self) -> impl Iterator<Item = (&'a ChartDependency, &'a str)> {
        let named = |declared: &'a ChartDependency| match self.follows_declarations {
            true => (!self.disabled.contains(&declared.key())).then(|| (declared, declared.key())),
            false => Some((declared, &*declared.name)),
        };
        self.chart.metadata.dependencies.iter().filter_map(named)
    }

    /// Gives a chart that declares a dependency a copy of its subcharts' defaults, and adds the
    /// values that `import-values` names. The user's values have no effect on this.
    fn adopt_subchart_defaults(&mut self, pointer: &str, not_maps: &mut BTreeSet<String>) {
        for (dependency, subchart) in &mut self.subcharts {
            let pointer = document::child_pointer(pointer, dependency.key());
            subchart.adopt_subchart_defaults(&pointer, not_maps);
        }
        if self.declarations().next().is_none() {
            return;
        }
        let mut defaults = self.coalesced(Table::new(), NullHandling::Keep, pointer, not_maps);
        let mut imported = Table::new();
        for (dependency, name) in self.declarations() {
            for import in &dependency.import_values {
                let (child, parent) = import_paths(import);
                let Some(Value::Object(found)) = value_at(&defaults, &format!("{name}.{child}"))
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
