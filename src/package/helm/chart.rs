//! Reading a chart and the subcharts that it brings along.

use std::collections::BTreeMap;

use super::{
    ignore::Ignore,
    manifest::{CHART, Manifest},
    templates, values,
};
use crate::{
    domain::{DependencySource, Files, Finding, Rule, VersionId, files, limits, shorten},
    history::Folder,
    package::{Memo, Package, Requirement},
    syntax::{
        schema::Patterns,
        tgz::{self, Layout},
    },
};

/// One chart, with its own subcharts unpacked among its files.
struct Chart {
    manifest: Manifest,
    files: Files,
    /// What its subcharts still lack.
    nested: Vec<Requirement>,
}

pub(super) struct ChartReader<'a> {
    folder: &'a Folder,
    memo: &'a Memo,
    patterns: Patterns,
    findings: Vec<Finding>,
    /// Where the charts being read are, outermost first.
    open: Vec<String>,
    subcharts: usize,
    unpacked_bytes: usize,
}

impl<'a> ChartReader<'a> {
    pub(super) fn new(folder: &'a Folder, memo: &'a Memo) -> Self {
        Self {
            folder,
            memo,
            patterns: Patterns::default(),
            findings: Vec::new(),
            open: Vec::new(),
            subcharts: 0,
            unpacked_bytes: 0,
        }
    }

    pub(super) fn read_version(mut self, id: &VersionId) -> Package {
        let chart = self
            .packaged("")
            .and_then(|files| self.chart("", files, Some(id)));
        self.finish(chart)
    }

    /// Reads what `helm package` wrote, to which `.helmignore` no longer applies.
    pub(super) fn read_packaged(mut self, id: Option<&VersionId>) -> Package {
        let chart = self.chart("", self.folder.files.clone(), id);
        self.finish(chart)
    }

    fn finish(self, chart: Option<Chart>) -> Package {
        let mut package = Package {
            findings: self.findings,
            ..Package::default()
        };
        if let Some(Chart {
            manifest,
            files,
            nested,
        }) = chart
        {
            package.metadata = manifest.metadata;
            package.requirements = [manifest.requirements, nested].concat();
            package.files = files;
        }
        package
    }

    fn report(&mut self, place: &str, findings: impl IntoIterator<Item = Finding>) {
        self.findings
            .extend(findings.into_iter().map(|finding| finding.within(place)));
    }

    /// The files that `helm package` would take from the folder `place` of the version.
    fn packaged(&mut self, place: &str) -> Option<Files> {
        let mut files = files::subfolder(&self.folder.files, place);
        let ignore = Ignore::read(&files)
            .map_err(|fault| self.report(place, [*fault]))
            .ok()?;
        let counts = |fault: &&Finding| {
            fault
                .path
                .strip_prefix(place)
                .is_some_and(|path| path.is_empty() || !ignore.drops(path))
        };
        self.findings
            .extend(self.folder.faults.iter().filter(counts).cloned());
        if let Some(protest) = ignore.protest(CHART) {
            self.report(place, [protest]);
            return None;
        }
        files.retain(|path, _| !ignore.drops(path));
        Some(files)
    }

    /// Reads the chart at `place`, which is empty or ends in a slash.
    fn chart(&mut self, place: &str, mut files: Files, id: Option<&VersionId>) -> Option<Chart> {
        let mut findings: Vec<Finding> = oversized(&files).collect();
        let manifest = if findings.is_empty() {
            Manifest::read(&files, id, &mut findings)
        } else {
            None
        };
        if let Some(Manifest { metadata, .. }) = &manifest {
            let schema =
                values::check_readable(&files, &mut self.patterns, self.memo, &mut findings);
            if id.is_some() {
                let examples = values::examples(&self.folder.files);
                findings.extend(values::check(
                    &files, schema, &examples, metadata, self.memo,
                ));
            }
            findings.extend(templates::check(&files, metadata, self.memo));
        }
        // The style of a subchart is not for the author of its parent to mend.
        findings.retain(|finding| id.is_some() || finding.withholds());
        self.report(place, findings);

        let mut manifest = manifest?;
        self.open.push(place.to_owned());
        let mut subcharts = self.own_subcharts(place, &mut files);
        for requirement in &mut manifest.requirements {
            requirement.path.insert_str(0, place);
            self.meet(place, requirement, &mut subcharts);
        }
        self.open.pop();

        let mut nested = Vec::new();
        for (folder, subchart) in subcharts {
            let unmet = subchart
                .manifest
                .requirements
                .into_iter()
                .chain(subchart.nested);
            nested.extend(unmet.filter_map(|mut requirement| {
                requirement.embed_in.as_mut()?.insert_str(0, &folder);
                Some(requirement)
            }));
            files.extend(
                subchart
                    .files
                    .into_iter()
                    .map(|(path, b)| (format!("{folder}{path}"), b)),
            );
        }
        Some(Chart {
            manifest,
            files,
            nested,
        })
    }

    /// Takes what is in `charts/` out of `files`, and reads it. Keys are folders of the archive.
    fn own_subcharts(&mut self, place: &str, files: &mut Files) -> BTreeMap<String, Chart> {
        let mut folders: BTreeMap<String, Files> = BTreeMap::new();
        let mut loose = Vec::new();
        for (path, blob) in files::subfolder(files, "charts/") {
            if path.ends_with(".prov") {
                continue;
            }
            files.remove(&format!("charts/{path}"));
            match path.split_once('/') {
                _ if path.starts_with(['_', '.']) => {}
                Some((folder, rest)) => {
                    folders
                        .entry(format!("charts/{folder}/"))
                        .or_default()
                        .insert(rest.into(), blob);
                }
                None => loose.push((format!("{place}charts/{path}"), blob)),
            }
        }
        let mut subcharts = BTreeMap::new();
        for (folder, files) in folders {
            let subchart = self.subchart(&format!("{place}{folder}"), files);
            subcharts.extend(subchart.map(|subchart| (folder, subchart)));
        }
        for (path, blob) in loose {
            let files = self.unpack(&path, blob.bytes());
            if let Some(subchart) =
                files.and_then(|files| self.subchart(&format!("{path}/"), files))
            {
                self.add_unpacked(&path, subchart, &mut subcharts);
            }
        }
        subcharts
    }

