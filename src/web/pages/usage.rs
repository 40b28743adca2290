//! The commands and configuration snippets that show how to use a version.

use std::fmt::Display;

use charthouse_core::{Kind, Name, State, VersionId};
use serde_json::{Value, json};

use super::Site;
use crate::{
    api::Problem,
    package::{
        self,
        model::{Model, PARAMETERS_MODEL_ID, Parameter},
    },
    registry::snapshot::SnapshotVersion,
};

/// The placeholder for the registry's URL when it is unknown. `overview.js` replaces it.
const UNKNOWN_URL: &str = "https://REGISTRY";
/// The placeholder for a value that the user must supply.
const PLACEHOLDER: &str = "CHANGE-ME";
const MAX_REQUIRED: usize = 20;
const MAX_TEXT_BYTES: usize = 200;
/// Helm rejects a longer release name.
const MAX_RELEASE_NAME_BYTES: usize = 53;

pub(super) struct Snippet {
    pub(super) title: &'static str,
    pub(super) text: String,
}

/// A required parameter: the keys on its path, and a sample value.
type RequiredValue<'a> = (Vec<&'a str>, Value);

/// Returns the snippets for `entry`, with the most common usage first.
pub(super) fn snippets(
    site: Site<'_>,
    entry: SnapshotVersion<'_>,
) -> Result<Vec<Snippet>, Problem> {
    let source = site.api.require_files(entry)?;
    let id = &entry.record.id;
    let url = site.url.unwrap_or(UNKNOWN_URL);
    let models = || site.api.snapshot.models(&id.name, source);
    let mut snippets = match source.kind() {
        _ if entry.is_waiting() => Vec::new(),
        Kind::Helm => helm_snippets(site, entry, url, &required_values(&models()?)),
        Kind::Dm => vec![dm_snippet(entry, required_values(&models()?))],
        Kind::Kcl => vec![kcl_snippet(id, url)],
    };
    snippets.extend(takes_values(entry).then(|| editor_snippet(site, id, url)));
    Ok(snippets)
}

/// Returns whether users write a file of values for the version itself, and not for its models.
pub(crate) fn takes_values(entry: SnapshotVersion<'_>) -> bool {
    let format = (entry.file_source()).map(|source| package::format(source.kind()));
    format
        .is_some_and(|format| format.has_parameters() && !format.is_library(&entry.record.metadata))
}

/// Returns where an export has the editor schema of a version, or of `latest`.
pub(crate) fn exported_schema_path(name: &Name, version: impl Display) -> String {
    format!("schema/{name}/{version}.json")
}

fn editor_snippet(site: Site<'_>, VersionId { name, version }: &VersionId, url: &str) -> Snippet {
    let line = |location| format!("# yaml-language-server: $schema={location}");
    let text = match site.live {
        None => line(format!("{url}/{}", exported_schema_path(name, version))),
        // An editor sends no token, so it gets the schema from a file.
        Some(live) if live.needs_token => format!(
            "{}\n# Create that file with: charthouse schema {name}:={version} --registry {} > {name}.schema.json",
            line(format!("./{name}.schema.json")),
            quote(url),
        ),
        Some(_) => line(format!("{url}/schema/{name}:={version}")),
    };
    snippet("Complete values in your editor", text)
}

fn snippet(title: &'static str, text: String) -> Snippet {
    Snippet { title, text }
}

/// Returns a name for a Helm release or a DM resource of the type `name`.
fn instance_name(name: &Name) -> String {
    let mut instance = name.as_str().replace(['_', '.'], "-");
    instance.truncate(MAX_RELEASE_NAME_BYTES);
    instance.trim_end_matches('-').to_owned()
}

fn kcl_snippet(VersionId { name, version }: &VersionId, url: &str) -> Snippet {
    let location = url.split_once("://").map_or(url, |(_, location)| location);
    let source = Value::from(format!("oci://{location}/{name}"));
    let key = name.as_str().replace(['-', '.'], "_");
    let tag = version.to_string().replace('+', "_");
    let text = format!("[dependencies]\n{key} = {{ oci = {source}, tag = \"{tag}\" }}");
    snippet("Add to kcl.mod", text)
}

fn dm_snippet(entry: SnapshotVersion<'_>, required: Vec<RequiredValue<'_>>) -> Snippet {
    let VersionId { name, version } = &entry.record.id;
    let prefix = if entry.state == State::Yanked {
        "="
    } else {
        "v"
    };
    let reference = format!("{name}:{prefix}{version}");
    let mut resource = json!({"name": instance_name(name), "type": reference});
    for (keys, value) in required {
        let properties = &mut resource["properties"];
        *keys
            .iter()
            .fold(properties, |object, key| &mut object[*key]) = value;
    }
    snippet(
        "Add to a configuration",
        to_yaml(&json!({"resources": [resource]})),
    )
}

