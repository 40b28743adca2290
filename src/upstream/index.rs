//! A Helm repository: an `index.yaml` and its archives, behind a URL or in a folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::{
    http::{self, Access, Http},
    parse_digest, verify,
};
use crate::{
    domain::{Blob, Digest, Version, files, limits},
    syntax::tgz::{self, Layout},
};

const INDEX: &str = "index.yaml";
const INDEX_BYTES: usize = 256 << 20;

/// One version as its publisher lists it. Nothing in it is checked yet.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    pub(crate) version: String,
    pub(crate) created: Option<String>,
    digest: Option<String>,
    urls: Option<Vec<String>>,
}

impl Entry {
    pub(crate) fn digest(&self) -> Option<Digest> {
        parse_digest(self.digest.as_ref()?).ok()
    }

    fn url(&self) -> Result<&str> {
        let first = self.urls.iter().flatten().next();
        Ok(first.context("the index gives no URL for it")?)
    }

    /// The name under which the archive was published.
    pub(crate) fn file(&self) -> Option<String> {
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

enum Place {
    Remote(Url),
    File(PathBuf),
}

pub(crate) struct HelmRepository {
    http: Http,
    base: Place,
    /// By chart.
    pub(crate) entries: BTreeMap<String, Vec<Entry>>,
    /// In a folder without an index, the archives that are no chart, and why.
    pub(crate) unreadable: Vec<(String, String)>,
}

impl HelmRepository {
    fn new(http: Http, base: Place) -> Self {
        Self {
            http,
            base,
            entries: BTreeMap::new(),
            unreadable: Vec::new(),
        }
    }

    pub(crate) fn at_url(url: &str, access: Access) -> Result<Self> {
        // The text is not quoted, since it may hold a password.
        let mut base = Url::parse(url).context("the repository's URL can't be read")?;
        let http = Http::new(Some(&mut base), access)?;
        let path = base
            .path()
            .strip_suffix("/index.yaml")
            .unwrap_or(base.path());
        base.set_path(&format!("{}/", path.trim_end_matches('/')));
        Self::new(http, Place::Remote(base)).with_index()
    }

    pub(crate) fn in_folder(folder: &Path, access: Access) -> Result<Self> {
        let mut repository = Self::new(Http::new(None, access)?, Place::File(folder.to_owned()));
        if folder.join(INDEX).exists() {
            return repository.with_index();
        }
        // As `helm repo index` does: the folder, and those directly in it.
        let list = |folder: &Path| -> Result<Vec<PathBuf>> {
            let entries =
                fs::read_dir(folder).with_context(|| format!("can't read {}", folder.display()))?;
            entries.map(|it| Ok(it?.path())).collect()
        };
        let mut paths = list(folder)?;
        for below in paths.clone().iter().filter(|it| it.is_dir()) {
            paths.extend(list(below)?);
        }
        paths.sort();
        for path in paths
            .iter()
            .filter(|it| it.extension().is_some_and(|it| it == "tgz"))
        {
            let relative = path.strip_prefix(folder)?.to_string_lossy().into_owned();
            match describe(path, &relative) {
                Ok((name, entry)) => repository.entries.entry(name).or_default().push(entry),
                Err(error) => repository.unreadable.push((relative, format!("{error:#}"))),
            }
        }
        Ok(repository)
    }

    fn with_index(mut self) -> Result<Self> {
        #[derive(Deserialize)]
        struct Index {
            entries: Option<BTreeMap<String, Option<Vec<Option<Entry>>>>>,
        }
        let bytes = self.read(&self.locate(INDEX)?, INDEX_BYTES)?;
        let index =
            serde_json::from_slice::<Index>(&bytes).or_else(|_| serde_yaml::from_slice(&bytes));
        let entries = index.ok().and_then(|it| it.entries);
        let entries =
            entries.context("index.yaml is not a Helm repository's index; check the address")?;
        let listed = |(name, list): (_, Option<Vec<_>>)| {
            (name, list.into_iter().flatten().flatten().collect())
        };
        self.entries = entries.into_iter().map(listed).collect();
        Ok(self)
    }

    pub(super) fn versions(&self, name: &str) -> impl Iterator<Item = (Version, &Entry)> {
        let entries = self.entries.get(name).into_iter().flatten();
        entries.filter_map(|it| Some((Version::parse_loosely(&it.version).ok()?, it)))
    }

    /// The archive, held to the index's digest if there is one.
    pub(crate) fn archive(&self, entry: &Entry) -> Result<Blob> {
        let archive = Blob::new(self.read(&self.place_of(entry)?, limits::FILE_BYTES)?);
        match entry.digest.as_deref() {
            None | Some("") => Ok(archive),
            Some(promised) => verify(archive, promised),
        }
    }

    /// The signature beside the archive, if there is one.
    pub(crate) fn provenance(&self, entry: &Entry) -> Result<Option<Blob>> {
        let bytes = match self.place_of(entry)? {
            Place::File(path) => match path.with_added_extension("prov") {
                path if path.exists() => read_file(&path, limits::PROVENANCE_BYTES)?,
                _ => return Ok(None),
            },
            Place::Remote(mut url) => {
                url.set_path(&format!("{}.prov", url.path()));
                let answer = self.http.get(&url, "*/*", None)?;
                // Object stores answer 403 for what they lack, and some sites a page of their own.
                let is_page = answer.status() == 200
                    && http::header(&answer, "Content-Type")
                        .is_some_and(|it| it.starts_with("text/html"));
                if is_page || matches!(answer.status().as_u16(), 403 | 404 | 410) {
                    return Ok(None);
                }
                http::body(&url, answer, limits::PROVENANCE_BYTES)?
            }
        };
        Ok(Some(Blob::new(bytes)))
    }

    /// A folder's own copy comes before the address at which the folder used to be served.
    fn place_of(&self, entry: &Entry) -> Result<Place> {
        match (self.locate(entry.url()?)?, &self.base, entry.file()) {
            (Place::Remote(_), Place::File(folder), Some(file))
                if !file.contains('/') && folder.join(&file).is_file() =>
            {
                Ok(Place::File(folder.join(file)))
            }
            (place, ..) => Ok(place),
        }
    }

    fn locate(&self, reference: &str) -> Result<Place> {
        match (Url::parse(reference), &self.base) {
            (Ok(url), _) => Ok(Place::Remote(url)),
            (_, Place::Remote(base)) => {
                let mut url = base
                    .join(reference)
                    .context("its URL in the index can't be read")?;
                if url.query().is_none() && url.origin() == base.origin() {
                    url.set_query(base.query());
                }
                Ok(Place::Remote(url))
            }
            (_, Place::File(folder)) => {
                let inside = files::join("", &percent_decode_str(reference).decode_utf8_lossy());
                let inside = inside.filter(|it| !it.starts_with('/'));
                Ok(Place::File(folder.join(
                    inside.context("its URL in the index leaves the folder")?,
                )))
            }
        }
    }

    fn read(&self, place: &Place, limit: usize) -> Result<Vec<u8>> {
        match place {
            Place::Remote(url) => http::body(url, self.http.get(url, "*/*", None)?, limit),
            Place::File(path) => read_file(path, limit),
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
        limits::size(limit)
    );
    Ok(bytes)
}

/// The chart's name and the entry that an index would have for the archive at `path`.
fn describe(path: &Path, relative: &str) -> Result<(String, Entry)> {
    #[derive(Deserialize)]
    struct Manifest {
        name: String,
        version: String,
    }
    let archive = Blob::new(read_file(path, limits::FILE_BYTES)?);
    let files = match tgz::unpack(archive.bytes(), Layout::TopFolder) {
        Ok(files) => files,
        Err(refusal) => bail!("this archive can't be used: {refusal}"),
    };
    let manifest = files
        .get("Chart.yaml")
        .context("this archive has no Chart.yaml")?;
    let Manifest { name, version } =
        serde_yaml::from_slice(manifest.bytes()).context("Chart.yaml")?;
    let digest = Some(archive.digest().to_string());
    Ok((
        name,
        Entry {
            version,
            created: None,
            digest,
            urls: Some(vec![relative.replace('%', "%25")]),
        },
    ))
}
