//! Sets and extends the top-level keys of a YAML file.

use anyhow::{Context, Result};
use charthouse_syntax::{document, yaml};
use serde_json::Value;

use super::{Editor, Splice, scalar};

impl Editor<'_> {
    pub(in crate::authoring::author) fn value(&self, key: &str) -> &Value {
        &self.value[key]
    }

    /// Returns the file with `key` set to `value`. A new key takes the place of a commented-out
    /// line with that key, or else goes at the end, below `comment`.
    pub(in crate::authoring::author) fn put(
        &self,
        key: &str,
        value: &Value,
        comment: &str,
    ) -> Result<String> {
        let pointer = document::child_pointer("", key);
        if let (Some(_), Some(text)) = (self.value[key].as_str(), value.as_str()) {
            return self.set(&pointer, text);
        }
        let newline = self.newline();
        let entry = format!("{key}:{}", written(value, newline));
        let mut splices: Vec<Splice> = Vec::new();
        if self.value.get(key).is_some() {
            let start = self.offset(&pointer);
            let ends = ([":", "~", "null", "false", "true", "[]", "{}"].into_iter())
                .filter_map(|old| Some(self.find(start, old).next()? + old.len()));
            splices.extend(ends.map(|end| (start..end, entry.clone())));
        } else {
            let example = format!("# {key}: ");
            let examples = yaml::lines(self.text).filter(|(_, line)| line.starts_with(&example));
            splices.extend(
                examples.map(|(start, line)| (start..start + line.trim_end().len(), entry.clone())),
            );
            let block = match comment {
                "" => entry.clone(),
                _ => format!("{newline}# {comment}{newline}{entry}"),
            };
            splices.push(self.line_at(self.text.len(), &block));
            // The file may end with a document marker, or be one map in braces.
            splices.extend(self.find(0, "...").map(|at| self.line_at(at, &block)));
            let flow_entry = format!("{}: {value}, ", Value::from(key));
            splices.extend(
                self.find(0, "{")
                    .map(|at| (at + 1..at + 1, flow_entry.clone())),
            );
        }
        self.first_with(key, value.clone(), splices)
    }

    /// Returns the file with `item` in the list `key`, which is created as [`Self::put`] does.
    pub(in crate::authoring::author) fn push(
        &self,
        key: &str,
        item: &str,
        comment: &str,
    ) -> Result<String> {
        let mut items = self.value[key].as_array().cloned().unwrap_or_default();
        if items.iter().any(|other| other == item) {
            return Ok([self.byte_order_mark, self.text].concat());
        }
        let Some(last_index) = items.len().checked_sub(1) else {
            return self.put(key, &Value::from(vec![item]), comment);
        };
        let last = self.offset(&format!(
            "{}/{last_index}",
            document::child_pointer("", key)
        ));
        let (prefix, text) = (&self.text[self.line_start(last)..last], scalar(item));
        let in_block = self
            .line_ends(last)
            .map(|at| self.line_at(at, &format!("{prefix}{text}")));
        let in_flow = self.find(last, "]").flat_map(|at| {
            let at = self.text[..at].trim_end().len();
            [(at..at, format!(", {text}")), (at..at, format!(" {text}"))]
        });
        let before_comment = self.line_ends(last).take(1).flat_map(|at| {
            let indent = " ".repeat(prefix.len());
            [format!("{indent}{text}"), format!("{indent}, {text}")]
                .map(|line| self.line_at(at, &line))
        });
        let splices = Vec::from_iter(in_flow.chain(in_block).chain(before_comment));
        items.push(item.into());
        self.first_with(key, items.into(), splices)
    }

    fn first_with(&self, key: &str, value: Value, splices: Vec<Splice>) -> Result<String> {
        let advice = format!("its layout is too unusual to edit; set `{key}: {value}` by hand");
        let mut expected = self.value.as_object().cloned().unwrap_or_default();
        expected.insert(key.to_owned(), value);
        self.first_matching(splices, &expected.into())
            .context(advice)
    }
}

/// Returns the text that follows the colon of a top-level key.
fn written(value: &Value, newline: &str) -> String {
    let single = |value: &Value| value.as_str().map_or_else(|| value.to_string(), scalar);
    match value {
        Value::Array(items) => {
            format!(" [{}]", Vec::from_iter(items.iter().map(single)).join(", "))
        }
        Value::Object(entries) => (entries.iter())
            .map(|(key, value)| format!("{newline}  {}: {}", scalar(key), single(value)))
            .collect(),
        _ => format!(" {}", single(value)),
    }
}
