//! From a JSON Schema, defaults and comments to a list of parameters.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::{
    Alternative, Note, Parameter, Place, Written, is_blank,
    note::deprecation,
    path_below, type_of,
    union::{Form, Union},
    view::{Root, View},
    weight,
};
use crate::{
    domain::limits::{MODEL_BYTES, MODEL_DEPTH},
    syntax::{document::push, schema::Draft},
};

/// From this many bytes of rows on, a form that is listed once is not listed again.
const REPEAT_BYTES: usize = 4 << 20;
/// About what a row takes in memory, besides its texts.
const ROW_BYTES: usize = 400;

/// What parameters are read from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sources<'a> {
    /// Self-contained, with the file that it was made from.
    pub(crate) schema: Option<(&'a Value, Draft, Written<'a>)>,
    /// Where defaults have a file of their own. The schema's then only describe, and fill nothing in.
    pub(crate) defaults: Option<(Written<'a>, &'a Note)>,
}

/// The parameters, and what the docs rules want to know about them.
#[derive(Default)]
pub(crate) struct Built {
    pub(crate) description: String,
    pub(crate) parameters: Vec<Parameter>,
    /// Whether a limit has left some out.
    pub(crate) is_truncated: bool,
    /// The first path of each union whose forms can't be told apart.
    pub(super) ambiguous: Vec<(String, Place)>,
    /// The index of each parameter whose schema claims another default, and that default.
    pub(super) contradicted: Vec<(usize, Value, Place)>,
}

impl Sources<'_> {
    pub(crate) fn build(self) -> Built {
        self.build_within(&mut { MODEL_BYTES })
    }

    /// Lists parameters until they have taken the bytes of `room`, and takes those from it.
    pub(crate) fn build_within(self, room: &mut usize) -> Built {
        let (schema, draft) =
            (self.schema).map_or((&Value::Null, Draft::Draft4), |it| (it.0, it.1));
        let root = Root::new(schema, draft);
        let top = Node {
            view: root.view([String::new()]),
            value: self.defaults.map(|(file, _)| &file.document.value),
            note: self.defaults.map(|(_, note)| note),
            ..Node::default()
        };
        let mut builder = Builder {
            sources: self,
            root,
            built: Built::default(),
            open: Vec::new(),
            listed: HashMap::new(),
            spent: 0,
            room: *room,
        };
        builder.built.description = top.view.description().to_owned();
        let union = Union::of(&builder.root, top.view.clone());
        builder.descend(&top, &union);
        *room = builder.room_left();
        builder.built.parameters.shrink_to_fit();
        builder.built
    }
}

/// One value that may get a row.
#[derive(Default)]
struct Node<'a> {
    path: String,
    name: String,
    /// That of the rows below it.
    depth: usize,
    view: View<'a>,
    value: Option<&'a Value>,
    /// Into the defaults.
    pointer: String,
    note: Option<&'a Note>,
    is_required: bool,
    alternative: Option<String>,
    key_pattern: Option<&'a str>,
}

impl<'a> Node<'a> {
    /// The node below this one that `*` or an index stands for.
    fn step(&self, name: &str, view: View<'a>) -> Self {
        let is_joined = self.path.is_empty() || name.starts_with('[');
        Self {
            path: [&*self.path, if is_joined { "" } else { "." }, name].concat(),
            name: name.to_owned(),
            depth: self.depth + 1,
            view,
            note: self.note.and_then(|note| note.below.get(name)),
            ..Self::default()
        }
    }

    fn key(&self, key: &str, view: View<'a>, required: &HashSet<&str>) -> Self {
        Self {
            value: self.value.and_then(|value| value.as_object()?.get(key)),
            pointer: push(&self.pointer, key),
            is_required: required.contains(key),
            path: path_below(&self.path, key),
            ..self.step(key, view)
        }
    }

    /// Whether its keys are data, such as labels, and not parameters.
    fn is_free_form(&self, union: &Union<'_>, has_any_keys: bool) -> bool {
        let name = self.name.to_lowercase();
        let is_data = |key: &String| key.contains(['.', '/', ' ']);
        let keys = self.value.and_then(Value::as_object);
        self.depth > 0
            && union.forms.is_empty()
            && union.common.keys().next().is_none()
            && !self.note.is_some_and(Note::describes_below)
            && (has_any_keys
                || ["labels", "annotations", "selector"]
                    .iter()
                    .any(|it| name.ends_with(it))
                || keys.is_some_and(|keys| keys.keys().any(is_data)))
    }
}

