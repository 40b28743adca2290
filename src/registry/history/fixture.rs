//! Builds histories in memory, for unit tests.

use std::collections::BTreeMap;

use git2::ObjectType;

use super::{FileMode, Objects, SourceHead, Timeline, TreeNode};

/// A branch whose objects exist only in memory.
pub(crate) struct TestHistory {
    pub(crate) head: SourceHead,
    files: BTreeMap<String, String>,
}

impl TestHistory {
    pub(crate) fn new() -> Self {
        let head = SourceHead {
            objects: Objects::new(Vec::new()),
            commit: None,
            branch: None,
            root: String::new(),
        };
        Self {
            head,
            files: BTreeMap::new(),
        }
    }

    pub(crate) fn write(&mut self, path: &str, text: &str) -> &mut Self {
        self.files.insert(path.to_owned(), text.to_owned());
        self
    }

    /// Writes the version folder of a chart, with `extra` at the end of its manifest.
    pub(crate) fn chart(&mut self, name: &str, version: &str, extra: &str) -> &mut Self {
        let manifest = format!("apiVersion: v2\nname: {name}\nversion: {version}\n{extra}");
        self.write(&format!("types/{name}/{version}/Chart.yaml"), &manifest)
    }

    pub(crate) fn commit(&mut self) {
        let files = (self.files.iter()).map(|(path, text)| (path.as_str(), text.as_str()));
        let tree = self.tree(files.collect());
        let commit = self.head.objects.put_commit(tree.id, self.head.commit, 0);
        self.head.commit = Some(commit.unwrap());
    }

    pub(crate) fn timeline(&self) -> Timeline {
        let mut timeline = Timeline::new("");
        timeline
            .advance(&self.head.objects, self.head.commit.unwrap())
            .unwrap();
        timeline
    }

    fn tree(&self, files: Vec<(&str, &str)>) -> TreeNode {
        let objects = &self.head.objects;
        let (mut entries, mut folders) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (path, text) in files {
            if let Some((folder, rest)) = path.split_once('/') {
                folders.entry(folder).or_default().push((rest, text));
            } else {
                let id = objects
                    .put(ObjectType::Blob, text.to_owned().into())
                    .unwrap();
                entries.push((
                    path.into(),
                    TreeNode {
                        mode: FileMode::File,
                        id,
                    },
                ));
            }
        }
        entries.extend((folders.into_iter()).map(|(name, files)| (name.into(), self.tree(files))));
        objects.put_tree(entries).unwrap()
    }
}
