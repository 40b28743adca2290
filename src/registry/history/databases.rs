//! A pool of libgit2's object databases, which keeps little of the pack files in memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use git2::Odb;
use parking_lot::{Mutex, RwLock};

/// libgit2 maps a pack file, and what it has read stays resident until every handle is closed. Each
/// read maps about 64 KB.
const READS_BETWEEN_CLOSES: usize = 4096;

pub(super) struct Databases {
    /// Each is laid out like `.git/objects`.
    pub(super) folders: Vec<String>,
    /// libgit2 locks a handle while it reads, so each thread borrows its own. It holds the outer
    /// lock for reading meanwhile, so that all handles can be closed at once.
    idle: RwLock<Mutex<Vec<Odb<'static>>>>,
    reads: AtomicUsize,
}

impl Databases {
    pub(super) fn new(folders: Vec<String>) -> Self {
        // Verifying each object's hash would take a third of the time needed to read history.
        git2::opts::strict_hash_verification(false);
        // A replay reads each commit and tree only once, and libgit2 would cache up to 256 MB of
        // them.
        git2::opts::enable_caching(false);
        Self {
            folders,
            idle: RwLock::default(),
            reads: AtomicUsize::new(1),
        }
    }

    /// `read` must not use this pool.
    pub(super) fn read<T>(
        &self,
        read: impl FnOnce(&Odb<'static>) -> Result<T, git2::Error>,
    ) -> Result<T, git2::Error> {
        if (self.reads.fetch_add(1, Ordering::Relaxed)).is_multiple_of(READS_BETWEEN_CLOSES) {
            self.idle.write().get_mut().clear();
        }
        let idle = self.idle.read();
        let database = idle.lock().pop();
        let database = database.map_or_else(|| self.open(), Ok)?;
        let result = read(&database);
        idle.lock().push(database);
        result
    }

    fn open(&self) -> Result<Odb<'static>, git2::Error> {
        let database = Odb::new()?;
        for folder in &self.folders {
            database.add_disk_alternate(folder)?;
        }
        Ok(database)
    }
}
