//! Reads a Helm repository, which is an `index.yaml` and its archives, from a URL or a local
//! folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{Blob, Digest, Kind, Range, Timestamp, Version, files, limits};
use charthouse_syntax::tgz::{self, Layout};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::{
    archive::{parse_digest, verify_digest},
    download::display_url,
    http::{HttpClient, UpstreamOptions},
    memo::Memo,
    oci::{Manifest, OciRegistry},
    releases::{NO_SUCH_CHART, Releases, no_such_version, parse_date},
};
use crate::package;

const INDEX: &str = "index.yaml";
const INDEX_BYTES: usize = 256 << 20;

/// One version as the publisher's index lists it. None of its fields have been validated.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct IndexEntry {
    #[serde(skip)]
    name: String,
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
        let last = (self.url().ok())
            .filter(|url| !url.starts_with("oci://"))?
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

/// Where the archive of an index entry is.
enum Source {
    File(PathBuf),
    Http(Url, Box<HttpClient>),
    Oci(Arc<OciRegistry>, Arc<Manifest>),
    /// A chart and version in a Helm repository that is the mirror of an OCI registry.
    Mirror(Arc<HelmRepository>, String, Version),
}

pub(crate) struct HelmRepository {
    http: HttpClient,
    base: Location,
    /// The index entries, by chart name.
    pub(crate) entries: BTreeMap<String, Vec<IndexEntry>>,
    /// For a folder without an index, the archives that are not valid charts, each with the reason.
    pub(crate) unreadable: Vec<(String, String)>,
    /// For each chart, the position of each version in `entries`, and its date.
    releases: BTreeMap<String, Releases<(usize, Option<Timestamp>)>>,
    /// The registries that entries point to, by address.
    registries: Memo<OciRegistry>,
    /// The Helm repositories that are mirrors of such registries, by address.
    mirrors: Memo<HelmRepository>,
}

impl HelmRepository {
    fn new(http: HttpClient, base: Location) -> Self {
        Self {
            http,
            base,
            entries: BTreeMap::new(),
            unreadable: Vec::new(),
            releases: BTreeMap::new(),
            registries: Memo::default(),
            mirrors: Memo::default(),
        }
    }

    /// Opens the repository at `url`, or its mirror.
    pub(crate) fn at_url(url: &str, options: UpstreamOptions) -> Result<Self> {
        let mirror = options.mirrors.apply(url);
        let (base, http) =
            HttpClient::new(options)?.for_address(mirror.as_deref().unwrap_or(url))?;
        ensure!(
            mirror.is_none() || base.scheme() != "oci",
            "the repository's mirror is an OCI registry, which has no index; use the URL of a Helm repository"
        );
        Self::open(base, http)
    }

    pub(super) fn open(mut base: Url, http: HttpClient) -> Result<Self> {
        let path = base
            .path()
            .strip_suffix("/index.yaml")
            .unwrap_or(base.path());
        base.set_path(&format!("{}/", path.trim_end_matches('/')));
        Self::new(http, Location::Remote(base)).with_index()
    }

