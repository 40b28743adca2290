//! The thread that keeps the snapshot up with the source.

use std::{
    collections::HashSet,
    fs::{self, OpenOptions},
    io::Write,
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use parking_lot::{Condvar, Mutex};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::oneshot;

use super::{App, Feed};
use crate::{
    api::SyncStatus,
    domain::Timestamp,
    history::{FetchFailed, Source},
    indexer::Indexer,
    snapshot::Snapshot,
};

/// Between attempts on a remote that keeps failing.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// A shorter one has left too little memory behind to be worth collecting.
const LONG_SYNC: Duration = Duration::from_millis(100);

/// How long a start waits to learn of new removals, before it serves what is stored.
const FIRST_LOOK: Duration = Duration::from_secs(5);

/// A source on this machine is polled too often for each sync to be noted on the disk.
const BETWEEN_NOTES: Duration = Duration::from_secs(60);

/// What requests may know of the thread, and ask of it.
#[derive(Default)]
pub(super) struct Progress {
    is_ready: AtomicBool,
    pub(super) syncs: Counter,
    status: Mutex<SyncStatus>,
    is_wanted: Mutex<bool>,
    wake: Condvar,
    /// Whether the source was searched for new removals since the start, or could not be.
    has_looked: Mutex<bool>,
    looked: Condvar,
}

impl Progress {
    pub(super) fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Acquire)
    }

    pub(super) fn status(&self) -> SyncStatus {
        let mut status = self.status.lock().clone();
        let age = |it: Timestamp| u64::try_from(Timestamp::now().seconds() - it.seconds());
        status.seconds_since_sync = status.last_sync.map(|it| age(it).unwrap_or(0));
        status
    }

    /// Has a sync start soon. However many ask while one runs, one more follows it.
    pub(super) fn ask_for_sync(&self) {
        *self.is_wanted.lock() = true;
        self.wake.notify_one();
    }

    /// Waits until what is stored is known to hold no removed version, or for a few seconds.
    pub(super) fn wait_for_first_look(&self) {
        let mut has_looked = self.has_looked.lock();
        let waited = (self.looked).wait_while_for(&mut has_looked, |it| !*it, FIRST_LOOK);
        if waited.timed_out() {
            tracing::warn!(
                "the source was not read in {FIRST_LOOK:?}, so the stored snapshot is served until it is"
            );
        }
    }

    fn has_now_looked(&self) {
        *self.has_looked.lock() = true;
        self.looked.notify_all();
    }

    /// The source's tip is served, though the sync has more to do.
    fn caught_up(&self) {
        let mut status = self.status.lock();
        (status.last_sync, status.sync_error) = (Some(Timestamp::now()), None);
    }

    fn synced(&self) {
        *self.status.lock() = SyncStatus {
            last_sync: Some(Timestamp::now()),
            ..SyncStatus::default()
        };
    }

    /// Returns whether the reason is a new one.
    fn failed(&self, reason: String) -> bool {
        let mut status = self.status.lock();
        status.syncing_since = None;
        status.sync_error.replace(reason.clone()) != Some(reason)
    }

    fn wait(&self, pause: Option<Duration>) {
        let mut is_wanted = self.is_wanted.lock();
        match pause {
            Some(pause) => drop(
                self.wake
                    .wait_while_for(&mut is_wanted, |wanted| !*wanted, pause),
            ),
            None => self.wake.wait_while(&mut is_wanted, |wanted| !*wanted),
        }
        *is_wanted = false;
    }
}

