//! Builds the list of parameters from a JSON Schema, default values and comments.

use std::collections::{HashMap, HashSet};

use charthouse_core::limits::{MODEL_BYTES, MODEL_DEPTH};
use charthouse_syntax::{
    document::child_pointer,
    schema::{Draft, child_path},
};
use serde_json::{Map, Value};

use super::{
    Alternative, Parameter, SourceFile, SourceLocation, ValueDocs, estimated_size, is_blank,
    json_type_of,
    union::{Union, Variant},
    value_docs::parse_deprecation,
    view::{RootSchema, SchemaView},
};

/// Once the parameters take this many bytes, a structure that is already listed is not repeated.
const MAX_REPEAT_BYTES: usize = 4 << 20;
/// The approximate memory that a parameter uses, excluding its strings.
const PARAMETER_BYTES: usize = 400;

/// The inputs that parameters are read from.
#[derive(Clone, Copy, Default)]
pub(crate) struct ParameterSources<'a> {
    /// The self-contained schema, its draft, and the file that it was made from.
    pub(crate) schema: Option<(&'a Value, Draft, SourceFile<'a>)>,
    /// The file of default values and its comments, if there is one. The schema's defaults are then
    /// only documentation, and fill nothing in.
    pub(crate) defaults: Option<(SourceFile<'a>, &'a ValueDocs)>,
}

/// The parameters of a model, with the facts that the documentation rules need.
#[derive(Default)]
pub(crate) struct ParameterList {
    pub(crate) description: String,
    pub(crate) parameters: Vec<Parameter>,
    /// Whether some parameters were omitted because of a limit.
    pub(crate) is_truncated: bool,
    /// The first path of each union whose variants are indistinguishable.
    pub(super) ambiguous_unions: Vec<(String, SourceLocation)>,
    /// Each parameter whose schema states a different default: its index, the schema's default, and
    /// the location of that default.
    pub(super) conflicting_defaults: Vec<(usize, Value, SourceLocation)>,
}

impl ParameterSources<'_> {
    pub(crate) fn build(self) -> ParameterList {
        self.build_within(&mut { MODEL_BYTES })
    }

    /// Lists parameters until they use `budget` bytes, and subtracts the bytes used from `budget`.
    pub(crate) fn build_within(self, budget: &mut usize) -> ParameterList {
        let (schema, draft) = (self.schema)
            .map_or((&Value::Null, Draft::Draft4), |(schema, draft, _)| {
                (schema, draft)
            });
        let root = RootSchema::new(schema, draft);
        let top = Node {
            view: root.view([String::new()]),
            value: self.defaults.map(|(file, _)| &file.document.value),
            docs: self.defaults.map(|(_, docs)| docs),
            ..Node::default()
        };
        let mut builder = Builder {
            sources: self,
            root,
            list: ParameterList::default(),
            ancestors: Vec::new(),
            listed: HashMap::new(),
            used_bytes: 0,
            budget: *budget,
        };
        builder.list.description = top.view.description().to_owned();
        let union = Union::of(&builder.root, top.view.clone());
        builder.add_children(&top, &union);
        *budget = builder.remaining_budget();
        builder.list.parameters.shrink_to_fit();
        builder.list
    }
}

/// A value that may become a parameter.
#[derive(Default)]
struct Node<'a> {
    path: String,
    name: String,
    /// The depth of this node's child parameters.
    depth: usize,
    view: SchemaView<'a>,
    value: Option<&'a Value>,
    /// The JSON pointer into the defaults.
    pointer: String,
    docs: Option<&'a ValueDocs>,
    is_required: bool,
    alternative: Option<String>,
    key_pattern: Option<&'a str>,
}

impl<'a> Node<'a> {
    /// Returns the child node called `name`, which may be `*` or a list index.
    fn child(&self, name: &str, view: SchemaView<'a>) -> Self {
        let is_joined = self.path.is_empty() || name.starts_with('[');
        Self {
            path: [&*self.path, if is_joined { "" } else { "." }, name].concat(),
            name: name.to_owned(),
            depth: self.depth + 1,
            view,
            docs: self.docs.and_then(|docs| docs.children.get(name)),
            ..Self::default()
        }
    }

    fn key(&self, key: &str, view: SchemaView<'a>, required: &HashSet<&str>) -> Self {
        Self {
            value: self.value.and_then(|value| value.as_object()?.get(key)),
            pointer: child_pointer(&self.pointer, key),
            is_required: required.contains(key),
            path: child_path(&self.path, key),
            ..self.child(key, view)
        }
    }

    /// Returns whether the node's keys are user data, such as labels, rather than parameters.
    fn is_free_form(&self, union: &Union<'_>, has_wildcard: bool) -> bool {
        let name = self.name.to_lowercase();
        let is_data = |key: &String| key.contains(['.', '/', ' ']);
        let keys = self.value.and_then(Value::as_object);
        self.depth > 0
            && union.variants.is_empty()
            && union.common.keys().next().is_none()
            && !self.docs.is_some_and(ValueDocs::has_described_descendant)
            && (has_wildcard
                || ["labels", "annotations", "selector"]
                    .iter()
                    .any(|suffix| name.ends_with(suffix))
                || keys.is_some_and(|keys| keys.keys().any(is_data)))
    }
}

