//! Splits the output of templates into documents, and reads what decides their order.

use std::{ops::Range, sync::LazyLock};

use bstr::ByteSlice as _;
use charthouse_core::{limits::CHART_OUTPUT_VALUES, shorten};
use charthouse_syntax::{
    Position, SyntaxError, document, text,
    yaml::{self, Dialect},
};
use memchr::memmem::Finder;
use serde_json::Value;

use super::templates::RenderedFile;
use crate::analysis::render::{
    chart_error::{ChartError, ChartErrorKind},
    place::Place,
};

/// The order in which Helm installs kinds. Other kinds follow, sorted by name.
const INSTALL_ORDER: [&str; 38] = [
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "SecretList",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleList",
    "ClusterRoleBinding",
    "ClusterRoleBindingList",
    "Role",
    "RoleList",
    "RoleBinding",
    "RoleBindingList",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

const HOOK_ANNOTATION: &str = "helm.sh/hook";
const HOOK_EVENTS: [&str; 10] = [
    "pre-install",
    "post-install",
    "pre-delete",
    "post-delete",
    "pre-upgrade",
    "post-upgrade",
    "pre-rollback",
    "post-rollback",
    "test",
    "test-success",
];

pub(super) struct Document<'a> {
    pub(super) file: &'a RenderedFile,
    pub(super) text: &'a str,
    /// The index of its first line in the file's output.
    pub(super) first_line: usize,
    pub(super) role: Role,
    kind: String,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Role {
    Resource,
    Hook,
    /// A hook for an event that Helm doesn't have, such as Helm 2's `crd-install`.
    UnknownHook(String),
}

/// One document of a file's output.
pub(crate) struct UnparsedDocument<'a> {
    file: &'a RenderedFile,
    pub(crate) bytes: &'a [u8],
    /// The index of its first line in the file's output.
    first_line: usize,
}

pub(crate) struct ParsedDocument<'a> {
    text: &'a str,
    pub(crate) content: document::Document,
    pub(crate) role: Role,
    kind: String,
}

impl<'a> UnparsedDocument<'a> {
    /// Returns the path of the template file in the top-level chart.
    pub(crate) fn path(&self) -> &'a str {
        &self.file.path
    }

    /// `values` counts the YAML values of the whole output.
    pub(crate) fn parse(&self, values: &mut usize) -> Result<ParsedDocument<'a>, ChartError> {
        check_size(self.file, *values, self.bytes)?;
        (text::decode(self.bytes).and_then(|text| read(text, values)))
            .map_err(|error| self.invalid(error))
    }

    /// Returns where the line at `position` was written, followed by the calls that led there.
    /// Without a source map, this is the start of the file.
    pub(crate) fn origin(&self, position: Option<Position>) -> Vec<Place> {
        let line = self.line(position);
        if self.file.is_verbatim {
            let line = line as u32 + 1;
            return vec![Place {
                line,
                ..start_of(self.file)
            }];
        }
        let mut known = self.file.origins.iter().take(line + 1).rev();
        let chain = known.find(|chain| !chain.is_empty()).cloned();
        chain.unwrap_or(vec![start_of(self.file)])
    }

    /// Returns each line, with where it was written and the calls that led there. Without a source
    /// map, there are no places.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (&'a [u8], &'a [Place])> {
        let mut origins = self.file.origins.iter().skip(self.first_line);
        let mut last: &[Place] = &[];
        self.bytes.lines().map(move |line| {
            let known = origins.next().filter(|chain| !chain.is_empty());
            last = known.map_or(last, Vec::as_slice);
            (line, last)
        })
    }

    fn line(&self, position: Option<Position>) -> usize {
        self.first_line + position.map_or(0, |Position { line, .. }| line as usize - 1)
    }

    fn invalid(&self, error: SyntaxError) -> ChartError {
        // The rest of the line may be a secret.
        let written = self.file.text.lines().nth(self.line(error.position));
        let key = (written.unwrap_or_default().split_once_str(": "))
            .map(|(key, _)| key.trim().to_str_lossy());
        let key = key.map_or(String::new(), |key| {
            format!(" at the key `{}`", shorten(&key, 80))
        });
        let message = format!("the output is not valid{key}: {}", error.message);
        ChartError::new(ChartErrorKind::Output, message, error.help).at(self.origin(error.position))
    }
}

/// Returns the documents of `files`, in the order of the files' names.
pub(super) fn unparsed(files: &[RenderedFile]) -> impl Iterator<Item = UnparsedDocument<'_>> {
    let mut files: Vec<_> = files.iter().collect();
    files.retain(|file| !file.name.ends_with("NOTES.txt"));
    files.sort_by_key(|file| &file.name);
    files.into_iter().flat_map(|file| {
        let (mut counted, mut first_line) = (0, 0);
        split(&file.text).map(move |range| {
            first_line += memchr::memchr_iter(b'\n', &file.text[counted..range.start]).count();
            counted = range.start;
            UnparsedDocument {
                file,
                bytes: &file.text[range],
                first_line,
            }
        })
    })
}

