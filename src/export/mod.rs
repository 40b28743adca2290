//! A snapshot as plain files, for any web server and under any path prefix.
//!
//! A package's own files are never among them: a static host would run HTML and SVG as its origin.

mod folder;
mod walk;

use std::path::Path;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use serde::Serialize;
use url::Url;

use self::folder::{Folder, Tally};
use crate::{
    api::{Api, Code, Links, Problem},
    domain::Kind,
    pages::{ASSETS, Address, Crawl, Page, Site, Sources, search_index},
    snapshot::{IndexView, Snapshot, archive_path},
};

/// A host sends this at any depth, so without the site's URL it can link to nothing.
const BARE_NOT_FOUND: &str = "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
    <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
    <meta name=\"color-scheme\" content=\"light dark\">\n<title>Error 404</title>\n\
    <h1>Error 404</h1>\n<p>There is no such page.</p>\n</html>\n";

pub(crate) struct Export<'a> {
    pub(crate) snapshot: &'a Snapshot,
    /// Where the site will be.
    pub(crate) url: Option<&'a Url>,
    pub(crate) sources: Sources,
    /// Counts files.
    pub(crate) progress: &'a ProgressBar,
}

#[derive(Serialize)]
pub(crate) struct Report {
    pub(crate) pages: usize,
    pub(crate) archives: usize,
    #[serde(flatten)]
    pub(crate) files: Tally,
}

impl Export<'_> {
    /// Each file is written after those that it names, but for links between pages.
    pub(crate) fn write(&self, root: &Path) -> Result<Report> {
        let folder = Folder::open(root)?;
        let put = |path: &str, bytes: &[u8]| {
            self.progress.inc(1);
            folder.put(path, bytes)
        };
        let mut archives = 0;
        for entry in self.snapshot.types().flat_map(|it| it.versions()) {
            if let Some(release) = entry.record.release() {
                let bytes = self.snapshot.archives.read(release)?;
                let path = archive_path(entry.record);
                put(&path, &bytes)?;
                if let Some(provenance) =
                    entry.record.import().and_then(|it| it.provenance.as_ref())
                {
                    put(&format!("{path}.prov"), provenance.as_bytes())?;
                }
                archives += 1;
            }
        }
        for (path, view) in self.indexes() {
            let pieces = self.snapshot.helm_index(view, &way_up(&path));
            put(&path, &pieces.concat())?;
        }
        for asset in ASSETS.iter() {
            put(&asset.path, asset.content.as_bytes())?;
        }
        let types = self.snapshot.types();
        let start = types
            .map(|it| Page::Versions(it.name.clone()))
            .chain([Page::Problems, Page::Home]);
        let pages = walk::walk(start.map(Address::from).collect(), |address| {
            let (path, crawl) = (address.path() + "index.html", Crawl::new(self.sources));
            let page = self.page(address, &crawl);
            put(
                &path,
                page.with_context(|| format!("can't make {path}"))?
                    .as_bytes(),
            )?;
            Ok(crawl.found())
        })?;
        for (path, bytes) in search_index(self.site("", None).api)? {
            put(&path, &bytes)?;
        }
        put("404.html", self.not_found()?.as_bytes())?;
        // Or else GitHub Pages drops each path that starts with `_` or `.`.
        put(".nojekyll", b"")?;
        Ok(Report {
            pages,
            archives,
            files: folder.finish()?,
        })
    }

    fn indexes(&self) -> impl Iterator<Item = (String, IndexView<'_>)> {
        let charts = self
            .snapshot
            .types()
            .filter(|it| (it.versions()).any(|entry| entry.record.kind == Some(Kind::Helm)));
        charts
            .map(|it| (format!("helm/{}/index.yaml", it.name), IndexView::Chart(it)))
            .chain([
                ("index.yaml".to_owned(), IndexView::Whole),
                ("unyanked/index.yaml".to_owned(), IndexView::Unyanked),
            ])
    }

    fn site<'a>(&'a self, root: &'a str, crawl: Option<&'a Crawl>) -> Site<'a> {
        Site {
            api: Api {
                snapshot: self.snapshot,
                links: Links::Below(root),
            },
            root,
            url: self.url.map(|url| url.as_str().trim_end_matches('/')),
            live: None,
            crawl,
        }
    }

    /// What a server would send: the page, or why there is none, as for a removed version.
    fn page(&self, address: &Address, crawl: &Crawl) -> Result<String, Problem> {
        let root = way_up(&address.path());
        let site = self.site(&root, Some(crawl));
        match site.render(address) {
            Err(problem) if problem.status < 500 => site.explain(&problem),
            page => page,
        }
    }

    fn not_found(&self) -> Result<String, Problem> {
        let Some(url) = self.url else {
            return Ok(BARE_NOT_FOUND.to_owned());
        };
        let root = format!("{}/", url.path().trim_end_matches('/'));
        (self.site(&root, None)).explain(&Problem::new(Code::NotFound, "there is no such page"))
    }
}

/// Leads from the file at `path` to the site's root.
fn way_up(path: &str) -> String {
    "../".repeat(path.matches('/').count())
}