struct Builder<'a> {
    sources: Sources<'a>,
    root: Root<'a>,
    built: Built,
    /// The shapes that are being listed, with their paths.
    open: Vec<(Vec<String>, String)>,
    /// The first path of each shape.
    listed: HashMap<Vec<String>, String>,
    spent: usize,
    room: usize,
}

impl<'a> Builder<'a> {
    fn room_left(&self) -> usize {
        (self.room).saturating_sub(self.spent + ROW_BYTES * self.built.parameters.len())
    }

    fn add(&mut self, node: Node<'a>) {
        if node.note.is_some_and(|note| note.is_hidden) {
            return;
        }
        if self.room_left() == 0 {
            self.built.is_truncated = true;
            return;
        }
        let union = Union::of(&self.root, node.view.clone());
        let index = self.built.parameters.len();
        let is_spread = node.depth < MODEL_DEPTH
            && node.value.is_some_and(|it| it.is_object() && !is_blank(it))
            && !node.is_free_form(&union, !self.root.any_keys(&union.common).is_empty());
        let row = self.row(&node, &union, is_spread);
        let merged = union.forms.iter().map(|it| it.view.0.len()).sum::<usize>();
        self.spent += weight(&row) + 64 * (merged + union.common.0.len());
        self.built.parameters.push(row);
        self.compare_defaults(&node, index);

        let same_as = self.descend(&node, &union);
        self.built.parameters[index].same_as = same_as;
    }

    /// Adds the rows below `node`, or gives the path under which they already are.
    fn descend(&mut self, node: &Node<'a>, union: &Union<'a>) -> Option<String> {
        let views = union.forms.iter().map(|form| &form.view);
        let shape: Vec<_> = views.chain([&union.common]).flat_map(View::shape).collect();
        let has_keys = node.value.is_some_and(|it| it.is_object() && !is_blank(it));
        if !shape.is_empty() && !has_keys {
            let open = self.open.iter().find(|(open, _)| *open == shape);
            let listed = self
                .listed
                .get(&shape)
                .filter(|_| self.spent > REPEAT_BYTES);
            if let Some(path) = open.map(|(_, path)| path).or(listed) {
                return Some(path.clone());
            }
        }
        if !self.listed.contains_key(&shape) {
            self.listed.insert(shape.clone(), node.path.clone());
            let place = self.schema_place(&node.view).filter(|_| union.is_ambiguous);
            (self.built.ambiguous).extend(place.map(|place| (node.path.clone(), place)));
        }
        if node.depth < MODEL_DEPTH {
            self.open.push((shape, node.path.clone()));
            for child in self.children(node, union) {
                self.add(child);
            }
            self.open.pop();
        } else {
            self.built.is_truncated |= !self.children(node, union).is_empty();
        }
        None
    }

    /// The keys of the defaults in their order, then what only the schema or a comment has.
    fn children(&self, node: &Node<'a>, union: &Union<'a>) -> Vec<Node<'a>> {
        let (root, common) = (&self.root, &union.common);
        let any_keys = root.any_keys(common);
        let required: HashSet<_> = common.required().collect();
        let fits = |form: &&Form<'a>| node.value.is_none_or(|it| form.admits(it));
        let given = node.value.and_then(Value::as_object);
        let given = given.filter(|_| !node.is_free_form(union, !any_keys.is_empty()));
        let given = given.into_iter().flat_map(Map::keys).map(String::as_str);
        let noted = node.note.into_iter().flat_map(|note| &note.below);
        let noted = noted.filter(|(key, it)| {
            *key != Note::ITEMS && (!it.description.is_empty() || it.describes_below())
        });

