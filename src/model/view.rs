//! All that a schema says about one value, with references followed and `allOf` merged.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use crate::syntax::{
    document::push,
    schema::{self, Draft},
};

/// The most subschemas that one view merges, and the most branches that it has.
pub(super) const WIDEST: usize = 256;

const CONSTRAINTS: [&str; 15] = [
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

/// The keywords that put other values below a value.
const STRUCTURE: [&str; 5] = [
    "properties",
    "patternProperties",
    "additionalProperties",
    "items",
    "prefixItems",
];

/// A self-contained schema.
pub(super) struct Root<'a> {
    schema: &'a Value,
    targets: HashMap<String, String>,
}

/// The subschemas that all apply to one value, nearest first, each with its pointer.
#[derive(Clone, Default)]
pub(super) struct View<'a>(pub(super) Vec<(String, &'a Map<String, Value>)>);

impl<'a> Root<'a> {
    pub(super) fn new(schema: &'a Value, draft: Draft) -> Self {
        let targets = schema::targets(schema, draft);
        Self { schema, targets }
    }

    pub(super) fn view(&self, pointers: impl IntoIterator<Item = String>) -> View<'a> {
        let mut pending: Vec<_> = pointers.into_iter().take(WIDEST).collect();
        pending.reverse();
        let mut view = View::default();
        for _ in 0..WIDEST {
            let Some(pointer) = pending.pop() else { break };
            let Some(Value::Object(keys)) = self.schema.pointer(&pointer) else {
                continue;
            };
            if view.0.iter().all(|(seen, _)| *seen != pointer) {
                pending.extend(listed(&pointer, keys, "allOf").rev());
                pending.extend(self.targets.get(&pointer).cloned());
                view.0.push((pointer, keys));
            }
        }
        view
    }

    /// The views of the keys that `view` names, in the schema's order. A forbidden one is left out.
    pub(super) fn properties(&self, view: &View<'a>) -> Vec<(&'a str, View<'a>)> {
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

    pub(super) fn property(&self, view: &View<'a>, key: &str) -> View<'a> {
        let holders = view.holders("properties");
        self.view(holders.map(|(pointer, _)| push(&pointer, key)))
    }

    pub(super) fn items(&self, view: &View<'a>) -> View<'a> {
        self.view(view.holders("items").map(|(pointer, _)| pointer))
    }

    /// The views of the first items of a list, where each has its own.
    pub(super) fn tuple(&self, view: &View<'a>) -> Vec<View<'a>> {
        let pointers = view.listed(["prefixItems", "items"]);
        pointers.map(|pointer| self.view([pointer])).collect()
    }

    /// The views of keys that the user names, each with the pattern that such a key has to match.
    pub(super) fn any_keys(&self, view: &View<'a>) -> Vec<(Option<&'a str>, View<'a>)> {
        let mut found = Vec::new();
        for (pointer, patterns) in view.holders("patternProperties") {
            let patterns = patterns.as_object().into_iter().flat_map(Map::keys);
            found.extend(patterns.map(|it| (Some(&**it), self.view([push(&pointer, it)]))));
        }
        let others = view.holders("additionalProperties");
        found.push((None, self.view(others.map(|(pointer, _)| pointer))));
        found.retain(|(_, view)| !view.says_nothing());
        found
    }
}

fn listed<'b>(
    pointer: &'b str,
    keys: &Map<String, Value>,
    keyword: &'b str,
) -> impl DoubleEndedIterator<Item = String> + use<'b> {
    let count = keys.get(keyword).and_then(Value::as_array).map(Vec::len);
    (0..count.unwrap_or(0).min(WIDEST)).map(move |index| format!("{pointer}/{keyword}/{index}"))
}

impl<'a> View<'a> {
    pub(super) fn says_nothing(&self) -> bool {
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

    /// Each value of `keyword`, with its pointer.
    pub(super) fn holders(&self, keyword: &str) -> impl Iterator<Item = (String, &'a Value)> {
        self.0.iter().filter_map(move |(pointer, keys)| {
            keys.get(keyword).map(|it| (push(pointer, keyword), it))
        })
    }

    /// The pointers to the subschemas in the lists under `keywords`.
    pub(super) fn listed(&self, keywords: [&'static str; 2]) -> impl Iterator<Item = String> {
        let all = self.0.iter().flat_map(move |(pointer, keys)| {
            (keywords.into_iter()).flat_map(|keyword| listed(pointer, keys, keyword))
        });
        all.take(WIDEST)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &'a str> {
        let maps = self.all("properties").filter_map(Value::as_object);
        maps.flat_map(Map::keys).map(String::as_str)
    }

    pub(super) fn declares(&self, key: &str) -> bool {
        self.all("properties").any(|it| it.get(key).is_some())
    }

    pub(super) fn required(&self) -> impl Iterator<Item = &'a str> {
        let lists = self.all("required").filter_map(Value::as_array);
        lists.flatten().filter_map(Value::as_str)
    }

    /// The subschemas that put values below this one. Views with the same have the same rows.
    pub(super) fn shape(&self) -> impl Iterator<Item = String> {
        let is_structure = |it: &Value| it.is_object() || it.is_array();
        let found = self.0.iter().filter(move |(_, keys)| {
            (STRUCTURE.iter()).any(|keyword| keys.get(*keyword).is_some_and(is_structure))
        });
        found.map(|(pointer, _)| pointer.clone())
    }

    /// The only values that are allowed, if they are listed.
    pub(super) fn choices(&self) -> Option<&'a [Value]> {
        let listed = || Some(self.get("enum")?.as_array()?.as_slice());
        self.get("const").map(std::slice::from_ref).or_else(listed)
    }

    /// The types that `type` allows, or that other keywords imply. Empty if nothing tells.
    pub(super) fn types(&self) -> Vec<&'a str> {
        let names = |it: &'a Value| -> Vec<&'a str> {
            let list = it.as_array().map_or(std::slice::from_ref(it), |it| it);
            list.iter().filter_map(Value::as_str).collect()
        };
        let both = |one: Vec<&'a str>, other: Vec<&'a str>| {
            let narrowed = one.into_iter().filter_map(|name| match name {
                _ if other.contains(&name) => Some(name),
                "number" if other.contains(&"integer") => Some("integer"),
                "integer" if other.contains(&"number") => Some(name),
                _ => None,
            });
            narrowed.collect()
        };
        match (self.all("type").map(names).reduce(both), self.choices()) {
            (Some(declared), _) => declared,
            (None, Some(choices)) => choices.iter().map(type_of).collect(),
            (None, None) => Vec::new(),
        }
    }

    pub(super) fn implied_type(&self) -> Option<&'static str> {
        let object = self.get("properties").map(|_| "object");
        object.or(self.get("items").map(|_| "array"))
    }

    pub(super) fn description(&self) -> &'a str {
        let texts = ["description", "markdownDescription"].into_iter();
        let mut texts = texts.flat_map(|it| self.all(it)).filter_map(Value::as_str);
        texts.find(|it| !it.trim().is_empty()).unwrap_or("").trim()
    }

    pub(super) fn title(&self) -> Option<&'a str> {
        self.get("title")?.as_str().filter(|it| !it.is_empty())
    }

    pub(super) fn constraints(&self) -> Map<String, Value> {
        let mut found = Map::new();
        for keyword in CONSTRAINTS {
            let size = |it: &&Value| it.as_f64().unwrap_or_default();
            let all = self.all(keyword);
            let tightest = match keyword.to_lowercase() {
                it if it.contains("min") => all.max_by(|a, b| size(a).total_cmp(&size(b))),
                it if it.contains("max") => all.min_by(|a, b| size(a).total_cmp(&size(b))),
                _ => self.get(keyword),
            };
            found.extend(tightest.map(|it| (keyword.to_owned(), it.clone())));
        }
        if let Some(Value::Array(choices)) = found.get_mut("enum") {
            for other in self.all("enum").skip(1).filter_map(Value::as_array) {
                let other: HashSet<_> = other.iter().collect();
                choices.retain(|it| other.contains(it));
            }
        }
        for (keyword, strict) in [("uniqueItems", true), ("additionalProperties", false)] {
            if self.all(keyword).any(|it| *it == strict) {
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

/// The JSON Schema type of `value`.
pub(crate) fn type_of(value: &Value) -> &'static str {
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
