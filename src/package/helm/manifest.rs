//! Reads `Chart.yaml`, `requirements.yaml` and their lock files as Helm does.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::{
    ChartDependency, Dependency, Files, Finding, Maintainer, Metadata, Name, ParseError, Range,
    Rule, Version, VersionId,
};
use charthouse_syntax::{
    document::{self, Document},
    read_yaml,
    schema::{Schema, Violation, ViolationKind},
    yaml::{Dialect, helm_string},
};
use serde_json::{Map, Value};

use crate::package::{Identity, IdentityField, Requirement, builtin_schemas};

pub(crate) const CHART: &str = "Chart.yaml";
pub(super) const REQUIREMENTS: &str = "requirements.yaml";
/// The lock files in the order in which Helm loads them, so the second one wins.
pub(super) const LOCKS: [&str; 2] = ["Chart.lock", "requirements.lock"];

const API_VERSION: &str = "/apiVersion";

pub(super) const FILES: [&str; 4] = [CHART, REQUIREMENTS, LOCKS[0], LOCKS[1]];

/// What a chart is read as, which decides how much of what Helm tolerates is accepted.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Version(&'a VersionId),
    /// The version was packaged elsewhere, and people may have installed it.
    Imported(&'a VersionId),
    Subchart,
}

impl<'a> Role<'a> {
    pub(super) fn id(self) -> Option<&'a VersionId> {
        match self {
            Self::Version(id) | Self::Imported(id) => Some(id),
            Self::Subchart => None,
        }
    }
}

pub(super) struct Manifest {
    pub(super) name: String,
    pub(super) version: Version,
    pub(super) metadata: Metadata,
    pub(super) written: WrittenFields,
    pub(super) requirements: Vec<Requirement>,
    /// The error for each of `requirements` whose `version` is not a range, by index. Helm only
    /// minds if it has to fetch that dependency.
    pub(super) range_errors: BTreeMap<usize, Finding>,
}

/// What only matters to rendering.
pub(crate) struct WrittenFields {
    /// The version's text, such as `v1.2`.
    pub(crate) version: String,
    pub(crate) condition: String,
    pub(crate) tags: String,
    /// Whether there is a list of dependencies, even an empty one.
    pub(super) declares_dependencies: bool,
}

impl Manifest {
    /// Reads a chart's manifest. A version's manifest must have its name and number.
    pub(super) fn read(files: &Files, role: Role<'_>, findings: &mut Vec<Finding>) -> Option<Self> {
        let chart = load(files, CHART, &builtin_schemas::CHART, findings)?;
        let mut identity = identity(&chart);
        for field in identity.name.iter_mut().chain([&mut identity.version]) {
            field.text = field.text.as_deref().map(single_line);
        }
        let expected = role.id();
        if let Some(id) = expected {
            let is_imported = matches!(role, Role::Imported(_));
            let name = identity.name.as_ref().map_or("", IdentityField::as_str);
            if !is_imported || Name::for_imported(name).as_ref() != Ok(&id.name) {
                findings.extend(identity.check_name(CHART, &id.name));
            }
            findings.extend(check_api_version(&chart, is_imported));
            if let Some(mut mismatch) = identity.check_version(CHART, &id.version) {
                if let Some(cause) = check_unquoted(&chart, "version") {
                    (mismatch.message, mismatch.help) = (cause.message, cause.help);
                }
                findings.push(mismatch);
            }
            findings.extend(check_unquoted(&chart, "appVersion"));
        }
        let version = Version::parse_loosely(identity.version.as_str()).inspect_err(|error| {
            if expected.is_none() {
                let finding =
                    Finding::new(Rule::ManifestInvalid, CHART, &error.message, &error.help);
                findings.push(finding.at(identity.version.at));
            }
        });

        let mut metadata = metadata(&chart.value);
        let requirements_file = load(
            files,
            REQUIREMENTS,
            &builtin_schemas::REQUIREMENTS,
            findings,
        );
        let (path, declared) = match &requirements_file {
            Some(file) if file.value.get("dependencies").is_some() => (REQUIREMENTS, file),
            _ => (CHART, &chart),
        };
        metadata.dependencies = dependencies(&declared.value);
        let locks = LOCKS.map(|lock| load(files, lock, &builtin_schemas::REQUIREMENTS, findings));
        let lock = locks
            .into_iter()
            .flatten()
            .last()
            .map(|lock| dependencies(&lock.value));
        let lock = lock.unwrap_or_default();
        let (requirements, range_errors) =
            requirements(&metadata.dependencies, &lock, path, declared, findings);
        Some(Self {
            name: identity.name.and_then(|name| name.text).unwrap_or_default(),
            version: version.ok()?,
            metadata,
            written: WrittenFields {
                version: identity.version.text.unwrap_or_default(),
                condition: text(&chart.value["condition"]),
                tags: text(&chart.value["tags"]),
                declares_dependencies: declared.value["dependencies"].is_array(),
            },
            requirements,
            range_errors,
        })
    }
}

