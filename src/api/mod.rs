//! The queries on a snapshot, and their response types. The server sends the responses as JSON and
//! the commands print them, so the two always agree. Their fields are a stable interface.

mod bundle;
mod catalog;
mod diff;
mod diff_summary;
mod downloads;
mod editor_schema;
mod images;
mod lookup;
mod models;
mod origins;
mod paging;
mod problem;
mod queries;
mod query_string;
mod registries;
mod release_notes;
mod resolution;
mod served_errors;
mod signatures;
mod status;
mod validation;

pub(crate) use catalog::{
    SearchMatch, SearchResult, SearchResults, TypeDetail, TypeList, TypeSummary, UnvendoredChart,
    VersionDetail, VersionSummary,
};
pub(crate) use diff::UpgradeReport;
pub(crate) use diff_summary::{describe_changes, summarize_diff};
pub(crate) use downloads::{DownloadCounts, Downloader, TypeDownloads, VersionDownloads};
pub(crate) use lookup::{Api, Archive, ArchiveLinks};
pub(crate) use models::{ModelList, find_models, model_not_found};
pub(crate) use paging::PageRange;
pub(crate) use problem::{Problem, ProblemClass, ProblemCode};
pub(crate) use queries::{
    BundleQuery, ClusterQuery, DiffQuery, DownloadQuery, MAX_PAGE_SIZE, MigrateQuery, ModelsQuery,
    ProblemsQuery, ResolveQuery, SchemaQuery, SearchQuery, TagsQuery, TypesQuery, ValidateQuery,
    VersionsQuery,
};
pub(crate) use query_string::{Query, encode_query};
pub(crate) use registries::{NamedRegistry, RegistryList};
pub(crate) use release_notes::{ReleaseNotes, UpgradeNotes};
pub(crate) use resolution::{Dependent, Dependents, Resolution, ResolvedDependency};
pub(crate) use served_errors::{ServedErrors, is_served_error};
pub(crate) use signatures::SignatureList;
pub(crate) use status::{Problems, Status, SyncStatus};
