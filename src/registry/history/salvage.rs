//! Recovers what can be understood of an invalid `type.yaml`, so that a mistake elsewhere in the
//! file does not delay a yank or a removal.

use std::collections::BTreeMap;

use charthouse_core::Version;
use charthouse_syntax::{read_yaml, text, yaml::Dialect};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::settings::TypeConfig;

const NO_REASON: &str = "No reason was given.";
const SECTIONS: [&str; 2] = ["yanked", "removed"];

/// The key and value of a line that should hold a version and its reason.
type ListedVersion = (String, Value);

/// Returns `previous`, updated by each line of `bytes` that can be understood. A key that seems to
/// be missing may only be misspelled, so it keeps its previous value.
pub(super) fn salvage(bytes: &[u8], previous: &TypeConfig) -> TypeConfig {
    let (keys, is_yaml) = match parse_yaml(bytes) {
        Some(Value::Object(keys)) => (keys, true),
        _ => (parse_by_line(bytes), false),
    };
    let [mut yanked, mut removed] = SECTIONS.map(|section| keys.get(section).map(entries));
    // A removal can't be undone. So a version is only yanked if it follows a line that may be the
    // heading of another section, or if the layout is ambiguous.
    let is_heading =
        |(key, value): &ListedVersion| value.is_null() && key.parse::<Version>().is_err();
    if let Some(removed) = &mut removed
        && let Some(index) = removed.iter().position(is_heading)
    {
        yanked
            .get_or_insert_default()
            .extend_from_slice(&removed[index..]);
        removed.truncate(index + 1);
    }
    let versions = |entries: Option<Vec<ListedVersion>>, previous: &BTreeMap<Version, String>| {
        let Some(entries) = entries else {
            return previous.clone();
        };
        let mut listed: BTreeMap<Version, String> = (entries.iter())
            .filter_map(|(key, reason)| Some((key.parse().ok()?, reason_of(reason))))
            .collect();
        // A line that is not understood may be the one that listed a version previously.
        if !is_yaml || listed.len() < entries.len() {
            for (version, reason) in previous {
                listed.entry(version.clone()).or_insert(reason.clone());
            }
        }
        listed
    };
    TypeConfig {
        owners: field_or_previous(&keys, "owners", &previous.owners),
        deprecated: field_or_previous(&keys, "deprecated", &previous.deprecated),
        waivers: field_or_previous(&keys, "waivers", &previous.waivers),
        yanked: versions(yanked, &previous.yanked),
        removed: versions(removed, &previous.removed),
    }
}

fn parse_yaml(bytes: &[u8]) -> Option<Value> {
    read_yaml(bytes, Dialect::Core)
        .ok()
        .map(|document| document.value)
}

fn field_or_previous<T: DeserializeOwned + Clone>(
    keys: &Map<String, Value>,
    key: &str,
    previous: &T,
) -> T {
    let parsed = keys.get(key).and_then(|value| T::deserialize(value).ok());
    parsed.unwrap_or_else(|| previous.clone())
}

/// Returns the version numbers in a section, each with its reason. The section may be a map, a list
/// or a single number.
fn entries(section: &Value) -> Vec<ListedVersion> {
    match section {
        Value::Null => Vec::new(),
        Value::Object(map) => map.clone().into_iter().collect(),
        Value::Array(items) => items.iter().flat_map(entries).collect(),
        Value::String(number) => vec![(number.clone(), Value::Null)],
        // YAML reads 1.10 as 1.1, so an unquoted number can't be trusted. The empty string never
        // parses as a version.
        _ => vec![(String::new(), Value::Null)],
    }
}

fn reason_of(value: &Value) -> String {
    let given = value.as_str().filter(|text| !text.is_empty());
    given.unwrap_or(NO_REASON).to_owned()
}

