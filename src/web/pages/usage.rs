//! The commands and configuration snippets that show how to use a version.

use std::fmt::Display;

use charthouse_core::{Kind, Name, State, VersionId};
use serde_json::{Value, json};

use super::{KeyState, Site};
use crate::{
    analysis::{
        install::{ValuePath, helm_flags},
        inventory::{Contents, Inventory},
    },
    package,
    registry::{
        signing::KeyList,
        snapshot::{SnapshotVersion, archive_path},
    },
};

/// The placeholders for the registry's URL and for its name in Helm, when the URL is unknown.
/// `overview.js` replaces them.
const UNKNOWN_URL: &str = "https://REGISTRY";
const UNKNOWN_NAME: &str = "REGISTRY-NAME";
const MAX_REQUIRED: usize = 40;
const MAX_FLAG_BYTES: usize = 500;
/// Helm rejects a longer release name.
const MAX_RELEASE_NAME_BYTES: usize = 53;

pub(super) struct Snippet {
    pub(super) title: &'static str,
    pub(super) text: String,
    /// Sentences to show below the text.
    pub(super) notes: Vec<&'static str>,
}

/// Returns the snippets for `entry`, with the most common usage first.
pub(super) fn snippets(
    site: Site<'_>,
    entry: SnapshotVersion<'_>,
    inventory: Option<&Inventory>,
) -> Vec<Snippet> {
    let id = &entry.record.id;
    let url = site.url.unwrap_or(UNKNOWN_URL);
    let kind = entry.record.archive().map(|archive| archive.kind);
    let mut snippets = match kind {
        None => Vec::new(),
        Some(Kind::Helm) => helm_snippets(site, entry, url, inventory),
        Some(Kind::Dm) => vec![dm_snippet(entry, inventory)],
        Some(Kind::Kcl) => vec![kcl_snippet(site, entry, url)],
    };
    snippets.extend(takes_values(entry).then(|| editor_snippet(site, id, url)));
    snippets.extend(
        kind.into_iter()
            .flat_map(|kind| signature_snippets(site, entry, kind, url)),
    );
    snippets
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
    let notes = Vec::new();
    Snippet { title, text, notes }
}

impl Snippet {
    fn with_note(mut self, applies: bool, note: &'static str) -> Self {
        self.notes.extend(applies.then_some(note));
        self
    }
}

/// Returns `url` without its scheme, which is where its OCI repositories are.
fn location(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, location)| location)
}

fn oci_tag(id: &VersionId) -> String {
    id.version.to_string().replace('+', "_")
}

/// Returns the name for `helm repo add`. Helm refuses to give one name two URLs, so a registry that
/// has no name of its own is named after its URL.
fn repository_name(site: Site<'_>) -> String {
    let own = site.api.snapshot.head.settings.name.as_deref();
    let own = own.filter(|name| name.starts_with(char::is_alphanumeric) && !name.contains('/'));
    match (own, site.url) {
        (Some(name), _) => name.to_owned(),
        (None, Some(url)) => {
            let words = location(url).split(|letter: char| !letter.is_ascii_alphanumeric());
            Vec::from_iter(words.filter(|word| !word.is_empty())).join("-")
        }
        (None, None) => UNKNOWN_NAME.to_owned(),
    }
}

/// Returns a name for a Helm release or a DM resource of the type `name`.
fn instance_name(name: &Name) -> String {
    let mut instance = name.as_str().replace(['_', '.'], "-");
    instance.truncate(MAX_RELEASE_NAME_BYTES);
    instance.trim_end_matches('-').to_owned()
}

fn kcl_snippet(site: Site<'_>, entry: SnapshotVersion<'_>, url: &str) -> Snippet {
    let id @ VersionId { name, version } = &entry.record.id;
    let key = name.as_str().replace(['-', '.'], "_");
    if site.live.is_some() {
        let (source, tag) = (
            json!(format!("oci://{}/{name}", location(url))),
            oci_tag(id),
        );
        let text = format!("[dependencies]\n{key} = {{ oci = {source}, tag = \"{tag}\" }}");
        return snippet("Add to kcl.mod", text).with_note(
            site.needs_token(),
            "First run kcl registry login, with your token as the password.",
        );
    }
    // A static site has no OCI registry, and `kcl.mod` can't name an archive by its URL.
    let folder = format!("../{name}-{version}");
    let archive = quote(&format!("{url}/{}", archive_path(entry.record)));
    let text = format!(
        "mkdir -p {folder}\ncurl -fL {archive} | tar -xz -C {folder}\n\
         # Then add this to [dependencies] in kcl.mod:\n# {key} = {{ path = \"{folder}\" }}"
    );
    snippet("Unpack it beside your module", text).with_note(
        !entry.record.dependencies.is_empty(),
        "The archive does not contain the module's own dependencies.",
    )
}

const TOKEN_NOTE: &str = "Put your token in CHARTHOUSE_TOKEN first.";
const SAMPLES_NOTE: &str =
    "The values are samples of what you have to set. Replace them with your own.";

/// Returns each required value by itself, and whether these are all of them.
fn required_values(inventory: Option<&Inventory>) -> (Vec<Value>, bool) {
    let leaves =
        inventory.map_or_else(Vec::new, |inventory| ValuePath::leaves(&inventory.required));
    let count = leaves.len();
    let each = (leaves.into_iter()).map(|leaf| ValuePath::assemble([leaf].into_iter()));
    let shown = each.filter(|value| is_printable(&helm_flags(value)));
    let shown = Vec::from_iter(shown.take(MAX_REQUIRED));
    let is_complete = shown.len() == count;
    (shown, is_complete)
}

