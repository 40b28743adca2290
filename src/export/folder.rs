//! The folder that an export fills, and the manifest that tells our files from others in it.
//!
//! A path enters the manifest before its file exists, and leaves it after the file is gone. So
//! wherever a run stops, the next one knows every file that it may have to erase.

use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;

use crate::{
    disk::{Draft, unless_absent},
    pages::is_plain_path,
};

const MANIFEST: &str = ".charthouse-export";
const HEADING: &str = "# The files that `charthouse export` wrote here, and may erase.\n";
/// Files are written here and then moved, so that a web server never sends half of one.
const DRAFTS: &str = ".charthouse-drafts";

pub(super) struct Folder {
    root: PathBuf,
    /// What earlier runs wrote.
    before: BTreeSet<String>,
    ignores_case: bool,
    run: Mutex<Run>,
    _lock: File,
}

struct Run {
    manifest: File,
    paths: BTreeSet<String>,
    /// `paths` in lower case, where the file system ignores case.
    folded: HashSet<String>,
    tally: Tally,
}

/// What happened to the files.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub(crate) struct Tally {
    pub(crate) written: usize,
    pub(crate) unchanged: usize,
    pub(crate) erased: usize,
    /// The size of the whole site.
    #[serde(rename = "size")]
    pub(crate) bytes: usize,
}

impl Folder {
    pub(super) fn open(root: &Path) -> Result<Self> {
        fs::create_dir_all(root)?;
        let lock = File::open(root)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another export is writing there; wait for it to end");
        }
        let path = root.join(MANIFEST);
        let listed = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                ensure!(
                    fs::read_dir(root)?.next().is_none(),
                    "it is not empty and has no {MANIFEST}; name a new folder or an empty one"
                );
                File::create_new(&path)?;
                Vec::new()
            }
            read => read?,
        };
        let before = read_manifest(&String::from_utf8_lossy(&listed))?;
        unless_absent(fs::remove_dir_all(root.join(DRAFTS)))?;
        fs::create_dir(root.join(DRAFTS))?;
        write_manifest(root, &before)?;
        Ok(Self {
            root: root.to_owned(),
            before,
            ignores_case: root.join(MANIFEST.to_uppercase()).exists(),
            run: Mutex::new(Run {
                manifest: File::options().append(true).open(path)?,
                paths: BTreeSet::new(),
                folded: HashSet::new(),
                tally: Tally::default(),
            }),
            _lock: lock,
        })
    }

    /// Makes the file at `path` hold `bytes`, and leaves it alone if it does.
    pub(super) fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let write = || -> Result<bool> {
            let target = self.locate(path)?;
            let found = fs::symlink_metadata(&target).ok();
            self.claim(path, found.is_some())?;
            let is_alike = found.is_some_and(|it| it.is_file() && it.len() == bytes.len() as u64);
            if is_alike && fs::read(&target)? == bytes {
                return Ok(false);
            }
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            replace(&self.root, path, bytes)?;
            Ok(true)
        };
        let is_written = write().with_context(|| format!("can't write {path}"))?;
        let tally = &mut self.run.lock().tally;
        tally.written += usize::from(is_written);
        tally.unchanged += usize::from(!is_written);
        tally.bytes += bytes.len();
        Ok(())
    }

    fn claim(&self, path: &str, exists: bool) -> Result<()> {
        let mut run = self.run.lock();
        ensure!(
            run.paths.insert(path.to_owned()),
            "two files have that path"
        );
        ensure!(
            !self.ignores_case || run.folded.insert(path.to_lowercase()),
            "another path differs from it only in case; export to a file system that tells them apart"
        );
        if !self.before.contains(path) {
            ensure!(
                !exists,
                "no export wrote the file that is there; move it away"
            );
            run.manifest.write_all(format!("{path}\n").as_bytes())?;
        }
        Ok(())
    }

    /// Where `path` is, if the way there stays in the folder.
    fn locate(&self, path: &str) -> Result<PathBuf> {
        ensure!(is_plain_path(path), "it is not a path inside the folder");
        if let Some(link) = self.folders_of(path).find(|it| it.is_symlink()) {
            bail!("{} is a symbolic link; move it away", link.display());
        }
        Ok(self.root.join(path))
    }

    /// The folders between `path` and the root, innermost first.
    fn folders_of(&self, path: &str) -> impl Iterator<Item = PathBuf> {
        (path.rmatch_indices('/')).map(move |(end, _)| self.root.join(&path[..end]))
    }

    /// Erases what earlier runs wrote and this one didn't.
    pub(super) fn finish(self) -> Result<Tally> {
        let mut run = self.run.lock();
        for path in self.before.difference(&run.paths.clone()) {
            let erase =
                || Ok::<_, anyhow::Error>(unless_absent(fs::remove_file(self.locate(path)?))?);
            let was_there = erase().with_context(|| format!("can't erase {path}"))?;
            run.tally.erased += usize::from(was_there.is_some());
            for folder in self.folders_of(path) {
                // It fails at the first folder that holds something else.
                if unless_absent(fs::remove_dir(folder)).is_err() {
                    break;
                }
            }
        }
        write_manifest(&self.root, &run.paths)?;
        fs::remove_dir(self.root.join(DRAFTS))?;
        Ok(run.tally)
    }
}

fn replace(root: &Path, path: &str, bytes: &[u8]) -> io::Result<()> {
    Draft::new(&root.join(DRAFTS), bytes)?.place(&root.join(path))
}

fn read_manifest(text: &str) -> Result<BTreeSet<String>> {
    // A line without its end was cut short, before its file was written.
    let whole = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
    let lines = whole.lines().zip(1..);
    let paths = lines.filter(|(line, _)| !line.starts_with('#'));
    paths
        .map(|(path, number)| {
            ensure!(
                is_plain_path(path),
                "line {number} of {MANIFEST} is not a path inside the folder; delete that line"
            );
            Ok(path.to_owned())
        })
        .collect()
}

fn write_manifest(root: &Path, paths: &BTreeSet<String>) -> io::Result<()> {
    let lines = paths.iter().flat_map(|path| [path.as_str(), "\n"]);
    let text: String = [HEADING].into_iter().chain(lines).collect();
    if fs::read(root.join(MANIFEST))? == text.as_bytes() {
        return Ok(());
    }
    replace(root, MANIFEST, text.as_bytes())
}