/// Reads the sections of a file that is not valid YAML as a whole, one line at a time.
fn parse_by_line(bytes: &[u8]) -> Map<String, Value> {
    let mut sections: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    // These are the current section and the indent of its entries. Lines that are indented further
    // continue a reason.
    let (mut section, mut depth) = (None, None);
    // Version numbers are ASCII, so they can still be read if a reason is in another encoding.
    let text = String::from_utf8_lossy(text::strip_bom(bytes));
    for line in text::lines(&text) {
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        let (key, rest) = content.split_once(':').unwrap_or((content, ""));
        let is_marker = content.starts_with(['<', '=', '>', '|']);
        if let Some(section) = section
            && !content.is_empty()
            && !content.starts_with('#')
            && (is_marker || (indent > 0 && depth.is_some_and(|depth| indent < depth)))
        {
            // An entry that is not a version marks the entries after it as ambiguous.
            sections.entry(section).or_default().push("".into());
        }
        if content.is_empty() || content.starts_with('#') || is_marker {
            // Comments and merge conflict markers are skipped.
        } else if indent == 0 && !content.starts_with("- ") {
            (section, depth) = (SECTIONS.into_iter().find(|name| *name == key), None);
            if let Some(section) = section {
                let inline = parse_yaml(rest.as_bytes());
                sections.entry(section).or_default().extend(inline);
            }
        } else if let Some(section) = section.filter(|_| indent <= *depth.get_or_insert(indent)) {
            // The most common mistake is a reason that contains a colon.
            let split = || serde_json::json!({ key.trim_matches(['"', '\'']): rest.trim() });
            let entry = parse_yaml(content.as_bytes()).unwrap_or_else(split);
            sections.entry(section).or_default().push(entry);
        }
    }
    (sections.into_iter())
        .map(|(name, entries)| (name.to_owned(), entries.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(versions: &BTreeMap<Version, String>) -> String {
        let numbers: Vec<_> = versions.keys().map(Version::to_string).collect();
        numbers.join(" ")
    }

    #[test]
    fn applies_each_line_that_can_be_understood() {
        let previous = salvage(b"yanked: {0.1.0: old}", &TypeConfig::default());
        for (file, yanked, removed) in [
            (
                "owner: [a]\nyanked: {1.0.3: x}\nremoved: {1.0.4: y}",
                "1.0.3",
                "1.0.4",
            ),
            ("removed: {1.0.x: a, 1.0.3: b}", "0.1.0", "1.0.3"),
            (
                "removed:\n  1.0.1: a\n yanked:\n  1.0.3: b",
                "0.1.0 1.0.3",
                "1.0.1",
            ),
            (
                "removed:\n  1.0.1: a\n  waivers:\n  1.0.3: {x: y}",
                "0.1.0 1.0.3",
                "1.0.1",
            ),
            (
                "removed:\n    1.0.1: \"a, use\n  1.0.2\n  instead",
                "0.1.0 1.0.2",
                "1.0.1",
            ),
            (
                "yanked:\n<<<<<<< a\nremoved:\n  1.0.2: a\n=======\n  1.0.3: b\n>>>>>>> b",
                "0.1.0 1.0.3",
                "1.0.2",
            ),
            ("yanked: {1.0.3: }", "1.0.3", ""),
            ("yanked: [1.0.3, 1.0.4]", "1.0.3 1.0.4", ""),
            ("yanked: 1.0.3", "1.0.3", ""),
            ("yanked: [1.10]", "0.1.0", ""),
            ("yanked: {1.0.3: x, 1.0.x: y}", "0.1.0 1.0.3", ""),
            ("yank: {1.0.3: x}", "0.1.0", ""),
            (
                "removed:\n  1.0.3: leak: a key\n  '1.0.4': b: c",
                "0.1.0",
                "1.0.3 1.0.4",
            ),
            (
                "yanked:\n  1.0.3: a\nyanked:\n  1.0.4: b\nowners: [",
                "0.1.0 1.0.3 1.0.4",
                "",
            ),
            ("yanked:\r\n\t1.0.3: a\r\nowners: [", "0.1.0 1.0.3", ""),
            (
                "removed:\n  1.0.3: >\n    1.0.4: is fine\n  # 1.0.5: no\nowners: [",
                "0.1.0",
                "1.0.3",
            ),
            (
                "removed:\n  1.0.3: a: b\nwaivers:\n  1.0.4:\n    x: y",
                "0.1.0",
                "1.0.3",
            ),
            (
                "yanked:\n<<<<<<< a\n  1.0.3: a\n=======\n  1.0.4: b\n>>>>>>> b",
                "0.1.0 1.0.3 1.0.4",
                "",
            ),
        ] {
            let config = salvage(file.as_bytes(), &previous);
            let found = (listed(&config.yanked), listed(&config.removed));
            assert_eq!(found, (yanked.to_owned(), removed.to_owned()), "{file}");
        }
    }
}