fn helm_snippets(
    site: Site<'_>,
    entry: SnapshotVersion<'_>,
    url: &str,
    required: &[RequiredValue<'_>],
) -> Vec<Snippet> {
    let VersionId { name, version } = &entry.record.id;
    let instance = instance_name(name);
    let mut snippets = Vec::new();
    if !package::format(Kind::Helm).is_library(&entry.record.metadata) {
        let settings = &site.api.snapshot.head.settings;
        let repo = (settings.name.as_deref())
            .filter(|repo| repo.starts_with(char::is_alphanumeric) && !repo.contains('/'))
            .unwrap_or("charthouse");
        let flags: String = required.iter().map(flag).collect();
        let text = format!(
            "helm repo add {} {}\nhelm install {instance} {} --version {version}{flags}",
            quote(repo),
            quote(url),
            quote(&format!("{repo}/{name}")),
        );
        snippets.push(snippet("Install", text));
        if site.live.is_some() {
            let link = quote(&format!("{url}/get/{name}:={version}"));
            let text = format!("helm install {instance} {link}{flags}");
            snippets.push(snippet("Install without adding the repository", text));
        }
    }
    let dependency = json!({"name": name, "version": version, "repository": url});
    let text = to_yaml(&json!({"dependencies": [dependency]}));
    snippets.push(snippet("Depend on it in Chart.yaml", text));
    snippets
}

fn to_yaml(value: &Value) -> String {
    let text = serde_yaml::to_string(value).unwrap_or_default();
    text.trim_end().to_owned()
}

/// Returns the required parameters that have no default and are not inside an optional object.
fn required_values(models: &[Model]) -> Vec<RequiredValue<'_>> {
    let model = models.iter().find(|model| model.id == PARAMETERS_MODEL_ID);
    let mut found: Vec<RequiredValue<'_>> = Vec::new();
    let mut keys = Vec::new();
    for parameter in model.into_iter().flat_map(|model| &model.parameters) {
        if parameter.depth > keys.len() {
            continue;
        }
        keys.truncate(parameter.depth);
        let has_default = parameter
            .default
            .as_ref()
            .is_some_and(|value| !value.is_null());
        let is_plain = parameter.alternative.is_none()
            && !parameter.path.contains("[]")
            && parameter.name != "*"
            && is_printable(&parameter.name);
        if !is_plain || !(parameter.required || has_default) {
            continue;
        }
        keys.push(parameter.name.as_str());
        // Setting a nested value creates its parent, so the parent needs no sample of its own.
        if (found.last()).is_some_and(|(parent, _)| keys.starts_with(parent)) {
            found.pop();
        }
        if !has_default {
            found.push((keys.clone(), sample_value(parameter)));
        }
    }
    found.truncate(MAX_REQUIRED);
    found
}

/// Returns whether `text` is short and has no control characters, which a terminal would interpret
/// even inside quotes.
fn is_printable(text: &str) -> bool {
    text.len() <= MAX_TEXT_BYTES && !text.contains(char::is_control)
}

fn sample_value(parameter: &Parameter) -> Value {
    let constraint = |keyword| parameter.constraints.get(keyword);
    let mut candidates = (parameter.examples.iter())
        .chain(constraint("const"))
        .chain(constraint("enum").and_then(|values| values.get(0)))
        .chain(constraint("minimum"));
    let sample = candidates
        .find(|value| is_printable(&value.to_string()))
        .cloned();
    sample.unwrap_or_else(|| match parameter.type_name.as_str() {
        "integer" | "number" => json!(1),
        "boolean" => json!(false),
        name if name.starts_with("object") || name.starts_with("map") => json!({}),
        name if name.starts_with("array") || name.contains('[') => json!([]),
        _ => json!(PLACEHOLDER),
    })
}

/// Formats a required parameter as a flag of `helm install`.
fn flag((keys, value): &RequiredValue<'_>) -> String {
    let escaped = |key: &&str| {
        (['\\', '.', ',', '=', '['].iter()).fold((*key).to_owned(), |key, special| {
            key.replace(*special, &format!("\\{special}"))
        })
    };
    let path = keys.iter().map(escaped).collect::<Vec<_>>().join(".");
    // `--set` guesses types and treats commas and braces specially, so it is used only for simple
    // values.
    let (flag, value) = match value.as_str() {
        Some(text)
            if is_shell_safe(text)
                && serde_yaml::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
                && text.starts_with(char::is_alphabetic) =>
        {
            ("--set", text.to_owned())
        }
        None if value.is_i64() || value.is_boolean() => ("--set", value.to_string()),
        _ => ("--set-json", value.to_string()),
    };
    format!(" \\\n  {flag} {}", quote(&format!("{path}={value}")))
}

fn is_shell_safe(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && (text.chars()).all(|c| c.is_ascii_alphanumeric() || "-_./:=+@".contains(c))
}

/// Quotes `text` as one word for a POSIX shell.
fn quote(text: &str) -> String {
    match is_shell_safe(text) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
