//! Tracks other publishers' charts, which are kept at
//! `vendor/<upstream>/<name>/<name>-<version>.tgz`.

use std::collections::{BTreeMap, HashSet};

use charthouse_core::{Finding, ObjectId, Rule, Version, limits, normalize_url};

use super::{
    layout::VENDOR_FOLDER,
    objects::{ObjectReadError, Objects},
    tree::TreeNode,
    vendor_pins::{PINS_FILE, VendorPins},
};

/// The first archive that was vendored for an upstream, a name and a version. Later changes to the
/// file don't replace it.
#[derive(Clone, Debug)]
pub(crate) struct VendoredChart {
    pub(crate) path: String,
    pub(crate) name: String,
    pub(crate) version: Version,
    pub(crate) node: TreeNode,
    /// The position of the commit that added it, in first-parent history.
    pub(crate) commit_index: usize,
}

/// The contents of `vendor/`, up to some commit.
#[derive(Clone, Debug, Default)]
pub(crate) struct VendorIndex {
    /// The first archive of each version, by the chart's folder.
    first_archives: BTreeMap<String, BTreeMap<Version, VendoredChart>>,
    /// The archives that are currently in `vendor/`, by path.
    present: BTreeMap<String, TreeNode>,
    /// The number of commits that changed more files in `vendor/` than the limit allows reading.
    commits_over_limit: usize,
    /// The path of one archive that those commits left unread, as long as any such archive exists.
    unread: Option<String>,
    pub(crate) pins: VendorPins,
}

/// Compares `vendor/` with the archives that have been read.
struct UnreadSearch<'a> {
    objects: &'a Objects,
    read: &'a BTreeMap<String, TreeNode>,
    /// The archives that are in `vendor/` and have been read.
    found: BTreeMap<String, TreeNode>,
    /// The trees that contain no archive. Each is opened only once, because a few nested trees can
    /// name billions of files.
    without_archives: HashSet<ObjectId>,
}

impl UnreadSearch<'_> {
    /// Returns the path of the first archive at or below `path` that has not been read.
    fn first_unread(
        &mut self,
        path: &str,
        node: TreeNode,
    ) -> Result<Option<String>, ObjectReadError> {
        let Some(id) = node.as_tree() else {
            if path.ends_with(".tgz") {
                if self.read.get(path) != Some(&node) {
                    return Ok(Some(path.to_owned()));
                }
                self.found.insert(path.to_owned(), node);
            }
            return Ok(None);
        };
        if self.without_archives.contains(&id) {
            return Ok(None);
        }
        if path.matches('/').count() > limits::PATH_DEPTH {
            return Ok(Some(path.to_owned()));
        }
        let found_before = self.found.len();
        for (name, node) in self.objects.tree(id)?.entries() {
            let path = format!("{path}/{}", String::from_utf8_lossy(name));
            if let Some(unread) = self.first_unread(&path, node)? {
                return Ok(Some(unread));
            }
        }
        if self.found.len() == found_before {
            self.without_archives.insert(id);
        }
        Ok(None)
    }
}

/// Returns the folder for the chart `name` of `repository`, which is written as in a manifest.
fn chart_folder(repository: &str, name: &str) -> String {
    let upstream = match repository.strip_prefix("alias:") {
        Some(alias) => format!("@{alias}"),
        None => normalize_url(repository.split(['?', '#']).next().unwrap_or_default()),
    };
    let (host, path) = upstream.split_once('/').unwrap_or((&upstream, ""));
    let host = host
        .rsplit_once('@')
        .filter(|(user, _)| !user.is_empty())
        .map_or(host, |(_, host)| host);
    let segments = [host]
        .into_iter()
        .chain(path.split('/'))
        .chain([name])
        .filter(|segment| !segment.is_empty());
    segments.fold(VENDOR_FOLDER.to_owned(), |folder, segment| {
        format!("{folder}/{}", portable_name(segment))
    })
}

/// Converts `segment` to a name that every file system accepts, and that is neither hidden nor
/// `..`.
fn portable_name(segment: &str) -> String {
    let is_allowed =
        |index, c: char| c.is_ascii_alphanumeric() || "_-@".contains(c) || (c == '.' && index > 0);
    segment
        .chars()
        .enumerate()
        .map(|(index, c)| if is_allowed(index, c) { c } else { '_' })
        .collect()
}

/// Splits a path in `vendor/` into the folder, the chart's name and the version.
fn parse_archive_path(path: &str) -> Option<(&str, &str, Version)> {
    let (folder, file) = path.rsplit_once('/')?;
    let (_, name) = folder.rsplit_once('/')?;
    let version = file
        .strip_prefix(name)?
        .strip_prefix('-')?
        .strip_suffix(".tgz")?;
    Some((folder, name, Version::parse_loosely(version).ok()?))
}

impl VendorIndex {
    /// Returns where a version of the chart `name` of `repository` belongs, relative to the
    /// registry's root.
    pub(crate) fn path(repository: &str, name: &str, version: &Version) -> String {
        format!(
            "{}/{}-{version}.tgz",
            chart_folder(repository, name),
            portable_name(name)
        )
    }

