//! A parsed value that remembers where its parts are written, and the JSON pointers into it.

use serde_json::Value;

use super::Position;

/// One YAML or JSON document.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub(crate) value: Value,
    span: Span,
}

/// Where one value is written. Spans carry their own keys, so they outlive edits to the value.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub(super) at: Position,
    pub(super) inside: Inside,
}

#[derive(Clone, Debug)]
pub(super) enum Inside {
    Nothing,
    /// The source text of an unquoted number or boolean.
    Plain(Box<str>),
    Items(Box<[Span]>),
    /// Sorted by key.
    Keys(Box<[(Box<str>, Span)]>),
}

impl Inside {
    /// Of equal keys, the last counts.
    pub(super) fn keys(mut keys: Vec<(Box<str>, Span)>) -> Self {
        keys.reverse();
        keys.sort_by(|a, b| a.0.cmp(&b.0));
        keys.dedup_by(|a, b| a.0 == b.0);
        Self::Keys(keys.into())
    }
}

impl Span {
    fn child(&self, step: &str) -> Option<&Self> {
        match &self.inside {
            Inside::Items(items) => items.get(step.parse::<usize>().ok()?),
            Inside::Keys(keys) => {
                let found = keys.binary_search_by(|(key, _)| (**key).cmp(step));
                found.ok().map(|index| &keys[index].1)
            }
            Inside::Nothing | Inside::Plain(_) => None,
        }
    }
}

impl Document {
    pub(super) fn new(value: Value, span: Span) -> Self {
        Self { value, span }
    }

    /// What a file without content holds.
    pub(super) fn empty() -> Self {
        let span = Span {
            at: Position { line: 1, column: 1 },
            inside: Inside::Nothing,
        };
        Self::new(Value::Null, span)
    }

    /// Where the key or list item at `pointer` is written, or else its nearest ancestor.
    pub(crate) fn position(&self, pointer: &str) -> Position {
        let mut span = &self.span;
        for step in steps(pointer) {
            match span.child(&step) {
                Some(child) => span = child,
                None => break,
            }
        }
        span.at
    }

    /// The source text of an unquoted scalar that was typed as a number or a boolean.
    pub(crate) fn plain_text(&self, pointer: &str) -> Option<&str> {
        let steps = steps(pointer);
        let span = steps.iter().try_fold(&self.span, |span, s| span.child(s))?;
        match &span.inside {
            Inside::Plain(text) => Some(text),
            _ => None,
        }
    }
}

/// How much a value holds: itself and all values inside it, and the bytes of its texts and keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) values: usize,
    pub(crate) bytes: usize,
}

/// The number of values in `value`, itself included.
pub(crate) fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(keys) => keys.values().map(count).sum(),
        _ => 0,
    }
}

/// `pointer` with one more step.
pub(crate) fn push(pointer: &str, key: &str) -> String {
    if key.contains(['~', '/']) {
        [pointer, &key.replace('~', "~0").replace('/', "~1")].join("/")
    } else {
        [pointer, key].join("/")
    }
}

/// The unescaped steps of `pointer`.
pub(crate) fn steps(pointer: &str) -> Vec<String> {
    let unescape = |step: &str| step.replace("~1", "/").replace("~0", "~");
    pointer.split('/').skip(1).map(unescape).collect()
}

/// The place of `pointer` in `root` as people write it: `a.b[0]."c.d"`. The root is empty.
/// A number is an index, unless `root` has a map there.
pub(crate) fn dotted(root: &Value, pointer: &str) -> String {
    let mut at = Some(root);
    spell(pointer, |step| {
        let index = step.parse().ok().filter(|n: &usize| n.to_string() == step);
        let index = index.filter(|_| !at.is_some_and(Value::is_object));
        at = at.and_then(|it| index.map_or_else(|| it.get(step), |n| it.get(n)));
        index.is_some()
    })
}

/// As [`dotted`], for a pointer that leads through maps alone.
pub(crate) fn dotted_keys(pointer: &str) -> String {
    spell(pointer, |_| false)
}

fn spell(pointer: &str, mut is_index: impl FnMut(&str) -> bool) -> String {
    let mut path = String::new();
    for step in steps(pointer) {
        if is_index(&step) {
            path.extend(["[", &step, "]"]);
            continue;
        }
        if !path.is_empty() {
            path.push('.');
        }
        let unclear = |c: char| ".[]\"".contains(c) || c.is_whitespace() || c.is_control();
        if step.is_empty() || step.contains(unclear) {
            path.push_str(&Value::String(step).to_string());
        } else {
            path.push_str(&step);
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_undo_push() {
        let pointer = push(&push("", "a/b"), "~1");
        assert_eq!(pointer, "/a~1b/~01");
        assert_eq!(steps(&pointer), ["a/b", "~1"]);
        assert!(steps("").is_empty());
    }

    #[test]
    fn dotted_paths_quote_unclear_keys() {
        let dotted = |pointer| dotted(&Value::Null, pointer);
        assert_eq!(dotted("/a/b/0/c"), "a.b[0].c");
        assert_eq!(dotted("/labels/k8s.io~1app"), r#"labels."k8s.io/app""#);
        assert_eq!(dotted("/a//007"), r#"a."".007"#);
        assert_eq!(dotted(""), "");
    }

    #[test]
    fn a_number_is_a_key_in_a_map_and_an_index_in_a_list() {
        let root = serde_json::json!({"tcp": {"80": [{}]}});
        assert_eq!(dotted(&root, "/tcp/80/0/443"), "tcp.80[0].443");
        assert_eq!(dotted_keys("/tcp/80"), "tcp.80");
    }
}