/// Reads the name and the version from a parsed `Chart.yaml`.
pub(super) fn identity(chart: &Document) -> Identity {
    let field = |pointer| {
        let found = match_key_case(&chart.value, pointer);
        let text = chart.value.pointer(&found).and_then(helm_string);
        IdentityField {
            unquoted: chart.plain_text(&found).map(str::to_owned),
            ..IdentityField::new(pointer, text, chart.position(&found))
        }
    };
    Identity {
        name: Some(field("/name")),
        version: field("/version"),
    }
}

pub(super) fn load(
    files: &Files,
    path: &str,
    shape: &Schema,
    findings: &mut Vec<Finding>,
) -> Option<Document> {
    let mut document = read_yaml(files.get(path)?.bytes(), Dialect::Helm)
        .map_err(|error| findings.push(error.into_finding(Rule::ManifestInvalid, path)))
        .ok()?;
    if document.value.is_null() {
        document.value = Value::Object(Map::new());
    }
    fold_case(&mut document.value);
    let mut violations = shape.violations(&document.value);
    violations.retain(|violation| !is_tolerated(path, &document.value, violation));
    let is_valid = violations.is_empty();
    findings.extend(
        violations
            .into_iter()
            .map(|violation| violation.finding(Rule::ManifestInvalid, path, &document)),
    );
    is_valid.then_some(document)
}

/// Returns whether Helm loads the file at `path` despite `violation`, at least in a subchart. Helm
/// checks only the types of the fields in a lock file.
fn is_tolerated(path: &str, file: &Value, violation: &Violation) -> bool {
    let value = file.pointer(&violation.pointer).unwrap_or(&Value::Null);
    match path.rsplit('/').next() {
        Some(CHART) => violation.pointer == API_VERSION && !value.is_array() && !value.is_object(),
        Some(name) if LOCKS.contains(&name) => {
            violation.kind != ViolationKind::Type || value.is_null()
        }
        _ => false,
    }
}

/// Returns a finding for an unknown `apiVersion`. Helm 4 refuses it, but only in the chart that it
/// installs, and Helm 3 never does.
fn check_api_version(chart: &Document, is_imported: bool) -> Option<Finding> {
    if matches!(chart.value["apiVersion"].as_str(), Some("v1" | "v2")) {
        return None;
    }
    let mut violations = builtin_schemas::CHART.violations(&chart.value).into_iter();
    let violation = violations.find(|violation| violation.pointer == API_VERSION)?;
    let rule = match is_imported {
        true => Rule::ManifestUnusable,
        false => Rule::ManifestInvalid,
    };
    Some(violation.finding(rule, CHART, chart))
}

/// Returns the chart's name in `Chart.yaml` in the `folder` of `files`.
pub(super) fn name(files: &Files, folder: &str) -> Option<String> {
    let manifest = files.get(&format!("{folder}{CHART}"))?;
    let name = identity(&read_yaml(manifest.bytes(), Dialect::Helm).ok()?).name?;
    Some(single_line(name.as_str()))
}

/// Normalizes each field name to the schema's letter case, because Helm accepts any case.
fn fold_case(value: &mut Value) {
    const CAMEL_CASE_FIELDS: [&str; 3] = ["apiVersion", "appVersion", "kubeVersion"];
    match value {
        Value::Array(items) => items.iter_mut().for_each(fold_case),
        Value::Object(fields) => {
            // Helm processes the keys in sorted order, so the last variant of a key wins.
            fields.sort_keys();
            for (key, mut value) in std::mem::take(fields) {
                let camel_case = CAMEL_CASE_FIELDS
                    .iter()
                    .find(|known| known.eq_ignore_ascii_case(&key));
                let key =
                    camel_case.map_or_else(|| key.to_ascii_lowercase(), |&known| known.to_owned());
                if key == "maintainers" || key == "dependencies" {
                    fold_case(&mut value);
                }
                fields.insert(key, value);
            }
        }
        _ => {}
    }
}

