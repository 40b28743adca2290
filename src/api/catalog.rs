//! Queries that list and search types, and that describe one type or one version.

use charthouse_core::{
    Blob, Digest, Finding, Kind, Metadata, Name, ObjectId, PackagePath, Range, Rule, State,
    Timestamp, Version, limits, redact,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    Api, Archive, PageRange, Problem, ProblemCode, ResolvedDependency, SearchQuery, TypesQuery,
    problem::did_you_mean,
};
use crate::{
    package::{self, model::PARAMETERS_MODEL_ID},
    registry::{
        history::Person,
        snapshot::{FilesError, SearchHit, SearchIndex, SnapshotType, SnapshotVersion},
    },
};

/// Returns whether the version that describes a type has `kind` and `keyword`. `None` matches every
/// type.
fn passes_filter(
    entry: Option<SnapshotVersion<'_>>,
    kind: Option<Kind>,
    keyword: Option<&str>,
) -> bool {
    let record = entry.map(|entry| entry.record);
    let mut keywords = record.iter().flat_map(|record| &record.metadata.keywords);
    kind.is_none_or(|kind| record.and_then(|record| record.kind) == Some(kind))
        && keyword.is_none_or(|wanted| keywords.any(|keyword| keyword.eq_ignore_ascii_case(wanted)))
}

/// A page of types, sorted by name.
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
    /// In a search of several registries, those that were left out because they are not ready.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unsearched: Vec<Name>,
}

impl SearchResults {
    pub(super) fn page<T>(
        hits: impl Iterator<Item = T>,
        query: &SearchQuery,
        describe: impl FnMut(T) -> SearchResult,
    ) -> Self {
        let page = PageRange::new(query.offset, query.limit, 20).paginate(hits, describe);
        Self {
            total: page.total,
            results: page.items,
            next_offset: page.next_offset,
            unsearched: Vec::new(),
        }
    }
}

impl SearchQuery {
    pub(super) fn words(&self) -> Result<&str, Problem> {
        let words = self.q.as_deref().unwrap_or_default();
        if words.len() > limits::REFERENCE_BYTES {
            let detail = format!(
                "the search text is over the limit of {} bytes",
                limits::REFERENCE_BYTES
            );
            return Err(Problem::new(ProblemCode::InvalidRequest, detail));
        }
        Ok(words)
    }
}

/// A type that matches a search.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct SearchResult {
    /// In a search of several registries, the one that has the type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) registry: Option<Name>,
    #[serde(flatten)]
    pub(crate) summary: TypeSummary,
    /// Whether the match is in the version `newerWaiting`, which can't be installed yet. The
    /// description, the keywords and the `matches` are then that version's.
    #[serde(default)]
    pub(crate) waiting: bool,
    /// The parameters and models that best match the search words.
    #[serde(default)]
    pub(crate) matches: Vec<SearchMatch>,
}

/// A parameter or a model of the version that matches a search.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct SearchMatch {
    /// The model's id.
    pub(crate) model: String,
    /// The parameter's path, or null if the model itself matches.
    pub(crate) path: Option<String>,
    /// The URL of its documentation, relative to the site's root.
    pub(crate) url: String,
}

impl SearchResult {
    /// Returns the result for `entry`, which is one of the versions that search covers.
    pub(crate) fn without_matches(entry: SnapshotVersion<'_>) -> Self {
        Self {
            registry: None,
            summary: TypeSummary::described_by(entry.parent_type, Some(entry)),
            waiting: entry.is_waiting(),
            matches: Vec::new(),
        }
    }

    pub(super) fn new(hit: &SearchHit<'_>) -> Self {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
        let version = format!(
            "types/{}/{}",
            hit.entry.parent_type.name,
            hit.entry.version()
        );
        let to_match = |(model, path): (&str, Option<String>)| {
            let page = match model {
                PARAMETERS_MODEL_ID => model.to_owned(),
                _ => format!("models/{}", utf8_percent_encode(model, ESCAPED)),
            };
            // The fragment is not sent to the server, which needs `row` to choose the part of a
            // long page.
            let row = path
                .as_ref()
                .map(|path| format!("?row={0}#p-{0}", utf8_percent_encode(path, ESCAPED)));
            SearchMatch {
                model: model.to_owned(),
                path,
                url: format!("{version}/{page}/{}", row.unwrap_or_default()),
            }
        };
        Self {
            matches: hit.matches().map(to_match).collect(),
            ..Self::without_matches(hit.entry)
        }
    }
}

/// A type, described by its latest version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct TypeSummary {
    pub(crate) name: Name,
    /// The latest version, or null if no version is served.
    pub(crate) version: Option<Version>,
    /// A higher version that is not served until a dependency is vendored.
    #[serde(default, rename = "newerWaiting")]
    pub(crate) newer_waiting: Option<Version>,
    pub(crate) kind: Option<Kind>,
    pub(crate) description: String,
    pub(crate) keywords: Vec<String>,
    /// The deprecation message, if the type is deprecated.
    pub(crate) deprecated: Option<String>,
    /// When the latest version was committed.
    pub(crate) created: Option<Timestamp>,
}

