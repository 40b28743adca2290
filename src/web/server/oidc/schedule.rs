//! Decides when an issuer's keys are read again, and how long they outlast an outage.

use std::time::{Duration, Instant};

/// How often keys are downloaded. A key that the issuer has retired works for at most this long.
const DOWNLOAD_INTERVAL: Duration = Duration::from_secs(5 * 60);
const FILE_INTERVAL: Duration = Duration::from_secs(1);
/// The shortest time between two loads that tokens ask for, and the time until a failed one is
/// tried again.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// How long the last keys stay in use while they can't be read again.
pub(super) const MAX_KEY_HOURS: u64 = 24;

pub(super) struct Schedule {
    interval: Duration,
    /// When the next load is due. It stays in the past until that load has ended.
    due: Instant,
    last_requested: Option<Instant>,
    last_success: Option<Instant>,
    is_failing: bool,
}

impl Schedule {
    pub(super) fn new(is_file: bool, now: Instant) -> Self {
        Self {
            interval: if is_file {
                FILE_INTERVAL
            } else {
                DOWNLOAD_INTERVAL
            },
            due: now,
            last_requested: None,
            last_success: None,
            is_failing: false,
        }
    }

    pub(super) fn due(&self) -> Instant {
        self.due
    }

    /// Asks for a load as soon as the rate limit allows, because a token has an unknown key.
    pub(super) fn request(&mut self, now: Instant) {
        let allowed = (self.last_requested).map_or(now, |last| now.max(last + RETRY_INTERVAL));
        // A load that is already planned for the future must not be put off by more requests.
        let is_planned = self.last_requested.is_some_and(|last| last > now);
        if !self.is_failing && !is_planned && allowed < self.due {
            (self.due, self.last_requested) = (allowed, Some(allowed));
        }
    }

    /// Returns whether a load is under way that is worth waiting for. After a failure none is.
    pub(super) fn is_loading(&self, now: Instant) -> bool {
        self.due <= now && !self.is_failing
    }

    pub(super) fn record(&mut self, has_succeeded: bool, now: Instant) {
        self.is_failing = !has_succeeded;
        if has_succeeded {
            (self.due, self.last_success) = (now + self.interval, Some(now));
        } else {
            self.due = now + self.interval.min(RETRY_INTERVAL);
        }
    }

    pub(super) fn are_keys_too_old(&self, now: Instant) -> bool {
        (self.last_success).is_some_and(|last| now - last >= Duration::from_hours(MAX_KEY_HOURS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the seconds at which the keys are loaded, if each load succeeds at once.
    fn loads(seconds: u64, has_unknown_key: impl Fn(u64) -> bool) -> Vec<u64> {
        let start = Instant::now();
        let mut schedule = Schedule::new(false, start);
        let is_loaded = |&second: &u64| {
            let now = start + Duration::from_secs(second);
            if has_unknown_key(second) {
                schedule.request(now);
            }
            let is_due = schedule.due() <= now;
            if is_due {
                schedule.record(true, now);
            }
            is_due
        };
        (0..seconds).filter(is_loaded).collect()
    }

    #[test]
    fn keys_are_loaded_regularly_and_for_unknown_keys_at_a_limited_rate() {
        assert_eq!(loads(700, |_| false), [0, 300, 600]);
        assert_eq!(loads(40, |_| true), [0, 1, 11, 21, 31]);
        assert_eq!(loads(400, |at| at == 5 || at == 7), [0, 5, 15, 315]);
    }

    #[test]
    fn keys_outlast_an_outage_for_a_day_and_nobody_waits_for_a_failing_issuer() {
        let start = Instant::now();
        let mut schedule = Schedule::new(false, start);
        assert!(schedule.is_loading(start));
        schedule.record(true, start);

        let later = start + Duration::from_hours(23);
        schedule.record(false, later);
        schedule.request(later);
        assert_eq!(schedule.due(), later + RETRY_INTERVAL);
        assert!(!schedule.is_loading(schedule.due()));
        assert!(!schedule.are_keys_too_old(later));

        let next_day = start + Duration::from_hours(24);
        assert!(schedule.are_keys_too_old(next_day));
        schedule.record(true, next_day);
        assert!(!schedule.are_keys_too_old(next_day));
    }
}
