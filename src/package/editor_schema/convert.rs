//! Converts a package's schema into one for a partial file.
//!
//! Only known keywords are copied, and every reference is written anew. So nothing in the result
//! can make an editor fetch a URL.

use std::collections::{HashMap, HashSet};

use charthouse_syntax::{
    document::child_pointer,
    schema::{Draft, reference_targets},
};
use serde_json::{Value, json};

use super::{
    Builder, Node,
    builder::DEFINITIONS,
    merge::{add_alternatives, add_to_all_of},
};

/// The keywords that limit a scalar or a list, which a user's file always gives as a whole.
const BOUNDS: [&str; 9] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

/// How a value in a user's file combines with its default.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::package) enum Place {
    /// A map is merged with its default and with other files, so it may lack any key.
    Merged,
    /// Like `Merged`, and a null deletes the key.
    MergedOrDeleted,
    /// The value is inside a list, which replaces its default as a whole.
    InList,
}

struct Converter<'a> {
    builder: &'a mut Builder,
    draft: Draft,
    /// The pointer that each reference leads to, by the pointer of the schema that has it.
    targets: HashMap<String, String>,
    /// The position of each target among the definitions.
    positions: HashMap<(String, Place), usize>,
    pending: Vec<(String, Place, usize)>,
}

impl Builder {
    /// Converts the self-contained `schema`, and adds the definitions that the result refers to.
    pub(in crate::package) fn convert(
        &mut self,
        schema: &Value,
        draft: Draft,
        place: Place,
    ) -> Node {
        let mut converter = Converter {
            builder: self,
            draft,
            targets: reference_targets(schema, draft),
            positions: HashMap::new(),
            pending: Vec::new(),
        };
        let root = converter.node(schema, "", place);
        converter.builder.count(&root);
        while let Some((pointer, place, position)) = converter.pending.pop()
            && converter.builder.has_room()
        {
            if let Some(target) = schema.pointer(&pointer) {
                let definition = converter.node(target, &pointer, place);
                converter.builder.count(&definition);
                converter.builder.definitions[position] = definition.into();
            }
        }
        root
    }
}

impl Converter<'_> {
    fn value(&mut self, schema: &Value, pointer: &str, place: Place) -> Value {
        match schema {
            Value::Bool(false) => schema.clone(),
            _ => self.node(schema, pointer, place).into(),
        }
    }

    fn node(&mut self, schema: &Value, pointer: &str, place: Place) -> Node {
        let mut node = annotations(schema);
        let reference = self.reference(pointer, place);
        // Up to draft 7, the keywords beside a reference have no effect.
        if reference.is_none() || self.draft > Draft::Draft7 {
            add_scalar_keywords(&mut node, schema, place);
            self.add_keys(&mut node, schema, pointer, place);
            self.add_branches(&mut node, schema, pointer, place);
            if schema["items"].is_object() && schema.get("prefixItems").is_none() {
                let items = self.node(&schema["items"], &format!("{pointer}/items"), Place::InList);
                node.insert("items".into(), items.into());
            }
        }
        match reference {
            Some(reference) if node.is_empty() => node.extend([("$ref".into(), reference)]),
            Some(reference) => add_to_all_of(&mut node, [json!({"$ref": reference})]),
            None => {}
        }
        node
    }

    fn reference(&mut self, pointer: &str, place: Place) -> Option<Value> {
        let target = self.targets.get(pointer)?;
        let position = (self.positions.entry((target.clone(), place))).or_insert_with(|| {
            let position = self.builder.definitions.len();
            self.builder.definitions.push(json!({}));
            self.pending.push((target.clone(), place, position));
            position
        });
        Some(format!("{DEFINITIONS}{position}").into())
    }

    fn add_keys(&mut self, node: &mut Node, schema: &Value, pointer: &str, place: Place) {
        let mut has_all_patterns = true;
        for keyword in ["properties", "patternProperties"] {
            let (parent, mut children) = (child_pointer(pointer, keyword), Node::new());
            for (key, child) in schema[keyword].as_object().into_iter().flatten() {
                if keyword == "properties" || is_portable(key) {
                    let child = self.value(child, &child_pointer(&parent, key), place);
                    children.insert(key.clone(), child);
                } else {
                    has_all_patterns = false;
                }
            }
            if !children.is_empty() {
                node.insert(keyword.into(), children.into());
            }
        }
        if let Some(others) = schema
            .get("additionalProperties")
            .filter(|_| has_all_patterns)
        {
            let others = self.value(others, &format!("{pointer}/additionalProperties"), place);
            node.insert("additionalProperties".into(), others);
        }
        let has_no_default = |key: &&str| schema["properties"][key].get("default").is_none();
        let required = schema["required"].as_array().into_iter().flatten();
        let required: Vec<_> = required
            .filter_map(Value::as_str)
            .filter(has_no_default)
            .collect();
        if place == Place::InList && !required.is_empty() {
            node.insert("required".into(), required.into());
        }
    }

    /// Which branch applies may depend on values that the file doesn't have, so any of them will do.
    fn add_branches(&mut self, node: &mut Node, schema: &Value, pointer: &str, place: Place) {
        let mut branches = |keyword: &str| -> Vec<Value> {
            (0_usize..)
                .zip(schema[keyword].as_array().into_iter().flatten())
                .map(|(index, branch)| {
                    self.value(branch, &format!("{pointer}/{keyword}/{index}"), place)
                })
                .collect()
        };
        add_to_all_of(node, branches("allOf"));
        add_alternatives(node, branches("anyOf"));
        add_alternatives(node, branches("oneOf"));
        // These branches only offer their keys for completion, since the last one accepts anything.
        let conditional = ["then", "else"].into_iter().filter_map(|keyword| {
            Some(self.value(schema.get(keyword)?, &format!("{pointer}/{keyword}"), place))
        });
        add_alternatives(node, conditional.chain([json!({})]).collect());
    }
}

