//! The part of the replay that follows working folders.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Gap, Step, Timeline};
use crate::{
    domain::Name,
    history::{
        tree::Node,
        type_history::Moment,
        working::{Content, Pattern, Scanner},
    },
};

impl Timeline {
    /// The `sources` that would keep every version, if nothing says where packages are. They may
    /// add some: only an assumed `*/*` leaves charts out.
    pub(crate) fn assumed(&self) -> Option<Vec<String>> {
        let mut used: Vec<String> = Vec::new();
        for landing in self.landings().take_while(|_| !self.is_declared) {
            let first = self
                .sources
                .iter()
                .find(|it| it.covers(&landing.origin.folder));
            used.extend(
                first
                    .map(|it| it.text.clone())
                    .filter(|text| !used.contains(text)),
            );
        }
        Some(used).filter(|used| !used.is_empty())
    }

    pub(super) fn root_before(&self, seq: usize) -> Option<Node> {
        self.steps[self.first..seq].last()?.root
    }

    /// Lands what the earlier commits had under those of `sources` that are new.
    pub(super) fn take_in_sources(
        &mut self,
        scanner: &mut Scanner<'_>,
        touched: &mut BTreeSet<Name>,
    ) -> Result<()> {
        let unseen = self
            .settings
            .sources
            .iter()
            .filter(|text| !self.sources.iter().any(|it| it.text == **text));
        let new: Vec<Pattern> = unseen.filter_map(|text| Pattern::parse(text)).collect();
        let known_at = self.steps.len();
        for seq in (self.first..known_at).take_while(|_| !new.is_empty()) {
            let Step { commit, root } = self.steps[seq].clone();
            let working = scanner.changes(&new, self.root_before(seq), root)?;
            self.set_working(
                working,
                Moment {
                    commit: &commit,
                    seq,
                    known_at,
                },
                touched,
            );
        }
        self.sources.extend(new);
        Ok(())
    }

    pub(super) fn set_working(
        &mut self,
        changes: Vec<(String, Content)>,
        moment: Moment<'_>,
        touched: &mut BTreeSet<Name>,
    ) {
        for (path, content) in changes {
            self.strays.remove(&path);
            if let Some(name) = self.working.remove(&path) {
                self.touch(&name, touched).drop_working(&path);
            }
            match content {
                Content::Version(id, node) => {
                    self.working.insert(path.clone(), id.name.clone());
                    self.touch(&id.name, touched)
                        .set_working(id, &path, node, moment);
                }
                Content::Nameless(fault) => {
                    drop(self.strays.insert(path.clone(), fault.within(&path)))
                }
                Content::Unreadable(cause) => {
                    let seq = moment.seq;
                    let gap = self.gaps.entry(path).or_insert(Gap { seq, cause });
                    gap.seq = gap.seq.min(seq);
                }
                Content::Nothing => {}
            }
        }
    }
}
