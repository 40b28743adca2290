//! Reads the list of changes that a chart declares for Artifact Hub.

use charthouse_core::Metadata;
use charthouse_syntax::yaml::{self, Dialect};
use serde_json::Value;
use url::Url;

use super::headings::announces_break;

const ANNOTATION: &str = "artifacthub.io/changes";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AnnotatedChange {
    /// The author's word for it, such as `added` or `fixed`. It may be empty.
    pub(crate) kind: String,
    pub(crate) description: String,
    /// The name and the web address of each link.
    pub(crate) links: Vec<(String, Url)>,
}

impl AnnotatedChange {
    fn plain(description: &str) -> Self {
        Self {
            kind: String::new(),
            description: description.to_owned(),
            links: Vec::new(),
        }
    }

    fn read(item: &Value) -> Self {
        let Some(description) = item["description"].as_str() else {
            return match item {
                Value::String(text) => Self::plain(text),
                other => Self::plain(&other.to_string()),
            };
        };
        let link = |link: &Value| {
            let url = Url::parse(link["url"].as_str()?).ok()?;
            let name = link["name"].as_str().unwrap_or("link");
            matches!(url.scheme(), "http" | "https").then(|| (name.to_owned(), url))
        };
        let links = item["links"].as_array().into_iter().flatten();
        Self {
            kind: item["kind"].as_str().unwrap_or_default().to_lowercase(),
            description: description.to_owned(),
            links: links.filter_map(link).collect(),
        }
    }

    /// Returns whether users should read it before they upgrade.
    pub(crate) fn is_for_upgrading(&self) -> bool {
        matches!(self.kind.as_str(), "removed" | "deprecated") || announces_break(&self.description)
    }
}

/// Returns the changes in a version's annotation. Text that is not a list counts as one change.
pub(crate) fn annotated_changes(metadata: &Metadata) -> Vec<AnnotatedChange> {
    let Some(text) = metadata.annotations.get(ANNOTATION) else {
        return Vec::new();
    };
    match yaml::parse(text, Dialect::Core).map(|document| document.value) {
        Ok(Value::Array(items)) => items.iter().map(AnnotatedChange::read).collect(),
        Ok(Value::Null) => Vec::new(),
        Ok(_) | Err(_) => vec![AnnotatedChange::plain(text)],
    }
}
