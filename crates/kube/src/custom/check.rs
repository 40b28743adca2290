//! Checks a custom resource against the schema in its definition.

use serde_json::Value;

use super::pattern::Patterns;
use crate::node::{MAX_DEPTH, Node};
use crate::problem::ProblemKind;
use crate::report::{Report, closest, quote, shorten};
use crate::structure;
use crate::syntax::{self, Syntax};
use crate::types::Struct;

/// The work allowed for one object, in values visited and bytes matched. A schema can apply many
/// rules to one value, so the object's size alone is no limit. What is left over passes.
const MAX_STEPS: usize = 2_000_000;
const STEPS_PER_MATCHED_BYTE: usize = 16;
const STEPS_PER_SUGGESTION: usize = 100;
const MAX_MATCHED_BYTES: usize = 4096;

pub(super) fn check_resource(
    report: &mut Report,
    object: Node,
    crd: Node,
    version: Node,
    patterns: &Patterns,
) {
    check_metadata_fields(report, object);

    let schema = version.at("schema.openAPIV3Schema");
    // A `v1beta1` definition keeps unknown fields, and its schema may follow other rules.
    if crd.get("apiVersion").str() == "apiextensions.k8s.io/v1" && schema.is_set() {
        let drops_status = version.at("subresources.status").is_set();
        Checker {
            patterns,
            drops_status,
            keeps_unknown: false,
            steps: 0,
        }
        .check(report, object, schema, Mode::Whole, 0);
    }
}

/// Checks the type, choices and bounds of a schema's default, as the server does in a definition.
pub(crate) fn check_default(report: &mut Report, schema: Node) {
    let default = schema.get("default");
    if default.is_set() && has_type(report, default, schema) {
        // A definition has many patterns, and compiling them all would take too long.
        let patterns = &Patterns::default();
        let mut checker = Checker {
            patterns,
            drops_status: false,
            keeps_unknown: true,
            steps: 0,
        };
        checker.check_choices(report, default, schema.get("enum"));
        check_number(report, default, schema);
    }
}

fn check_metadata_fields(report: &mut Report, object: Node) {
    if let Some(schema) = Struct::named("meta.v1.ObjectMeta") {
        structure::check(report, object.get("metadata"), schema, &[]);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Whole,
    /// Only fields and types matter, because the server drops the value after decoding it.
    Fields,
    /// Only values matter, as in the branches of `anyOf`.
    Values,
}

struct Checker<'a> {
    patterns: &'a Patterns,
    drops_status: bool,
    /// Server-side apply allows unknown fields at any depth below a schema that preserves them.
    keeps_unknown: bool,
    steps: usize,
}

