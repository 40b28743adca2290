//! The dependencies of a chart that is read from a folder or an archive, and not from the registry.

use super::{Contents, Judge};
use crate::{
    domain::{Files, Kind, VersionId},
    history::{Landing, Node, Origin},
    package::Requirement,
};

impl Judge<'_> {
    /// Pins `requirement` of the chart `id`, and adds the copy to its `files`. An error is the
    /// reason and the fix.
    ///
    /// A chart that has landed gets the copy that it has in the registry. Any other gets the one
    /// that it would have if it landed now.
    pub(crate) fn embed_outside(
        &self,
        id: &VersionId,
        requirement: &mut Requirement,
        files: &mut Files,
    ) -> Result<(), String> {
        let now = self.timeline.tip().map(|tip| Landing {
            id: id.clone(),
            origin: Origin {
                folder: String::new(),
                tree: tip.tree,
                commit: tip.id,
                created: tip.time,
                is_working: true,
            },
            node: Node::tree(tip.tree),
            seq: usize::MAX,
            known_at: usize::MAX,
        });
        let mut why = "the registry is empty; add the dependency to it".to_owned();
        for landing in [self.timeline.landing(id).map(|it| &**it), now.as_ref()]
            .into_iter()
            .flatten()
        {
            let mut contents = Contents {
                kind: Kind::Helm,
                files: files.clone(),
                embeds: Default::default(),
            };
            let mut pinned = requirement.clone();
            match self.embed(landing, &mut pinned, &mut contents, &mut vec![id.clone()]) {
                Ok(()) => {
                    (*requirement, *files) = (pinned, contents.files);
                    return Ok(());
                }
                Err(obstacle) => why = format!("{}; {}", obstacle.reason, obstacle.help),
            }
        }
        Err(why)
    }
}
