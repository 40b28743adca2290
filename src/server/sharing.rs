//! Equal requests share one computation, and the answers that wait to be read share a memory limit.

use std::{collections::HashMap, sync::Arc};

use actix_web::http::StatusCode;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::{
    api::{Code, Problem},
    domain::limits,
};

/// An answer this short costs less than the connection that it waits in.
const SHORT_BYTES: usize = 16 * 1024;

/// What a computation gives each request that waits for it.
#[derive(Clone)]
pub(super) struct Computed {
    pub(super) status: StatusCode,
    pub(super) body: Bytes,
}

impl From<Bytes> for Computed {
    fn from(body: Bytes) -> Self {
        let status = StatusCode::OK;
        Self { status, body }
    }
}

type Outcome = Option<Result<Computed, Problem>>;

/// The computations that wait or run, by all that their answer depends on.
#[derive(Default)]
pub(super) struct InFlight(Mutex<HashMap<String, watch::Sender<Outcome>>>);

/// The duty to compute one answer. Once it is dropped, an equal request starts anew.
pub(super) struct Computation {
    all: Arc<InFlight>,
    /// `None` if no other request may join.
    key: Option<String>,
    outcome: watch::Sender<Outcome>,
}

impl InFlight {
    /// Waits for the computation of `key`. If there is none, `start` is given a new one.
    pub(super) async fn join(
        self: &Arc<Self>,
        key: Option<String>,
        start: impl FnOnce(Computation),
    ) -> Result<Computed, Problem> {
        let (outcome, mut answer) = watch::channel(None);
        let known = key.as_ref().and_then(|key| {
            let mut all = self.0.lock();
            let known = all.get(key).map(watch::Sender::subscribe);
            if known.is_none() {
                all.insert(key.clone(), outcome.clone());
            }
            known
        });
        match known {
            Some(known) => answer = known,
            None => start(Computation {
                all: self.clone(),
                key,
                outcome,
            }),
        }
        let answer = answer.wait_for(Option::is_some).await;
        let broke_off = || Err(Problem::new(Code::Internal, "the work broke off"));
        answer
            .ok()
            .and_then(|it| it.clone())
            .unwrap_or_else(broke_off)
    }
}

impl Computation {
    /// `None` if every client that asked for it has left.
    pub(super) fn unless_abandoned(mut self) -> Option<Self> {
        let mut all = self.all.0.lock();
        if self.outcome.is_closed() {
            // Under the same lock, so that nobody joins in between.
            self.key.take().and_then(|key| all.remove(&key));
            return None;
        }
        drop(all);
        Some(self)
    }

    pub(super) fn finish(self, outcome: Result<Computed, Problem>) {
        self.outcome.send_replace(Some(outcome));
    }
}

impl Drop for Computation {
    fn drop(&mut self) {
        if let Some(key) = &self.key {
            self.all.0.lock().remove(key);
        }
    }
}

/// The memory for answers that were computed and have not been read to their end.
pub(super) struct Unsent(Arc<Semaphore>);

struct Counted {
    bytes: Bytes,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Default for Unsent {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(limits::UNSENT_BYTES)))
    }
}

impl Unsent {
    /// `bytes`, which count against the limit until their last copy is dropped.
    pub(super) fn count(&self, bytes: Bytes) -> Result<Bytes, Problem> {
        if bytes.len() <= SHORT_BYTES {
            return Ok(bytes);
        }
        let size = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        let _room = self.0.clone().try_acquire_many_owned(size).map_err(|_| {
            let limit = limits::size(limits::UNSENT_BYTES);
            let detail = format!(
                "the answers that wait to be read are over the limit of {limit}; try again"
            );
            Problem::new(Code::Busy, detail)
        })?;
        Ok(Bytes::from_owner(Counted { bytes, _room }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_takes_room_until_its_last_copy_is_dropped() {
        let unsent = Unsent::default();
        let quarter = Bytes::from(vec![0; limits::UNSENT_BYTES / 4]);
        let mut held = Vec::from([(); 4].map(|()| unsent.count(quarter.clone()).unwrap()));
        let copy = held.pop().unwrap().slice(1..);
        assert_eq!(&*unsent.count(quarter.clone()).unwrap_err().code, "busy");
        assert_eq!(unsent.count("short".into()).unwrap(), "short");
        drop(copy);
        assert_eq!(unsent.count(quarter.clone()).unwrap().len(), quarter.len());
    }
}
