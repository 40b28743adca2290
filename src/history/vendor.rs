//! `vendor/`: other publishers' charts, at `vendor/<upstream>/<name>/<name>-<version>.tgz`.

use std::collections::{BTreeMap, HashSet};

use super::{
    objects::{Objects, Unreadable},
    tree::Node,
};
use crate::domain::{Finding, ObjectId, Rule, Version, comparable_url, limits};

pub(crate) const VENDOR: &str = "vendor";

/// The first archive that was vendored under an upstream, a name and a version. It is the one for good.
#[derive(Clone, Debug)]
pub(crate) struct Vendored {
    pub(crate) path: String,
    pub(crate) name: String,
    pub(crate) version: Version,
    pub(crate) node: Node,
    /// The place of its commit in first-parent history.
    pub(crate) seq: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Vendor {
    /// By the folder of a chart.
    landed: BTreeMap<String, BTreeMap<Version, Vendored>>,
    /// The archives that are there now, by path.
    present: BTreeMap<String, Node>,
    /// How many commits changed more files here than are read.
    commits_over_limit: usize,
    /// One of the archives that they left unread, for as long as any is there.
    unread: Option<String>,
}

/// Compares `vendor/` with the archives that were read.
struct Comparison<'a> {
    objects: &'a Objects,
    read: &'a BTreeMap<String, Node>,
    /// The archives that are in both.
    found: BTreeMap<String, Node>,
    /// A few trees can name billions of files, so one without an archive is opened only once.
    without_archives: HashSet<ObjectId>,
}

impl Comparison<'_> {
    /// The first archive at or below `path` that was not read.
    fn first_unread(&mut self, path: &str, node: Node) -> Result<Option<String>, Unreadable> {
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

/// The folder for the chart `name` of `repository`, as a manifest spells that.
fn folder(repository: &str, name: &str) -> String {
    let upstream = match repository.strip_prefix("alias:") {
        Some(alias) => format!("@{alias}"),
        None => comparable_url(repository.split(['?', '#']).next().unwrap_or_default()),
    };
    let (host, path) = upstream.split_once('/').unwrap_or((&upstream, ""));
    let host = host
        .rsplit_once('@')
        .filter(|(user, _)| !user.is_empty())
        .map_or(host, |(_, host)| host);
    let steps = [host]
        .into_iter()
        .chain(path.split('/'))
        .chain([name])
        .filter(|step| !step.is_empty());
    steps.fold(VENDOR.to_owned(), |folder, step| {
        format!("{folder}/{}", portable(step))
    })
}

/// `step` as a name that every file system takes, and that is neither hidden nor `..`.
fn portable(step: &str) -> String {
    let keeps =
        |index, c: char| c.is_ascii_alphanumeric() || "_-@".contains(c) || (c == '.' && index > 0);
    step.chars()
        .enumerate()
        .map(|(index, c)| if keeps(index, c) { c } else { '_' })
        .collect()
}

/// The folder, the chart's name and the version that a path in `vendor/` stands for.
fn parse(path: &str) -> Option<(&str, &str, Version)> {
    let (folder, file) = path.rsplit_once('/')?;
    let (_, name) = folder.rsplit_once('/')?;
    let version = file
        .strip_prefix(name)?
        .strip_prefix('-')?
        .strip_suffix(".tgz")?;
    Some((folder, name, Version::parse_loosely(version).ok()?))
}

impl Vendor {
    /// Where a version of the chart `name` of `repository` belongs, from the registry's root.
    pub(crate) fn path(repository: &str, name: &str, version: &Version) -> String {
        format!(
            "{}/{}-{version}.tgz",
            folder(repository, name),
            portable(name)
        )
    }

    pub(super) fn set(&mut self, path: String, node: Option<Node>, seq: usize) {
        let Some(node) = node else {
            self.present.remove(&path);
            return;
        };
        if let Some((folder, name, version)) = parse(&path) {
            let first = Vendored {
                path: path.clone(),
                name: name.to_owned(),
                version: version.clone(),
                node,
                seq,
            };
            self.landed
                .entry(folder.to_owned())
                .or_default()
                .entry(version)
                .or_insert(first);
        }
        self.present.insert(path, node);
    }

    /// Ends a commit that left `vendor/` as `node`. `is_whole` says whether all its changes were set.
    pub(super) fn look_for_unread(
        &mut self,
        objects: &Objects,
        node: Option<Node>,
        is_whole: bool,
    ) -> Result<(), Unreadable> {
        if is_whole && self.unread.is_none() {
            return Ok(());
        }
        let mut comparison = Comparison {
            objects,
            read: &self.present,
            found: BTreeMap::new(),
            without_archives: HashSet::new(),
        };
        let unread = node.map(|node| comparison.first_unread(VENDOR, node));
        self.unread = unread.transpose()?.flatten();
        self.commits_over_limit += usize::from(!is_whole);
        if self.unread.is_none() {
            // Deletions may have gone unread too.
            self.present = comparison.found;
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
        Some(Finding::new(Rule::VendorInvalid, VENDOR, message, help))
    }

    /// Every version of one chart that was ever vendored, lowest first.
    pub(crate) fn versions(
        &self,
        repository: &str,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = &Vendored> {
        self.landed
            .get(&folder(repository, name))
            .into_iter()
            .flat_map(BTreeMap::values)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Vendored> {
        self.landed.values().flat_map(BTreeMap::values)
    }

    /// The archives that are not what was first vendored under their name, have no such name, or were not read.
    pub(super) fn findings(&self) -> impl Iterator<Item = Finding> {
        self.present.iter().filter_map(|(path, node)| {
            let Some((folder, name, version)) = parse(path) else {
                let message = "this archive is not at vendor/<upstream>/<name>/<name>-<version>.tgz, so it is not used";
                return Some(Finding::new(Rule::VendorInvalid, path, message, "delete it, and run `charthouse vendor`"));
            };
            (self.landed.get(folder)?.get(&version)?.node.id != node.id).then(|| {
                let message = format!("{name} {version} was vendored before with other bytes, and those stay in use");
                Finding::new(Rule::VendorMutated, path, message, "put the file back as it was, or depend on another version")
            })
        }).chain(self.unread_finding())
    }
}

#[cfg(test)]
mod tests {
    use super::Vendor;

    #[test]
    fn each_upstream_has_a_folder_that_stays_inside_vendor() {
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
            let path = Vendor::path(repository, "db", &"1.0.0+a".parse().unwrap());
            assert_eq!(path, format!("vendor/{folder}/db/db-1.0.0+a.tgz"));
        }
    }
}
