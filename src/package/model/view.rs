//! A view of everything that a schema says about one value, with references followed and `allOf`
//! merged.

use std::collections::{HashMap, HashSet};

use charthouse_syntax::{
    document::{child_pointer, value_at_pointer},
    schema::{self, Draft},
};
use serde_json::{Map, Value};

/// The maximum number of subschemas that one view merges, and of branches that it has.
pub(super) const MAX_SUBSCHEMAS: usize = 256;

const CONSTRAINT_KEYWORDS: [&str; 15] = [
    "const",
    "enum",
    "format",
    "pattern",
    "minLength",
    "maxLength",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

/// The keywords that describe the children of a value.
const CHILD_KEYWORDS: [&str; 5] = [
    "properties",
    "patternProperties",
    "additionalProperties",
    "items",
    "prefixItems",
];

/// A self-contained schema, with the target of each of its references.
pub(super) struct RootSchema<'a> {
    schema: &'a Value,
    targets: HashMap<String, String>,
}

/// The subschemas that apply to one value, nearest first, each with its pointer.
#[derive(Clone, Default)]
pub(super) struct SchemaView<'a>(pub(super) Vec<(String, &'a Map<String, Value>)>);

impl<'a> RootSchema<'a> {
    pub(super) fn new(schema: &'a Value, draft: Draft) -> Self {
        let targets = schema::reference_targets(schema, draft);
        Self { schema, targets }
    }

    pub(super) fn view(&self, pointers: impl IntoIterator<Item = String>) -> SchemaView<'a> {
        let mut pending: Vec<_> = pointers.into_iter().take(MAX_SUBSCHEMAS).collect();
        pending.reverse();
        let mut view = SchemaView::default();
        for _ in 0..MAX_SUBSCHEMAS {
            let Some(pointer) = pending.pop() else { break };
            let Some(Value::Object(keys)) = value_at_pointer(self.schema, &pointer) else {
                continue;
            };
            if view.0.iter().all(|(seen, _)| *seen != pointer) {
                pending.extend(subschema_pointers(&pointer, keys, "allOf").rev());
                pending.extend(self.targets.get(&pointer).cloned());
                view.0.push((pointer, keys));
            }
        }
        view
    }

    /// Returns a view of each property that `view` declares, in schema order. Forbidden properties
    /// are omitted.
    pub(super) fn properties(&self, view: &SchemaView<'a>) -> Vec<(&'a str, SchemaView<'a>)> {
        let mut seen = HashSet::new();
        let declared = view
            .all("properties")
            .filter_map(Value::as_object)
            .flatten();
        declared
            .filter(|(key, schema)| seen.insert(*key) && **schema != false)
            .map(|(key, _)| (key.as_str(), self.property(view, key)))
            .collect()
    }

    pub(super) fn property(&self, view: &SchemaView<'a>, key: &str) -> SchemaView<'a> {
        let maps = view.keyword_values("properties");
        self.view(maps.map(|(pointer, _)| child_pointer(&pointer, key)))
    }

    pub(super) fn items(&self, view: &SchemaView<'a>) -> SchemaView<'a> {
        self.view(view.keyword_values("items").map(|(pointer, _)| pointer))
    }

    /// Returns a view of each leading list item that has its own schema.
    pub(super) fn tuple(&self, view: &SchemaView<'a>) -> Vec<SchemaView<'a>> {
        let pointers = view.subschema_pointers(["prefixItems", "items"]);
        pointers.map(|pointer| self.view([pointer])).collect()
    }

    /// Returns the views that apply to user-defined keys, each with the pattern that the key must
    /// match.
    pub(super) fn wildcard_properties(
        &self,
        view: &SchemaView<'a>,
    ) -> Vec<(Option<&'a str>, SchemaView<'a>)> {
        let mut found = Vec::new();
        for (pointer, patterns) in view.keyword_values("patternProperties") {
            let patterns = patterns.as_object().into_iter().flat_map(Map::keys);
            found.extend(patterns.map(|pattern| {
                (
                    Some(&**pattern),
                    self.view([child_pointer(&pointer, pattern)]),
                )
            }));
        }
        let others = view.keyword_values("additionalProperties");
        found.push((None, self.view(others.map(|(pointer, _)| pointer))));
        found.retain(|(_, view)| !view.is_unconstrained());
        found
    }
}

fn subschema_pointers<'b>(
    pointer: &'b str,
    keys: &Map<String, Value>,
    keyword: &'b str,
) -> impl DoubleEndedIterator<Item = String> + use<'b> {
    let count = keys.get(keyword).and_then(Value::as_array).map(Vec::len);
    (0..count.unwrap_or(0).min(MAX_SUBSCHEMAS))
        .map(move |index| format!("{pointer}/{keyword}/{index}"))
}

impl<'a> SchemaView<'a> {
    pub(super) fn is_unconstrained(&self) -> bool {
        self.0.iter().all(|(_, keys)| keys.is_empty())
    }

    pub(super) fn pointer(&self) -> Option<&str> {
        self.0.first().map(|(pointer, _)| pointer.as_str())
    }

    fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter_map(move |(_, keys)| keys.get(keyword))
    }

    pub(super) fn get(&self, keyword: &'static str) -> Option<&'a Value> {
        self.all(keyword).next()
    }

    /// Returns each value of `keyword`, with its pointer.
    pub(super) fn keyword_values(
        &self,
        keyword: &str,
    ) -> impl Iterator<Item = (String, &'a Value)> {
        self.0.iter().filter_map(move |(pointer, keys)| {
            keys.get(keyword)
                .map(|value| (child_pointer(pointer, keyword), value))
        })
    }

    /// Returns the pointers to the subschemas in the lists under `keywords`.
    pub(super) fn subschema_pointers(
        &self,
        keywords: [&'static str; 2],
    ) -> impl Iterator<Item = String> {
        let all = self.0.iter().flat_map(move |(pointer, keys)| {
            (keywords.into_iter()).flat_map(|keyword| subschema_pointers(pointer, keys, keyword))
        });
        all.take(MAX_SUBSCHEMAS)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &'a str> {
        let maps = self.all("properties").filter_map(Value::as_object);
        maps.flat_map(Map::keys).map(String::as_str)
    }

    pub(super) fn declares(&self, key: &str) -> bool {
        self.all("properties")
            .any(|properties| properties.get(key).is_some())
    }

    pub(super) fn required(&self) -> impl Iterator<Item = &'a str> {
        let lists = self.all("required").filter_map(Value::as_array);
        lists.flatten().filter_map(Value::as_str)
    }

    /// Returns the pointers to the subschemas that describe this value's children. Two views with
    /// the same pointers have the same child parameters.
    pub(super) fn shape(&self) -> impl Iterator<Item = String> {
        let is_structure = |value: &Value| value.is_object() || value.is_array();
        let found = self.0.iter().filter(move |(_, keys)| {
            (CHILD_KEYWORDS.iter()).any(|keyword| keys.get(*keyword).is_some_and(is_structure))
        });
        found.map(|(pointer, _)| pointer.clone())
    }

    /// Returns the allowed values, if `const` or `enum` lists them.
    pub(super) fn choices(&self) -> Option<&'a [Value]> {
        let enumerated = || Some(self.get("enum")?.as_array()?.as_slice());
        self.get("const")
            .map(std::slice::from_ref)
            .or_else(enumerated)
    }

    /// Returns the types that `type` allows, or that `const` or `enum` implies. The list is empty
    /// if the type is unknown.
    pub(super) fn types(&self) -> Vec<&'a str> {
        let names = |value: &'a Value| -> Vec<&'a str> {
            let list = value
                .as_array()
                .map_or(std::slice::from_ref(value), |list| list);
            list.iter().filter_map(Value::as_str).collect()
        };
        let intersect = |left: Vec<&'a str>, other: Vec<&'a str>| {
            let narrowed = left.into_iter().filter_map(|name| match name {
                _ if other.contains(&name) => Some(name),
                "number" if other.contains(&"integer") => Some("integer"),
                "integer" if other.contains(&"number") => Some(name),
                _ => None,
            });
            narrowed.collect()
        };
        match (
            self.all("type").map(names).reduce(intersect),
            self.choices(),
        ) {
            (Some(declared), _) => declared,
            (None, Some(choices)) => choices.iter().map(json_type_of).collect(),
            (None, None) => Vec::new(),
        }
    }

    pub(super) fn implied_type(&self) -> Option<&'static str> {
        let object = self.get("properties").map(|_| "object");
        object.or(self.get("items").map(|_| "array"))
    }

    pub(super) fn description(&self) -> &'a str {
        let texts = ["description", "markdownDescription"].into_iter();
        let mut texts = texts
            .flat_map(|keyword| self.all(keyword))
            .filter_map(Value::as_str);
        texts
            .find(|text| !text.trim().is_empty())
            .unwrap_or("")
            .trim()
    }

    pub(super) fn title(&self) -> Option<&'a str> {
        self.get("title")?
            .as_str()
            .filter(|title| !title.is_empty())
    }

    pub(super) fn constraints(&self) -> Map<String, Value> {
        let mut found = Map::new();
        for keyword in CONSTRAINT_KEYWORDS {
            let size = |limit: &&Value| limit.as_f64().unwrap_or_default();
            let mut all = self.all(keyword).peekable();
            if all.peek().is_none() {
                continue;
            }
            let tightest = match keyword.to_lowercase() {
                name if name.contains("min") => all.max_by(|a, b| size(a).total_cmp(&size(b))),
                name if name.contains("max") => all.min_by(|a, b| size(a).total_cmp(&size(b))),
                _ => self.get(keyword),
            };
            found.extend(tightest.map(|value| (keyword.to_owned(), value.clone())));
        }
        if let Some(Value::Array(choices)) = found.get_mut("enum") {
            for other in self.all("enum").skip(1).filter_map(Value::as_array) {
                let other: HashSet<_> = other.iter().collect();
                choices.retain(|choice| other.contains(choice));
            }
        }
        for (keyword, strict) in [("uniqueItems", true), ("additionalProperties", false)] {
            if self.all(keyword).any(|value| *value == strict) {
                found.insert(keyword.to_owned(), strict.into());
            }
        }
        found
    }

    pub(super) fn examples(&self) -> impl Iterator<Item = &'a Value> {
        let lists = self.all("examples").filter_map(Value::as_array);
        lists.flatten().chain(self.get("example"))
    }

    pub(super) fn deprecation(&self) -> Option<String> {
        match self.get("deprecationMessage").or(self.get("deprecated"))? {
            Value::String(reason) => Some(reason.clone()),
            flag => (*flag == true).then(String::new),
        }
    }
}

/// Returns the JSON Schema type of `value`.
pub(crate) fn json_type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