impl TypeSummary {
    fn new(package_type: &SnapshotType) -> Self {
        Self::described_by(package_type, package_type.representative_version())
    }

    fn described_by(package_type: &SnapshotType, entry: Option<SnapshotVersion<'_>>) -> Self {
        let (latest, record) = (package_type.latest(), entry.map(|entry| entry.record));
        Self {
            name: package_type.name.clone(),
            version: latest.map(|entry| entry.version().clone()),
            newer_waiting: package_type
                .newer_waiting()
                .map(|entry| entry.version().clone()),
            kind: record.and_then(|record| record.kind),
            description: record
                .map(|record| record.metadata.description.clone())
                .unwrap_or_default(),
            keywords: record
                .map(|record| record.metadata.keywords.clone())
                .unwrap_or_default(),
            deprecated: package_type.deprecation().map(str::to_owned),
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
    /// The versions, highest first.
    pub(crate) versions: Vec<VersionSummary>,
    /// The `offset` of the next page of versions, if there is one.
    pub(crate) next_offset: Option<usize>,
    /// The findings for `type.yaml`, and for folders that are not versions.
    pub(crate) findings: Vec<Finding>,
}

/// A summary of one version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct VersionSummary {
    pub(crate) version: Version,
    pub(crate) state: State,
    /// Whether the version is withheld only because a dependency has not been vendored.
    #[serde(default)]
    pub(crate) waiting: bool,
    /// Why the version was yanked or removed.
    pub(crate) reason: Option<String>,
    /// Whether the version's folder was changed or deleted after it was committed.
    pub(crate) drifted: bool,
    pub(crate) kind: Option<Kind>,
    pub(crate) app_version: String,
    /// The time of the commit that added the version.
    pub(crate) created: Option<Timestamp>,
    pub(crate) commit: Option<ObjectId>,
    /// The author of the commit that added the version, which after a merge is on the merged branch.
    /// Git does not verify it.
    pub(crate) author: Option<Person>,
    /// Who committed the version to the published branch, or merged it. Git does not verify it.
    pub(crate) committer: Option<Person>,
    /// The SHA-256 of the version's files, which does not depend on compression.
    pub(crate) digest: Option<Digest>,
    pub(crate) archive: Option<Archive>,
    pub(crate) findings: Vec<Finding>,
}

/// The full description of one version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct VersionDetail {
    pub(crate) name: Name,
    #[serde(flatten)]
    pub(crate) summary: VersionSummary,
    pub(crate) description: String,
    /// The type's latest version.
    pub(crate) latest: Option<Version>,
    /// The deprecation message, if the type is deprecated.
    pub(crate) deprecated: Option<String>,
    pub(crate) owners: Vec<String>,
    /// The folder in which the version was committed, relative to the registry's root.
    pub(crate) folder: Option<String>,
    pub(crate) metadata: Metadata,
    pub(crate) dependencies: Vec<ResolvedDependency>,
    /// The other publishers' charts that have to be vendored, if the version is waiting.
    #[serde(default, rename = "waitingFor")]
    pub(crate) waiting_for: Vec<UnvendoredChart>,
    /// The files of the archive. A waiting version has only its own, without its dependencies.
    pub(crate) files: Vec<FileSummary>,
}

/// Another publisher's chart that a waiting version needs.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct UnvendoredChart {
    pub(crate) name: String,
    pub(crate) range: Range,
    /// The repository that the manifest gives, without credentials.
    pub(crate) repository: String,
}

/// One file in an archive.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct FileSummary {
    pub(crate) path: String,
    pub(crate) size: usize,
}

impl<'a> Api<'a> {
    pub(crate) fn types(self, query: &TypesQuery) -> TypeList {
        let types = (self.snapshot.types()).filter(|package_type| {
            passes_filter(
                package_type.representative_version(),
                query.kind,
                query.keyword.as_deref(),
            )
        });
        let page = PageRange::new(query.offset, query.limit, 100).paginate(types, TypeSummary::new);
        TypeList {
            total: page.total,
            types: page.items,
            next_offset: page.next_offset,
        }
    }

    /// Returns every type, sorted by name.
    pub(crate) fn all_types(self) -> Vec<TypeSummary> {
        self.snapshot.types().map(TypeSummary::new).collect()
    }

    pub(crate) fn search(
        self,
        search: &SearchIndex,
        query: &SearchQuery,
    ) -> Result<SearchResults, Problem> {
        let words = query.words()?;
        let hits = self.search_hits(search, words, query);
        Ok(SearchResults::page(hits, query, |hit| {
            SearchResult::new(&hit)
        }))
    }