impl Checker<'_> {
    fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        self.steps <= MAX_STEPS
    }

    fn check(&mut self, report: &mut Report, node: Node, schema: Node, mode: Mode, depth: usize) {
        if depth >= MAX_DEPTH || report.is_full() || !self.spend(1) {
            return;
        }
        if !node.is_set() {
            // Other ways to create an object drop a null field, but server-side apply keeps it.
            let has_type =
                schema.get("type").is_set() || schema.get("x-kubernetes-int-or-string").is_true();
            if mode == Mode::Whole
                && has_type
                && !schema.get("nullable").is_true()
                && !schema.get("default").is_set()
            {
                report.missing(
                    node,
                    "give it a value or leave it out, because the definition doesn't allow null",
                );
            }
            return;
        }
        if !has_type(report, node, schema) {
            return;
        }
        let outer_keeps_unknown = self.keeps_unknown;
        self.keeps_unknown |= schema.get("x-kubernetes-preserve-unknown-fields").is_true();
        match node.value() {
            Value::Object(_) => self.check_fields(report, node, schema, mode, depth),
            Value::Array(_) => self.check_items(report, node, schema, mode, depth),
            Value::String(text) if mode != Mode::Fields => {
                self.check_string(report, node, text, schema)
            }
            Value::Number(_) if mode != Mode::Fields => check_number(report, node, schema),
            _ => {}
        }
        self.keeps_unknown = outer_keeps_unknown;
        if mode != Mode::Fields {
            self.check_choices(report, node, schema.get("enum"));
            self.check_branches(report, node, schema, depth);
        }
    }

    fn check_fields(
        &mut self,
        report: &mut Report,
        node: Node,
        schema: Node,
        mode: Mode,
        depth: usize,
    ) {
        let (properties, others) = (schema.get("properties"), schema.get("additionalProperties"));
        let is_embedded = schema.get("x-kubernetes-embedded-resource").is_true();
        let keeps_unknown =
            self.keeps_unknown || others.is_true() || properties.is_empty() && depth > 0;
        for (name, child) in node.entries() {
            if report.is_full() || !self.spend(1) {
                return;
            }
            if (depth == 0 || is_embedded) && matches!(name, "apiVersion" | "kind" | "metadata") {
                continue;
            }
            let is_dropped = depth == 0 && name == "status" && self.drops_status;
            match properties
                .get(name)
                .present()
                .or(others.value().is_object().then_some(others))
            {
                Some(inner) if is_dropped => {
                    self.check(report, child, inner, Mode::Fields, depth + 1)
                }
                Some(inner) => self.check(report, child, inner, mode, depth + 1),
                None if keeps_unknown || mode == Mode::Values => {}
                None => {
                    let help = unknown_field_help(name, properties);
                    report.add(
                        ProblemKind::UnknownField,
                        child,
                        "is not a known field",
                        help,
                    );
                }
            }
        }
        if mode == Mode::Fields || !self.spend(schema.get("required").items().len()) {
            return;
        }
        if is_embedded {
            check_metadata_fields(report, node);
            for field in [node.get("apiVersion"), node.get("kind")] {
                if field.text().is_none() {
                    report.wrong_type(field, "a string");
                }
            }
        }
        for name in schema.get("required").items() {
            let (child, inner) = (node.get(name.str()), properties.get(name.str()));
            if child.absent.is_some() && !inner.get("default").is_set() {
                report.missing(
                    child,
                    "set it, because the CustomResourceDefinition requires it",
                );
            }
        }
        // Defaults add fields, so the count is only known for a plain map.
        if others.is_set() {
            check_size(
                report,
                node,
                node.entries().count(),
                schema,
                ["minProperties", "maxProperties"],
                "entries",
            );
        }
    }

    fn check_items(
        &mut self,
        report: &mut Report,
        node: Node,
        schema: Node,
        mode: Mode,
        depth: usize,
    ) {
        let inner = schema.get("items");

        if !self.spend(node.items().len()) {
            return;
        }
        for item in node.items().filter(|_| inner.is_set()) {
            self.check(report, item, inner, mode, depth + 1);
        }
        let keys = schema
            .get("x-kubernetes-list-map-keys")
            .items()
            .take(16)
            .map(Node::str);
        let keys: Vec<_> = keys
            .map(|key| (key, inner.get("properties").get(key).value().get("default")))
            .collect();
        if matches!(schema.get("x-kubernetes-list-type").str(), "map" | "set")
            && mode != Mode::Values
        {
            structure::check_unique_items(report, node, &keys);
        }
        if mode != Mode::Fields {
            check_size(
                report,
                node,
                node.items().len(),
                schema,
                ["minItems", "maxItems"],
                "items",
            );
        }
    }

    fn check_string(&mut self, report: &mut Report, node: Node, text: &str, schema: Node) {
        if !self.spend(text.len() / 16) {
            return;
        }
        check_size(
            report,
            node,
            text.chars().count(),
            schema,
            ["minLength", "maxLength"],
            "characters",
        );
        if let Some(pattern) = schema.get("pattern").text()
            && text.len() <= MAX_MATCHED_BYTES
            && self.spend(pattern.len() + text.len() * STEPS_PER_MATCHED_BYTE)
            && self.patterns.refuses(pattern, text)
        {
            report.invalid(
                node,
                "which doesn't match its pattern",
                format_args!("make it match `{}`", shorten(pattern)),
            );
        }
        let format = schema.get("format").str();
        let fits = match format {
            "byte" => syntax::decode_base64(text).is_some(),
            "date-time" | "datetime" => syntax::is_time(text),
            "ipv4" | "ipv6" => Syntax::Ip.allows(text),
            "cidr" => Syntax::Cidr.allows(text),
            _ => true,
        };
        if !fits {
            report.invalid(
                node,
                "which has the wrong format",
                format_args!("write it in the format `{format}`"),
            );
        }
    }

    fn check_choices(&mut self, report: &mut Report, node: Node, choices: Node) {
        let is_scalar = !node.value().is_object() && !node.value().is_array();
        if choices.is_empty() || !is_scalar || !self.spend(choices.items().len()) {
            return;
        }
        let number = node.value().as_f64();
        if choices.items().any(|choice| {
            choice.value() == node.value() || number.is_some() && choice.value().as_f64() == number
        }) {
            return;
        }
        let word = |choice: Node| {
            choice
                .value()
                .as_str()
                .map_or_else(|| quote(choice.value()), shorten)
        };
        let words: Vec<_> = choices.items().take(100).map(word).collect();
        self.spend(words.len() * STEPS_PER_SUGGESTION);
        report.not_a_choice(node, words.iter().map(String::as_str));
    }

    fn check_branches(&mut self, report: &mut Report, node: Node, schema: Node, depth: usize) {
        let has_branches = ["allOf", "anyOf", "oneOf"]
            .iter()
            .any(|keyword| schema.get(keyword).is_set());
        // A default could satisfy a branch, and defaults are not filled in.
        if !has_branches || self.has_defaults(schema, depth) {
            return;
        }
        for branch in schema.get("allOf").items() {
            self.check(report, node, branch, Mode::Values, depth + 1);
        }
        for keyword in ["anyOf", "oneOf"] {
            let branches = schema.get(keyword);
            let (mut passed, mut lacks_values) = (0, false);
            for branch in branches.items() {
                if !self.spend(10) {
                    return;
                }
                let mut trial = Report::trial(report.release);
                self.check(&mut trial, node, branch, Mode::Values, depth + 1);
                passed += usize::from(trial.is_empty());
                lacks_values |= trial.has(ProblemKind::Missing);
            }
            // Other keywords aren't all checked, so a branch that has them may pass wrongly.
            let is_exact =
                |branch: Node| branch.entries().all(|(keyword, _)| keyword == "required");
            let help = format_args!("see `{keyword}` in the CustomResourceDefinition");
            if passed == 0 && !branches.is_empty() {
                let kind = if lacks_values {
                    ProblemKind::Missing
                } else {
                    ProblemKind::Invalid
                };
                report.add(kind, node, "has none of its allowed forms", help);
            } else if passed > 1
                && keyword == "oneOf"
                && branches.items().all(is_exact)
                && self.spend(0)
            {
                report.add(
                    ProblemKind::Invalid,
                    node,
                    "has fields that exclude each other",
                    help,
                );
            }
        }
    }

    fn has_defaults(&mut self, schema: Node, depth: usize) -> bool {
        let children = schema.get("properties").entries().map(|(_, child)| child);
        let mut children = children.chain(schema.get("items").present());
        depth >= MAX_DEPTH
            || !self.spend(1)
            || children
                .any(|child| child.get("default").is_set() || self.has_defaults(child, depth + 1))
    }
}