    fn unpack(&mut self, path: &str, bytes: &[u8]) -> Option<Files> {
        let (message, help) = match tgz::unpack(bytes, Layout::TopFolder) {
            _ if !path.ends_with(".tgz") => (
                "Helm takes everything in charts/ for a chart, and this is none".to_owned(),
                "move it, or list it in .helmignore",
            ),
            Ok(files) => return Some(files),
            Err(refusal) => (
                format!("this subchart can't be used: {refusal}"),
                "package it again",
            ),
        };
        self.findings
            .push(Finding::new(Rule::LayoutInvalid, path, message, help));
        None
    }

    fn subchart(&mut self, place: &str, files: Files) -> Option<Chart> {
        if self
            .findings
            .iter()
            .any(|finding| finding.rule == Rule::TooLarge)
        {
            return None;
        }
        self.subcharts += 1;
        self.unpacked_bytes += files::total_bytes(&files);
        let over = |limit: String| {
            let message = format!("the subcharts are over the limit of {limit}");
            Finding::new(Rule::TooLarge, "", message, "split the chart")
        };
        let fault = if self.subcharts > limits::SUBCHARTS {
            over(format!("{} charts", limits::SUBCHARTS))
        } else if self.unpacked_bytes > limits::VERSION_BYTES {
            over(limits::size(limits::VERSION_BYTES))
        } else if 2 * self.open.len() > limits::PATH_DEPTH {
            over(format!("{} folders deep", limits::PATH_DEPTH))
        } else if !files.contains_key(CHART) {
            let message = format!("Helm takes this for a subchart, but it has no {CHART}");
            Finding::new(
                Rule::LayoutInvalid,
                "",
                message,
                "add one, or move the folder",
            )
        } else {
            return self.chart(place, files, None);
        };
        self.report(place, [fault]);
        None
    }

    fn add_unpacked(&mut self, from: &str, chart: Chart, subcharts: &mut BTreeMap<String, Chart>) {
        let Manifest { name, version, .. } = &chart.manifest;
        let folder = format!("charts/{name}-{version}/");
        let is_other =
            |there: &Chart| there.manifest.name != *name || there.manifest.version != *version;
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

    /// Meets `requirement` from the version's own files, or marks it as one to embed.
    fn meet(
        &mut self,
        place: &str,
        requirement: &mut Requirement,
        subcharts: &mut BTreeMap<String, Chart>,
    ) {
        let name = requirement.dependency.name.clone();
        let range = requirement.dependency.range.clone();
        let best = |subcharts: &BTreeMap<String, Chart>| {
            let named = subcharts
                .values()
                .map(|chart| &chart.manifest)
                .filter(|m| m.name == name);
            named
                .map(|manifest| (range.matches(&manifest.version), manifest.version.clone()))
                .max()
        };
        let inside = (requirement.dependency.repository.strip_prefix("file://"))
            .and_then(|path| files::join(place, path));
        if let Some(inside) = inside
            && !best(subcharts).is_some_and(|(in_range, _)| in_range)
        {
            let inside = if inside.is_empty() {
                inside
            } else {
                format!("{inside}/")
            };
            if self.open.contains(&inside) {
                let folders = self
                    .open
                    .iter()
                    .chain([&inside])
                    .map(|open| format!("./{open}"));
                let message = format!(
                    "charts depend on each other: {}",
                    folders.collect::<Vec<_>>().join(" → ")
                );
                return self.findings.push(requirement.finding(
                    Rule::DependencyCycle,
                    message,
                    "drop one of them",
                ));
            }
            if self.folder.files.contains_key(&format!("{inside}{CHART}")) {
                let files = self.packaged(&inside);
                let Some(chart) = files.and_then(|files| self.subchart(&inside, files)) else {
                    return;
                };
                let is_there = |there: &Chart| {
                    there.manifest.name == name && there.manifest.version == chart.manifest.version
                };
                if !subcharts.values().any(is_there) {
                    self.add_unpacked(&inside, chart, subcharts);
                }
            }
        }
        let Some((in_range, version)) = best(subcharts) else {
            requirement.embed_in = Some("charts/".to_owned());
            return;
        };
        if !in_range && place.is_empty() {
            let message = format!(
                "the chart brings {name} {version}, which is not in {range}, so Helm drops its alias and condition"
            );
            let help = "change the range, or the subchart";
            self.findings
                .push(requirement.finding(Rule::SubchartOutOfRange, message, help));
        }
        requirement.dependency.embedded = Some(DependencySource::Bundled);
        requirement.dependency.pinned = Some(version);
    }
}

fn oversized(files: &Files) -> impl Iterator<Item = Finding> {
    let large = files
        .iter()
        .filter(|(_, blob)| blob.bytes().len() > limits::CHART_FILE_BYTES);
    large.map(|(path, _)| {
        let message = format!(
            "this file is over Helm's limit of {}",
            limits::size(limits::CHART_FILE_BYTES)
        );
        Finding::new(
            Rule::TooLarge,
            path,
            message,
            "split it, or list it in .helmignore",
        )
    })
}