struct Builder<'a> {
    sources: ParameterSources<'a>,
    root: RootSchema<'a>,
    list: ParameterList,
    /// The shapes of the nodes that are currently being listed, with their paths.
    ancestors: Vec<(Vec<String>, String)>,
    /// The first path at which each shape was listed.
    listed: HashMap<Vec<String>, String>,
    used_bytes: usize,
    budget: usize,
}

impl<'a> Builder<'a> {
    fn remaining_budget(&self) -> usize {
        (self.budget).saturating_sub(self.used_bytes + PARAMETER_BYTES * self.list.parameters.len())
    }

    fn add(&mut self, node: Node<'a>) {
        if node.docs.is_some_and(|docs| docs.is_hidden) {
            return;
        }
        if self.remaining_budget() == 0 {
            self.list.is_truncated = true;
            return;
        }
        let union = Union::of(&self.root, node.view.clone());
        let index = self.list.parameters.len();
        let defaults_in_children = node.depth < MODEL_DEPTH
            && node
                .value
                .is_some_and(|value| value.is_object() && !is_blank(value))
            && !node.is_free_form(
                &union,
                !self.root.wildcard_properties(&union.common).is_empty(),
            );
        let parameter = self.to_parameter(&node, &union, defaults_in_children);
        let merged = union
            .variants
            .iter()
            .map(|variant| variant.view.0.len())
            .sum::<usize>();
        self.used_bytes += estimated_size(&parameter) + 64 * (merged + union.common.0.len());
        self.list.parameters.push(parameter);
        self.compare_defaults(&node, index);

        let same_as = self.add_children(&node, &union);
        self.list.parameters[index].same_as = same_as;
    }

    /// Adds the parameters below `node`. If they are already listed, returns the path under which
    /// they are listed instead.
    fn add_children(&mut self, node: &Node<'a>, union: &Union<'a>) -> Option<String> {
        let views = union.variants.iter().map(|variant| &variant.view);
        let shape: Vec<_> = views
            .chain([&union.common])
            .flat_map(SchemaView::shape)
            .collect();
        let has_keys = node
            .value
            .is_some_and(|value| value.is_object() && !is_blank(value));
        if !shape.is_empty() && !has_keys {
            let recursive = self
                .ancestors
                .iter()
                .find(|(ancestor, _)| *ancestor == shape);
            let listed = self
                .listed
                .get(&shape)
                .filter(|_| self.used_bytes > MAX_REPEAT_BYTES);
            if let Some(path) = recursive.map(|(_, path)| path).or(listed) {
                return Some(path.clone());
            }
        }
        if !self.listed.contains_key(&shape) {
            self.listed.insert(shape.clone(), node.path.clone());
            let location = self
                .schema_location(&node.view)
                .filter(|_| union.is_ambiguous);
            (self.list.ambiguous_unions)
                .extend(location.map(|location| (node.path.clone(), location)));
        }
        if node.depth < MODEL_DEPTH {
            self.ancestors.push((shape, node.path.clone()));
            for child in self.children(node, union) {
                self.add(child);
            }
            self.ancestors.pop();
        } else {
            self.list.is_truncated |= !self.children(node, union).is_empty();
        }
        None
    }

    /// Returns the children of `node`: the keys of the defaults in file order, then the keys that
    /// only the schema or a comment mentions.
    fn children(&self, node: &Node<'a>, union: &Union<'a>) -> Vec<Node<'a>> {
        let (root, common) = (&self.root, &union.common);
        let wildcard_properties = root.wildcard_properties(common);
        let required: HashSet<_> = common.required().collect();
        let matches_default =
            |variant: &&Variant<'a>| node.value.is_none_or(|value| variant.accepts(value));
        let given = node.value.and_then(Value::as_object);
        let given = given.filter(|_| !node.is_free_form(union, !wildcard_properties.is_empty()));
        let given = given.into_iter().flat_map(Map::keys).map(String::as_str);
        let documented = node.docs.into_iter().flat_map(|docs| &docs.children);
        let documented = documented.filter(|(key, child)| {
            *key != ValueDocs::ITEMS
                && (!child.description.is_empty() || child.has_described_descendant())
        });

