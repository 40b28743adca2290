//! A version's overview page: how to use it, its README and its metadata.

use askama::Template;
use charthouse_core::{State, shorten};
use indicatif::HumanBytes;
use url::Url;

use super::{
    KeyState, Site, View,
    findings::Findings,
    home::{format_date, keyword_link},
    installs::Installs,
    main_parameters::MainParameters,
    readme::Readme,
    usage::{self, Snippet},
};
use crate::{
    api::{Archive, Problem, VersionDetail, is_served_error},
    registry::{
        history::Person,
        snapshot::{SnapshotVersion, archive_path},
    },
};

/// The maximum number of items shown from each list that a package supplies.
const MAX_ITEMS: usize = 20;
const MAX_LABEL_CHARS: usize = 100;
const MAX_URL_BYTES: usize = 500;

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    site: Site<'a>,
    detail: &'a VersionDetail,
    /// The errors of a served version. They are not among the `findings`.
    errors: Findings,
    findings: Findings,
    has_files: bool,
    snippets: Vec<Snippet>,
    installs: Option<Installs<'a>>,
    /// They take the place of a missing README.
    parameters: Option<MainParameters>,
    readme: Option<Readme>,
    download: String,
    facts: Vec<Fact>,
}

impl OverviewPage<'_> {
    fn people(&self) -> impl Iterator<Item = (&'static str, &Person)> {
        let summary = &self.detail.summary;
        [
            ("Author", &summary.author),
            ("Committer", &summary.committer),
        ]
        .into_iter()
        .filter_map(|(title, person)| Some((title, person.as_ref()?)))
    }
}

/// One titled list of metadata in the sidebar.
struct Fact {
    title: &'static str,
    items: Vec<FactItem>,
    /// Whether the items are displayed as chips.
    is_chips: bool,
}

/// A label, and its link if it has one.
type FactItem = (String, Option<String>);

fn archive_size(archive: &Archive) -> HumanBytes {
    HumanBytes(archive.size)
}

pub(super) fn view<'a>(site: Site<'a>, entry: SnapshotVersion<'a>) -> Result<View, Problem> {
    let id = &entry.record.id;
    let detail = site.api.version_detail(entry)?;
    // The findings say why a waiting version has no files, if git can't be read.
    let has_files = detail.summary.archive.is_some() || !detail.files.is_empty();
    let archive = entry
        .record
        .archive()
        .filter(|_| usage::takes_values(entry));
    let inventory = archive.map(|archive| site.api.snapshot.inventory(entry.record, archive));
    let inventory = inventory.transpose()?;
    let (errors, findings): (Vec<_>, Vec<_>) = (detail.summary.findings.iter())
        .partition(|finding| detail.summary.archive.is_some() && is_served_error(finding));
    let mut page = OverviewPage {
        site,
        detail: &detail,
        errors: Findings::new(errors),
        findings: Findings::new(findings),
        has_files,
        snippets: Vec::new(),
        installs: None,
        parameters: None,
        readme: None,
        download: format!("{}{}", site.root, archive_path(entry.record)),
        facts: facts(site, &detail),
    };
    if has_files {
        let files = site.api.files(entry)?;
        page.errors.link_to(site, entry, &files);
        page.findings.link_to(site, entry, &files);
        page.snippets = usage::snippets(site, entry, inventory.as_deref());
        page.readme = Readme::new(site, entry, &files, 1)?;
        let has_readme = page.readme.is_some();
        page.installs = (inventory.as_deref())
            .map(|inventory| Installs::new(site, entry, &files, inventory, !has_readme));
        if !has_readme && usage::takes_values(entry) {
            page.parameters = MainParameters::of(site, entry)?;
        }
    }
    View::new(format!("{} {}", id.name, id.version), &page)
}

fn facts(site: Site<'_>, detail: &VersionDetail) -> Vec<Fact> {
    let metadata = &detail.metadata;
    let plain = |text: &String| (text.clone(), None);
    let url_item = |text: &String| {
        let label = text.strip_prefix("https://").unwrap_or(text);
        (label.trim_end_matches('/').to_owned(), web_link(text))
    };
    let maintainers = (metadata.maintainers.iter()).map(|maintainer| {
        let label = if maintainer.name.is_empty() {
            &maintainer.email
        } else {
            &maintainer.name
        };
        (label.clone(), web_link(&maintainer.url))
    });
    let keywords = metadata.keywords.iter().map(|keyword| {
        let link = (keyword.len() <= MAX_LABEL_CHARS).then(|| keyword_link(site, keyword));
        (keyword.clone(), link)
    });
    let released = detail.summary.created.map(|time| (format_date(time), None));
    let all: [(_, Vec<FactItem>); 7] = [
        ("Released", released.into_iter().collect()),
        ("App version", vec![plain(&metadata.app_version)]),
        ("Kubernetes", vec![plain(&metadata.kube_version)]),
        ("Owners", detail.owners.iter().map(plain).collect()),
        ("Maintainers", maintainers.collect()),
        ("Home", vec![url_item(&metadata.home)]),
        ("Sources", metadata.sources.iter().map(url_item).collect()),
    ];
    let shown = |items: Vec<FactItem>| -> Vec<FactItem> {
        (items.into_iter().filter(|(label, _)| !label.is_empty()))
            .map(|(label, link)| (shorten(&label, MAX_LABEL_CHARS), link))
            .take(MAX_ITEMS)
            .collect()
    };
    let fact = |title, items, is_chips| Fact {
        title,
        items: shown(items),
        is_chips,
    };
    (all.into_iter()
        .map(|(title, items)| fact(title, items, false)))
    .chain([fact("Keywords", keywords.collect(), true)])
    .filter(|fact| !fact.items.is_empty())
    .collect()
}

fn web_link(text: &str) -> Option<String> {
    let url = Url::parse(text).ok()?;
    (matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES)
        .then(|| url.into())
}
