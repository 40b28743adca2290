//! Reading a version's folder out of git, and refusing what can't go into an archive.

use std::collections::VecDeque;

use super::{
    objects::Objects,
    tree::{Mode, Node},
};
use crate::domain::{Files, Finding, ObjectId, Rule, files, limits};

/// A version's files, with symlinks replaced by what they point to.
#[derive(Debug, Default)]
pub(crate) struct Folder {
    pub(crate) files: Files,
    /// Entries that were left out, each under its own path, so that a package that ignores the
    /// path can ignore the fault too.
    pub(crate) faults: Vec<Finding>,
}

impl Folder {
    pub(crate) fn read(objects: &Objects, node: Node) -> Self {
        Self::read_only(objects, node, |_| true)
    }

    /// Reads only the files whose path is `wanted`.
    pub(crate) fn read_only(objects: &Objects, node: Node, wanted: fn(&str) -> bool) -> Self {
        let mut reader = Reader {
            objects,
            wanted,
            top: node.id,
            folder: Self::default(),
            entries: 0,
            bytes: 0,
            open: Vec::new(),
        };
        let result = match node.mode {
            Mode::Tree => reader.entry(node, "", ""),
            _ => Err(unsafe_path(
                "",
                "is a symlink or a submodule",
                "commit a real folder",
            )),
        };
        reader
            .folder
            .faults
            .extend(result.err().map(|fault| *fault));
        reader.folder
    }
}

type Fault = Box<Finding>;

struct Reader<'a> {
    objects: &'a Objects,
    wanted: fn(&str) -> bool,
    top: ObjectId,
    folder: Folder,
    entries: usize,
    bytes: usize,
    /// The real paths of the folders being read, to notice a symlink that leads back into one.
    open: Vec<String>,
}

impl Reader<'_> {
    /// Reads `node`, which lies at `real` and goes into the archive at `path`.
    fn entry(&mut self, node: Node, real: &str, path: &str) -> Result<(), Fault> {
        match node.mode {
            Mode::File | Mode::Executable if !(self.wanted)(path) => Ok(()),
            Mode::File | Mode::Executable => self.file(node.id, path),
            Mode::Tree if self.open.iter().any(|open| open == real) => Err(unsafe_path(
                path,
                "is a symlink to a folder above it",
                "delete the link",
            )),
            Mode::Tree => {
                self.open.push(real.to_owned());
                let result = self.tree(node.id, real, path);
                self.open.pop();
                result
            }
            Mode::Symlink => {
                let (target, real) = self.follow(real, path)?;
                self.entry(target, &real, path)
            }
            Mode::Submodule => Err(unsafe_path(
                path,
                "is a submodule",
                "commit its files instead",
            )),
        }
    }

    fn tree(&mut self, id: ObjectId, real: &str, path: &str) -> Result<(), Fault> {
        let tree = self.objects.tree(id).map_err(|error| error.finding(path))?;
        for (name, node) in tree.entries() {
            self.entries += 1;
            if self.entries > limits::VERSION_FILES {
                return Err(too_large("", format!("{} files", limits::VERSION_FILES)));
            }
            let text = String::from_utf8_lossy(name);
            let below = |parent: &str| match parent {
                "" => text.to_string(),
                _ => format!("{parent}/{text}"),
            };
            let path = below(path);
            let fault = match std::str::from_utf8(name) {
                Ok(name) if name.contains('/') => Some("has a name with a slash".to_owned()),
                Ok(_) => files::path_fault(&path),
                Err(_) => Some("is not UTF-8".to_owned()),
            };
            let result = match fault {
                Some(fault) => Err(unsafe_path(&path, &fault, "rename it")),
                None => self.entry(node, &below(real), &path),
            };
            match result {
                Err(fault) if fault.path.is_empty() => return Err(fault),
                other => self.folder.faults.extend(other.err().map(|fault| *fault)),
            }
        }
        Ok(())
    }

    fn file(&mut self, id: ObjectId, path: &str) -> Result<(), Fault> {
        let size = self.objects.size(id).map_err(|error| error.finding(path))?;
        if size > limits::FILE_BYTES {
            return Err(too_large(path, limits::size(limits::FILE_BYTES)));
        }
        self.bytes += size;
        if self.bytes > limits::VERSION_BYTES {
            return Err(too_large("", limits::size(limits::VERSION_BYTES)));
        }
        let blob = self.objects.blob(id).map_err(|error| error.finding(path))?;
        if size < 1024
            && blob
                .bytes()
                .starts_with(b"version https://git-lfs.github.com/spec/")
        {
            let help = "commit the file itself: untrack it with `git lfs untrack`";
            return Err(unsafe_path(path, "is a Git LFS pointer", help));
        }
        self.folder.files.insert(path.to_owned(), blob);
        Ok(())
    }

    /// Resolves `link` as a file system would, to a node and its real path.
    fn follow(&self, link: &str, path: &str) -> Result<(Node, String), Fault> {
        const MOST_HOPS: usize = 40;
        let broken =
            |what: &str| unsafe_path(path, what, "replace the link with a copy of its target");
        let escapes = || broken("is a symlink that leaves the version's folder");
        let dangles = || broken("is a symlink to nothing");
        let mut ahead: VecDeque<String> = link.split('/').map(str::to_owned).collect();
        let mut behind: Vec<(String, Node)> = Vec::new();
        let here = |behind: &[(String, Node)]| behind.last().map_or(Node::tree(self.top), |b| b.1);
        let mut hops = 0;
        while let Some(step) = ahead.pop_front() {
            if step == ".." {
                behind.pop().ok_or_else(escapes)?;
            } else if !step.is_empty() && step != "." {
                let tree = self.objects.tree(here(&behind).as_tree());
                let node = tree
                    .map_err(|e| e.finding(path))?
                    .get(&step)
                    .ok_or_else(dangles)?;
                if node.mode != Mode::Symlink {
                    behind.push((step, node));
                    continue;
                }
                hops += 1;
                let size = self.objects.size(node.id).map_err(|e| e.finding(path))?;
                if hops > MOST_HOPS || size > limits::PATH_BYTES {
                    return Err(dangles());
                }
                let target = self.objects.blob(node.id).map_err(|e| e.finding(path))?;
                let target = String::from_utf8_lossy(target.bytes());
                if target.starts_with('/') {
                    return Err(escapes());
                }
                target
                    .rsplit('/')
                    .for_each(|step| ahead.push_front(step.to_owned()));
            }
        }
        let steps: Vec<&str> = behind.iter().map(|(step, _)| step.as_str()).collect();
        Ok((here(&behind), steps.join("/")))
    }
}

fn unsafe_path(path: &str, fault: &str, help: &str) -> Fault {
    Box::new(Finding::new(
        Rule::PathUnsafe,
        path,
        format!("this path {fault}"),
        help,
    ))
}

fn too_large(path: &str, limit: String) -> Fault {
    let what = if path.is_empty() { "version" } else { "file" };
    let message = format!("this {what} is over the limit of {limit}");
    Box::new(Finding::new(
        Rule::TooLarge,
        path,
        message,
        "keep large data outside the package",
    ))
}
