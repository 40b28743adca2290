//! Parsed values with their source positions, and helpers for JSON pointers.

use std::borrow::Cow;

use serde_json::Value;

use crate::Position;

/// One YAML or JSON document.
#[derive(Clone, Debug)]
pub struct Document {
    pub value: Value,
    span: Span,
}

/// The source position of one value. A span has its own copy of the keys, so it stays usable after
/// the value is edited.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub(crate) at: Position,
    pub(crate) content: SpanContent,
}

#[derive(Clone, Debug)]
pub(crate) enum SpanContent {
    Empty,
    /// The source text of an unquoted number or boolean.
    Plain(Box<str>),
    Items(Box<[Span]>),
    /// The entries of a map, sorted by key.
    Keys(Box<[(Box<str>, Span)]>),
}

impl SpanContent {
    /// Builds the content of a map. If a key is repeated, the last entry wins.
    pub(crate) fn keys(mut keys: Vec<(Box<str>, Span)>) -> Self {
        keys.reverse();
        keys.sort_by(|a, b| a.0.cmp(&b.0));
        keys.dedup_by(|a, b| a.0 == b.0);
        Self::Keys(keys.into())
    }
}

impl Span {
    fn child(&self, segment: &str) -> Option<&Self> {
        match &self.content {
            SpanContent::Items(items) => items.get(segment.parse::<usize>().ok()?),
            SpanContent::Keys(keys) => {
                let found = keys.binary_search_by(|(key, _)| (**key).cmp(segment));
                found.ok().map(|index| &keys[index].1)
            }
            SpanContent::Empty | SpanContent::Plain(_) => None,
        }
    }
}

impl Document {
    pub(crate) fn new(value: Value, span: Span) -> Self {
        Self { value, span }
    }

    /// Returns the document of an empty file.
    pub fn empty() -> Self {
        let span = Span {
            at: Position { line: 1, column: 1 },
            content: SpanContent::Empty,
        };
        Self::new(Value::Null, span)
    }

    /// Returns the position of the key or list item at `pointer`, or of its nearest existing
    /// ancestor.
    pub fn position(&self, pointer: &str) -> Position {
        let mut span = &self.span;
        for segment in segments(pointer) {
            match span.child(&segment) {
                Some(child) => span = child,
                None => break,
            }
        }
        span.at
    }

    /// Returns the source text of an unquoted scalar that was parsed as a number or a boolean.
    pub fn plain_text(&self, pointer: &str) -> Option<&str> {
        let steps = pointer_segments(pointer);
        let span = steps
            .iter()
            .try_fold(&self.span, |span, segment| span.child(segment))?;
        match &span.content {
            SpanContent::Plain(text) => Some(text),
            _ => None,
        }
    }
}

/// The size of a value: the number of values in it, including itself, and the bytes in its strings
/// and keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub values: usize,
    pub bytes: usize,
}

/// Merges maps recursively and replaces all other values. A null is kept, so that it can delete a
/// default later.
pub fn overlay(base: &mut Value, overrides: &Value) {
    match (base, overrides) {
        (Value::Object(base), Value::Object(overrides)) => {
            for (key, value) in overrides {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, _) => *base = overrides.clone(),
    }
}

/// Counts the values in `value`, including itself.
pub fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(keys) => keys.values().map(count_values).sum(),
        _ => 0,
    }
}

/// Appends `key` to `pointer`, with escaping.
pub fn child_pointer(pointer: &str, key: &str) -> String {
    if key.contains(['~', '/']) {
        [pointer, &key.replace('~', "~0").replace('/', "~1")].join("/")
    } else {
        [pointer, key].join("/")
    }
}

/// Splits `pointer` into unescaped segments.
pub fn pointer_segments(pointer: &str) -> Vec<String> {
    segments(pointer).map(Cow::into_owned).collect()
}

fn segments(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    (pointer.split('/').skip(1)).map(|segment| match segment.contains('~') {
        true => segment.replace("~1", "/").replace("~0", "~").into(),
        false => segment.into(),
    })
}

/// Works like [`Value::pointer`], which copies each segment twice.
pub fn value_at_pointer<'a>(root: &'a Value, pointer: &str) -> Option<&'a Value> {
    segments(pointer).try_fold(root, |value, segment| match value {
        Value::Array(items) => items.get(segment.parse::<usize>().ok()?),
        _ => value.get(&*segment),
    })
}

/// Formats `pointer` as a dotted path such as `a.b[0]."c.d"`, which is empty for the root. A number
/// is shown as an index unless `root` has a map at that point.
pub fn dotted_path(root: &Value, pointer: &str) -> String {
    let mut current = Some(root);
    format_path(pointer, |segment| {
        let index = segment
            .parse()
            .ok()
            .filter(|n: &usize| n.to_string() == segment);
        let index = index.filter(|_| !current.is_some_and(Value::is_object));
        current =
            current.and_then(|value| index.map_or_else(|| value.get(segment), |n| value.get(n)));
        index.is_some()
    })
}

/// Works like [`dotted_path`], for a pointer whose segments are all map keys.
pub fn dotted_key_path(pointer: &str) -> String {
    format_path(pointer, |_| false)
}

fn format_path(pointer: &str, mut is_index: impl FnMut(&str) -> bool) -> String {
    let mut path = String::new();
    for segment in pointer_segments(pointer) {
        if is_index(&segment) {
            path.extend(["[", &segment, "]"]);
            continue;
        }
        if !path.is_empty() {
            path.push('.');
        }
        let needs_quotes = |c: char| ".[]\"".contains(c) || c.is_whitespace() || c.is_control();
        if segment.is_empty() || segment.contains(needs_quotes) {
            path.push_str(&Value::String(segment).to_string());
        } else {
            path.push_str(&segment);
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_a_pointer_reverses_escaping() {
        let pointer = child_pointer(&child_pointer("", "a/b"), "~1");
        assert_eq!(pointer, "/a~1b/~01");
        assert_eq!(pointer_segments(&pointer), ["a/b", "~1"]);
        assert!(pointer_segments("").is_empty());
    }

    #[test]
    fn dotted_paths_quote_ambiguous_keys() {
        let dotted = |pointer| dotted_path(&Value::Null, pointer);
        assert_eq!(dotted("/a/b/0/c"), "a.b[0].c");
        assert_eq!(dotted("/labels/k8s.io~1app"), r#"labels."k8s.io/app""#);
        assert_eq!(dotted("/a//007"), r#"a."".007"#);
        assert_eq!(dotted(""), "");
    }

    #[test]
    fn a_number_is_a_key_in_a_map_and_an_index_in_a_list() {
        let root = serde_json::json!({"tcp": {"80": [{}]}});
        assert_eq!(dotted_path(&root, "/tcp/80/0/443"), "tcp.80[0].443");
        assert_eq!(dotted_key_path("/tcp/80"), "tcp.80");
    }
}