        let mut children = Vec::new();
        let mut seen = HashSet::new();
        let declared = root.properties(common).into_iter().map(|(key, _)| key);
        // No more than this can be listed. The extra child reveals that the list is truncated.
        let max_children = self.remaining_budget() / PARAMETER_BYTES + 2;
        for key in given
            .chain(declared)
            .chain(documented.map(|(key, _)| &**key))
        {
            if children.len() >= max_children {
                break;
            }
            if !seen.insert(key) {
                continue;
            }
            let view = match wildcard_properties.as_slice() {
                _ if common.declares(key) => root.property(common, key),
                _ if union
                    .variants
                    .iter()
                    .filter(matches_default)
                    .any(|variant| variant.view.declares(key)) =>
                {
                    continue;
                }
                [(None, view)] => view.clone(),
                _ => SchemaView::default(),
            };
            children.push(node.key(key, view, &required));
        }
        for variant in &union.variants {
            let required = variant.view.required().chain(common.required()).collect();
            let own = root.properties(&variant.view).into_iter();
            for (key, view) in own.filter(|(key, _)| !common.declares(key)) {
                let mut child = node.key(key, view, &required);
                child.value.take_if(|_| !matches_default(&variant));
                child.alternative = Some(variant.label.clone());
                children.push(child);
            }
        }
        children.extend(
            wildcard_properties
                .into_iter()
                .map(|(key_pattern, view)| Node {
                    key_pattern,
                    ..node.child("*", view)
                }),
        );
        for (index, view) in root.tuple(common).into_iter().enumerate() {
            let name = format!("[{index}]");
            children.push(node.child(&name, view));
        }
        let items = node.child(ValueDocs::ITEMS, root.items(common));
        if !items.view.is_unconstrained() || items.docs.is_some() {
            children.push(items);
        }
        children
    }

    /// Builds the parameter for `node`. If `defaults_in_children` is set, the default is omitted,
    /// because the child parameters show it key by key.
    fn to_parameter(
        &self,
        node: &Node<'a>,
        union: &Union<'a>,
        defaults_in_children: bool,
    ) -> Parameter {
        let (view, blank) = (&union.common, ValueDocs::default());
        let docs = node.docs.unwrap_or(&blank);
        let default_type = node
            .value
            .filter(|value| !value.is_null())
            .map(json_type_of);
        let documented_type = || {
            let is_list = docs.children.contains_key(ValueDocs::ITEMS);
            (!docs.children.is_empty()).then_some(if is_list { "array" } else { "object" })
        };
        let type_name = match union.types.as_slice() {
            [] => (docs
                .type_name
                .as_deref()
                .or(default_type)
                .or_else(documented_type))
            .unwrap_or("any")
            .to_owned(),
            types => types.join(" | "),
        };
        let mut constraints = view.constraints();
        if let Some(choices) = &union.choices {
            constraints.entry("enum").or_insert(choices.clone().into());
        }
        if let Some(pattern) = node.key_pattern {
            constraints.insert(
                "propertyNames".into(),
                serde_json::json!({"pattern": pattern}),
            );
        }
        // A title that only repeats the key comes from a schema generator, and is ignored.
        let title = view.title().filter(|title| {
            let words = title.trim_start_matches("The ").trim_end_matches(" schema");
            !words
                .trim_end_matches(" Schema")
                .eq_ignore_ascii_case(&node.name)
        });
        let texts = [view.description(), &docs.description, title.unwrap_or("")];
        let description = texts
            .into_iter()
            .find(|text| !text.is_empty())
            .unwrap_or("");
        let default = node.value.or(view.get("default"));
        let filled = self.sources.defaults.map_or(default, |_| node.value);
        let file = self.sources.defaults.map(|(file, _)| file);
        let commented = || {
            let path = file.filter(|_| docs.line > 0)?.path.to_owned();
            let line = docs.line;
            Some(SourceLocation { path, line })
        };
        Parameter {
            path: node.path.clone(),
            name: node.name.clone(),
            depth: node.depth - 1,
            type_name,
            default: default.filter(|_| !defaults_in_children).cloned(),
            default_expression: docs.default.clone(),
            required: node.is_required && filled.is_none_or(Value::is_null),
            constraints,
            description: description.to_owned(),
            examples: view.examples().chain(&docs.examples).cloned().collect(),
            deprecated: (view.deprecation())
                .or_else(|| texts.into_iter().find_map(parse_deprecation)),
            alternatives: (union.variants.iter())
                .map(|variant| Alternative {
                    label: variant.label.clone(),
                    description: variant.view.description().to_owned(),
                })
                .collect(),
            alternative: node.alternative.clone(),
            source: (node
                .value
                .and(file)
                .map(|file| file.location(&node.pointer)))
            .or_else(|| self.schema_location(&node.view))
            .or_else(commented),
            ..Parameter::default()
        }
    }

    fn schema_location(&self, view: &SchemaView<'a>) -> Option<SourceLocation> {
        Some(self.sources.schema?.2.location(view.pointer()?))
    }

    /// Records a conflict between the schema's default and the actual default. A default in a
    /// shared definition, or a default for a blank value, is never a conflict.
    fn compare_defaults(&mut self, node: &Node<'a>, index: usize) {
        let own = node
            .view
            .0
            .first()
            .filter(|(pointer, _)| pointer.replace("/properties/", "/") == node.pointer);
        if let (Some((pointer, keys)), Some(value), Some((.., file))) =
            (own, node.value, self.sources.schema)
            && let Some(schema_default) = keys.get("default")
            && !(is_blank(value) || value.is_object() || is_blank(schema_default))
            && schema_default != value
            && (schema_default.as_f64()).is_none_or(|number| Some(number) != value.as_f64())
        {
            let location = file.location(&child_pointer(pointer, "default"));
            self.list
                .conflicting_defaults
                .push((index, schema_default.clone(), location));
        }
    }
}
