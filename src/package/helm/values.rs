//! Reads `values.yaml` and the example values in `ci/`, within the limits on their size.

use charthouse_core::{Files, Finding, Rule, limits};
use charthouse_syntax::{
    SyntaxError,
    document::{self, Document, Size},
    read_yaml, text,
    yaml::{self, Dialect},
};
use serde_json::{Map, Value};

pub(crate) const VALUES: &str = "values.yaml";
/// An escape such as `\L` stands for more bytes than it has, but never twice as many.
const MAX_TEXT_GROWTH: usize = 2;

/// The major version of Helm whose handling of defaults to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HelmVersion {
    /// Reads the first document of `values.yaml`, and keeps its nulls.
    Three,
    /// Merges all documents, and removes the nulls in their maps.
    Four,
}

/// Returns the content of `values.yaml`, which is empty if the chart has no such file.
pub(super) fn bytes(files: &Files) -> &[u8] {
    files.get(VALUES).map_or(&[], |blob| blob.bytes())
}

/// Parses a values file, which must be a map. An empty file is an empty map.
pub(super) fn read(bytes: &[u8]) -> Result<Document, SyntaxError> {
    as_map(read_yaml(bytes, Dialect::Helm)?)
}

/// Returns the size of the document that [`read`] would return, or the same error, using far less
/// memory.
pub(super) fn measure(bytes: &[u8]) -> Result<Size, SyntaxError> {
    let (top, size) = yaml::measure(text::decode(bytes)?, Dialect::Helm)?;
    as_map(top).map(|_| size)
}

/// Works like [`read`], for either version of Helm.
pub(super) fn read_for(helm: HelmVersion, bytes: &[u8]) -> Result<Value, SyntaxError> {
    if helm == HelmVersion::Three {
        return Ok(read(bytes)?.value);
    }
    let mut documents = yaml::parse_values(text::decode(bytes)?, Dialect::Helm)?.into_iter();
    let mut merged = as_map(documents.next().unwrap_or_else(Document::empty))?.value;
    for later in documents {
        document::overlay(&mut merged, &as_map(later)?.value);
    }
    Ok(merged)
}

pub(super) fn measure_for(helm: HelmVersion, bytes: &[u8]) -> Result<Size, SyntaxError> {
    match helm {
        HelmVersion::Three => measure(bytes),
        HelmVersion::Four => yaml::measure_all(text::decode(bytes)?, Dialect::Helm),
    }
}

/// Returns a size that the file can't exceed, with everything that its aliases may add.
pub(super) fn largest_size(bytes: &[u8]) -> Size {
    let aliases = usize::from(bytes.contains(&b'&') && bytes.contains(&b'*'));
    Size {
        values: bytes.len() + 1 + aliases * limits::ALIAS_NODES,
        bytes: bytes.len() * MAX_TEXT_GROWTH + aliases * limits::ALIAS_BYTES,
    }
}

/// Parses the defaults of an admitted chart. Returns `None` if they exceed the limit.
pub(super) fn defaults(files: &Files) -> Option<Document> {
    let bytes = bytes(files);
    let is_short = largest_size(bytes).values <= limits::MERGED_VALUES;
    (is_short || measure(bytes).ok()?.values <= limits::MERGED_VALUES).then(|| read(bytes).ok())?
}

fn as_map(mut document: Document) -> Result<Document, SyntaxError> {
    match document.value {
        Value::Object(_) => {}
        Value::Null => document.value = Value::Object(Map::new()),
        _ => {
            return Err(SyntaxError {
                position: Some(document.position("")),
                message: "values have to be a map".to_owned(),
                help: "write them as `key: value`".to_owned(),
            });
        }
    }
    Ok(document)
}

/// Returns whether `path` is named like one of a chart's examples.
pub(crate) fn is_example(path: &str) -> bool {
    matches!(path.rsplit_once('/'), Some(("ci", file)) if file.ends_with("-values.yaml"))
}

/// Returns the values files that `ct` (chart-testing) would install the chart with.
pub(super) fn examples(unfiltered: &Files) -> Files {
    (unfiltered.iter())
        .filter(|(path, _)| is_example(path))
        .map(|(path, blob)| (path.clone(), blob.clone()))
        .collect()
}

/// Yields the readable examples in order, until they exceed the limit. Each example's size includes
/// the number of `defaults` that it is merged with. An `Err` is the finding for the first example
/// that exceeds the limit.
pub(super) fn read_examples(
    examples: &Files,
    defaults: usize,
) -> impl Iterator<Item = Result<(&str, Document), Box<Finding>>> {
    let sized = (examples.iter())
        .filter_map(|(path, blob)| Some((path, blob, measure(blob.bytes()).ok()?.values)));
    sized.scan(Some(0), move |sum, (path, blob, own)| {
        let total = sum.take()? + own + defaults;
        let limit = if own > limits::MERGED_VALUES {
            format!(
                "it has more than the limit of {} values",
                limits::MERGED_VALUES
            )
        } else if total > limits::EXAMPLE_VALUES {
            format!(
                "with the defaults, they have more than the limit of {} values",
                limits::EXAMPLE_VALUES
            )
        } else {
            *sum = Some(total);
            let example = read(blob.bytes())
                .map_err(|error| error.into_finding(Rule::ExampleInvalid, path).into());
            return Some(example.map(|document| (path.as_str(), document)));
        };
        let message = format!("this example and the following ones are not checked: {limit}");
        let help = "keep fewer examples, or smaller ones";
        Some(Err(
            Finding::new(Rule::TooCostly, path, message, help).into()
        ))
    })
}