/// Rewrites a `pointer` into a manifest or a lock file, so that each key has the letter case of the
/// key that Helm reads in `root`.
pub(crate) fn match_key_case(root: &Value, pointer: &str) -> String {
    let steps = document::pointer_segments(pointer).into_iter();
    steps.fold(String::new(), |parent, step| {
        let fields = root.pointer(&parent).and_then(Value::as_object);
        let keys = fields.into_iter().flat_map(Map::keys);
        let last = keys.filter(|key| key.eq_ignore_ascii_case(&step)).max();
        document::child_pointer(&parent, last.unwrap_or(&step))
    })
}

/// Returns a finding if YAML changes the value of an unquoted field, as it turns `1.10` into `1.1`.
fn check_unquoted(chart: &Document, key: &str) -> Option<Finding> {
    let pointer = format!("/{key}");
    let (written, read) = (chart.plain_text(&pointer)?, text(&chart.value[key]));
    (written != read).then(|| {
        let message = format!("Helm reads the unquoted {key} {written} as {read}");
        let help = format!("quote it: {key}: \"{written}\"");
        Finding::new(Rule::ManifestUnquoted, CHART, message, help).at(chart.position(&pointer))
    })
}

/// Returns a field as Helm stores it after loading: a string on a single line.
pub(super) fn text(value: &Value) -> String {
    single_line(&helm_string(value).unwrap_or_default())
}

fn single_line(text: &str) -> String {
    let spaced = text
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|c| !c.is_control()).collect()
}

fn list<T>(value: &Value, item: impl Fn(&Value) -> T) -> Vec<T> {
    value.as_array().into_iter().flatten().map(item).collect()
}

fn metadata(chart: &Value) -> Metadata {
    let annotations = chart["annotations"].as_object().into_iter().flatten();
    Metadata {
        api_version: Some(text(&chart["apiVersion"]))
            .filter(|version| !version.is_empty())
            .unwrap_or("v1".into()),
        description: text(&chart["description"]),
        chart_type: text(&chart["type"]),
        app_version: text(&chart["appVersion"]),
        kube_version: text(&chart["kubeVersion"]),
        home: text(&chart["home"]),
        icon: text(&chart["icon"]),
        sources: list(&chart["sources"], text),
        keywords: list(&chart["keywords"], text),
        maintainers: list(&chart["maintainers"], |maintainer| Maintainer {
            name: text(&maintainer["name"]),
            email: text(&maintainer["email"]),
            url: text(&maintainer["url"]),
        }),
        deprecated: chart["deprecated"] == true,
        annotations: annotations
            .map(|(key, value)| (key.clone(), helm_string(value).unwrap_or_default()))
            .collect(),
        dependencies: Vec::new(),
    }
}

pub(super) fn dependencies(file: &Value) -> Vec<ChartDependency> {
    list(&file["dependencies"], |entry| ChartDependency {
        name: text(&entry["name"]),
        version: text(&entry["version"]),
        repository: text(&entry["repository"]),
        condition: text(&entry["condition"]),
        tags: list(&entry["tags"], text),
        enabled: entry["enabled"] == true,
        import_values: list(&entry["import-values"], Value::clone),
        alias: text(&entry["alias"]),
    })
}

fn requirements(
    declared: &[ChartDependency],
    lock: &[ChartDependency],
    path: &str,
    document: &Document,
    findings: &mut Vec<Finding>,
) -> (Vec<Requirement>, BTreeMap<usize, Finding>) {
    let (mut keys, mut range_errors) = (BTreeSet::new(), BTreeMap::new());
    let mut requirements = Vec::new();
    for (index, entry) in declared.iter().enumerate() {
        let at = |field: &str| document.position(&format!("/dependencies/{index}{field}"));
        let invalid = |field, message: &str, help: &str| {
            Finding::new(Rule::ManifestInvalid, path, message, help).at(at(field))
        };
        if !keys.insert(entry.key()) {
            let message = format!("`{}` is the name or alias of two dependencies", entry.key());
            findings.push(invalid("", &message, "give one of them a different alias"));
        }
        let range = entry.version.parse().unwrap_or_else(|error: ParseError| {
            range_errors.insert(index, invalid("/version", &error.message, &error.help));
            Range::unsatisfiable()
        });
        // A chart may be listed twice under different aliases, so the lock entry at the same index
        // is preferred.
        let locked = (lock.get(index).into_iter().chain(lock))
            .filter(|locked| locked.name == entry.name)
            .filter_map(|locked| Version::parse_loosely(&locked.version).ok())
            .find(|locked| range.matches(locked));
        let dependency = Dependency::new(&entry.name, range, &entry.repository);
        requirements.push(Requirement {
            locked,
            ..Requirement::new(dependency, path, Some(at("")))
        });
    }
    (requirements, range_errors)
}

pub(super) fn is_library(metadata: &Metadata) -> bool {
    metadata.chart_type == "library"
}
