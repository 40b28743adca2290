//! Builds the objects that a chart's templates start from: `.Chart`, `.Files` and `.Release`.

use charthouse_core::{ChartDependency, Maintainer};
use charthouse_gotemplate::{Heap, Limit, ListType, Map, MapType, Value};
use charthouse_syntax::{document, text::strip_bom};
use serde_json::Value as Json;

use crate::analysis::render::options::ChartSettings;
use crate::package::{Chart, ChartInstance, import_paths};

pub(super) fn map<'a>(
    heap: &Heap<'a>,
    map_type: MapType,
    entries: impl IntoIterator<Item = (&'a str, Value<'a>)>,
) -> Result<Map<'a>, Limit> {
    let entries = entries
        .into_iter()
        .map(|(key, value)| (key.as_bytes(), value));
    heap.map(map_type, &entries.collect::<Vec<_>>())
}

fn object<'a, const N: usize>(
    heap: &Heap<'a>,
    fields: [(&'a str, Value<'a>); N],
) -> Result<Value<'a>, Limit> {
    map(heap, MapType::Any, fields).map(Value::Map)
}

fn list<'a, T>(
    heap: &Heap<'a>,
    items: impl IntoIterator<Item = T>,
    convert: impl FnMut(T) -> Result<Value<'a>, Limit>,
) -> Result<Value<'a>, Limit> {
    let items: Vec<_> = items.into_iter().map(convert).collect::<Result<_, _>>()?;
    heap.list(ListType::Any, &items)
}

fn strings<'a>(heap: &Heap<'a>, items: &'a [String]) -> Result<Value<'a>, Limit> {
    list(heap, items, |item| Ok(Value::text(item)))
}

pub(super) fn release<'a>(
    heap: &Heap<'a>,
    name: &'a str,
    settings: &'a ChartSettings,
) -> Result<Value<'a>, Limit> {
    let fields = [
        ("Name", Value::text(name)),
        ("Namespace", Value::text(&settings.namespace)),
        ("IsInstall", Value::Bool(!settings.is_upgrade)),
        ("IsUpgrade", Value::Bool(settings.is_upgrade)),
        ("Revision", Value::int(settings.revision)),
        ("Service", Value::text("Helm")),
    ];
    object(heap, fields)
}

/// Returns `.Chart`. `name` is the chart's alias, if it has one.
pub(super) fn metadata<'a>(
    heap: &Heap<'a>,
    instance: &'a ChartInstance<'a>,
    name: &'a str,
    settings: &ChartSettings,
) -> Result<Value<'a>, Limit> {
    let Chart {
        metadata, written, ..
    } = instance.chart;
    let annotations = (metadata.annotations.iter()).map(|(key, text)| (&**key, Value::text(text)));
    let annotations = match metadata.annotations.is_empty() {
        true => heap.nil_map(MapType::Strings)?,
        false => map(heap, MapType::Strings, annotations)?,
    };
    let maintainers = list(heap, &metadata.maintainers, |maintainer| {
        let Maintainer { name, email, url } = maintainer;
        let fields = [("Name", name), ("Email", email), ("URL", url)];
        object(heap, fields.map(|(key, text)| (key, Value::text(text))))
    })?;
    let dependencies = list(heap, instance.declarations(), |(declared, name)| {
        dependency(
            heap,
            declared,
            name,
            instance.follows_declarations || declared.enabled,
        )
    })?;
    // Only the last number changes, since templates may compare a version with a range.
    let version = |text: &'a str| match text.rfind(|c: char| c.is_ascii_digit()) {
        Some(last) if settings.has_other_version => {
            heap.string(format!("{}1{}", &text[..=last], &text[last + 1..]).replace(".01", ".1"))
        }
        _ => Ok(Value::text(text)),
    };
    let fields = [
        ("APIVersion", Value::text(&metadata.api_version)),
        ("Annotations", Value::Map(annotations)),
        ("AppVersion", version(&metadata.app_version)?),
        ("Condition", Value::text(&written.condition)),
        ("Dependencies", dependencies),
        ("Deprecated", Value::Bool(metadata.deprecated)),
        ("Description", Value::text(&metadata.description)),
        ("Home", Value::text(&metadata.home)),
        ("Icon", Value::text(&metadata.icon)),
        ("IsRoot", Value::Bool(instance.chart.folder.is_empty())),
        ("Keywords", strings(heap, &metadata.keywords)?),
        ("KubeVersion", Value::text(&metadata.kube_version)),
        ("Maintainers", maintainers),
        ("Name", Value::text(name)),
        ("Sources", strings(heap, &metadata.sources)?),
        ("Tags", Value::text(&written.tags)),
        ("Type", Value::text(&metadata.chart_type)),
        ("Version", version(&written.version)?),
    ];
    object(heap, fields)
}

