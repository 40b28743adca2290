//! Some versions, with all that they depend on, as one file.

use std::collections::HashSet;

use super::{Api, Code, Problem};
use crate::{
    bundle::{Item, Manifest, Resolved},
    domain::{Reference, VersionId, limits},
    store::Damaged,
};

impl Api<'_> {
    pub(crate) fn bundle(self, references: &[Reference]) -> Result<Vec<u8>, Problem> {
        let manifest = self.manifest(references)?;
        let failed = |error: anyhow::Error| match error.downcast::<Damaged>() {
            Ok(damaged) => damaged.into(),
            Err(error) => Problem::new(Code::Internal, error),
        };
        if manifest.size().map_err(failed)? > limits::BUNDLE_BYTES as u64 {
            return Err(over(&limits::size(limits::BUNDLE_BYTES)));
        }
        manifest.pack(self.snapshot).map_err(failed)
    }

    fn manifest(self, references: &[Reference]) -> Result<Manifest, Problem> {
        if references.len() > limits::BUNDLE_REFERENCES {
            return Err(over(&format!("{} references", limits::BUNDLE_REFERENCES)));
        }
        let mut resolved = Vec::new();
        for reference in references {
            let id = self.find(reference)?.record.id.clone();
            let mut reference = reference.clone();
            reference.registry = None;
            resolved.push(Resolved { reference, id });
        }
        let mut wanted: Vec<VersionId> = resolved.iter().map(|it| it.id.clone()).collect();
        let (mut seen, mut items) = (HashSet::new(), Vec::new());
        while let Some(id) = wanted.pop() {
            if !seen.insert(id.clone()) {
                continue;
            }
            if seen.len() > limits::BUNDLE_VERSIONS {
                return Err(over(&format!("{} versions", limits::BUNDLE_VERSIONS)));
            }
            let entry = self.entry(&id.name, &id.version)?;
            let release = self.release(entry)?;
            let mut dependencies = self.dependencies(entry).into_iter();
            if let Some(problem) = dependencies.find_map(|it| it.problem) {
                return Err(problem);
            }
            let below = self.snapshot.closure(entry).into_iter();
            wanted.extend(below.filter_map(|edge| Some(edge.target?.record.id.clone())));
            wanted.extend(release.embeds.iter().cloned());
            items.push(Item::new(entry, release));
        }
        Ok(Manifest::new(self.snapshot, resolved, items))
    }
}

fn over(limit: &str) -> Problem {
    let detail = format!("the bundle is over the limit of {limit}; make several smaller ones");
    Problem::new(Code::InvalidRequest, detail)
}
