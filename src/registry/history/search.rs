//! Searches a repository without settings for charts outside the usual folders.
//!
//! These rules decide what is published, so a change to them must not alter any version that they
//! already find.

use charthouse_core::{Finding, Rule, limits};

use super::{
    layout::TYPES_FOLDER,
    objects::ObjectReadError,
    tree::{Tree, TreeNode},
    working::{Manifests, WorkingFolderScanner, WorkingFolderState},
};
use crate::package;

/// A folder with one of these names is not searched, and is not published if it is a chart.
const SKIPPED_NAMES: [&str; 19] = [
    "boilerplate",
    "doc",
    "docs",
    "example",
    "examples",
    "fixture",
    "fixtures",
    "node_modules",
    "scaffold",
    "skeleton",
    "starters",
    "template",
    "templates",
    "test",
    "testdata",
    "tests",
    "third-party",
    "third_party",
    "vendor",
];
/// A folder with one of these words in its name is not searched. It is published if it is a chart,
/// since real charts have names such as `load-test`.
const SKIPPED_WORDS: [&str; 15] = [
    "demo",
    "demos",
    "e2e",
    "example",
    "examples",
    "fixture",
    "fixtures",
    "sample",
    "samples",
    "test",
    "testcharts",
    "testdata",
    "tests",
    "tutorial",
    "tutorials",
];

/// Returns whether the search leaves out a folder called `name`, even if it is a chart.
pub(super) fn is_skipped_folder(name: &str) -> bool {
    name.starts_with(['.', '_']) || SKIPPED_NAMES.contains(&name.to_ascii_lowercase().as_str())
}

/// Returns whether `name` says that its folder has tests or examples.
pub(crate) fn has_skipped_word(name: &str) -> bool {
    (name.to_ascii_lowercase().split(['-', '_', '.', ' ']))
        .any(|word| SKIPPED_WORDS.contains(&word))
}

fn is_package(tree: &Tree) -> bool {
    package::working_manifests().any(|(file, _)| tree.get(file).is_some())
}

/// The charts that differ between two states of the registry's root.
#[derive(Default)]
pub(super) struct SearchResult {
    pub(super) changes: Vec<(String, WorkingFolderState)>,
    folder_count: usize,
}

impl SearchResult {
    /// Returns a finding if the search was cut short.
    pub(super) fn limit_finding(&self) -> Option<Finding> {
        (self.folder_count > limits::SEARCHED_FOLDERS).then(|| {
            let message = format!(
                "one commit changes more than the limit of {} folders, so not all of them were searched for charts",
                limits::SEARCHED_FOLDERS
            );
            let help = "run `charthouse init --source PATTERN` to say where the charts are";
            Finding::new(Rule::TooLarge, ".", message, help)
        })
    }
}

impl WorkingFolderScanner<'_> {
    /// Returns the charts at any depth that differ between `old` and `new`.
    pub(super) fn search(
        &mut self,
        old: Option<TreeNode>,
        new: Option<TreeNode>,
    ) -> Result<SearchResult, ObjectReadError> {
        let mut result = SearchResult::default();
        self.search_folder(&mut Vec::new(), [old, new], &mut result)?;
        result.changes.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(result)
    }

    fn search_folder(
        &mut self,
        path: &mut Vec<String>,
        nodes: [Option<TreeNode>; 2],
        result: &mut SearchResult,
    ) -> Result<(), ObjectReadError> {
        let [old_node, new_node] = nodes.map(|node| node.filter(|node| node.as_tree().is_some()));
        if old_node == new_node || result.folder_count > limits::SEARCHED_FOLDERS {
            return Ok(());
        }
        result.folder_count += 1;
        let mut trees = match self.comparer.trees(old_node, new_node) {
            Ok(trees) => trees,
            Err(error) => {
                let state = WorkingFolderState::Unreadable(error);
                result.changes.push((path.join("/"), state));
                return Ok(());
            }
        };
        if trees.iter().any(is_package) {
            let state = self.content(Manifests::WithoutReleaseLines, new_node);
            result.changes.push((path.join("/"), state));
        }
        if path.len() == limits::SEARCH_DEPTH
            || path.last().is_some_and(|name| has_skipped_word(name))
        {
            return Ok(());
        }
        // What is inside a package belongs to it, as a subchart does.
        for tree in trees.iter_mut().filter(|tree| is_package(tree)) {
            *tree = Tree::default();
        }
        for (name, old_node, new_node) in trees[0].differences(&trees[1]) {
            let name = String::from_utf8_lossy(name).into_owned();
            if !(is_skipped_folder(&name) || (path.is_empty() && name == TYPES_FOLDER)) {
                path.push(name);
                self.search_folder(path, [old_node, new_node], result)?;
                path.pop();
            }
        }
        Ok(())
    }
}
