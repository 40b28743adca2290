//! Embeds the dependencies of a chart that is read from a folder or an archive, rather than from
//! the registry.

use std::sync::Arc;

use charthouse_core::{Files, Kind, VersionId};

use super::{Contents, Validator};
use crate::{
    package::Requirement,
    registry::history::{CommittedVersion, Origin, TreeNode},
};

impl Validator<'_> {
    /// Pins `requirement` of the chart `id`, and adds a copy of the dependency to `files`. The
    /// error gives the reason and the fix.
    ///
    /// A chart that is committed to the registry gets the same copy as it has there. Any other
    /// chart gets the copy that it would have if it were committed now.
    pub(crate) fn embed_in_external_chart(
        &self,
        id: &VersionId,
        requirement: &mut Requirement,
        files: &mut Files,
    ) -> Result<(), String> {
        let as_if_committed_now = self.timeline.head_commit().map(|head| CommittedVersion {
            id: id.clone(),
            origin: Origin {
                folder: String::new(),
                tree: head.tree,
                commit: head.id,
                created: head.time,
                is_working: true,
            },
            node: TreeNode::tree(head.tree),
            commit_index: usize::MAX,
            visible_from: usize::MAX,
        });
        let mut message = "the registry is empty; add the dependency to it".to_owned();
        for committed in [
            self.timeline.version(id).map(Arc::as_ref),
            as_if_committed_now.as_ref(),
        ]
        .into_iter()
        .flatten()
        {
            let mut contents = Contents {
                kind: Kind::Helm,
                files: files.clone(),
                embeds: Default::default(),
            };
            let mut pinned = requirement.clone();
            match self.embed(committed, &mut pinned, &mut contents, &mut vec![id.clone()]) {
                Ok(()) => {
                    (*requirement, *files) = (pinned, contents.files);
                    return Ok(());
                }
                Err(error) => message = format!("{}; {}", error.reason, error.help),
            }
        }
        Err(message)
    }
}
