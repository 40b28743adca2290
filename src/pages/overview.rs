//! A version's first page: how to use it, its README, and where it came from.

use askama::Template;
use url::Url;

use super::{
    Site, Tab, View,
    home::{day, keyword_link},
    markdown::{self, Readme},
    problems::Findings,
    usage::{self, Snippet},
};
use crate::{
    api::{Problem, VersionDetail},
    domain::{State, files, shorten},
    snapshot::{Entry, archive_path},
};

/// Of each list that a package supplies.
const MOST_ITEMS: usize = 20;
const LONGEST_LABEL: usize = 100;
const LONGEST_URL: usize = 500;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview<'a> {
    site: Site<'a>,
    detail: &'a VersionDetail,
    findings: Findings,
    snippets: Vec<Snippet>,
    /// With the link to its source.
    readme: Option<(Readme, String)>,
    download: String,
    facts: Vec<(&'static str, Vec<Item>)>,
}

/// Text, and where it leads.
type Item = (String, Option<String>);

pub(super) fn view<'a>(site: Site<'a>, entry: Entry<'a>) -> Result<View, Problem> {
    let id = &entry.record.id;
    let detail = site.api.version_detail(entry)?;
    let mut page = Overview {
        site,
        detail: &detail,
        findings: Findings::new(&detail.summary.findings),
        snippets: Vec::new(),
        readme: None,
        download: format!("{}{}", site.root, archive_path(entry.record)),
        facts: facts(site, &detail),
    };
    if let Some(release) = entry.record.release() {
        let files = site.api.snapshot.archives.files(release)?;
        let link = |path: Option<&str>| {
            site.tab_link(id, path.map_or(Tab::Files, |it| Tab::Source(it.to_owned())))
        };
        page.snippets = usage::snippets(site, entry)?;
        page.readme = files::readme(&files)
            .map(|(path, _)| (markdown::render(path, &files, &link), link(Some(path))));
    }
    View::new(format!("{} {}", id.name, id.version), &page)
}

fn facts(site: Site<'_>, detail: &VersionDetail) -> Vec<(&'static str, Vec<Item>)> {
    let metadata = &detail.metadata;
    let plain = |text: &String| (text.clone(), None);
    let address = |text: &String| {
        let label = text.strip_prefix("https://").unwrap_or(text);
        (label.trim_end_matches('/').to_owned(), web_link(text))
    };
    let maintainers = (metadata.maintainers.iter()).map(|it| {
        let label = if it.name.is_empty() {
            &it.email
        } else {
            &it.name
        };
        (label.clone(), web_link(&it.url))
    });
    let keywords = metadata.keywords.iter().map(|it| {
        let link = (it.len() <= LONGEST_LABEL).then(|| keyword_link(site, it));
        (it.clone(), link)
    });
    let landed = detail.summary.created.map(|it| (day(it), None));
    let all: [(_, Vec<Item>); 8] = [
        ("Released", landed.into_iter().collect()),
        ("App version", vec![plain(&metadata.app_version)]),
        ("Kubernetes", vec![plain(&metadata.kube_version)]),
        ("Owners", detail.owners.iter().map(plain).collect()),
        ("Maintainers", maintainers.collect()),
        ("Home", vec![address(&metadata.home)]),
        ("Sources", metadata.sources.iter().map(address).collect()),
        ("Keywords", keywords.collect()),
    ];
    let shown = |items: Vec<Item>| -> Vec<Item> {
        (items.into_iter().filter(|(label, _)| !label.is_empty()))
            .map(|(label, link)| (shorten(&label, LONGEST_LABEL), link))
            .take(MOST_ITEMS)
            .collect()
    };
    (all.into_iter().map(|(title, items)| (title, shown(items))))
        .filter(|(_, items)| !items.is_empty())
        .collect()
}

fn web_link(text: &str) -> Option<String> {
    let url = Url::parse(text).ok()?;
    (matches!(url.scheme(), "http" | "https") && url.as_str().len() <= LONGEST_URL)
        .then(|| url.into())
}
