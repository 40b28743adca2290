//! Builds the editor schema of a chart, from the schemas and comments of it and its subcharts.

use charthouse_core::{ChartDependency, limits};
use serde_json::{Value, json};

use super::{Chart, model};
use crate::package::editor_schema::{Builder, Node, Place};

const GLOBAL: &str = "global";

pub(super) fn of(title: &str, chart: &Chart) -> Value {
    let mut builder = Builder::default();
    let mut root = describe(&mut builder, chart);
    add_tags(&mut builder, &mut root, chart);
    set_defaults(&mut root, &chart.all_defaults());
    builder.finish(title, root)
}

fn described(text: impl Into<Value>) -> Node {
    Node::from_iter([("description".to_owned(), text.into())])
}

fn describe(builder: &mut Builder, chart: &Chart) -> Node {
    let mut node = (chart.schema.as_ref()).map_or_else(Node::new, |schema| {
        builder.convert(&schema.bundled, schema.draft, Place::MergedOrDeleted)
    });
    let comments = model::described_values(&chart.files);
    builder.count(&comments);
    builder.overlay(&mut node, comments);
    for (declared, subchart) in &chart.subcharts {
        if !builder.has_room() {
            builder.overlay_key(&mut node, declared.key(), Node::new());
            continue;
        }
        let mut values = describe(builder, subchart);
        values.shift_remove("title");
        values.extend(described(subchart_description(
            &subchart.name,
            &subchart.metadata.description,
        )));
        let globals = values
            .get("properties")
            .and_then(|keys| keys[GLOBAL].as_object());
        if let Some(mut globals) = globals.map(|globals| builder.copy(globals)) {
            // Other charts may read keys that this one doesn't know.
            builder.expand(&mut globals);
            globals.shift_remove("additionalProperties");
            builder.overlay_key(&mut node, GLOBAL, globals);
        }
        builder.overlay_key(&mut node, declared.key(), values);
    }
    // This includes the dependencies that a waiting version or a folder does not have.
    for declared in &chart.metadata.dependencies {
        builder.overlay_key(
            &mut node,
            declared.key(),
            described(subchart_description(&declared.name, "")),
        );
        add_conditions(builder, &mut node, declared);
    }
    if !(chart.subcharts.is_empty() && chart.metadata.dependencies.is_empty()) {
        let text = "Values that the chart and all of its subcharts can read.";
        builder.overlay_key(&mut node, GLOBAL, described(text));
    }
    node
}

fn subchart_description(name: &str, description: &str) -> String {
    format!("The values of the subchart {name}. {description}")
        .trim_end()
        .to_owned()
}

/// Adds a key that turns subcharts on and off. Helm ignores a value that is not a boolean there.
fn add_switch(builder: &mut Builder, node: &mut Node, path: &[&str], description: String) {
    if path.len() > limits::PATH_DEPTH || path.contains(&"") || !builder.has_room() {
        return;
    }
    let mut switch = described(description);
    switch.insert("examples".into(), json!([true, false]));
    for key in path.iter().rev() {
        switch = Node::from_iter([("properties".to_owned(), Value::from_iter([(*key, switch)]))]);
    }
    builder.count(&switch);
    builder.overlay(node, switch);
}

fn add_conditions(builder: &mut Builder, node: &mut Node, declared: &ChartDependency) {
    for condition in declared.condition.split(',') {
        let path: Vec<_> = condition.trim().split('.').collect();
        let description = format!("Whether to install the subchart {}.", declared.key());
        add_switch(builder, node, &path, description);
    }
}

/// Adds the tags of the dependencies at every level, since Helm reads them all at the top.
fn add_tags(builder: &mut Builder, root: &mut Node, chart: &Chart) {
    for tag in (chart.metadata.dependencies.iter()).flat_map(|declared| &declared.tags) {
        let description = format!("Whether to install the subcharts that have the tag {tag}.");
        add_switch(builder, root, &["tags", tag], description);
    }
    for (_, subchart) in &chart.contained {
        add_tags(builder, root, subchart);
    }
}

/// Gives each key the default that Helm uses, which a parent chart may have changed. Helm ignores
/// the defaults in a schema.
fn set_defaults(node: &mut Node, default: &Value) {
    node.shift_remove("default");
    match default {
        Value::Null => {}
        Value::Object(defaults) if !defaults.is_empty() => {
            let listed = node.get_mut("properties").and_then(Value::as_object_mut);
            for (key, child) in listed.into_iter().flatten() {
                if let (Value::Object(child), Some(default)) = (child, defaults.get(key)) {
                    set_defaults(child, default);
                }
            }
        }
        _ => drop(node.insert("default".into(), default.clone())),
    }
}
