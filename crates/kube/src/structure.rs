//! Checks a built-in object's fields and types against its schema.

use std::collections::HashSet;
use std::ptr;
use std::sync::LazyLock;

use serde_json::Value;

use crate::node::{MAX_DEPTH, Node};
use crate::problem::ProblemKind;
use crate::quantity::Quantity;
use crate::release::Release;
use crate::report::{Report, closest, quote};
use crate::syntax;
use crate::types::{Choices, Field, Identity, Shape, Struct};

/// Where a walk through an object is.
#[derive(Clone, Copy)]
struct Place<'a> {
    depth: usize,
    /// Whether the server checks the values here, and not only their types.
    is_checked: bool,
    /// Whether it refuses unknown fields and duplicate items.
    is_strict: bool,
    /// The addresses of the values that it doesn't check.
    unchecked: &'a HashSet<*const Value>,
    /// The enclosing struct, the name of its field that leads here, and its own place.
    outer: Option<(&'static Struct, &'a str, &'a Place<'a>)>,
}

/// Within `unchecked`, only the names and types of fields are checked.
pub(crate) fn check(report: &mut Report, node: Node, schema: &'static Struct, unchecked: &[Node]) {
    let unchecked = &unchecked
        .iter()
        .filter(|part| part.is_set())
        .map(|part| ptr::from_ref(part.value()))
        .collect();
    let place = Place {
        depth: 0,
        is_checked: true,
        is_strict: true,
        unchecked,
        outer: None,
    };
    check_shape(report, node, &Shape::Struct(schema), place);
}

/// Checks only the types of known fields, for a value that the server decodes leniently.
pub(crate) fn check_decodable(report: &mut Report, node: Node, schema: &'static Struct) {
    let place = Place {
        depth: 0,
        is_checked: false,
        is_strict: false,
        unchecked: &HashSet::new(),
        outer: None,
    };
    check_shape(report, node, &Shape::Struct(schema), place);
}

fn check_shape(report: &mut Report, node: Node, shape: &Shape, place: Place) {
    match (shape, node.value()) {
        (_, Value::Null)
        | (Shape::Any, _)
        | (Shape::String | Shape::IntOrString, Value::String(_))
        | (Shape::Boolean, Value::Bool(_))
        | (Shape::Number | Shape::Quantity, Value::Number(_)) => {}
        (Shape::Int32 | Shape::Int64 | Shape::IntOrString, Value::Number(_)) => match node.int() {
            None => report.invalid(node, "which is not a whole number", "use a whole number"),
            Some(number)
                if i32::try_from(number).is_err() && refuses_overflow(node, shape, place) =>
            {
                report.invalid(
                    node,
                    "which doesn't fit in 32 bits",
                    "use a number up to 2147483647",
                );
            }
            Some(_) => {}
        },
        (Shape::Base64, Value::String(text)) => {
            if syntax::decode_base64(text).is_none() {
                report.add(
                    ProblemKind::Invalid,
                    node,
                    "is not base64",
                    "encode it, for example with `b64enc`",
                );
            }
        }
        (Shape::Time, Value::String(text)) => {
            if !syntax::is_time(text) {
                report.invalid(
                    node,
                    "which is not a time",
                    "use a time such as `2024-01-31T12:00:00Z`",
                );
            }
        }
        (Shape::Quantity, value @ Value::String(_)) => {
            if Quantity::of(value).is_none() {
                report.invalid(
                    node,
                    "which is not a quantity",
                    "use an amount such as `500m`, `2` or `1Gi`",
                );
            }
        }
        (Shape::List(shape), Value::Array(_)) => node
            .items()
            .for_each(|item| check_shape(report, item, shape, place)),
        (Shape::Map(shape), Value::Object(_)) => node
            .entries()
            .for_each(|(_, value)| check_shape(report, value, shape, place)),
        (Shape::Struct(schema), Value::Object(_)) => check_fields(report, node, schema, place),
        (Shape::String | Shape::Base64 | Shape::Time, _) => report.wrong_type(node, "a string"),
        (Shape::Boolean, _) => report.wrong_type(node, "a boolean"),
        (Shape::Int32 | Shape::Int64 | Shape::Number, _) => report.wrong_type(node, "a number"),
        (Shape::Quantity | Shape::IntOrString, _) => {
            report.wrong_type(node, "a number or a string")
        }
        (Shape::List(_), _) => report.wrong_type(node, "a list"),
        (Shape::Map(_) | Shape::Struct(_), _) => report.wrong_type(node, "a map"),
    }
}

/// The server drops the upper bits of a 32-bit field, and then refuses nearly every negative one.
fn refuses_overflow(node: Node, shape: &Shape, place: Place) -> bool {
    match shape {
        Shape::Int32 => {
            let is_checked =
                place.is_checked && !place.unchecked.contains(&ptr::from_ref(node.value()));
            is_checked && node.int32().is_some_and(i64::is_negative)
        }
        _ => matches!(shape, Shape::IntOrString),
    }
}

