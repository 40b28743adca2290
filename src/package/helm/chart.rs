//! Reads a chart and the subcharts that it bundles.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::{
    DependencySource, Files, Finding, Folder, Range, Rule, files, limits, shorten,
};
use charthouse_syntax::{
    schema::PatternSet,
    tgz::{self, Layout},
};

use super::{
    helmignore::HelmIgnore,
    manifest::{CHART, Manifest, Role},
    templates, values, values_check,
};
use crate::package::{FindingCache, Package, Requirement};

/// A chart, with its bundled subcharts unpacked among its files.
struct UnpackedChart {
    manifest: Manifest,
    files: Files,
    /// The dependencies of its subcharts that still have to be embedded.
    nested_requirements: Vec<Requirement>,
}

/// A chart whose subcharts are being read.
struct Ancestor {
    folder: String,
    /// Whether values can turn this chart off.
    is_optional: bool,
    /// The names of the dependencies that have a condition or tags.
    optional_subcharts: BTreeSet<String>,
}

pub(super) struct ChartReader<'a> {
    folder: &'a Folder,
    cache: &'a FindingCache,
    patterns: PatternSet,
    findings: Vec<Finding>,
    /// The charts that are currently being read, outermost first.
    ancestors: Vec<Ancestor>,
    subcharts: usize,
    unpacked_bytes: usize,
    /// Whether the chart is served as its original archive, so its unpacked files are discarded.
    is_imported: bool,
    /// Whether the chart was packaged elsewhere, so that nobody here can correct it.
    is_packaged: bool,
}

impl<'a> ChartReader<'a> {
    pub(super) fn new(folder: &'a Folder, cache: &'a FindingCache) -> Self {
        Self {
            folder,
            cache,
            patterns: PatternSet::default(),
            findings: Vec::new(),
            ancestors: Vec::new(),
            subcharts: 0,
            unpacked_bytes: 0,
            is_imported: false,
            is_packaged: false,
        }
    }

    /// Reads the files that `helm package` would take from the folder.
    pub(super) fn read_folder(mut self, role: Role<'_>) -> Package {
        let chart = self
            .packaged_files("")
            .and_then(|files| self.read_chart("", files, role));
        self.finish(chart)
    }

    /// Reads the contents of an archive from `helm package`, to which `.helmignore` no longer
    /// applies.
    pub(super) fn read_packaged(mut self, role: Role<'_>) -> Package {
        (self.is_packaged, self.is_imported) = (true, matches!(role, Role::Imported(_)));
        let chart = self.read_chart("", self.folder.files.clone(), role);
        self.finish(chart)
    }

    fn finish(self, chart: Option<UnpackedChart>) -> Package {
        let mut package = Package {
            findings: self.findings,
            ..Package::default()
        };
        if let Some(UnpackedChart {
            manifest,
            files,
            nested_requirements,
        }) = chart
        {
            package.metadata = manifest.metadata;
            package.requirements = [manifest.requirements, nested_requirements].concat();
            package.files = files;
        }
        package
    }

    fn report(&mut self, prefix: &str, findings: impl IntoIterator<Item = Finding>) {
        self.findings.extend(
            findings
                .into_iter()
                .map(|finding| finding.with_path_prefix(prefix)),
        );
    }

    /// Returns the files that `helm package` would take from the version's folder `prefix`.
    fn packaged_files(&mut self, prefix: &str) -> Option<Files> {
        let mut files = files::subfolder(&self.folder.files, prefix);
        let ignore = HelmIgnore::read(&files)
            .map_err(|problem| self.report(prefix, [*problem]))
            .ok()?;
        let applies = |problem: &&Finding| {
            problem
                .path
                .strip_prefix(prefix)
                .is_some_and(|path| path.is_empty() || !ignore.drops(path))
        };
        self.findings
            .extend(self.folder.findings.iter().filter(applies).cloned());
        if let Some(error) = ignore.check_not_dropped(CHART) {
            self.report(prefix, [error]);
            return None;
        }
        files.retain(|path, _| !ignore.drops(path));
        Some(files)
    }

