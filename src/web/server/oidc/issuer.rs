//! Keeps one issuer's keys current. Each issuer has a thread of its own, so one that hangs holds up
//! nothing else.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Instant,
};

use arc_swap::ArcSwapOption;
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

use super::{
    key_set::KeySet,
    schedule::{MAX_KEY_HOURS, Schedule},
    source::{KeyLocation, KeySource},
};

/// What the threads of all issuers tell the requests.
#[derive(Default)]
pub(super) struct KeyEvents {
    generation: AtomicU64,
    /// Notified when a load has ended, whatever its result.
    pub(super) loaded: Notify,
}

impl KeyEvents {
    /// Returns a number that changes after any issuer's keys have changed.
    pub(super) fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }
}

/// Dropping this ends the issuer's thread.
pub(super) struct Issuer(Arc<Shared>);

struct Shared {
    source: KeySource,
    keys: ArcSwapOption<KeySet>,
    /// This is `None` once the issuer has been dropped.
    schedule: Mutex<Option<Schedule>>,
    rescheduled: Condvar,
    events: Arc<KeyEvents>,
}

impl Issuer {
    pub(super) fn start(source: KeySource, events: Arc<KeyEvents>) -> io::Result<Self> {
        let is_file = matches!(source.location, KeyLocation::File(_));
        let shared = Arc::new(Shared {
            source,
            keys: ArcSwapOption::empty(),
            schedule: Mutex::new(Some(Schedule::new(is_file, Instant::now()))),
            rescheduled: Condvar::new(),
            events,
        });
        let for_thread = shared.clone();
        (thread::Builder::new().name("issuer".into())).spawn(move || for_thread.run())?;
        Ok(Self(shared))
    }

    pub(super) fn source(&self) -> &KeySource {
        &self.0.source
    }

    pub(super) fn keys(&self) -> Option<Arc<KeySet>> {
        self.0.keys.load_full()
    }

    /// Asks for the keys to be read again, as soon as the rate limit allows.
    pub(super) fn request_load(&self) {
        if let Some(schedule) = &mut *self.0.schedule.lock() {
            let before = schedule.due();
            schedule.request(Instant::now());
            if schedule.due() != before {
                self.0.rescheduled.notify_one();
            }
        }
    }

    pub(super) fn is_loading(&self) -> bool {
        (self.0.schedule.lock().as_ref()).is_some_and(|plan| plan.is_loading(Instant::now()))
    }
}

impl Drop for Issuer {
    fn drop(&mut self) {
        *self.0.schedule.lock() = None;
        self.0.rescheduled.notify_one();
    }
}

impl Shared {
    fn run(&self) {
        let issuer = self.source.issuer.as_str();
        let mut last_error = None;
        while self.wait_until_due() {
            let error = match self.source.load() {
                Ok(set) => {
                    if last_error.is_some() || self.keys.load().as_deref() != Some(&set) {
                        let (keys, unusable) = (set.keys.len(), set.unusable);
                        self.replace_keys(Some(set));
                        tracing::info!(issuer, keys, unusable, "read the issuer's keys");
                    }
                    None
                }
                Err(error) => Some(format!("{error:#}")),
            };
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                match self.keys.load().is_some() {
                    true => tracing::warn!(
                        issuer,
                        "keeping the issuer's last keys for up to {MAX_KEY_HOURS} hours: {error}"
                    ),
                    false => tracing::error!(issuer, "can't read the issuer's keys: {error}"),
                }
            }
            let are_keys_too_old = self.schedule.lock().as_mut().is_some_and(|schedule| {
                schedule.record(error.is_none(), Instant::now());
                schedule.are_keys_too_old(Instant::now())
            });
            if are_keys_too_old && self.keys.load().is_some() {
                self.replace_keys(None);
                tracing::error!(
                    issuer,
                    "the issuer's keys could not be read for {MAX_KEY_HOURS} hours, so its tokens are now refused"
                );
            }
            last_error = error;
            self.events.loaded.notify_waiters();
        }
    }

    /// Returns false if the issuer has been dropped.
    fn wait_until_due(&self) -> bool {
        let mut schedule = self.schedule.lock();
        while let Some(due) = schedule.as_ref().map(Schedule::due) {
            if due <= Instant::now() {
                return true;
            }
            self.rescheduled.wait_until(&mut schedule, due);
        }
        false
    }

    fn replace_keys(&self, keys: Option<KeySet>) {
        self.keys.store(keys.map(Arc::new));
        self.events.generation.fetch_add(1, Ordering::Release);
    }
}
