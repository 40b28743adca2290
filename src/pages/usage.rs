//! The commands and snippets that put a version to use.

use serde_json::{Value, json};

use super::Site;
use crate::{
    api::Problem,
    domain::{Kind, State, VersionId},
    model::{PARAMETERS, Parameter},
    package,
    snapshot::Entry,
};

/// Where the registry's URL is not known. `overview.js` replaces it.
const UNKNOWN_URL: &str = "https://REGISTRY";
/// What the user has to replace.
const BLANK: &str = "CHANGE-ME";
const MOST_REQUIRED: usize = 20;
const LONGEST_TEXT: usize = 200;
/// Helm refuses a longer name for a release.
const LONGEST_RELEASE: usize = 53;

pub(super) struct Snippet {
    pub(super) title: &'static str,
    pub(super) text: String,
}

/// A parameter that must be given: the keys that lead to it, and a value to start from.
type Required<'a> = (Vec<&'a str>, Value);

/// The commonest way comes first.
pub(super) fn snippets(site: Site<'_>, entry: Entry<'_>) -> Result<Vec<Snippet>, Problem> {
    let release = site.api.release(entry)?;
    let VersionId { name, version } = &entry.record.id;
    let url = site.url.unwrap_or(UNKNOWN_URL);
    let snippet = |title, text| Snippet { title, text };
    if release.kind == Kind::Kcl {
        let place = url.split_once("://").map_or(url, |(_, place)| place);
        let source = Value::from(format!("oci://{place}/{name}"));
        let key = name.as_str().replace(['-', '.'], "_");
        let tag = version.to_string().replace('+', "_");
        let text = format!("[dependencies]\n{key} = {{ oci = {source}, tag = \"{tag}\" }}");
        return Ok(vec![snippet("Add to kcl.mod", text)]);
    }
    let models = site.api.snapshot.models(name, release)?;
    let own = models.iter().find(|model| model.id == PARAMETERS);
    let required = own.map_or_else(Vec::new, |model| required(&model.parameters));
    let mut instance = name.as_str().replace(['_', '.'], "-");
    instance.truncate(LONGEST_RELEASE);
    let instance = instance.trim_end_matches('-');
    if release.kind == Kind::Dm {
        let exactly = if entry.state == State::Yanked {
            "="
        } else {
            "v"
        };
        let mut resource = json!({"name": instance, "type": format!("{name}:{exactly}{version}")});
        for (keys, value) in required {
            let properties = &mut resource["properties"];
            *keys.iter().fold(properties, |it, key| &mut it[*key]) = value;
        }
        let text = yaml(&json!({"resources": [resource]}));
        return Ok(vec![snippet("Add to a configuration", text)]);
    }
    let mut snippets = Vec::new();
    if !package::format(Kind::Helm).is_library(&entry.record.metadata) {
        let settings = &site.api.snapshot.head.settings;
        let repo = (settings.name.as_deref())
            .filter(|it| it.starts_with(char::is_alphanumeric) && !it.contains('/'))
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
    let text = yaml(&json!({"dependencies": [dependency]}));
    snippets.push(snippet("Depend on it in Chart.yaml", text));
    Ok(snippets)
}

fn yaml(value: &Value) -> String {
    let text = serde_yaml::to_string(value).unwrap_or_default();
    text.trim_end().to_owned()
}

/// Those without a default, unless they lie below something that may be left out.
fn required(parameters: &[Parameter]) -> Vec<Required<'_>> {
    let mut found: Vec<Required<'_>> = Vec::new();
    let mut keys = Vec::new();
    for parameter in parameters {
        if parameter.depth > keys.len() {
            continue;
        }
        keys.truncate(parameter.depth);
        let has_default = parameter.default.as_ref().is_some_and(|it| !it.is_null());
        let is_plain = parameter.alternative.is_none()
            && !parameter.path.contains("[]")
            && parameter.name != "*"
            && is_printable(&parameter.name);
        if !is_plain || !(parameter.required || has_default) {
            continue;
        }
        keys.push(parameter.name.as_str());
        // An object is there once something in it is.
        if (found.last()).is_some_and(|(above, _)| keys.starts_with(above)) {
            found.pop();
        }
        if !has_default {
            found.push((keys.clone(), sample(parameter)));
        }
    }
    found.truncate(MOST_REQUIRED);
    found
}

/// A terminal acts on control characters, however they are quoted.
fn is_printable(text: &str) -> bool {
    text.len() <= LONGEST_TEXT && !text.contains(char::is_control)
}

fn sample(parameter: &Parameter) -> Value {
    let constraint = |keyword| parameter.constraints.get(keyword);
    let mut given = (parameter.examples.iter())
        .chain(constraint("const"))
        .chain(constraint("enum").and_then(|it| it.get(0)))
        .chain(constraint("minimum"));
    let given = given.find(|it| is_printable(&it.to_string())).cloned();
    given.unwrap_or_else(|| match parameter.type_name.as_str() {
        "integer" | "number" => json!(1),
        "boolean" => json!(false),
        name if name.starts_with("object") || name.starts_with("map") => json!({}),
        name if name.starts_with("array") || name.contains('[') => json!([]),
        _ => json!(BLANK),
    })
}

fn flag((keys, value): &Required<'_>) -> String {
    let escaped = |key: &&str| {
        (['\\', '.', ',', '=', '['].iter()).fold((*key).to_owned(), |key, special| {
            key.replace(*special, &format!("\\{special}"))
        })
    };
    let path = keys.iter().map(escaped).collect::<Vec<_>>().join(".");
    // `--set` guesses types, and gives commas and braces a meaning.
    let (flag, value) = match value.as_str() {
        Some(text)
            if is_word(text)
                && serde_yaml::from_str::<Value>(text).is_ok_and(|it| it == *value)
                && text.starts_with(char::is_alphabetic) =>
        {
            ("--set", text.to_owned())
        }
        None if value.is_i64() || value.is_boolean() => ("--set", value.to_string()),
        _ => ("--set-json", value.to_string()),
    };
    format!(" \\\n  {flag} {}", quote(&format!("{path}={value}")))
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && (text.chars()).all(|c| c.is_ascii_alphanumeric() || "-_./:=+@".contains(c))
}

/// As one word of a POSIX shell.
fn quote(text: &str) -> String {
    match is_word(text) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