    /// Reads the chart in the folder `prefix`, which is empty or ends in a slash.
    fn read_chart(
        &mut self,
        prefix: &str,
        mut files: Files,
        role: Role<'_>,
    ) -> Option<UnpackedChart> {
        let id = role.id();
        let mut findings: Vec<Finding> = check_file_sizes(&files).collect();
        let manifest = if findings.is_empty() {
            Manifest::read(&files, role, &mut findings)
        } else {
            None
        };
        if let Some(Manifest { metadata, .. }) = &manifest {
            let schema =
                values_check::check_readable(&files, &mut self.patterns, self.cache, &mut findings);
            if id.is_some() {
                let examples = values::examples(&self.folder.files);
                findings.extend(values_check::check(
                    &files, schema, &examples, metadata, self.cache,
                ));
            }
            findings.extend(templates::check(&files, metadata, self.cache));
        }
        // The author of a parent chart is not responsible for a subchart's quality findings.
        findings.retain(|finding| id.is_some() || finding.withholds());
        let is_optional =
            (self.ancestors.last().zip(manifest.as_ref())).is_some_and(|(parent, manifest)| {
                parent.is_optional || parent.optional_subcharts.contains(&manifest.name)
            });
        if self.is_packaged && is_optional {
            // Helm reads neither the templates nor the schema of a subchart that is turned off.
            findings.retain(|finding| {
                ![Rule::TemplateSyntax, Rule::SchemaInvalid].contains(&finding.rule)
            });
        }
        self.report(prefix, findings);

        let mut manifest = manifest?;
        let declared = manifest.metadata.dependencies.iter();
        self.ancestors.push(Ancestor {
            folder: prefix.to_owned(),
            is_optional,
            optional_subcharts: declared
                .filter(|entry| !entry.condition.is_empty() || !entry.tags.is_empty())
                .map(|entry| entry.name.clone())
                .collect(),
        });
        let mut subcharts = self.take_subcharts(prefix, &mut files);
        let requirements = std::mem::take(&mut manifest.requirements);
        for (index, mut requirement) in requirements.into_iter().enumerate() {
            requirement.path.insert_str(0, prefix);
            match manifest.range_errors.remove(&index) {
                None => self.satisfy(prefix, &mut requirement, &mut subcharts),
                Some(error) if !use_any_bundled(&mut requirement, &subcharts) => {
                    // Helm installs an archive although one of its subcharts lacks a dependency.
                    let is_tolerated = self.is_imported && id.is_none();
                    self.report(prefix, (!is_tolerated).then_some(error));
                    continue;
                }
                Some(error) => {
                    let entry = manifest.metadata.dependencies.get(index);
                    if id.is_some() && entry.is_some_and(|entry| !entry.alias.is_empty()) {
                        let message = format!("{}, so Helm ignores the alias", error.message);
                        let rule = Rule::SubchartOutOfRange;
                        self.findings
                            .push(requirement.finding(rule, message, error.help));
                    }
                }
            }
            manifest.requirements.push(requirement);
        }
        self.ancestors.pop();

        let mut nested_requirements = Vec::new();
        for (folder, subchart) in subcharts {
            let unsatisfied = subchart
                .manifest
                .requirements
                .into_iter()
                .chain(subchart.nested_requirements);
            nested_requirements.extend(unsatisfied.filter_map(|mut requirement| {
                requirement.embed_in.as_mut()?.insert_str(0, &folder);
                Some(requirement)
            }));
            // An imported archive keeps its subcharts packed, so it never has these paths.
            if let Err(error) = files::copy_into(&mut files, &folder, &subchart.files)
                && !self.is_imported
            {
                self.report(prefix, [error.into_finding()]);
            }
        }
        Some(UnpackedChart {
            manifest,
            files,
            nested_requirements,
        })
    }

