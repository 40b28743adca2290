//! Reads a Helm repository, which is an `index.yaml` and its archives, from a URL or a local
//! folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{Blob, Digest, Kind, Version, files, limits};
use charthouse_syntax::tgz::{self, Layout};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::{
    archive::{parse_digest, verify_digest},
    http::{self, HttpClient, UpstreamOptions},
};
use crate::package;

const INDEX: &str = "index.yaml";
const INDEX_BYTES: usize = 256 << 20;

/// One version as the publisher's index lists it. None of its fields have been validated.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct IndexEntry {
    pub(crate) version: String,
    pub(crate) created: Option<String>,
    digest: Option<String>,
    urls: Option<Vec<String>>,
}

impl IndexEntry {
    pub(crate) fn digest(&self) -> Option<Digest> {
        parse_digest(self.digest.as_ref()?).ok()
    }

    fn url(&self) -> Result<&str> {
        let first = self.urls.iter().flatten().next();
        Ok(first.context("the index gives no URL for it")?)
    }

    /// Returns the file name under which the archive was published.
    pub(crate) fn file_name(&self) -> Option<String> {
        let last = self
            .url()
            .ok()?
            .split(['?', '#'])
            .next()?
            .rsplit('/')
            .next()?;
        Some(percent_decode_str(last).decode_utf8().ok()?.into_owned())
    }
}

enum Location {
    Remote(Url),
    File(PathBuf),
}

pub(crate) struct HelmRepository {
    http: HttpClient,
    base: Location,
    /// The index entries, by chart name.
    pub(crate) entries: BTreeMap<String, Vec<IndexEntry>>,
    /// For a folder without an index, the archives that are not valid charts, each with the reason.
    pub(crate) unreadable: Vec<(String, String)>,
}

impl HelmRepository {
    fn new(http: HttpClient, base: Location) -> Self {
        Self {
            http,
            base,
            entries: BTreeMap::new(),
            unreadable: Vec::new(),
        }
    }

    pub(crate) fn at_url(url: &str, options: UpstreamOptions) -> Result<Self> {
        // The error does not quote the URL, because it may contain a password.
        let mut base = Url::parse(url).context("the repository's URL is not valid")?;
        let http = HttpClient::new(Some(&mut base), options)?;
        let path = base
            .path()
            .strip_suffix("/index.yaml")
            .unwrap_or(base.path());
        base.set_path(&format!("{}/", path.trim_end_matches('/')));
        Self::new(http, Location::Remote(base)).with_index()
    }

    pub(crate) fn in_folder(folder: &Path, options: UpstreamOptions) -> Result<Self> {
        let mut repository = Self::new(
            HttpClient::new(None, options)?,
            Location::File(folder.to_owned()),
        );
        if folder.join(INDEX).exists() {
            return repository.with_index();
        }
        // Like `helm repo index`, search the folder and its direct subfolders.
        let list = |folder: &Path| -> Result<Vec<PathBuf>> {
            let entries =
                fs::read_dir(folder).with_context(|| format!("can't read {}", folder.display()))?;
            entries.map(|entry| Ok(entry?.path())).collect()
        };
        let mut paths = list(folder)?;
        for subfolder in paths.clone().iter().filter(|path| path.is_dir()) {
            paths.extend(list(subfolder)?);
        }
        paths.sort();
        for path in paths
            .iter()
            .filter(|path| path.extension().is_some_and(|extension| extension == "tgz"))
        {
            let relative = path.strip_prefix(folder)?;
            match index_entry_for(path, relative) {
                Ok((name, entry)) => repository.entries.entry(name).or_default().push(entry),
                Err(error) => repository
                    .unreadable
                    .push((relative.display().to_string(), format!("{error:#}"))),
            }
        }
        Ok(repository)
    }

    fn with_index(mut self) -> Result<Self> {
        #[derive(Deserialize)]
        struct Index {
            entries: Option<BTreeMap<String, Option<Vec<Option<IndexEntry>>>>>,
        }
        let bytes = self.read(&self.locate(INDEX)?, INDEX_BYTES)?;
        let index =
            serde_json::from_slice::<Index>(&bytes).or_else(|_| serde_yaml::from_slice(&bytes));
        let entries = index.ok().and_then(|index| index.entries);
        let entries =
            entries.context("index.yaml is not a Helm repository's index; check the address")?;
        let listed = |(name, list): (_, Option<Vec<_>>)| {
            (name, list.into_iter().flatten().flatten().collect())
        };
        self.entries = entries.into_iter().map(listed).collect();
        Ok(self)
    }

    pub(super) fn versions(&self, name: &str) -> impl Iterator<Item = (Version, &IndexEntry)> {
        let entries = self.entries.get(name).into_iter().flatten();
        entries.filter_map(|entry| Some((Version::parse_loosely(&entry.version).ok()?, entry)))
    }