/// Starts the thread. The error that it may send means that the server has to stop.
pub(super) fn start(feed: Feed, app: Arc<App>) -> Result<oneshot::Receiver<anyhow::Error>> {
    let (fail, failure) = oneshot::channel();
    let thread = std::thread::Builder::new()
        .name("sync".to_owned())
        .stack_size(crate::STACK_BYTES);
    thread.spawn(move || {
        let ended = catching_panics(|| match feed {
            Feed::Following(indexer) => Err(follow(*indexer, &app)),
            Feed::Fixed(snapshot) => {
                publish(&app, &snapshot, &mut None, Instant::now());
                update_search(&app, &snapshot);
                app.progress.is_ready.store(true, Ordering::Release);
                Ok(())
            }
        });
        drop(ended.map_err(|error| fail.send(error)));
    })?;
    Ok(failure)
}

#[derive(Debug, thiserror::Error)]
#[error("Charthouse has a bug, and the log has the place; please report it")]
struct Panicked;

fn catching_panics(work: impl FnOnce() -> Result<()>) -> Result<()> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!(Panicked)))
}

fn follow(mut indexer: Indexer, app: &Arc<App>) -> anyhow::Error {
    // The app holds the archives, so they must not hold the app.
    let server = Arc::downgrade(app);
    indexer.store().archives().on_damage(move || {
        if let Some(app) = server.upgrade() {
            app.progress.ask_for_sync();
        }
    });
    let progress = &app.progress;
    let remote = match indexer.source() {
        Source::Remote(remote) => Some(remote.clone()),
        _ => None,
    };
    let last_sync_file = indexer.store().last_sync_file();
    // A remote may be down or hanging, so what was stored is ready whatever it answers.
    let is_ready = match remote {
        Some(_) => indexer.is_whole(),
        None => indexer.is_current().unwrap_or(false),
    };
    if indexer.snapshot().is_some() {
        progress.status.lock().last_sync = recall(&last_sync_file);
    }
    progress.is_ready.store(is_ready, Ordering::Release);
    let (mut pause, mut last_note) = (app.options.poll, None::<Instant>);
    let mut announced = None;
    loop {
        let started = Instant::now();
        progress.status.lock().syncing_since = Some(Timestamp::now());
        // A commit that makes one replica panic does so to all, and reads must go on.
        let sync = || {
            let mut newest = None;
            let synced = indexer.sync(|snapshot| {
                publish(
                    app,
                    newest.insert(snapshot.clone()),
                    &mut announced,
                    started,
                );
                progress.has_now_looked();
            });
            newest.inspect(|snapshot| update_search(app, snapshot));
            synced
        };
        match catching_panics(sync) {
            Ok(()) => {
                if remote.is_some() || last_note.is_none_or(|it| it.elapsed() > BETWEEN_NOTES) {
                    // The note is a convenience, and a full disk fails the next sync by itself.
                    drop(note_now(&last_sync_file));
                    last_note = Some(Instant::now());
                }
                progress.synced();
                pause = app.options.poll;
            }
            Err(error) if indexer.snapshot().is_none() && remote.is_none() => return error,
            Err(error) => {
                if remote.is_some() || error.is::<Panicked>() || error.is::<FetchFailed>() {
                    pause = Some(longer(pause, app.options.poll));
                }
                if progress.failed(format!("{error:#}")) {
                    tracing::error!("the sync failed, and will be tried again: {error:#}");
                }
            }
        }
        progress
            .is_ready
            .store(indexer.snapshot().is_some(), Ordering::Release);
        progress.syncs.inc();
        progress.has_now_looked();
        if let Some(Err(error)) = remote.as_ref().map(|it| it.tidy()) {
            tracing::warn!("can't repack the copy of the remote: {error:#}");
        }
        if started.elapsed() > LONG_SYNC {
            give_memory_back();
        }
        progress.wait(pause);
    }
}

/// The allocator keeps what a thread has freed until that thread works again, which may be never.
fn give_memory_back() {
    rayon::broadcast(|_| mimalloc::collect(true));
    mimalloc::collect(true);
}

/// The pause that follows `pause` after one more failure.
fn longer(pause: Option<Duration>, poll: Option<Duration>) -> Duration {
    let doubled = pause.map_or(Duration::from_secs(1), |it| it.saturating_mul(2));
    doubled.min(LONGEST_PAUSE.max(poll.unwrap_or_default()))
}

