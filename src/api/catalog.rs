//! Lists of types, one type, and one version.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Api, Archive, Code, Problem, ResolvedDependency, Span};
use crate::{
    domain::{
        Blob, Digest, Finding, Kind, Metadata, Name, ObjectId, State, Timestamp, Version, limits,
        suggest,
    },
    model::PARAMETERS,
    package,
    snapshot::{Entry, Hit, Search, Type},
};

/// Which part of a long list is wanted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub(crate) kind: Option<Kind>,
    pub(crate) keyword: Option<String>,
    pub(crate) offset: usize,
    pub(crate) limit: usize,
}

impl Filter {
    pub(crate) const LONGEST_PAGE: usize = 1000;

    /// How many of `types` pass, those on the page, and where the next page starts.
    fn page<'a, T, S>(
        &self,
        types: impl Iterator<Item = T>,
        type_of: impl Fn(&T) -> &'a Type,
        summary: impl Fn(&T) -> S,
    ) -> (usize, Vec<S>, Option<usize>) {
        let passes = |it: &T| {
            let record = face(type_of(it)).map(|entry| entry.record);
            let mut keywords = record.iter().flat_map(|record| &record.metadata.keywords);
            self.kind
                .is_none_or(|kind| record.and_then(|record| record.kind) == Some(kind))
                && self
                    .keyword
                    .as_ref()
                    .is_none_or(|wanted| keywords.any(|it| it.eq_ignore_ascii_case(wanted)))
        };
        let Self { offset, limit, .. } = *self;
        let page = Span { offset, limit }.of(types.filter(passes), |it| summary(&it));
        (page.total, page.items, page.next_offset)
    }
}

/// The version that describes a type, even if none is served.
fn face(of: &Type) -> Option<Entry<'_>> {
    of.latest()
        .or_else(|| of.versions().rev().find(|it| it.record.kind.is_some()))
}

/// A page of types, by name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TypeList {
    pub(crate) total: usize,
    pub(crate) types: Vec<TypeSummary>,
    /// The `offset` of the next page, if there is one.
    pub(crate) next_offset: Option<usize>,
}

/// A page of types, best match first.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SearchResults {
    pub(crate) total: usize,
    pub(crate) results: Vec<SearchResult>,
    /// The `offset` of the next page, if there is one.
    pub(crate) next_offset: Option<usize>,
}

/// A type that was found.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct SearchResult {
    #[serde(flatten)]
    pub(crate) summary: TypeSummary,
    /// The few parameters and models that the words name best.
    #[serde(default)]
    pub(crate) matches: Vec<SearchMatch>,
}

/// A parameter or a model of a type's latest version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct SearchMatch {
    /// The model's id.
    pub(crate) model: String,
    /// The parameter's path. Null if the model itself matches.
    pub(crate) path: Option<String>,
    /// Its page and row, from the site's root.
    pub(crate) url: String,
}

impl SearchResult {
    fn of(hit: &Hit<'_>, words: &str) -> Self {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
        let version = format!("types/{}/{}", hit.entry.of.name, hit.entry.version());
        let linked = |(model, path): (&str, Option<&str>)| {
            let page = match model {
                PARAMETERS => model.to_owned(),
                _ => format!("models/{}", utf8_percent_encode(model, ESCAPED)),
            };
            // A server never sees the fragment, and needs the row to pick the part of a long page.
            let row =
                path.map(|path| format!("?row={0}#p-{0}", utf8_percent_encode(path, ESCAPED)));
            SearchMatch {
                model: model.to_owned(),
                path: path.map(str::to_owned),
                url: format!("{version}/{page}/{}", row.unwrap_or_default()),
            }
        };
        Self {
            summary: TypeSummary::of(hit.entry.of),
            matches: hit.matches(words).into_iter().map(linked).collect(),
        }
    }
}

