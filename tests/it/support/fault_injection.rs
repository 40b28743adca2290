//! Provides seeded random choices, ways to hide git objects, and ways to inspect a data folder, for
//! the tests that inject failures.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use super::{Repo, Run, Server, arg, charthouse, column, reveals, sha256, wait_for};

/// A source of random choices. The same seed gives the same choices.
pub(crate) struct SeededRandom(pub(crate) u64);

impl SeededRandom {
    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        usize::from_str_radix(&sha256(self.0.to_le_bytes())[..7], 16).unwrap() % limit
    }

    /// Returns text that does not compress to less than half its size.
    pub(crate) fn noise(&mut self, bytes: usize) -> String {
        let seed = self.below(1 << 24);
        (0..bytes / 64)
            .map(|index| sha256(format!("{seed} {index}")))
            .collect()
    }
}

/// Returns each file below `folder` with its size. Tolerates files that appear or disappear during
/// the scan.
pub(crate) fn files_in(folder: &Path) -> BTreeMap<PathBuf, u64> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => files.extend(files_in(&entry.path())),
            Ok(metadata) => drop(files.insert(entry.path(), metadata.len())),
            Err(_) => {}
        }
    }
    files
}

/// Returns the files below `folder` that contain `secret`.
pub(crate) fn files_revealing(folder: &Path, secret: &str) -> Vec<PathBuf> {
    let contains_secret =
        |path: &PathBuf| fs::read(path).is_ok_and(|bytes| reveals(&bytes, secret));
    files_in(folder)
        .into_keys()
        .filter(contains_secret)
        .collect()
}

/// Runs `verify` on a data folder.
pub(crate) fn verify_folder(repo: &Repo, data: &Path) -> Run {
    charthouse(&[
        "verify",
        repo.arg(),
        "--data",
        arg(data),
        "--format",
        "json",
    ])
}

/// A git object that has been moved out of its repository. Dropping this value restores it.
pub(crate) struct HiddenObject(PathBuf);

impl Drop for HiddenObject {
    fn drop(&mut self) {
        fs::rename(self.0.with_extension("hidden"), &self.0).unwrap();
    }
}

impl Repo {
    /// Hides a git object, or returns `None` if it is packed.
    pub(crate) fn try_hide(&self, id: &str) -> Option<HiddenObject> {
        let path = format!("objects/{}/{}", &id[..2], &id[2..]);
        let path = self
            .path()
            .join(self.git(&["rev-parse", "--git-path", &path]));
        fs::rename(&path, path.with_extension("hidden")).ok()?;
        Some(HiddenObject(path))
    }

    pub(crate) fn hide(&self, id: &str) -> HiddenObject {
        self.try_hide(id).unwrap()
    }

    /// Deletes every git object that is not reachable from a branch.
    pub(crate) fn prune(&self) {
        self.git(&["reflog", "expire", "--expire=now", "--all"]);
        self.git(&["gc", "--quiet", "--prune=now"]);
    }
}

impl Server {
    /// Returns the path of a version's archive in [`Self::data`].
    pub(crate) fn archive_file(&self, name: &str, version: &str) -> PathBuf {
        let resolved = self.resolve(&format!("{name}:={version}")).is(200).json();
        let sha256 = resolved["archive"]["sha256"].as_str().unwrap();
        self.data()
            .join(format!("archives/{}/{sha256}.tgz", &sha256[..2]))
    }

    /// Returns the state and the digest of each `name:version`, and the SHA-256 of its archive if
    /// it has one.
    pub(crate) fn inventory(&self) -> BTreeMap<String, String> {
        let mut inventory = BTreeMap::new();
        for name in column(&self.json("/api/v1/types")["types"], "name") {
            let detail = self.json(&format!("/api/v1/types/{name}"));
            for entry in detail["versions"].as_array().unwrap() {
                let version = entry["version"].as_str().unwrap();
                let download = (!entry["archive"].is_null())
                    .then(|| sha256(self.archive(&name, version).is(200).body));
                let summary = format!("{} {} {download:?}", entry["state"], entry["digest"]);
                inventory.insert(format!("{name}:{version}"), summary);
            }
        }
        inventory
    }

    /// Requests syncs until `probe` returns a value.
    #[track_caller]
    pub(crate) fn sync_until<T>(&self, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
        wait_for(what, || {
            self.post("/api/v1/sync", "").is(202);
            probe()
        })
    }

    /// Waits until a sync that started after this call has finished, whether or not it succeeded.
    pub(crate) fn await_sync(&self) {
        let finished = || {
            let metrics = self.get("/metrics").text();
            let count = metrics
                .lines()
                .find_map(|line| line.strip_prefix("charthouse_syncs_total "));
            count.unwrap().parse::<u64>().unwrap()
        };
        let before = finished();
        self.sync_until("two syncs", || (finished() >= before + 2).then_some(()));
    }

    /// Requests syncs until one fails, and returns its error.
    #[track_caller]
    pub(crate) fn sync_error(&self) -> String {
        self.sync_until("a failure", || {
            self.json("/api/v1/status")["syncError"]
                .as_str()
                .map(str::to_owned)
        })
    }

    /// Requests syncs until one fails with an error that contains `expected`.
    #[track_caller]
    pub(crate) fn wait_for_sync_error(&self, expected: &str) {
        self.sync_until(expected, || {
            let status = self.json("/api/v1/status");
            status["syncError"]
                .as_str()?
                .contains(expected)
                .then_some(())
        });
    }
}