fn dm_snippet(entry: SnapshotVersion<'_>, inventory: Option<&Inventory>) -> Snippet {
    let VersionId { name, version } = &entry.record.id;
    let prefix = if entry.state == State::Yanked {
        "="
    } else {
        "v"
    };
    let reference = format!("{name}:{prefix}{version}");
    let mut resource = json!({"name": instance_name(name), "type": reference});
    let (required, is_complete) = required_values(inventory);
    if !required.is_empty() {
        resource["properties"] = ValuePath::assemble(required.iter().flat_map(ValuePath::leaves));
    }
    let text = to_yaml(&json!({"resources": [resource]}));
    snippet("Add to a configuration", text)
        .with_note(!required.is_empty(), SAMPLES_NOTE)
        .with_note(
            !is_complete,
            "It needs more properties than are shown here.",
        )
}

/// A library chart has no `inventory`, because it can't be installed.
fn helm_snippets(
    site: Site<'_>,
    entry: SnapshotVersion<'_>,
    url: &str,
    inventory: Option<&Inventory>,
) -> Vec<Snippet> {
    let VersionId { name, version } = &entry.record.id;
    let instance = instance_name(name);
    let needs_token = site.needs_token();
    let login = match needs_token {
        true => " --username x --password \"$CHARTHOUSE_TOKEN\"",
        false => "",
    };
    let mut snippets = Vec::new();
    if let Some(Inventory { contents, .. }) = inventory {
        let (required, is_complete) = required_values(inventory);
        let flags = required
            .iter()
            .map(|value| format!(" \\\n  {}", helm_flags(value)));
        let flags: String = flags.collect();
        let install = |title, command: String| {
            snippet(title, command + &flags)
                .with_note(needs_token, TOKEN_NOTE)
                .with_note(!required.is_empty(), SAMPLES_NOTE)
                .with_note(
                    !is_complete || matches!(contents, Contents::Refused(_)),
                    "Helm refuses this command as it is: the chart needs other values, or has an error.",
                )
        };
        let repo = repository_name(site);
        let command = format!(
            "helm repo add {} {}{login}\nhelm install {instance} {} --version {version}",
            quote(&repo),
            quote(url),
            quote(&format!("{repo}/{name}")),
        );
        snippets.push(install("Install", command));
        if site.live.is_some() {
            let link = quote(&format!("{url}/get/{name}:={version}"));
            let command = format!("helm install {instance} {link}{login}");
            snippets.push(install("Install without adding the repository", command));
        }
    }
    let dependency = json!({"name": name, "version": version, "repository": url});
    let text = to_yaml(&json!({"dependencies": [dependency]}));
    snippets.push(snippet("Depend on it in Chart.yaml", text).with_note(
        needs_token,
        "Helm takes the token from a repository that was added with this URL.",
    ));
    snippets
}

/// Returns a snippet for each tool that can verify the version on this site.
fn signature_snippets(
    site: Site<'_>,
    entry: SnapshotVersion<'_>,
    kind: Kind,
    url: &str,
) -> Vec<Snippet> {
    let id @ VersionId { name, version } = &entry.record.id;
    let with_key = |title, list: KeyList, command: String| {
        let key = quote(&format!("{url}/keys/{}", list.file_name()));
        snippet(title, format!("curl -fO {key}\n{command}"))
            .with_note(true, "Download the key once, and keep it. A key that comes with each download proves nothing.")
            .with_note(site.needs_token(), "Both commands need your token.")
    };
    let pull = |keyring: &str| {
        let url = quote(url);
        format!("helm pull {name} --repo {url} --version {version} --verify --keyring {keyring}")
    };
    let (helm_title, has_keys) = (
        "Verify its signature with Helm",
        site.keys == KeyState::Present,
    );
    let mut snippets = Vec::new();
    if kind == Kind::Helm && entry.record.own_provenance().is_some() {
        let note = "It was imported with its publisher's signature. Get publisher.gpg from that publisher.";
        snippets.push(snippet(helm_title, pull("publisher.gpg")).with_note(true, note));
    } else if kind == Kind::Helm && has_keys {
        snippets.push(with_key(
            helm_title,
            KeyList::Helm,
            pull(KeyList::Helm.file_name()),
        ));
    }
    if has_keys && site.live.is_some() {
        let plain = if url.starts_with("http://") {
            " --allow-http-registry"
        } else {
            ""
        };
        let command = format!(
            "cosign verify --key {} --private-infrastructure{plain} \\\n  -a name={name} -a version={version} {}",
            KeyList::Cosign.file_name(),
            quote(&format!("{}/{name}:{}", location(url), oci_tag(id))),
        );
        snippets.push(with_key(
            "Verify its signature with cosign",
            KeyList::Cosign,
            command,
        ));
    }
    snippets
}

fn to_yaml(value: &Value) -> String {
    let text = serde_yaml::to_string(value).unwrap_or_default();
    text.trim_end().to_owned()
}

/// Returns whether `text` is short and has no control characters, which a terminal would interpret
/// even inside quotes.
fn is_printable(text: &str) -> bool {
    text.len() <= MAX_FLAG_BYTES && !text.contains(char::is_control)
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