/// Returns the documents of `files` in the order in which Helm installs them.
pub(super) fn sorted(files: &[RenderedFile]) -> Result<Vec<Document<'_>>, ChartError> {
    let (mut documents, mut values) = (Vec::new(), 0);
    for unparsed in unparsed(files) {
        let ParsedDocument {
            text, role, kind, ..
        } = unparsed.parse(&mut values)?;
        documents.push(Document {
            file: unparsed.file,
            text,
            first_line: unparsed.first_line,
            role,
            kind,
        });
    }
    documents.sort_by_cached_key(|document| install_order(&document.kind));
    Ok(documents)
}

/// Returns a key that sorts kinds in the order in which Helm installs them.
pub(crate) fn install_order(kind: &str) -> (usize, String) {
    let rank = INSTALL_ORDER.iter().position(|known| *known == kind);
    (rank.unwrap_or(INSTALL_ORDER.len()), kind.to_owned())
}

/// Returns where the documents that aren't blank are in `text`.
///
/// Helm cuts wherever a line starts with `---`, and removes the whitespace on both sides. A second
/// `---` right after a cut is therefore not at the start of a line, and stays in its document.
pub(super) fn split(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static CUT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\n---"));
    let after_spaces = move |at: usize| text.len() - text[at..].trim_ascii_start().len();
    let mut start = text.len() - text.trim_start().len();
    if text[start..].starts_with(b"---") {
        start = after_spaces(start + 3);
    }
    let next = move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let (body, next) = match CUT.find(rest) {
            Some(cut) => (rest[..cut].trim_ascii_end(), after_spaces(start + cut + 4)),
            None => (rest, text.len()),
        };
        let end = std::mem::replace(&mut start, next) + body.len();
        Some(end - body.trim_start().len()..end)
    };
    std::iter::from_fn(next).filter(|range| !range.is_empty())
}

/// Refuses a document before it is parsed, if it may take the output over the limit.
fn check_size(file: &RenderedFile, earlier_values: usize, text: &[u8]) -> Result<(), ChartError> {
    let separators = || {
        text.iter()
            .filter(|byte| yaml::SEPARATORS.contains(byte))
            .count()
    };
    let is_within = |values: usize| earlier_values + values <= CHART_OUTPUT_VALUES;
    if is_within(text.len()) || is_within(separators()) {
        return Ok(());
    }
    let message = format!("the output is over the limit of {CHART_OUTPUT_VALUES} YAML values");
    let error = ChartError::new(
        ChartErrorKind::Limit,
        message,
        "print fewer or smaller documents",
    );
    Err(error.at(vec![start_of(file)]))
}

/// Helm refuses a document whose main fields have the wrong types.
fn read<'a>(text: &'a str, values: &mut usize) -> Result<ParsedDocument<'a>, SyntaxError> {
    const VALUES_PER_DOCUMENT: usize = 10;
    let (document, size) = yaml::parse_measured(text, Dialect::Helm);
    *values += VALUES_PER_DOCUMENT + size.values;
    let document = document?;
    let wrong = |pointer: &str, name: &str, wanted: &str, help: &str| SyntaxError {
        position: Some(document.position(pointer)),
        message: format!("{name} must be {wanted}"),
        help: help.to_owned(),
    };
    let (root, top) = (&document.value, "");
    let metadata = field(root, "metadata");
    let annotations = field(metadata, "annotations");
    for (value, pointer, name) in [
        (root, top, "a document"),
        (metadata, "/metadata", "`metadata`"),
        (
            annotations,
            "/metadata/annotations",
            "`metadata.annotations`",
        ),
    ] {
        if !value.is_null() && !value.is_object() {
            let help = "write it as `key: value`, and check the `-` in the actions around it";
            return Err(wrong(pointer, name, "a map", help));
        }
    }
    let strings = [
        (field(root, "apiVersion"), top, "apiVersion"),
        (field(root, "kind"), top, "kind"),
        (field(metadata, "name"), "/metadata", "name"),
    ];
    let annotated = (annotations.as_object().into_iter().flatten())
        .map(|(key, value)| (value, "/metadata/annotations", &**key));
    for (value, parent, key) in strings.into_iter().chain(annotated) {
        if value.is_array() || value.is_object() {
            let pointer = document::child_pointer(parent, key);
            let name = format!("`{}`", shorten(key, 80));
            return Err(wrong(
                &pointer,
                &name,
                "a string",
                "pass it through `quote`",
            ));
        }
    }
    let string = |value| yaml::helm_string(value).unwrap_or_default();
    let is_event = |name: &str| HOOK_EVENTS.contains(&&*name.trim().to_lowercase());
    let role = match annotations.get(HOOK_ANNOTATION).map(string) {
        None => Role::Resource,
        Some(events) if events.split(',').all(is_event) => Role::Hook,
        Some(events) => Role::UnknownHook(events),
    };
    Ok(ParsedDocument {
        text,
        kind: string(field(root, "kind")),
        role,
        content: document,
    })
}

/// Helm accepts a field's name in any case. If there are several, the last in sorted order wins.
fn field<'a>(map: &'a Value, name: &str) -> &'a Value {
    let entries = map.as_object().into_iter().flatten();
    let named = entries.filter(|(key, _)| key.eq_ignore_ascii_case(name));
    named
        .max_by_key(|(key, _)| *key)
        .map_or(&Value::Null, |(_, value)| value)
}

fn start_of(file: &RenderedFile) -> Place {
    Place {
        path: Some(file.path.clone()),
        line: 1,
        column: 1,
        template: None,
        source: String::new(),
    }
}
