//! Prints a type's versions for `list NAME`.

use charthouse_core::Name;

use super::{
    CommandContext, CommandResult,
    output::{TextOutput, or_blank},
};
use crate::{
    api::{TypeDetail, TypeDownloads, VersionDownloads, VersionSummary},
    client::Registry,
};

#[derive(serde::Serialize)]
struct VersionList {
    #[serde(flatten)]
    detail: TypeDetail,
    /// Only a server counts downloads.
    #[serde(skip_serializing_if = "Option::is_none")]
    downloads: Option<TypeDownloads>,
}

pub(super) fn print(
    context: &CommandContext,
    registry: &dyn Registry,
    name: &Name,
) -> CommandResult<()> {
    let list = VersionList {
        detail: registry.type_detail(name)?,
        downloads: registry.downloads(name).unwrap_or_else(|error| {
            tracing::warn!("the downloads of {name} are not shown: {error}");
            None
        }),
    };
    Ok(context.out.print(&list, |text| describe(text, &list))?)
}

fn describe(text: &mut TextOutput, VersionList { detail, downloads }: &VersionList) {
    let titles = ["VERSION", "STATE", "CREATED", "APP", "NOTE"].map(str::to_owned);
    text.table(
        "",
        [titles]
            .into_iter()
            .chain(detail.versions.iter().map(version_row)),
    );
    let Some(TypeDownloads {
        since, versions, ..
    }) = downloads
    else {
        return;
    };
    if versions.is_empty() {
        return;
    }
    text.heading(&format!("Downloads from this replica since {since}"));
    let has_callers = versions.iter().any(|downloads| downloads.callers.is_some());
    let titles = [
        "VERSION",
        "COUNT",
        "LAST",
        if has_callers { "BY" } else { "" },
    ];
    let rows = versions.iter().map(downloads_row);
    text.table("  ", [titles.map(str::to_owned)].into_iter().chain(rows));
}

fn version_row(summary: &VersionSummary) -> [String; 5] {
    let withheld_for = summary.findings.iter().find(|finding| finding.withholds());
    let note = (summary.reason.as_ref()).or(withheld_for.map(|finding| &finding.message));
    let state = [
        (summary.waiting, ", waiting"),
        (summary.drifted, ", drifted"),
    ]
    .into_iter()
    .filter_map(|(applies, mark)| applies.then_some(mark))
    .fold(summary.state.to_string(), |state, mark| state + mark);
    [
        summary.version.to_string(),
        state,
        or_blank(summary.created),
        summary.app_version.clone(),
        or_blank(note),
    ]
}

fn downloads_row(downloads: &VersionDownloads) -> [String; 4] {
    let callers = downloads.callers.iter().flatten();
    [
        downloads.version.to_string(),
        downloads.count.to_string(),
        downloads.last.to_string(),
        Vec::from_iter(callers.map(|caller| &*caller.name)).join(", "),
    ]
}