    /// Reads the archive, and verifies it against the digest in the index if there is one.
    pub(crate) fn archive(&self, entry: &IndexEntry) -> Result<Blob> {
        let archive = Blob::new(self.read(&self.archive_location(entry)?, limits::FILE_BYTES)?);
        match entry.digest.as_deref() {
            None | Some("") => Ok(archive),
            Some(expected) => verify_digest(archive, expected),
        }
    }

    /// Reads the signature next to the archive, if there is one.
    pub(crate) fn provenance(&self, entry: &IndexEntry) -> Result<Option<Blob>> {
        let bytes = match self.archive_location(entry)? {
            Location::File(path) => match path.with_added_extension("prov") {
                path if path.exists() => read_file(&path, limits::PROVENANCE_BYTES)?,
                _ => return Ok(None),
            },
            Location::Remote(mut url) => {
                url.set_path(&format!("{}.prov", url.path()));
                let response = self.http.get(&url, "*/*", None)?;
                // For a missing file, object stores respond with 403, and some sites with an HTML
                // page.
                let is_page = response.status() == 200
                    && http::header(&response, "Content-Type")
                        .is_some_and(|content_type| content_type.starts_with("text/html"));
                if is_page || matches!(response.status().as_u16(), 403 | 404 | 410) {
                    return Ok(None);
                }
                http::body(&url, response, limits::PROVENANCE_BYTES)?
            }
        };
        Ok(Some(Blob::new(bytes)))
    }

    /// Returns the location of an archive. A copy in the local folder takes precedence over the URL
    /// at which the folder used to be served.
    fn archive_location(&self, entry: &IndexEntry) -> Result<Location> {
        match (self.locate(entry.url()?)?, &self.base, entry.file_name()) {
            (Location::Remote(_), Location::File(folder), Some(file))
                if !file.contains('/') && folder.join(&file).is_file() =>
            {
                Ok(Location::File(folder.join(file)))
            }
            (location, ..) => Ok(location),
        }
    }

    fn locate(&self, reference: &str) -> Result<Location> {
        match (Url::parse(reference), &self.base) {
            (Ok(url), _) => Ok(Location::Remote(url)),
            (_, Location::Remote(base)) => {
                let mut url = base
                    .join(reference)
                    .context("its URL in the index is not valid")?;
                if url.query().is_none() && url.origin() == base.origin() {
                    url.set_query(base.query());
                }
                Ok(Location::Remote(url))
            }
            (_, Location::File(folder)) => {
                let decoded = (percent_decode_str(reference).decode_utf8())
                    .context("its URL in the index is not UTF-8")?;
                let relative = files::join("", &decoded);
                let relative = relative.filter(|path| !path.starts_with('/'));
                Ok(Location::File(folder.join(relative.context(
                    "its URL in the index points outside the folder",
                )?)))
            }
        }
    }

    fn read(&self, location: &Location, limit: usize) -> Result<Vec<u8>> {
        match location {
            Location::Remote(url) => http::body(url, self.http.get(url, "*/*", None)?, limit),
            Location::File(path) => read_file(path, limit),
        }
    }
}

fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let shown = path.display();
    ensure!(path.is_file(), "there is no file {shown}");
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("can't read {shown}"))?;
    ensure!(
        bytes.len() <= limit,
        "{shown} is over the limit of {}",
        limits::format_size(limit)
    );
    Ok(bytes)
}

/// Returns the chart's name and the entry that an index would have for the archive at `path`.
fn index_entry_for(path: &Path, relative: &Path) -> Result<(String, IndexEntry)> {
    let relative = (relative.to_str()).context("this archive's path is not UTF-8; rename it")?;
    let archive = Blob::new(read_file(path, limits::FILE_BYTES)?);
    let files = match tgz::unpack(archive.bytes(), Layout::TopFolder) {
        Ok(files) => files,
        Err(error) => bail!("this archive can't be used: {error}"),
    };
    let manifest = files
        .get("Chart.yaml")
        .context("this archive has no Chart.yaml")?;
    let identity =
        (package::format(Kind::Helm).identify(manifest.bytes())).context("Chart.yaml")?;
    let name = (identity.name.as_ref().and_then(|name| name.as_written()))
        .context("Chart.yaml has no name")?;
    let version = (identity.version.as_written()).context("Chart.yaml has no version")?;
    let digest = Some(archive.digest().to_string());
    Ok((
        name.to_owned(),
        IndexEntry {
            version: version.to_owned(),
            created: None,
            digest,
            urls: Some(vec![relative.replace('%', "%25")]),
        },
    ))
}