/// A type, as its latest version describes it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct TypeSummary {
    pub(crate) name: Name,
    /// The latest version. Null if none is served.
    pub(crate) version: Option<Version>,
    /// A higher version that is not served until a dependency is vendored.
    #[serde(default, rename = "newerWaiting")]
    pub(crate) newer_waiting: Option<Version>,
    pub(crate) kind: Option<Kind>,
    pub(crate) description: String,
    pub(crate) keywords: Vec<String>,
    /// Why the type is deprecated.
    pub(crate) deprecated: Option<String>,
    /// When the latest version landed.
    pub(crate) created: Option<Timestamp>,
}

impl TypeSummary {
    fn of(of: &Type) -> Self {
        let (latest, record) = (of.latest(), face(of).map(|entry| entry.record));
        Self {
            name: of.name.clone(),
            version: latest.map(|entry| entry.version().clone()),
            newer_waiting: of.newer_waiting().map(|entry| entry.version().clone()),
            kind: record.and_then(|record| record.kind),
            description: record
                .map(|it| it.metadata.description.clone())
                .unwrap_or_default(),
            keywords: record
                .map(|it| it.metadata.keywords.clone())
                .unwrap_or_default(),
            deprecated: of.deprecation().map(str::to_owned),
            created: latest.and_then(|entry| entry.record.created()),
        }
    }
}

/// A type, with a page of its versions.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TypeDetail {
    #[serde(flatten)]
    pub(crate) summary: TypeSummary,
    pub(crate) owners: Vec<String>,
    /// Highest first.
    pub(crate) versions: Vec<VersionSummary>,
    /// The `offset` of the next page of versions, if there is one.
    pub(crate) next_offset: Option<usize>,
    /// On `type.yaml`, and on folders that are not a version.
    pub(crate) findings: Vec<Finding>,
}

/// One version, in brief.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct VersionSummary {
    pub(crate) version: Version,
    pub(crate) state: State,
    /// Whether it is withheld only until a dependency is vendored.
    #[serde(default)]
    pub(crate) waiting: bool,
    /// Why it is yanked or removed.
    pub(crate) reason: Option<String>,
    /// Whether its folder was changed or deleted after it landed.
    pub(crate) drifted: bool,
    pub(crate) kind: Option<Kind>,
    pub(crate) app_version: String,
    /// The time of the commit in which it landed.
    pub(crate) created: Option<Timestamp>,
    pub(crate) commit: Option<ObjectId>,
    /// The SHA-256 of the files, whatever the compression.
    pub(crate) digest: Option<Digest>,
    pub(crate) archive: Option<Archive>,
    pub(crate) findings: Vec<Finding>,
}

/// One version, in full.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct VersionDetail {
    pub(crate) name: Name,
    #[serde(flatten)]
    pub(crate) summary: VersionSummary,
    pub(crate) description: String,
    /// The type's latest version.
    pub(crate) latest: Option<Version>,
    /// Why the type is deprecated.
    pub(crate) deprecated: Option<String>,
    pub(crate) owners: Vec<String>,
    /// Where it landed, from the registry's root.
    pub(crate) folder: Option<String>,
    pub(crate) metadata: Metadata,
    pub(crate) dependencies: Vec<ResolvedDependency>,
    pub(crate) files: Vec<FileSummary>,
}

/// One entry of an archive.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct FileSummary {
    pub(crate) path: String,
    pub(crate) size: usize,
}

impl<'a> Api<'a> {
    pub(crate) fn types(self, filter: &Filter) -> TypeList {
        let (total, types, next_offset) =
            filter.page(self.snapshot.types(), |it| *it, |it| TypeSummary::of(it));
        TypeList {
            total,
            types,
            next_offset,
        }
    }

    /// Every type, by name.
    pub(crate) fn all_types(self) -> Vec<TypeSummary> {
        self.snapshot.types().map(TypeSummary::of).collect()
    }

    pub(crate) fn search(
        self,
        search: &Search,
        words: &str,
        filter: &Filter,
    ) -> Result<SearchResults, Problem> {
        if words.len() > limits::REFERENCE_BYTES {
            let detail = format!(
                "the words are over the limit of {} bytes",
                limits::REFERENCE_BYTES
            );
            return Err(Problem::new(Code::InvalidRequest, detail));
        }
        let found = search
            .find(self.snapshot, words)
            .map_err(|error| Problem::new(Code::Internal, error))?;
        let (total, results, next_offset) = filter.page(
            found.into_iter(),
            |hit| hit.entry.of,
            |hit| SearchResult::of(hit, words),
        );
        Ok(SearchResults {
            total,
            results,
            next_offset,
        })
    }