fn dependency<'a>(
    heap: &Heap<'a>,
    declared: &'a ChartDependency,
    name: &'a str,
    is_enabled: bool,
) -> Result<Value<'a>, Limit> {
    let imports = list(heap, &declared.import_values, |import| {
        let (child, parent) = import_paths(import);
        let fields = [
            ("child", heap.string(child)?),
            ("parent", Value::text(parent)),
        ];
        map(heap, MapType::Strings, fields).map(Value::Map)
    })?;
    let fields = [
        ("Alias", Value::text(&declared.alias)),
        ("Condition", Value::text(&declared.condition)),
        ("Enabled", Value::Bool(is_enabled)),
        ("ImportValues", imports),
        ("Name", Value::text(name)),
        ("Repository", Value::text(&declared.repository)),
        ("Tags", strings(heap, &declared.tags)?),
        ("Version", Value::text(&declared.version)),
    ];
    object(heap, fields)
}

/// Returns `.Files`, which has every file that Helm doesn't read for itself.
pub(super) fn files<'a>(heap: &Heap<'a>, chart: &'a Chart) -> Result<Value<'a>, Limit> {
    let is_listed = |path: &str| match path {
        "Chart.yaml" | "Chart.lock" | "values.yaml" | "values.schema.json" => false,
        "requirements.yaml" | "requirements.lock" => chart.metadata.api_version == "v1",
        _ if path.starts_with("charts/") => path.ends_with(".prov"),
        _ => !path.starts_with("templates/"),
    };
    let listed = chart.files.iter().filter(|(path, _)| is_listed(path));
    let entries = listed.map(|(path, blob)| (&**path, Value::Bytes(strip_bom(blob.bytes()))));
    map(heap, MapType::Files, entries).map(Value::Map)
}

/// Returns the values of the whole release.
pub(super) fn values<'a>(
    heap: &Heap<'a>,
    merged: &Json,
    top: &ChartInstance<'_>,
    integers: &[(String, i64)],
) -> Result<Map<'a>, Limit> {
    let Value::Map(values) = heap.document(merged)? else {
        return heap.map(MapType::Any, &[]);
    };
    for (pointer, number) in integers {
        set_integer(
            heap,
            values,
            top,
            &document::pointer_segments(pointer),
            *number,
        )?;
    }
    share_globals(heap, values, merged, top)?;
    Ok(values)
}

/// Gives the subcharts their parent's own maps at `global.*.*`, as Helm does, so that every chart
/// sees what a template changes in one. `document` is what `values` was made from.
fn share_globals<'a>(
    heap: &Heap<'a>,
    values: Map<'a>,
    document: &Json,
    instance: &ChartInstance<'_>,
) -> Result<(), Limit> {
    for (declared, subchart) in &instance.subcharts {
        let Some(own) = map_at(values, [declared.key()]) else {
            continue;
        };
        for (key, group) in document["global"].as_object().into_iter().flatten() {
            for (name, _) in group.as_object().into_iter().flatten() {
                if let Some(shared) = map_at(values, ["global", key, name])
                    && let Some(own_group) = map_at(own, ["global", key])
                {
                    own_group.insert(heap, heap.copy(name.as_bytes())?, Value::Map(shared))?;
                }
            }
        }
        share_globals(heap, own, &document[declared.key()], subchart)?;
    }
    Ok(())
}

pub(super) fn map_at<'a, 'k>(
    map: Map<'a>,
    path: impl IntoIterator<Item = &'k str>,
) -> Option<Map<'a>> {
    path.into_iter()
        .try_fold(map, |outer, key| match outer.get(key) {
            Some(Value::Map(inner)) => Some(inner),
            _ => None,
        })
}

/// Makes the value at `path` an integer, and the copies that subcharts have if it is a global.
fn set_integer<'a>(
    heap: &Heap<'a>,
    values: Map<'a>,
    instance: &ChartInstance<'_>,
    path: &[String],
    number: i64,
) -> Result<(), Limit> {
    heap.replace_float(Value::Map(values), path, number)?;
    for (declared, subchart) in &instance.subcharts {
        let inner = match path {
            [first, ..] if first == "global" => path,
            [first, rest @ ..] if first == declared.key() => rest,
            _ => continue,
        };
        if let Some(own) = map_at(values, [declared.key()]) {
            set_integer(heap, own, subchart, inner, number)?;
        }
    }
    Ok(())
}