    pub(crate) fn in_folder(folder: &Path, options: UpstreamOptions) -> Result<Self> {
        let mut repository =
            Self::new(HttpClient::new(options)?, Location::File(folder.to_owned()));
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
                Ok(entry) => {
                    (repository.entries.entry(entry.name.clone()).or_default()).push(entry)
                }
                Err(error) => repository
                    .unreadable
                    .push((relative.display().to_string(), format!("{error:#}"))),
            }
        }
        Ok(repository.with_releases())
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
        let listed = |(name, list): (String, Option<Vec<_>>)| {
            let named = |entry| IndexEntry {
                name: name.clone(),
                ..entry
            };
            let list = list.into_iter().flatten().flatten().map(named).collect();
            (name, list)
        };
        self.entries = entries.into_iter().map(listed).collect();
        Ok(self.with_releases())
    }

    fn with_releases(mut self) -> Self {
        let release = |(position, entry): (usize, &IndexEntry)| {
            let created = entry.created.as_deref().and_then(parse_date);
            Some((
                Version::parse_loosely(&entry.version).ok()?,
                (position, created),
            ))
        };
        for (name, entries) in &self.entries {
            let releases = entries.iter().enumerate().filter_map(release).collect();
            self.releases.insert(name.clone(), releases);
        }
        self
    }

    pub(super) fn select(
        &self,
        name: &str,
        range: &Range,
        published_by: Option<Timestamp>,
    ) -> Result<Version> {
        let releases = self.releases.get(name).context(NO_SUCH_CHART)?;
        releases.select(range, published_by, |(_, created)| Ok(*created))
    }

    pub(super) fn entry(&self, name: &str, version: &Version) -> Result<&IndexEntry> {
        let entry = || {
            let (position, _) = self.releases.get(name)?.find(version).ok()?;
            self.entries.get(name)?.get(*position)
        };
        entry().with_context(|| no_such_version(version))
    }

    /// Reads the archive, and verifies it against the digest in the index if there is one.
    pub(crate) fn archive(&self, entry: &IndexEntry) -> Result<Blob> {
        let archive = match self.source(entry)? {
            Source::File(path) => Blob::new(read_file(&path, limits::FILE_BYTES)?),
            Source::Http(url, http) => Blob::new(http.get(&url, limits::FILE_BYTES)?.into_body()?),
            // A manifest's digest covers the archive too.
            Source::Oci(registry, manifest) if entry.digest() == Some(manifest.digest) => {
                return registry.archive(&manifest);
            }
            Source::Oci(registry, manifest) => registry.archive(&manifest)?,
            Source::Mirror(mirror, name, version) => {
                mirror.archive(mirror.entry(&name, &version)?)?
            }
        };
        match entry.digest.as_deref() {
            None | Some("") => Ok(archive),
            Some(expected) => verify_digest(archive, expected),
        }
    }

    /// Reads the signature next to the archive, if there is one.
    pub(crate) fn provenance(&self, entry: &IndexEntry) -> Result<Option<Blob>> {
        let bytes = match self.source(entry)? {
            Source::Oci(registry, manifest) => return registry.provenance(&manifest),
            Source::Mirror(mirror, name, version) => {
                return mirror.provenance(mirror.entry(&name, &version)?);
            }
            Source::File(path) => match path.with_added_extension("prov") {
                path if path.exists() => read_file(&path, limits::PROVENANCE_BYTES)?,
                _ => return Ok(None),
            },
            Source::Http(mut url, http) => {
                url.set_path(&format!("{}.prov", url.path()));
                let response = http.get(&url, limits::PROVENANCE_BYTES)?;
                // For a missing file, object stores respond with 403, and some sites with an HTML
                // page.
                let is_page = response.status() == 200
                    && response
                        .header("Content-Type")
                        .is_some_and(|content_type| content_type.starts_with("text/html"));
                if is_page || matches!(response.status(), 403 | 404 | 410) {
                    return Ok(None);
                }
                response.into_body()?
            }
        };
        Ok(Some(Blob::new(bytes)))
    }

    /// Finds an archive. A copy in the local folder takes precedence over the URL at which the
    /// folder used to be served.
    fn source(&self, entry: &IndexEntry) -> Result<Source> {
        let listed = match (self.locate(entry.url()?)?, &self.base, entry.file_name()) {
            (Location::Remote(_), Location::File(folder), Some(file))
                if !file.contains('/') && folder.join(&file).is_file() =>
            {
                return Ok(Source::File(folder.join(file)));
            }
            (Location::File(path), ..) => return Ok(Source::File(path)),
            (Location::Remote(url), ..) => url,
        };
        // A relative URL is under the repository's address, whose mirror was already applied.
        let mirror = (self.http.options().mirrors.apply(listed.as_str()))
            .filter(|_| Url::parse(entry.url().unwrap_or_default()).is_ok());
        let (url, http) = match mirror {
            Some(mirror) => self.http.for_address(&mirror)?,
            None => (listed.clone(), self.http.clone()),
        };
        let is_oci = |url: &Url| url.scheme() == "oci";
        if !is_oci(&listed) && !is_oci(&url) {
            return Ok(Source::Http(url, Box::new(http)));
        }
        let (folder, last) = (url.path().trim_end_matches('/').rsplit_once('/'))
            .context("its URL in the index names no chart")?;
        let (name, reference) = match is_oci(&listed) {
            true => split_reference(last),
            false => (entry.name.as_str(), None),
        };
        let mut parent = url.clone();
        parent.set_path(folder);
        let version = || Version::parse_loosely(&entry.version);
        if !is_oci(&url) {
            // The mirror's own entries are taken as they are, so that they can't lead back here.
            let open = || Self::open(parent.clone(), http.without_mirrors());
            let mirror = self.mirrors.get(parent.as_str(), open)?;
            return Ok(Source::Mirror(mirror, name.to_owned(), version()?));
        }
        let registry =
            (self.registries).get(parent.as_str(), || OciRegistry::open(&parent, http))?;
        let manifest = match reference {
            Some(reference) => (registry.manifest(name, &reference.replace('+', "_"))?)
                .with_context(|| {
                    format!(
                        "the index lists {}, which does not exist",
                        display_url(&url)
                    )
                })?,
            None => registry.version(name, &version()?)?,
        };
        Ok(Source::Oci(registry, manifest))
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
            Location::Remote(url) => self.http.get(url, limit)?.into_body(),
            Location::File(path) => read_file(path, limit),
        }
    }
}

/// Splits `name:tag`, `name@digest` or `name:tag@digest`. A digest takes precedence over a tag.
fn split_reference(text: &str) -> (&str, Option<&str>) {
    let name = text.split([':', '@']).next().unwrap_or(text);
    let reference = text.split_once('@').or(text.split_once(':'));
    (name, reference.map(|(_, reference)| reference))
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

/// Returns the entry that an index would have for the archive at `path`.
fn index_entry_for(path: &Path, relative: &Path) -> Result<IndexEntry> {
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
    Ok(IndexEntry {
        name: name.to_owned(),
        version: version.to_owned(),
        created: None,
        digest,
        urls: Some(vec![relative.replace('%', "%25")]),
    })
}