    pub(crate) fn type_detail(self, name: &Name, span: Span) -> Result<TypeDetail, Problem> {
        let found = self.get(name)?;
        let page = span.of(found.versions().rev(), |entry| self.version_summary(entry));
        Ok(TypeDetail {
            summary: TypeSummary::of(found),
            owners: found.standing.notes.owners.clone(),
            versions: page.items,
            next_offset: page.next_offset,
            findings: found
                .standing
                .findings
                .iter()
                .filter(|it| {
                    it.version
                        .as_ref()
                        .and_then(|it| found.version(it))
                        .is_none()
                })
                .cloned()
                .collect(),
        })
    }

    /// A finding on `entry` at the registry's level, unless it is off or waived.
    fn weigh(self, entry: Entry<'_>, finding: &Finding) -> Option<Finding> {
        let settings = &self.snapshot.head.settings;
        settings.weigh(&entry.of.standing.notes, finding.clone())
    }

    fn version_summary(self, entry: Entry<'_>) -> VersionSummary {
        let (record, origin) = (entry.record, entry.record.origin.as_ref());
        VersionSummary {
            version: entry.version().clone(),
            state: entry.state,
            waiting: entry.is_waiting(),
            reason: entry.reason().map(str::to_owned),
            drifted: entry.is_drifted(),
            kind: record.kind,
            app_version: record.metadata.app_version.clone(),
            created: record.created(),
            commit: origin.map(|origin| origin.commit),
            digest: record.release().map(|release| release.digest),
            archive: self.archive(entry),
            findings: entry
                .findings()
                .filter_map(|it| self.weigh(entry, it))
                .collect(),
        }
    }

    pub(crate) fn version_detail(self, entry: Entry<'a>) -> Result<VersionDetail, Problem> {
        let record = entry.record;
        let files = record
            .release()
            .map(|it| self.snapshot.archives.files(it))
            .transpose()?;
        let mut summary = self.version_summary(entry);
        if let Some(files) = &files {
            let review = entry.review(files);
            let weighed = review.iter().filter_map(|it| self.weigh(entry, it));
            summary.findings.extend(weighed);
        }
        let files = files.iter().flat_map(|files| files.iter());
        Ok(VersionDetail {
            name: entry.of.name.clone(),
            summary,
            description: record.metadata.description.clone(),
            latest: entry.of.latest().map(|latest| latest.version().clone()),
            deprecated: entry.of.deprecation().map(str::to_owned),
            owners: entry.of.standing.notes.owners.clone(),
            folder: record.origin.as_ref().map(|origin| origin.folder.clone()),
            metadata: Metadata::clone(&record.metadata),
            dependencies: self.dependencies(entry),
            files: files
                .map(|(path, blob)| FileSummary {
                    path: path.clone(),
                    size: blob.bytes().len(),
                })
                .collect(),
        })
    }

    pub(crate) fn schema(self, entry: Entry<'a>) -> Result<Box<RawValue>, Problem> {
        let release = self.release(entry)?;
        let files = self.snapshot.archives.files(release)?;
        let schema = package::format(release.kind).schema(&entry.of.name, &files);
        schema.map_err(|error| Problem::new(Code::Internal, error))
    }

    pub(crate) fn file(self, entry: Entry<'a>, path: &str) -> Result<Blob, Problem> {
        let files = self.snapshot.archives.files(self.release(entry)?)?;
        files.get(path).cloned().ok_or_else(|| {
            let nearest = suggest::nearest(path, files.keys().map(String::as_str));
            let hint = nearest
                .map(|nearest| format!("; did you mean {nearest}?"))
                .unwrap_or_default();
            Problem::new(
                Code::FileNotFound,
                format!("{} has no file {path}{hint}", entry.record.id),
            )
        })
    }
}