fn recall(file: &Path) -> Option<Timestamp> {
    fs::read_to_string(file).ok()?.lines().next()?.parse().ok()
}

/// Writes over the last time, which is as long. Some file systems flush a file that is truncated
/// or replaced.
fn note_now(file: &Path) -> std::io::Result<()> {
    let mut file = (OpenOptions::new().write(true).create(true).truncate(false)).open(file)?;
    file.write_all(format!("{}\n", Timestamp::now()).as_bytes())
}

/// Serves `snapshot`, and logs what is new in it since the one that was `announced`.
fn publish(
    app: &App,
    snapshot: &Arc<Snapshot>,
    announced: &mut Option<Arc<Snapshot>>,
    started: Instant,
) {
    // A yank or a removal may be served while the rest of its commit fails.
    let served = app.snapshot.load_full();
    if served.is_none_or(|it| it.head.commit != snapshot.head.commit) {
        app.progress.caught_up();
    }
    app.snapshot.store(Some(snapshot.clone()));
    let previous = announced.replace(snapshot.clone());
    if previous
        .as_ref()
        .is_some_and(|it| Arc::ptr_eq(it, snapshot))
    {
        return;
    }
    let head = &snapshot.head;
    if (previous.as_ref()).is_none_or(|it| it.head.assumed != head.assumed) {
        crate::history::say_assumed(head.assumed.as_ref());
    }
    if let (Some(named), Some(followed)) = (&head.settings.branch, &head.branch)
        && named != followed.name()
        && (previous.as_ref()).is_none_or(|it| it.head.settings.branch != head.settings.branch)
    {
        tracing::warn!(
            "the settings say that `{named}` is published, and this server follows `{followed}`; to change that, restart it with --branch"
        );
    }
    if let Some(first) = head.unreadable.first()
        && (previous.as_ref()).is_none_or(|it| it.head.unreadable != head.unreadable)
    {
        tracing::error!(
            "{} git objects can't be read, such as {first}; the versions that need them are withheld until they can be, and /api/v1/problems names those",
            head.unreadable.len()
        );
    }
    let logged = previous.iter().flat_map(|it| it.settings_errors());
    let logged: HashSet<_> = logged.map(|it| (&it.path, &it.message)).collect();
    for error in
        (snapshot.settings_errors()).filter(|it| !logged.contains(&(&it.path, &it.message)))
    {
        tracing::error!("{error}");
    }
    let commit = (head.commit).map_or("none".to_owned(), |id| format!("{id:.12}"));
    let branch = head.branch.as_ref().map(tracing::field::display);
    let (types, problems) = (snapshot.types().count(), snapshot.problems().count());
    tracing::info!(branch, %commit, types, problems, took = ?started.elapsed(), "serving");
    if types == 0 {
        tracing::warn!(
            "there are no versions; commit one at types/<name>/<version>/, or set `sources` in charthouse.yaml"
        );
    }
}

/// It comes after serving and erasing, since reading a version's models may take longer than both.
fn update_search(app: &App, snapshot: &Snapshot) {
    if let Err(error) = app.search.follow(snapshot) {
        tracing::error!("search is behind: {error:#}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_failure() {
        let error = catching_panics(|| panic::resume_unwind(Box::new(()))).unwrap_err();
        assert!(error.is::<Panicked>());
    }

    #[test]
    fn pauses_double_up_to_five_minutes_or_the_poll() {
        let seconds = |it| Some(Duration::from_secs(it));
        for (pause, poll, next) in [
            (None, None, 1),
            (seconds(30), seconds(30), 60),
            (seconds(240), seconds(30), 300),
            (seconds(900), seconds(900), 900),
        ] {
            assert_eq!(longer(pause, poll).as_secs(), next);
        }
    }
}
