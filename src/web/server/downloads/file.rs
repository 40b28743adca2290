//! Keeps the download counts in the data folder. No failure here affects anything else.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use anyhow::Result;
use charthouse_syntax::text;
use parking_lot::Mutex;

use super::counts::{Counts, StoredCounts};
use crate::sys::{
    disk::{self, none_if_missing},
    text::sanitize_line,
};

const SAVE_INTERVAL: Duration = Duration::from_secs(60);

/// The file, while this registry holds the lock on its data folder.
#[derive(Default)]
pub(super) struct CountsFile(Mutex<Option<OpenFile>>);

struct OpenFile {
    path: PathBuf,
    /// The total of the counts in the file, or `None` after a failed write.
    saved_total: Option<u64>,
}

/// Saves the counts at intervals, and for the last time when it is dropped.
pub(in crate::web::server) struct Saver {
    file: Arc<CountsFile>,
    counts: Arc<Counts>,
    /// Dropping this ends the thread.
    _stop: mpsc::Sender<()>,
}

fn read(path: &Path) -> Result<Option<StoredCounts>> {
    let bytes = none_if_missing(fs::read(path))?;
    (bytes.map(|bytes| Ok(serde_json::from_str(text::decode(&bytes)?)?))).transpose()
}

impl CountsFile {
    pub(super) fn open(self: &Arc<Self>, path: PathBuf, counts: Arc<Counts>) -> io::Result<Saver> {
        let had_counts = counts.total() > 0;
        match read(&path) {
            Ok(stored) => stored.into_iter().for_each(|stored| counts.restore(stored)),
            Err(error) => {
                let (path, error) = (path.display(), sanitize_line(error));
                tracing::warn!("can't read {path}, so download counts start again: {error}");
            }
        }
        let saved_total = Some(if had_counts { 0 } else { counts.total() });
        *self.0.lock() = Some(OpenFile { path, saved_total });
        let (_stop, stopped) = mpsc::channel();
        let saver = Saver {
            file: self.clone(),
            counts: counts.clone(),
            _stop,
        };
        let file = self.clone();
        (thread::Builder::new().name("downloads".to_owned())).spawn(move || {
            while stopped.recv_timeout(SAVE_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                file.save(&counts);
            }
        })?;
        Ok(saver)
    }

    /// Writes the file if there were downloads since it was written.
    pub(super) fn save(&self, counts: &Counts) {
        if let Some(file) = &mut *self.0.lock()
            && file.saved_total != Some(counts.total())
        {
            file.write(counts);
        }
    }

    /// Makes sure that the file has nothing that `counts` has forgotten, even on a full disk.
    pub(super) fn save_or_delete(&self, counts: &Counts) {
        if let Some(file) = &mut *self.0.lock() {
            file.write(counts);
            if file.saved_total.is_none()
                && let Err(error) = none_if_missing(fs::remove_file(&file.path))
            {
                tracing::warn!("can't delete {}: {error}", file.path.display());
            }
        }
    }
}

impl OpenFile {
    fn write(&mut self, counts: &Counts) {
        let total = counts.total();
        let written = disk::write_json_atomic(&self.path, &counts.to_stored());
        if let (Err(error), Some(_)) = (&written, self.saved_total) {
            tracing::warn!("the download counts are not saved: {error:#}");
        }
        self.saved_total = written.ok().map(|()| total);
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        self.file.save(&self.counts);
        *self.file.0.lock() = None;
    }
}