fn has_type(report: &mut Report, node: Node, schema: Node) -> bool {
    let value = node.value();
    let (fits, expected) = match schema.get("type").str() {
        _ if schema.get("x-kubernetes-int-or-string").is_true() => (
            value.is_string() || node.int().is_some(),
            "a whole number or a string",
        ),
        "string" => (value.is_string(), "a string"),
        "boolean" => (value.is_boolean(), "a boolean"),
        "integer" => (node.int().is_some(), "a whole number"),
        "number" => (value.is_number(), "a number"),
        "array" => (value.is_array(), "a list"),
        "object" => (value.is_object(), "a map"),
        _ => return true,
    };
    if !fits {
        report.wrong_type(node, expected);
    }
    fits
}

fn check_number(report: &mut Report, node: Node, schema: Node) {
    let Some(number) = node.value().as_f64() else {
        return;
    };
    let bounds = [
        (
            "minimum",
            "exclusiveMinimum",
            -1.0,
            "small",
            ["at least", "above"],
        ),
        (
            "maximum",
            "exclusiveMaximum",
            1.0,
            "large",
            ["at most", "below"],
        ),
    ];
    for (keyword, exclusive, direction, size, words) in bounds {
        let Some(bound) = schema.get(keyword).value().as_f64() else {
            continue;
        };
        let is_exclusive = schema.get(exclusive).is_true();
        if (number - bound) * direction > 0.0 || is_exclusive && number == bound {
            let word = words[usize::from(is_exclusive)];
            report.invalid(
                node,
                format_args!("which is too {size}"),
                format_args!("use a number that is {word} {bound}"),
            );
        }
    }
    if let (Some(number), Some(factor @ 1..)) = (node.int(), schema.get("multipleOf").int())
        && number % factor != 0
    {
        report.invalid(
            node,
            format_args!("which is not a multiple of {factor}"),
            "round it to one",
        );
    }
}

fn check_size(
    report: &mut Report,
    node: Node,
    size: usize,
    schema: Node,
    keywords: [&str; 2],
    unit: &str,
) {
    let [least, most] = keywords.map(|keyword| schema.get(keyword).value().as_u64());
    if let Some(least) = least.filter(|least| (size as u64) < *least) {
        report.invalid(
            node,
            format_args!("which has too few {unit}"),
            format_args!("bring its {unit} to at least {least}"),
        );
    } else if let Some(most) = most.filter(|most| size as u64 > *most) {
        report.invalid(
            node,
            format_args!("which has too many {unit}"),
            format_args!("keep its {unit} to at most {most}"),
        );
    }
}

fn unknown_field_help(name: &str, properties: Node) -> String {
    if let Some(similar) = closest(name, properties.entries().map(|(known, _)| known)) {
        return format!("did you mean `{similar}`?");
    }
    match properties
        .entries()
        .take(500)
        .find(|(_, inner)| inner.get("properties").get(name).is_set())
    {
        Some((parent, _)) => format!("it belongs under `{}`", shorten(parent)),
        None => "remove it, because the CustomResourceDefinition has no such field".to_owned(),
    }
}