    /// Removes the contents of `charts/` from `files`, and reads them as subcharts. The result is
    /// keyed by folder in the archive.
    fn take_subcharts(
        &mut self,
        prefix: &str,
        files: &mut Files,
    ) -> BTreeMap<String, UnpackedChart> {
        let mut folders: BTreeMap<String, Files> = BTreeMap::new();
        let mut archives = Vec::new();
        for (path, blob) in files::subfolder(files, "charts/") {
            if path.ends_with(".prov") {
                continue;
            }
            files.remove(&format!("charts/{path}"));
            match path
                .split_inclusive('/')
                .next()
                .filter(|first| first.ends_with('/'))
            {
                _ if path.starts_with(['_', '.']) => {}
                Some(folder) => {
                    let subchart = folders.entry(format!("charts/{folder}")).or_default();
                    subchart.extend(path.relative_to(folder).map(|rest| (rest, blob)));
                }
                None => archives.push((format!("{prefix}charts/{path}"), blob)),
            }
        }
        let mut subcharts = BTreeMap::new();
        for (folder, files) in folders {
            let subchart = self.read_subchart(&format!("{prefix}{folder}"), files);
            subcharts.extend(subchart.map(|subchart| (folder, subchart)));
        }
        for (path, blob) in archives {
            let files = self.unpack(&path, blob.bytes());
            if let Some(subchart) =
                files.and_then(|files| self.read_subchart(&format!("{path}/"), files))
            {
                self.add_unpacked(&path, subchart, &mut subcharts);
            }
        }
        subcharts
    }

    fn unpack(&mut self, path: &str, bytes: &[u8]) -> Option<Files> {
        let (message, help) = match tgz::unpack(bytes, Layout::TopFolder) {
            _ if !path.ends_with(".tgz") => (
                "Helm treats everything in charts/ as a chart, but this file is not a chart"
                    .to_owned(),
                "move it, or list it in .helmignore",
            ),
            Ok(files) => return Some(files),
            Err(error) => (
                format!("this subchart can't be used: {error}"),
                "package it again",
            ),
        };
        self.findings
            .push(Finding::new(Rule::LayoutInvalid, path, message, help));
        None
    }

    fn read_subchart(&mut self, prefix: &str, files: Files) -> Option<UnpackedChart> {
        if self
            .findings
            .iter()
            .any(|finding| finding.rule == Rule::TooLarge)
        {
            return None;
        }
        self.subcharts += 1;
        self.unpacked_bytes += files::total_bytes(&files);
        let too_large = |limit: String| {
            let message = format!("the subcharts are over the limit of {limit}");
            Finding::new(Rule::TooLarge, "", message, "split the chart")
        };
        let error = if self.subcharts > limits::SUBCHARTS {
            too_large(format!("{} charts", limits::SUBCHARTS))
        } else if self.unpacked_bytes > limits::VERSION_BYTES {
            too_large(limits::format_size(limits::VERSION_BYTES))
        } else if 2 * self.ancestors.len() > limits::PATH_DEPTH {
            too_large(format!("{} folders deep", limits::PATH_DEPTH))
        } else if !files.contains_key(CHART) {
            let message = format!("Helm treats this folder as a subchart, but it has no {CHART}");
            Finding::new(
                Rule::LayoutInvalid,
                "",
                message,
                "add that file, or move the folder",
            )
        } else {
            return self.read_chart(prefix, files, Role::Subchart);
        };
        self.report(prefix, [error]);
        None
    }

    fn add_unpacked(
        &mut self,
        from: &str,
        chart: UnpackedChart,
        subcharts: &mut BTreeMap<String, UnpackedChart>,
    ) {
        let Manifest { name, version, .. } = &chart.manifest;
        let folder = format!("charts/{name}-{version}/");
        let is_other = |existing: &UnpackedChart| {
            existing.manifest.name != *name || existing.manifest.version != *version
        };
        if name.contains('/')
            || name.starts_with(['_', '.'])
            || subcharts.get(&folder).is_some_and(is_other)
        {
            let message = format!(
                "this subchart can't be unpacked at {}",
                shorten(&folder, 200)
            );
            self.findings.push(Finding::new(
                Rule::LayoutInvalid,
                from,
                message,
                "rename the subchart",
            ));
        } else {
            subcharts.entry(folder).or_insert(chart);
        }
    }

