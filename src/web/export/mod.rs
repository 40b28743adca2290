//! Exports a snapshot as a static site, which any web server can host under any path prefix.
//!
//! A package's own files are never exported as they are, because a static host would run their HTML
//! and SVG in the site's origin.

mod folder;
mod walk;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::{Context, Error, Result};
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Serialize;
use url::Url;

use self::folder::{FileCounts, OutputFolder};
use crate::{
    api::{Api, ArchiveLinks, Problem, ProblemClass, ProblemCode, SchemaQuery},
    package,
    registry::{
        signing::{self, KeyList, PrivateKey},
        snapshot::{IndexView, Snapshot, archive_path},
    },
    web::pages::{
        ASSETS, Address, KeyState, LinkCollector, Page, Site, SourcePages, SourcePlan, Tab,
        exported_schema_path, feed_path, relative_root, render_feed, search_index,
        small_source_pages, takes_values,
    },
};

/// The 404 page when the site's URL is unknown. A host serves it for paths of any depth, so it
/// can't have relative links.
const PLAIN_NOT_FOUND_PAGE: &str = "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
    <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
    <meta name=\"color-scheme\" content=\"light dark\">\n<title>Error 404</title>\n\
    <h1>Error 404</h1>\n<p>There is no such page.</p>\n</html>\n";

pub(crate) struct Exporter<'a> {
    pub(crate) snapshot: &'a Snapshot,
    /// The URL at which the site will be hosted.
    pub(crate) url: Option<&'a Url>,
    pub(crate) sources: SourcePages,
    /// The keys that sign each archive.
    pub(crate) keys: &'a [PrivateKey],
    /// Advances by one for each file.
    pub(crate) progress: &'a ProgressBar,
}

#[derive(Serialize)]
pub(crate) struct ExportReport {
    pub(crate) pages: usize,
    pub(crate) archives: usize,
    #[serde(flatten)]
    pub(crate) files: FileCounts,
}

