//! Lets identical concurrent requests share one computation, and limits the memory used by
//! responses that clients haven't finished reading.

use std::{collections::HashMap, sync::Arc};

use actix_web::http::StatusCode;
use bytes::Bytes;
use charthouse_core::limits;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::api::{Problem, ProblemCode};

/// A response up to this size takes less memory than its connection, so it isn't counted.
const SMALL_BODY_BYTES: usize = 16 * 1024;

/// The result that a computation sends to each waiting request.
#[derive(Clone)]
pub(super) struct SharedResponse {
    pub(super) status: StatusCode,
    pub(super) body: Bytes,
}

impl From<Bytes> for SharedResponse {
    fn from(body: Bytes) -> Self {
        let status = StatusCode::OK;
        Self { status, body }
    }
}

type Outcome = Option<Result<SharedResponse, Problem>>;

/// The queued and running computations, by a key that covers everything their result depends on.
#[derive(Default)]
pub(super) struct InFlight(Mutex<HashMap<String, watch::Sender<Outcome>>>);

/// A handle for the task that computes one result. After it is dropped, an identical request starts
/// a new computation.
pub(super) struct Computation {
    in_flight: Arc<InFlight>,
    /// The key in `in_flight`, or `None` if the computation is not shared.
    key: Option<String>,
    outcome: watch::Sender<Outcome>,
}

impl InFlight {
    /// Waits for the result of the computation with `key`. If none is in flight, creates one and
    /// passes it to `start`.
    pub(super) async fn join(
        self: &Arc<Self>,
        key: Option<String>,
        start: impl FnOnce(Computation),
    ) -> Result<SharedResponse, Problem> {
        let (outcome, mut receiver) = watch::channel(None);
        let existing = key.as_ref().and_then(|key| {
            let mut in_flight = self.0.lock();
            let existing = in_flight.get(key).map(watch::Sender::subscribe);
            if existing.is_none() {
                in_flight.insert(key.clone(), outcome.clone());
            }
            existing
        });
        match existing {
            Some(existing) => receiver = existing,
            None => start(Computation {
                in_flight: self.clone(),
                key,
                outcome,
            }),
        }
        let received = receiver.wait_for(Option::is_some).await;
        let interrupted = || {
            Err(Problem::new(
                ProblemCode::Internal,
                "the work for this request was interrupted",
            ))
        };
        received
            .ok()
            .and_then(|outcome| outcome.clone())
            .unwrap_or_else(interrupted)
    }
}

impl Computation {
    /// Returns `None` if every client that was waiting for the result has disconnected.
    pub(super) fn unless_abandoned(mut self) -> Option<Self> {
        let mut in_flight = self.in_flight.0.lock();
        if self.outcome.is_closed() {
            // The key is removed under the same lock, so that no request can join after the check.
            self.key.take().and_then(|key| in_flight.remove(&key));
            return None;
        }
        drop(in_flight);
        Some(self)
    }

    pub(super) fn finish(self, outcome: Result<SharedResponse, Problem>) {
        self.outcome.send_replace(Some(outcome));
    }
}

impl Drop for Computation {
    fn drop(&mut self) {
        if let Some(key) = &self.key {
            self.in_flight.0.lock().remove(key);
        }
    }
}

/// The memory budget for responses that have been computed but not yet fully sent.
pub(super) struct ResponseBudget(Arc<Semaphore>);

struct ChargedBytes {
    bytes: Bytes,
    _permit: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for ChargedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Default for ResponseBudget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(limits::UNSENT_BYTES)))
    }
}

impl ResponseBudget {
    /// Charges `bytes` to the budget until the last clone of the returned value is dropped.
    pub(super) fn charge(&self, bytes: Bytes) -> Result<Bytes, Problem> {
        if bytes.len() <= SMALL_BODY_BYTES {
            return Ok(bytes);
        }
        let size = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        let _permit = self.0.clone().try_acquire_many_owned(size).map_err(|_| {
            let limit = limits::format_size(limits::UNSENT_BYTES);
            let detail = format!(
                "the responses waiting to be sent are over the limit of {limit}; try again"
            );
            Problem::new(ProblemCode::Busy, detail)
        })?;
        Ok(Bytes::from_owner(ChargedBytes { bytes, _permit }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_is_charged_until_its_last_clone_is_dropped() {
        let response_budget = ResponseBudget::default();
        let quarter = Bytes::from(vec![0; limits::UNSENT_BYTES / 4]);
        let mut charged =
            Vec::from([(); 4].map(|()| response_budget.charge(quarter.clone()).unwrap()));
        let copy = charged.pop().unwrap().slice(1..);
        assert_eq!(
            response_budget.charge(quarter.clone()).unwrap_err().code,
            ProblemCode::Busy
        );
        assert_eq!(response_budget.charge("short".into()).unwrap(), "short");
        drop(copy);
        assert_eq!(
            response_budget.charge(quarter.clone()).unwrap().len(),
            quarter.len()
        );
    }
}