    pub(super) fn search_hits(
        self,
        search: &SearchIndex,
        words: &str,
        query: &SearchQuery,
    ) -> impl Iterator<Item = SearchHit<'a>> {
        (search.find(self.snapshot, words).into_iter())
            .filter(|hit| passes_filter(Some(hit.entry), query.kind, query.keyword.as_deref()))
    }

    pub(crate) fn type_detail(self, name: &Name, span: PageRange) -> Result<TypeDetail, Problem> {
        let package_type = self.get_type(name)?;
        let page = span.paginate(package_type.versions().rev(), |entry| {
            self.version_summary(entry)
        });
        Ok(TypeDetail {
            summary: TypeSummary::new(package_type),
            owners: package_type.type_state.config.owners.clone(),
            versions: page.items,
            next_offset: page.next_offset,
            findings: package_type
                .type_state
                .findings
                .iter()
                .filter(|finding| {
                    finding
                        .version
                        .as_ref()
                        .and_then(|version| package_type.version(version))
                        .is_none()
                })
                .cloned()
                .collect(),
        })
    }

    /// Returns `finding` with the level that the registry's settings give it and with help that can
    /// be followed now, or `None` if its rule is turned off or waived.
    pub(super) fn as_reported(
        self,
        entry: SnapshotVersion<'_>,
        finding: &Finding,
    ) -> Option<Finding> {
        let (settings, config) = (
            &self.snapshot.head.settings,
            &entry.parent_type.type_state.config,
        );
        Some(entry.with_current_help(settings.apply_rule_config(config, finding.clone())?))
    }

    fn version_summary(self, entry: SnapshotVersion<'_>) -> VersionSummary {
        let (record, origin) = (entry.record, entry.record.origin.as_ref());
        let authorship = record.authorship.as_deref();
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
            author: authorship.map(|authorship| authorship.author.clone()),
            committer: authorship.map(|authorship| authorship.committer.clone()),
            digest: record.archive().map(|release| release.digest),
            archive: self.archive(entry),
            findings: entry
                .findings()
                .filter_map(|finding| self.as_reported(entry, finding))
                .collect(),
        }
    }

    pub(crate) fn version_detail(
        self,
        entry: SnapshotVersion<'a>,
    ) -> Result<VersionDetail, Problem> {
        let record = entry.record;
        let mut summary = self.version_summary(entry);
        let files = match (entry.file_source())
            .map(|source| self.snapshot.files(source))
            .transpose()
        {
            Err(FilesError::Damaged(damaged)) => return Err(damaged.into()),
            // Everything else about a waiting version is known without git.
            Err(error) => {
                let folder = record.origin.as_ref().map_or("", |origin| &origin.folder);
                let help = "try again after the next sync";
                let finding = Finding::new(Rule::ObjectMissing, folder, error.to_string(), help);
                summary.findings.push(finding.for_version(&record.id));
                None
            }
            Ok(files) => files,
        };
        if let Some(files) = &files {
            let review = entry.review(files);
            let adjusted = review
                .iter()
                .filter_map(|finding| self.as_reported(entry, finding));
            summary.findings.extend(adjusted);
        }
        let files = files.iter().flat_map(|files| files.iter());
        Ok(VersionDetail {
            name: entry.parent_type.name.clone(),
            summary,
            description: record.metadata.description.clone(),
            latest: entry
                .parent_type
                .latest()
                .map(|latest| latest.version().clone()),
            deprecated: entry.parent_type.deprecation().map(str::to_owned),
            owners: entry.parent_type.type_state.config.owners.clone(),
            folder: record.origin.as_ref().map(|origin| origin.folder.clone()),
            metadata: Metadata::clone(&record.metadata),
            dependencies: self.dependencies(entry),
            waiting_for: self.waiting_for(entry),
            files: files
                .map(|(path, blob)| FileSummary {
                    path: path.into(),
                    size: blob.bytes().len(),
                })
                .collect(),
        })
    }

    pub(crate) fn waiting_for(self, entry: SnapshotVersion<'a>) -> Vec<UnvendoredChart> {
        (self.snapshot.unvendored(entry).into_iter())
            .map(|dependency| UnvendoredChart {
                name: dependency.name.clone(),
                range: dependency.range.clone(),
                repository: redact(&dependency.repository),
            })
            .collect()
    }

    pub(crate) fn schema(self, entry: SnapshotVersion<'a>) -> Result<Box<RawValue>, Problem> {
        let (kind, files) = (self.require_files(entry)?.kind(), self.files(entry)?);
        let schema = package::format(kind).schema(&entry.parent_type.name, &files);
        schema.map_err(|error| Problem::new(ProblemCode::Internal, error))
    }

    pub(crate) fn file(self, entry: SnapshotVersion<'a>, path: &str) -> Result<Blob, Problem> {
        let files = self.files(entry)?;
        files.get(path).cloned().ok_or_else(|| {
            let hint = did_you_mean(path, files.keys().map(PackagePath::as_str));
            Problem::new(
                ProblemCode::FileNotFound,
                format!("{} has no file {path}{hint}", entry.record.id),
            )
        })
    }
}