impl Exporter<'_> {
    /// Writes the site into `root`. Each file is written after the files that it refers to, except
    /// for links between pages.
    pub(crate) fn write(&self, root: &Path) -> Result<ExportReport> {
        let folder = OutputFolder::open(root)?;
        let write = |path: &str, bytes: &[u8]| {
            self.progress.inc(1);
            folder.write_file(path, bytes)
        };
        if !self.keys.is_empty() {
            for list in KeyList::ALL {
                write(
                    &format!("keys/{}", list.file_name()),
                    &list.content(self.keys),
                )?;
            }
        }
        let mut archives = 0;
        for entry in self
            .snapshot
            .types()
            .flat_map(|package_type| package_type.versions())
        {
            if let Some(release) = entry.record.archive() {
                let bytes = self.snapshot.archives.read(release)?;
                let path = archive_path(entry.record);
                write(&path, &bytes)?;
                if let Some(provenance) = signing::provenance(entry.record, self.keys) {
                    write(&format!("{path}.prov"), provenance.as_bytes())?;
                }
                archives += 1;
            }
        }
        for (path, view) in self.indexes() {
            let chunks = self.snapshot.helm_index(view, &relative_root(&path));
            write(&path, &chunks.concat())?;
        }
        self.write_schemas(write)?;
        for asset in ASSETS.iter() {
            write(&asset.path, asset.content.as_bytes())?;
        }
        let pages = self.write_pages(write)?;
        let names = (self.snapshot.types()).map(|package_type| Some(&package_type.name));
        for name in names.chain([None]) {
            let path = feed_path(name);
            let site = self.site("", None);
            let root = (site.url).map_or_else(|| relative_root(&path), |url| format!("{url}/"));
            let feed = render_feed(site.api, None, name, &root).map_err(Error::msg)?;
            write(&path, feed.as_bytes())?;
        }
        for (path, bytes) in search_index(self.site("", None).api).map_err(Error::msg)? {
            write(&path, &bytes)?;
        }
        write(
            "404.html",
            self.not_found_page().map_err(Error::msg)?.as_bytes(),
        )?;
        // Without this file, GitHub Pages drops every path that starts with `_` or `.`.
        write(".nojekyll", b"")?;
        Ok(ExportReport {
            pages,
            archives,
            files: folder.finish()?,
        })
    }

    /// Writes each page that a link leads to, and returns the number of pages.
    fn write_pages(&self, write: impl Fn(&str, &[u8]) -> Result<()> + Sync) -> Result<usize> {
        let sources = SourcePlan::new(self.site("", None).api, self.sources);
        let (sources, count) = (Arc::new(sources), AtomicUsize::new(0));
        let write_page = |address: &Address, html: Result<String, Problem>| {
            let path = address.path() + "index.html";
            let html =
                (html.map_err(Error::msg)).with_context(|| format!("can't render {path}"))?;
            count.fetch_add(1, Ordering::Relaxed);
            write(&path, html.as_bytes())
        };
        let types = self.snapshot.types();
        let start = types
            .map(|package_type| Page::Versions(package_type.name.clone()))
            .chain([Page::SettledProblems, Page::Problems, Page::Home]);
        walk::visit_all(start.map(Address::from).collect(), |address| {
            let crawl = LinkCollector::new(sources.clone());
            write_page(address, self.page(address, &crawl))?;
            if let (Page::Version(id, Tab::Files), 1) = (&address.page, address.part) {
                let pages = small_source_pages(self.site("", Some(&crawl)), &sources, id);
                for (address, html) in pages.map_err(Error::msg)? {
                    write_page(&address, Ok(html))?;
                }
            }
            Ok(crawl.into_links())
        })?;
        Ok(count.into_inner())
    }

    /// Writes the editor schemas. A static host can't resolve a range, so there is a file for each
    /// version, and one for the latest.
    fn write_schemas(&self, write: impl Fn(&str, &[u8]) -> Result<()> + Sync) -> Result<()> {
        let api = self.site("", None).api;
        let mut files = Vec::new();
        for package_type in self.snapshot.types() {
            let name = &package_type.name;
            let versions = package_type.versions();
            files
                .extend(versions.map(|entry| (exported_schema_path(name, entry.version()), entry)));
            let latest = api.latest(package_type).ok().flatten();
            files.extend(latest.map(|entry| (exported_schema_path(name, "latest"), entry)));
        }
        files.retain(|(_, entry)| takes_values(*entry));
        files.into_par_iter().try_for_each(|(path, entry)| {
            match api.editor_schema(entry, &SchemaQuery { model: None }) {
                Ok(schema) => write(&path, &serde_json::to_vec(&schema)?),
                Err(problem) if problem.class() != ProblemClass::ServerFault => {
                    tracing::warn!("{path} is not written: {problem}");
                    Ok(())
                }
                Err(problem) => Err(Error::msg(problem).context(format!("can't write {path}"))),
            }
        })
    }

    fn indexes(&self) -> impl Iterator<Item = (String, IndexView<'_>)> {
        let charts = self.snapshot.types().filter(|package_type| {
            (package_type
                .versions()
                .filter_map(|entry| entry.record.kind))
            .any(|kind| package::format(kind).is_in_helm_index())
        });
        charts
            .map(|chart| {
                (
                    format!("helm/{}/index.yaml", chart.name),
                    IndexView::Chart(chart),
                )
            })
            .chain([
                ("index.yaml".to_owned(), IndexView::All),
                ("unyanked/index.yaml".to_owned(), IndexView::Unyanked),
            ])
    }

    fn site<'a>(&'a self, root: &'a str, crawl: Option<&'a LinkCollector>) -> Site<'a> {
        Site {
            api: Api {
                snapshot: self.snapshot,
                links: ArchiveLinks::UnderRoot(root),
            },
            root,
            url: self.url.map(|url| url.as_str().trim_end_matches('/')),
            live: None,
            crawl,
            keys: KeyState::of(self.keys),
        }
    }

    /// Renders what a server would send: the page, or an error page, as for a removed version.
    fn page(&self, address: &Address, crawl: &LinkCollector) -> Result<String, Problem> {
        let root = relative_root(&address.path());
        let site = self.site(&root, Some(crawl));
        match site.render(address) {
            Err(problem) if problem.class() != ProblemClass::ServerFault => {
                site.render_error(&problem, Some(&address.page))
            }
            page => page,
        }
    }

    fn not_found_page(&self) -> Result<String, Problem> {
        let Some(url) = self.url else {
            return Ok(PLAIN_NOT_FOUND_PAGE.to_owned());
        };
        let root = format!("{}/", url.path().trim_end_matches('/'));
        (self.site(&root, None)).render_error(
            &Problem::new(ProblemCode::NotFound, "there is no such page"),
            None,
        )
    }
}