        let mut children = Vec::new();
        let mut seen = HashSet::new();
        let declared = root.properties(common).into_iter().map(|(key, _)| key);
        // More than these can't be listed, and one more shows that some are left out.
        let most = self.room_left() / ROW_BYTES + 2;
        for key in given.chain(declared).chain(noted.map(|(key, _)| &**key)) {
            if children.len() >= most {
                break;
            }
            if !seen.insert(key) {
                continue;
            }
            let view = match any_keys.as_slice() {
                _ if common.declares(key) => root.property(common, key),
                _ if union
                    .forms
                    .iter()
                    .filter(fits)
                    .any(|it| it.view.declares(key)) =>
                {
                    continue;
                }
                [(None, view)] => view.clone(),
                _ => View::default(),
            };
            children.push(node.key(key, view, &required));
        }
        for form in &union.forms {
            let required = form.view.required().chain(common.required()).collect();
            let own = root.properties(&form.view).into_iter();
            for (key, view) in own.filter(|(key, _)| !common.declares(key)) {
                let mut child = node.key(key, view, &required);
                child.value.take_if(|_| !fits(&form));
                child.alternative = Some(form.label.clone());
                children.push(child);
            }
        }
        children.extend(any_keys.into_iter().map(|(key_pattern, view)| Node {
            key_pattern,
            ..node.step("*", view)
        }));
        for (index, view) in root.tuple(common).into_iter().enumerate() {
            let name = format!("[{index}]");
            children.push(node.step(&name, view));
        }
        let items = node.step(Note::ITEMS, root.items(common));
        if !items.view.says_nothing() || items.note.is_some() {
            children.push(items);
        }
        children
    }

    /// With `is_spread`, the rows below it have the defaults of its keys.
    fn row(&self, node: &Node<'a>, union: &Union<'a>, is_spread: bool) -> Parameter {
        let (view, blank) = (&union.common, Note::default());
        let note = node.note.unwrap_or(&blank);
        let seen_type = node.value.filter(|it| !it.is_null()).map(type_of);
        let noted_type = || {
            let is_list = note.below.contains_key(Note::ITEMS);
            (!note.below.is_empty()).then_some(if is_list { "array" } else { "object" })
        };
        let type_name = match union.types.as_slice() {
            [] => (note.type_name.as_deref().or(seen_type).or_else(noted_type))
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
        // A title that only repeats the key is a generator's.
        let title = view.title().filter(|title| {
            let words = title.trim_start_matches("The ").trim_end_matches(" schema");
            !words
                .trim_end_matches(" Schema")
                .eq_ignore_ascii_case(&node.name)
        });
        let texts = [view.description(), &note.description, title.unwrap_or("")];
        let description = texts.into_iter().find(|it| !it.is_empty()).unwrap_or("");
        let default = node.value.or(view.get("default"));
        let filled = self.sources.defaults.map_or(default, |_| node.value);
        let file = self.sources.defaults.map(|(file, _)| file);
        let commented = || {
            let path = file.filter(|_| note.line > 0)?.path.to_owned();
            let line = note.line;
            Some(Place { path, line })
        };
        Parameter {
            path: node.path.clone(),
            name: node.name.clone(),
            depth: node.depth - 1,
            type_name,
            default: default.filter(|_| !is_spread).cloned(),
            default_expression: note.default.clone(),
            required: node.is_required && filled.is_none_or(Value::is_null),
            constraints,
            description: description.to_owned(),
            examples: view.examples().chain(&note.examples).cloned().collect(),
            deprecated: (view.deprecation()).or_else(|| texts.into_iter().find_map(deprecation)),
            alternatives: (union.forms.iter())
                .map(|form| Alternative {
                    label: form.label.clone(),
                    description: form.view.description().to_owned(),
                })
                .collect(),
            alternative: node.alternative.clone(),
            source: (node.value.and(file).map(|file| file.place(&node.pointer)))
                .or_else(|| self.schema_place(&node.view))
                .or_else(commented),
            ..Parameter::default()
        }
    }

    fn schema_place(&self, view: &View<'a>) -> Option<Place> {
        Some(self.sources.schema?.2.place(view.pointer()?))
    }

    /// A default in a shared definition, or one for a value left blank, contradicts nothing.
    fn compare_defaults(&mut self, node: &Node<'a>, index: usize) {
        let own = node
            .view
            .0
            .first()
            .filter(|(pointer, _)| pointer.replace("/properties/", "/") == node.pointer);
        if let (Some((pointer, keys)), Some(value), Some((.., file))) =
            (own, node.value, self.sources.schema)
            && let Some(claimed) = keys.get("default")
            && !(is_blank(value) || value.is_object() || is_blank(claimed))
            && claimed != value
            && (claimed.as_f64()).is_none_or(|number| Some(number) != value.as_f64())
        {
            let place = file.place(&push(pointer, "default"));
            self.built
                .contradicted
                .push((index, claimed.clone(), place));
        }
    }
}