/// Markdown is copied as plain text, because an editor would load its images.
fn annotations(schema: &Value) -> Node {
    let text = |keyword: &str| {
        (schema.get(keyword)).filter(|text| text.as_str().is_some_and(|text| !text.is_empty()))
    };
    let found = [
        ("title", text("title")),
        (
            "description",
            text("description").or(text("markdownDescription")),
        ),
        ("default", schema.get("default")),
        (
            "examples",
            schema.get("examples").filter(|list| list.is_array()),
        ),
    ];
    (found.into_iter())
        .filter_map(|(keyword, value)| Some((keyword.to_owned(), value?.clone())))
        .collect()
}

fn add_scalar_keywords(node: &mut Node, schema: &Value, place: Place) {
    let allowed = |values: &[Value], null: Value| -> Value {
        let null = (place == Place::MergedOrDeleted).then_some(&null);
        let mut seen = HashSet::new();
        (values
            .iter()
            .chain(null)
            .filter(|value| seen.insert(*value))
            .cloned())
        .collect()
    };
    match &schema["type"] {
        Value::Array(types) => node.insert("type".into(), allowed(types, json!("null"))),
        name @ Value::String(_) => node.insert(
            "type".into(),
            allowed(std::slice::from_ref(name), json!("null")),
        ),
        _ => None,
    };
    let options = (schema.get("const").map(std::slice::from_ref))
        .or(schema["enum"].as_array().map(Vec::as_slice));
    // A part of a map is not equal to the whole map.
    let is_comparable = |option: &Value| place == Place::InList || !option.is_object();
    if let Some(options @ [_, ..]) = options.filter(|options| options.iter().all(is_comparable)) {
        node.insert("enum".into(), allowed(options, Value::Null));
    }
    let bounds = BOUNDS
        .into_iter()
        .filter(|keyword| schema[keyword].is_number());
    let others = [
        (
            "pattern",
            schema["pattern"].as_str().is_some_and(is_portable),
        ),
        ("uniqueItems", schema["uniqueItems"] == true),
    ];
    let others = others
        .into_iter()
        .filter_map(|(keyword, applies)| applies.then_some(keyword));
    node.extend(
        (bounds.chain(others)).map(|keyword| (keyword.to_owned(), schema[keyword].clone())),
    );
}

/// Returns whether `pattern` has none of the syntax that Go or Python accepts and that JavaScript,
/// in which editors run, rejects or reads differently.
fn is_portable(pattern: &str) -> bool {
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        let is_shared = match character {
            '\\' => (characters.next()).is_some_and(|escaped| {
                !escaped.is_alphanumeric() || "dDwWsSbBnrtfv".contains(escaped)
            }),
            '(' => !rest.starts_with('?') || rest.starts_with("?:"),
            '[' => !rest.starts_with([':', ']']) && !rest.starts_with("^]"),
            _ => true,
        };
        if !is_shared {
            return false;
        }
    }
    true
}