fn check_fields(report: &mut Report, node: Node, schema: &'static Struct, place: Place) {
    if place.depth >= MAX_DEPTH {
        return;
    }
    let release = report.release.nearest_with_schemas();
    let is_checked = place.is_checked && !place.unchecked.contains(&ptr::from_ref(node.value()));
    for (name, child) in node.entries() {
        if report.is_full() {
            return;
        }
        let Some(field) = schema.field(name, release) else {
            if place.is_strict {
                let help = unknown_field_help(name, schema, place, release);
                report.add(
                    ProblemKind::UnknownField,
                    child,
                    "is not a known field",
                    help,
                );
            }
            continue;
        };
        let inner = Place {
            depth: place.depth + 1,
            is_checked,
            outer: Some((schema, name, &place)),
            ..place
        };
        check_shape(report, child, &field.shape, inner);
        if place.is_strict {
            check_identities(report, child, field.identity);
        }
        if inner.is_checked {
            check_choices(report, child, field);
        }
    }
}

fn check_choices(report: &mut Report, node: Node, field: &Field) {
    let (Choices::Only(choices) | Choices::AtLeast(choices)) = field.choices else {
        return;
    };
    let choices = choices.split(',');
    for node in node.items().chain([node]) {
        let Some(text) = node.text() else { continue };
        let may_be_new = matches!(field.choices, Choices::AtLeast(_))
            && !choices
                .clone()
                .any(|choice| choice.eq_ignore_ascii_case(text));
        if !may_be_new && !choices.clone().any(|choice| choice == text) {
            report.not_a_choice(node, choices.clone());
        }
    }
}

fn check_identities(report: &mut Report, list: Node, identity: Identity) {
    match identity {
        Identity::Position => {}
        Identity::Value => check_unique_items(report, list, &[]),
        Identity::Keys(keys) => {
            static TCP: LazyLock<Value> = LazyLock::new(|| "TCP".into());
            let with_default = |key| (key, (key == "protocol").then_some(&*TCP));
            check_unique_items(
                report,
                list,
                &keys.split(',').map(with_default).collect::<Vec<_>>(),
            );
        }
    }
}

/// Checks a list that server-side apply merges. `keys` has the fields that identify an item, each
/// with its default. Without keys, the item itself does.
pub(crate) fn check_unique_items(report: &mut Report, list: Node, keys: &[(&str, Option<&Value>)]) {
    let mut seen = HashSet::new();
    for item in list.items() {
        if !item.is_set() {
            report.missing(item, "fill in this item, or remove it");
            continue;
        }
        if list.items().len() == 1 || !keys.is_empty() && !item.value().is_object() {
            continue;
        }
        let identity: Vec<_> = match keys {
            [] => vec![Some(item.value())],
            _ => keys
                .iter()
                .map(|(key, default)| item.value().get(key).or(*default))
                .collect(),
        };
        if seen.insert(identity) {
            continue;
        }
        let (node, what) = keys
            .first()
            .map_or((item, "value"), |(key, _)| (item.get(key), key));
        if node.is_empty() {
            report.missing(node, "give each item its own");
        } else {
            let predicate = format!("is {}, as in an earlier item", quote(node.value()));
            report.add(
                ProblemKind::Duplicate,
                node,
                predicate,
                format_args!("remove one of the items, or change its {what}"),
            );
        }
    }
}

fn unknown_field_help(name: &str, schema: &Struct, place: Place, release: Release) -> String {
    if let Some(field) = schema.fields().iter().find(|field| field.name == name) {
        return match field.releases.first.filter(|first| release < *first) {
            Some(first) => format!("it needs Kubernetes {first} or later"),
            None => format!("remove it, because Kubernetes {release} no longer has it"),
        };
    }
    let names = schema.fields_in(release).map(|field| field.name);
    if let Some(same) = names.clone().find(|known| known.eq_ignore_ascii_case(name)) {
        return format!("did you mean `{same}`?");
    }
    if let Some(path) = path_to(name, schema, release, 1) {
        return format!("it belongs under `{path}`");
    }
    let mut outer = place.outer;
    while let Some((enclosing, through, next)) = outer {
        if enclosing.field(name, release).is_some() {
            return format!("it belongs further out, beside `{through}`");
        }
        outer = next.outer;
    }
    if let Some(similar) = closest(name, names) {
        return format!("did you mean `{similar}`?");
    }
    match (2..=3).find_map(|depth| path_to(name, schema, release, depth)) {
        Some(path) => format!("it belongs under `{path}`"),
        None => {
            let type_name = schema.name.rsplit('.').next().unwrap_or_default();
            format!("remove it, because {type_name} has no such field")
        }
    }
}

/// Finds a struct that has the field `name`, exactly `depth` fields below `schema`.
fn path_to(name: &str, schema: &Struct, release: Release, depth: usize) -> Option<String> {
    let usual =
        |field: &&Field| !matches!(field.name, "status" | "managedFields" | "ownerReferences");
    schema.fields_in(release).filter(usual).find_map(|field| {
        let (inner, brackets) = match &field.shape {
            Shape::Struct(inner) => (inner, ""),
            Shape::List(item) => match &**item {
                Shape::Struct(inner) => (inner, "[]"),
                _ => return None,
            },
            _ => return None,
        };
        match depth {
            0 | 1 => inner
                .field(name, release)
                .map(|_| format!("{}{brackets}", field.name)),
            _ => path_to(name, inner, release, depth - 1)
                .map(|rest| format!("{}{brackets}.{rest}", field.name)),
        }
    })
}