    /// Returns where the pins for the chart `name` of `repository` belong.
    pub(crate) fn pins_path(repository: &str, name: &str) -> String {
        format!("{}/{PINS_FILE}", chart_folder(repository, name))
    }

    pub(super) fn set(&mut self, path: String, node: Option<TreeNode>, commit_index: usize) {
        let Some(node) = node else {
            self.present.remove(&path);
            return;
        };
        if let Some((folder, name, version)) = parse_archive_path(&path) {
            let first = VendoredChart {
                path: path.clone(),
                name: name.to_owned(),
                version: version.clone(),
                node,
                commit_index,
            };
            self.first_archives
                .entry(folder.to_owned())
                .or_default()
                .entry(version)
                .or_insert(first);
        }
        self.present.insert(path, node);
    }

    /// Checks for unread archives after a commit that left `vendor/` as `node`. `is_complete` says
    /// whether all of the commit's changes were passed to [`Self::set`].
    pub(super) fn check_for_unread(
        &mut self,
        objects: &Objects,
        node: Option<TreeNode>,
        is_complete: bool,
    ) -> Result<(), ObjectReadError> {
        if is_complete && self.unread.is_none() {
            return Ok(());
        }
        let mut search = UnreadSearch {
            objects,
            read: &self.present,
            found: BTreeMap::new(),
            without_archives: HashSet::new(),
        };
        let unread = node.map(|node| search.first_unread(VENDOR_FOLDER, node));
        self.unread = unread.transpose()?.flatten();
        self.commits_over_limit += usize::from(!is_complete);
        if self.unread.is_none() {
            // The unread changes may have included deletions.
            self.present = search.found;
            self.commits_over_limit = 0;
        }
        Ok(())
    }

    fn unread_finding(&self) -> Option<Finding> {
        let first = self.unread.as_ref()?;
        let commits = match self.commits_over_limit {
            1 => "one commit changes".to_owned(),
            several => format!("{several} commits each change"),
        };
        let message = format!(
            "{commits} more than the limit of {} files here, so some archives are not read",
            limits::VERSION_FILES
        );
        let help = format!(
            "delete them, and add them again in smaller commits that are merged one by one; the first is {first}"
        );
        Some(Finding::new(
            Rule::VendorInvalid,
            VENDOR_FOLDER,
            message,
            help,
        ))
    }

    /// Returns every version of one chart that was ever vendored, lowest first.
    pub(crate) fn versions(
        &self,
        repository: &str,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = &VendoredChart> {
        self.first_archives
            .get(&chart_folder(repository, name))
            .into_iter()
            .flat_map(BTreeMap::values)
    }

    /// Reports the pins from `commit_index` on whose version has never been vendored.
    pub(crate) fn pins_without_archive(
        &self,
        commit_index: usize,
    ) -> impl Iterator<Item = Finding> {
        self.pins.since(commit_index).filter_map(|(path, version)| {
            let archives = self.first_archives.get(path.rsplit_once('/')?.0);
            archives.is_none_or(|archives| !archives.contains_key(version)).then(|| {
                let message = format!("{version} would be pinned permanently, and its archive is not committed");
                let help = "commit the archive too, or delete the pin and run `charthouse vendor --history`";
                Finding::new(Rule::VendorInvalid, path, message, help)
            })
        })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &VendoredChart> {
        self.first_archives.values().flat_map(BTreeMap::values)
    }

    /// Reports archives that differ from the one first vendored at their path, that have an invalid
    /// path, or that were not read.
    pub(super) fn findings(&self) -> impl Iterator<Item = Finding> {
        self.present.iter().filter_map(|(path, node)| {
            let Some((folder, name, version)) = parse_archive_path(path) else {
                let message = "this archive is not at vendor/<upstream>/<name>/<name>-<version>.tgz, so it is not used";
                return Some(Finding::new(Rule::VendorInvalid, path, message, "delete it, and run `charthouse vendor`"));
            };
            (self.first_archives.get(folder)?.get(&version)?.node.id != node.id).then(|| {
                let message = format!("{name} {version} was vendored before with different contents, and the original stays in use");
                Finding::new(Rule::VendorMutated, path, message, "put the file back as it was, or depend on another version")
            })
        }).chain(self.unread_finding()).chain(self.pins.findings())
    }
}

#[cfg(test)]
mod tests {
    use super::VendorIndex;

    #[test]
    fn upstream_folders_stay_inside_vendor() {
        for (repository, folder) in [
            ("https://Example.com/charts/", "example.com/charts"),
            (
                "oci://user:secret@example.com:5000/a?token=b",
                "example.com_5000/a",
            ),
            ("https://example.com/../../x", "example.com/_./_./x"),
            ("@stable", "@stable"),
            ("alias:stable", "@stable"),
        ] {
            let path = VendorIndex::path(repository, "db", &"1.0.0+a".parse().unwrap());
            assert_eq!(path, format!("vendor/{folder}/db/db-1.0.0+a.tgz"));
        }
    }
}
