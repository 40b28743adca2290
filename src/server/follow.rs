//! The thread that keeps the snapshot up with the source.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use super::{App, Feed};
use crate::{api::SyncStatus, domain::Timestamp, indexer::Indexer, snapshot::Snapshot};

/// Between attempts on a remote that keeps failing.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// What requests may know of the thread, and ask of it.
#[derive(Default)]
pub(super) struct Progress {
    is_ready: AtomicBool,
    status: Mutex<SyncStatus>,
    is_wanted: Mutex<bool>,
    wake: Condvar,
}

impl Progress {
    pub(super) fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Acquire)
    }

    pub(super) fn status(&self) -> SyncStatus {
        self.status.lock().clone()
    }

    /// Has a sync start soon. However many ask while one runs, one more follows it.
    pub(super) fn ask_for_sync(&self) {
        *self.is_wanted.lock() = true;
        self.wake.notify_one();
    }

    fn synced(&self) {
        *self.status.lock() = SyncStatus {
            last_sync: Some(Timestamp::now()),
            sync_error: None,
        };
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

/// Starts the thread. The error that it may send means that there is nothing to serve.
pub(super) fn start(feed: Feed, app: Arc<App>) -> Result<oneshot::Receiver<anyhow::Error>> {
    let (fail, failure) = oneshot::channel();
    let thread = std::thread::Builder::new()
        .name("sync".to_owned())
        .stack_size(crate::STACK_BYTES);
    thread.spawn(move || match feed {
        Feed::Following(indexer) => drop(fail.send(follow(*indexer, &app))),
        Feed::Fixed(snapshot) => {
            publish(&app, &snapshot, Instant::now());
            app.progress.is_ready.store(true, Ordering::Release);
        }
    })?;
    Ok(failure)
}

fn follow(mut indexer: Indexer, app: &App) -> anyhow::Error {
    let progress = &app.progress;
    // A remote may be down or hanging, so what was stored is served without asking it.
    let is_remote = indexer.is_remote();
    let is_ready = if is_remote {
        indexer.snapshot().is_some()
    } else {
        indexer.is_current().unwrap_or(false)
    };
    progress.is_ready.store(is_ready, Ordering::Release);
    let mut pause = app.options.poll;
    loop {
        let started = Instant::now();
        match indexer.sync(|snapshot| publish(app, snapshot, started)) {
            Ok(()) => {
                progress.synced();
                pause = app.options.poll;
            }
            Err(error) if indexer.snapshot().is_none() && !is_remote => return error,
            Err(error) => {
                if is_remote {
                    let longest = LONGEST_PAUSE.max(app.options.poll.unwrap_or_default());
                    pause = Some(
                        pause
                            .map_or(Duration::from_secs(1), |it| it.saturating_mul(2))
                            .min(longest),
                    );
                }
                let reason = format!("{error:#}");
                if progress.status.lock().sync_error.replace(reason.clone()) != Some(reason) {
                    tracing::error!("the last snapshot stays, because the sync failed: {error:#}");
                }
            }
        }
        progress
            .is_ready
            .store(indexer.snapshot().is_some(), Ordering::Release);
        progress.wait(pause);
    }
}

fn publish(app: &App, snapshot: &Arc<Snapshot>, started: Instant) {
    // First, so that whatever resolves can be found.
    if let Err(error) = app.search.follow(snapshot) {
        tracing::error!("search is behind: {error:#}");
    }
    app.progress.synced();
    let previous = app.snapshot.swap(Some(snapshot.clone()));
    if !app.progress.is_ready()
        || previous.is_none_or(|it| it.head.assumed != snapshot.head.assumed)
    {
        crate::history::say_assumed(snapshot.head.assumed.as_ref());
    }
    let commit = snapshot
        .head
        .commit
        .map_or("none".to_owned(), |id| format!("{id:.12}"));
    let (types, problems) = (snapshot.types().count(), snapshot.problems().count());
    tracing::info!(%commit, types, problems, took = ?started.elapsed(), "serving");
    if types == 0 {
        tracing::warn!(
            "there are no versions; commit one at types/<name>/<version>/, or set `sources` in charthouse.yaml"
        );
    }
}
