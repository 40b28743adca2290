//! Reads `Chart.yaml`, `requirements.yaml` and their lock files as Helm does.

use std::collections::BTreeSet;

use charthouse_core::{
    ChartDependency, Dependency, Files, Finding, Maintainer, Metadata, Range, Rule, Version,
    VersionId,
};
use charthouse_syntax::{
    document::{self, Document},
    read_yaml,
    schema::Schema,
    yaml::{Dialect, helm_string},
};
use serde_json::{Map, Value};

use crate::package::{Identity, IdentityField, Requirement, builtin_schemas};

pub(super) const CHART: &str = "Chart.yaml";
pub(super) const REQUIREMENTS: &str = "requirements.yaml";
/// The lock files in the order in which Helm loads them, so the second one wins.
pub(super) const LOCKS: [&str; 2] = ["Chart.lock", "requirements.lock"];

pub(super) const FILES: [&str; 4] = [CHART, REQUIREMENTS, LOCKS[0], LOCKS[1]];

pub(super) struct Manifest {
    pub(super) name: String,
    pub(super) version: Version,
    pub(super) metadata: Metadata,
    pub(super) written: WrittenFields,
    pub(super) requirements: Vec<Requirement>,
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
    /// Reads a chart's manifest. If `expected` is given, the manifest must have that name and
    /// version.
    pub(super) fn read(
        files: &Files,
        expected: Option<&VersionId>,
        findings: &mut Vec<Finding>,
    ) -> Option<Self> {
        let chart = load(files, CHART, &builtin_schemas::CHART, findings)?;
        let mut identity = identity(&chart);
        for field in identity.name.iter_mut().chain([&mut identity.version]) {
            field.text = field.text.as_deref().map(single_line);
        }
        if let Some(id) = expected {
            findings.extend(identity.check_name(CHART, &id.name));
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
        let requirements = requirements(&metadata.dependencies, &lock, path, declared, findings);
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
    let violations = shape.violations(&document.value);
    let is_valid = violations.is_empty();
    findings.extend(
        violations
            .into_iter()
            .map(|violation| violation.finding(Rule::ManifestInvalid, path, &document)),
    );
    is_valid.then_some(document)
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
) -> Vec<Requirement> {
    let mut keys = BTreeSet::new();
    let mut requirements = Vec::new();
    for (index, entry) in declared.iter().enumerate() {
        let at = |field: &str| document.position(&format!("/dependencies/{index}{field}"));
        let mut invalid = |field, message: &str, help: &str| {
            findings.push(Finding::new(Rule::ManifestInvalid, path, message, help).at(at(field)));
        };
        if !keys.insert(entry.key()) {
            let message = format!("`{}` is the name or alias of two dependencies", entry.key());
            invalid("", &message, "give one of them a different alias");
        }
        let range: Range = match entry.version.parse() {
            Ok(range) => range,
            Err(error) => {
                invalid("/version", &error.message, &error.help);
                continue;
            }
        };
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
    requirements
}

pub(super) fn is_library(metadata: &Metadata) -> bool {
    metadata.chart_type == "library"
}