    /// Satisfies `requirement` from the version's own files, or marks it to be embedded.
    fn satisfy(
        &mut self,
        prefix: &str,
        requirement: &mut Requirement,
        subcharts: &mut BTreeMap<String, UnpackedChart>,
    ) {
        let name = requirement.dependency.name.clone();
        let range = requirement.dependency.range.clone();
        let best = |subcharts: &BTreeMap<String, UnpackedChart>| {
            let named = subcharts
                .values()
                .map(|chart| &chart.manifest)
                .filter(|manifest| manifest.name == name);
            named
                .map(|manifest| (range.matches(&manifest.version), manifest.version.clone()))
                .max()
        };
        let local_path = (requirement.dependency.repository.strip_prefix("file://"))
            .and_then(|path| files::join(prefix, path));
        if let Some(local_path) = local_path
            && !best(subcharts).is_some_and(|(in_range, _)| in_range)
        {
            let local_path = if local_path.is_empty() {
                local_path
            } else {
                format!("{local_path}/")
            };
            let ancestors = self.ancestors.iter().map(|ancestor| &ancestor.folder);
            if ancestors.clone().any(|folder| *folder == local_path) {
                let folders = (ancestors.chain([&local_path])).map(|folder| format!("./{folder}"));
                let message = format!(
                    "charts depend on each other: {}",
                    folders.collect::<Vec<_>>().join(" → ")
                );
                return self.findings.push(requirement.finding(
                    Rule::DependencyCycle,
                    message,
                    "remove one of these dependencies",
                ));
            }
            if self
                .folder
                .files
                .contains_key(&format!("{local_path}{CHART}"))
            {
                let files = self.packaged_files(&local_path);
                let Some(chart) = files.and_then(|files| self.read_subchart(&local_path, files))
                else {
                    return;
                };
                let is_same_chart = |existing: &UnpackedChart| {
                    existing.manifest.name == name
                        && existing.manifest.version == chart.manifest.version
                };
                if !subcharts.values().any(is_same_chart) {
                    self.add_unpacked(&local_path, chart, subcharts);
                }
            }
        }
        let Some((in_range, version)) = best(subcharts) else {
            requirement.embed_in = Some("charts/".to_owned());
            return;
        };
        if !in_range && prefix.is_empty() {
            let message = format!(
                "the chart bundles {name} {version}, which is not in {range}, so Helm ignores its alias and condition"
            );
            let help = "change the range, or replace the subchart";
            self.findings
                .push(requirement.finding(Rule::SubchartOutOfRange, message, help));
        }
        requirement.dependency.embedded = Some(DependencySource::Bundled);
        requirement.dependency.pinned = Some(version);
    }
}

/// Satisfies a dependency whose `version` is not a range, such as `latest`, with the subchart of its
/// name. Returns whether there is one.
fn use_any_bundled(
    requirement: &mut Requirement,
    subcharts: &BTreeMap<String, UnpackedChart>,
) -> bool {
    let dependency = &mut requirement.dependency;
    let named = (subcharts.values()).filter(|chart| chart.manifest.name == dependency.name);
    let Some(version) = named.map(|chart| &chart.manifest.version).max() else {
        return false;
    };
    dependency.range = Range::exactly(version);
    dependency.embedded = Some(DependencySource::Bundled);
    dependency.pinned = Some(version.clone());
    true
}

fn check_file_sizes(files: &Files) -> impl Iterator<Item = Finding> {
    let large = files
        .iter()
        .filter(|(_, blob)| blob.bytes().len() > limits::CHART_FILE_BYTES);
    large.map(|(path, _)| {
        let message = format!(
            "this file is over Helm's limit of {}",
            limits::format_size(limits::CHART_FILE_BYTES)
        );
        Finding::new(
            Rule::TooLarge,
            path,
            message,
            "split it, or list it in .helmignore",
        )
    })
}
