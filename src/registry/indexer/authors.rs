//! Adds authors to the stored records that have none, such as those of an earlier release.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::registry::{
    history::{AuthorReader, Objects, Timeline},
    store::{Record, Store},
};

/// A commit that is no longer in history is not read, since whether git still has it differs
/// between replicas.
pub(super) fn fill_in(store: &mut Store, objects: &Objects, timeline: &Timeline) -> Result<()> {
    let lacks_authors =
        |record: &&Arc<Record>| record.authorship.is_none() && record.archive().is_some();
    let records: Vec<_> = store.all().filter(lacks_authors).collect();
    let reader = AuthorReader::new(objects, timeline.root());
    let amended = records.into_par_iter().filter_map(|record| {
        let origin = record.origin.as_ref()?;
        (timeline.version(&record.id)?.with_replaced())
            .find(|committed| committed.origin.commit == origin.commit)?;
        Some(Arc::new(Record {
            authorship: Some(reader.read(&record.id, origin)?),
            ..Record::clone(record)
        }))
    });
    let amended = amended.collect();
    store.record(amended)
}
