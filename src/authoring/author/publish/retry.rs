//! Decides whether and when a failed push is tried again.
//!
//! A host words a lost race in many ways, and may word it like a refusal. So the evidence is the
//! branch itself: if it has moved since the commit was made, another push came first.

use std::{
    thread,
    time::{Duration, Instant},
};

use charthouse_core::ObjectId;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// A push also fails while another one has the branch locked and has not moved it yet, so one
/// failure on a branch that stays in place does not prove a refusal.
const MAX_FAILURES_IN_PLACE: usize = 3;

/// Why no further push is tried.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum GiveUp {
    /// Pushes fail although the branch does not move.
    Refused,
    /// Other pushes came first until the time ran out.
    OutOfTime,
}

pub(super) struct Retries {
    started: Instant,
    time_limit: Duration,
    /// The head that each failed push started from.
    failed_on: Vec<Option<ObjectId>>,
}

impl Retries {
    pub(super) fn new(time_limit: Duration) -> Self {
        Self {
            started: Instant::now(),
            time_limit,
            failed_on: Vec::new(),
        }
    }

    pub(super) fn failures(&self) -> usize {
        self.failed_on.len()
    }

    /// Records that a push on top of `head` failed, and waits for a random time that grows with
    /// each failure, so that competing runs spread out.
    pub(super) fn wait_after_failure(&mut self, head: Option<ObjectId>) {
        let factor = 2_u32.saturating_pow(self.failures().try_into().unwrap_or(u32::MAX));
        let longest = FIRST_PAUSE.saturating_mul(factor).min(LONGEST_PAUSE);
        self.failed_on.push(head);
        thread::sleep(longest.mul_f64(0.25 + 0.75 * fastrand::f64()));
    }

    /// Returns why not to push on top of `head`, if there is a reason.
    pub(super) fn reason_to_give_up(&self, head: Option<ObjectId>) -> Option<GiveUp> {
        let in_place = (self.failed_on.iter().rev()).take_while(|failed| **failed == head);
        let is_late = self.failures() > 0 && self.started.elapsed() > self.time_limit;
        match in_place.count() {
            MAX_FAILURES_IN_PLACE.. => Some(GiveUp::Refused),
            1.. if is_late => Some(GiveUp::Refused),
            _ => is_late.then_some(GiveUp::OutOfTime),
        }
    }
}
