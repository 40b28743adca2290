//! The output folder of an export, and the manifest that records which files in it the export
//! wrote.
//!
//! A path is added to the manifest before its file is created, and removed only after the file is
//! deleted. So wherever a run is interrupted, the next run knows every file that it may need to
//! delete.

use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;

use crate::{
    sys::disk::{TempFile, none_if_missing},
    web::pages::is_safe_relative_path,
};

const MANIFEST: &str = ".charthouse-export";
const MANIFEST_HEADER: &str = "# The files that `charthouse export` wrote here, and may erase.\n";
/// Files are written in this temporary folder and then renamed, so that a web server never sends a
/// partial file.
const TEMP_FOLDER: &str = ".charthouse-drafts";

pub(super) struct OutputFolder {
    root: PathBuf,
    /// The paths that earlier runs wrote.
    previous_paths: BTreeSet<String>,
    ignores_case: bool,
    run: Mutex<RunState>,
    _lock: File,
}

struct RunState {
    manifest: File,
    paths: BTreeSet<String>,
    /// The lower-case forms of `paths`. It is filled only if the file system ignores case.
    lowercase_paths: HashSet<String>,
    counts: FileCounts,
}

/// How many files an export wrote, left unchanged and deleted.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub(crate) struct FileCounts {
    pub(crate) written: usize,
    pub(crate) unchanged: usize,
    pub(crate) erased: usize,
    /// The total size of the exported site, in bytes.
    #[serde(rename = "size")]
    pub(crate) bytes: usize,
}

impl OutputFolder {
    pub(super) fn open(root: &Path) -> Result<Self> {
        fs::create_dir_all(root)?;
        let lock = File::open(root)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another export is writing to the folder; wait for it to finish");
        }
        let path = root.join(MANIFEST);
        let listed = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                ensure!(
                    fs::read_dir(root)?.next().is_none(),
                    "the folder is not empty and has no {MANIFEST}; choose a new or empty folder"
                );
                File::create_new(&path)?;
                Vec::new()
            }
            read => read?,
        };
        let previous_paths = read_manifest(&listed)?;
        none_if_missing(fs::remove_dir_all(root.join(TEMP_FOLDER)))?;
        fs::create_dir(root.join(TEMP_FOLDER))?;
        write_manifest(root, &previous_paths)?;
        Ok(Self {
            root: root.to_owned(),
            previous_paths,
            ignores_case: root.join(MANIFEST.to_uppercase()).exists(),
            run: Mutex::new(RunState {
                manifest: File::options().append(true).open(path)?,
                paths: BTreeSet::new(),
                lowercase_paths: HashSet::new(),
                counts: FileCounts::default(),
            }),
            _lock: lock,
        })
    }

    /// Writes `bytes` to `path`, unless the file already has that content.
    pub(super) fn write_file(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let write = || -> Result<bool> {
            let target = self.full_path(path)?;
            let existing = fs::symlink_metadata(&target).ok();
            self.register(path, existing.is_some())?;
            let has_same_size = existing
                .is_some_and(|metadata| metadata.is_file() && metadata.len() == bytes.len() as u64);
            if has_same_size && fs::read(&target)? == bytes {
                return Ok(false);
            }
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            write_atomically(&self.root, path, bytes)?;
            Ok(true)
        };
        let is_written = write().with_context(|| format!("can't write {path}"))?;
        let counts = &mut self.run.lock().counts;
        counts.written += usize::from(is_written);
        counts.unchanged += usize::from(!is_written);
        counts.bytes += bytes.len();
        Ok(())
    }

    /// Adds `path` to the manifest. Fails if it collides with another path of this run, or with a
    /// file that no export wrote.
    fn register(&self, path: &str, exists: bool) -> Result<()> {
        let mut run = self.run.lock();
        ensure!(
            run.paths.insert(path.to_owned()),
            "two exported files have the same path"
        );
        ensure!(
            !self.ignores_case || run.lowercase_paths.insert(path.to_lowercase()),
            "another path differs from it only in case; export to a case-sensitive file system"
        );
        if !self.previous_paths.contains(path) {
            ensure!(
                !exists,
                "a file that no export wrote is already there; move it away"
            );
            run.manifest.write_all(format!("{path}\n").as_bytes())?;
        }
        Ok(())
    }

    /// Returns the full path for `path`. Fails if it could lead outside the folder.
    fn full_path(&self, path: &str) -> Result<PathBuf> {
        ensure!(
            is_safe_relative_path(path),
            "it is not a path inside the folder"
        );
        if let Some(link) = self.parent_folders(path).find(|folder| folder.is_symlink()) {
            bail!("{} is a symbolic link; move it away", link.display());
        }
        Ok(self.root.join(path))
    }

    /// Returns the folders between `path` and the root, innermost first.
    fn parent_folders(&self, path: &str) -> impl Iterator<Item = PathBuf> {
        (path.rmatch_indices('/')).map(move |(end, _)| self.root.join(&path[..end]))
    }

    /// Deletes the files that earlier runs wrote and this run didn't.
    pub(super) fn finish(self) -> Result<FileCounts> {
        let mut run = self.run.lock();
        for path in self.previous_paths.difference(&run.paths.clone()) {
            let erase =
                || Ok::<_, anyhow::Error>(none_if_missing(fs::remove_file(self.full_path(path)?))?);
            let removed = erase().with_context(|| format!("can't erase {path}"))?;
            run.counts.erased += usize::from(removed.is_some());
            for folder in self.parent_folders(path) {
                // Removal fails at the first folder that isn't empty.
                if none_if_missing(fs::remove_dir(folder)).is_err() {
                    break;
                }
            }
        }
        write_manifest(&self.root, &run.paths)?;
        fs::remove_dir(self.root.join(TEMP_FOLDER))?;
        Ok(run.counts)
    }
}

fn write_atomically(root: &Path, path: &str, bytes: &[u8]) -> io::Result<()> {
    TempFile::new(&root.join(TEMP_FOLDER), bytes)?.persist(&root.join(path))
}

fn read_manifest(bytes: &[u8]) -> Result<BTreeSet<String>> {
    // A last line without a newline was interrupted before its file was written, so it is ignored.
    let end = bytes
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(0, |last| last + 1);
    let text = str::from_utf8(&bytes[..end])
        .with_context(|| format!("{MANIFEST} is not valid UTF-8; delete its damaged lines"))?;
    let lines = text.lines().zip(1..);
    let paths = lines.filter(|(line, _)| !line.starts_with('#'));
    paths
        .map(|(path, number)| {
            ensure!(
                is_safe_relative_path(path),
                "line {number} of {MANIFEST} is not a path inside the folder; delete that line"
            );
            Ok(path.to_owned())
        })
        .collect()
}

fn write_manifest(root: &Path, paths: &BTreeSet<String>) -> io::Result<()> {
    let lines = paths.iter().flat_map(|path| [path.as_str(), "\n"]);
    let text: String = [MANIFEST_HEADER].into_iter().chain(lines).collect();
    if fs::read(root.join(MANIFEST))? == text.as_bytes() {
        return Ok(());
    }
    write_atomically(root, MANIFEST, text.as_bytes())
}
