//! The background thread that syncs with the source and publishes each new snapshot.

use std::{
    collections::HashSet,
    fs::{self, OpenOptions},
    io::Write,
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use charthouse_core::{Name, Timestamp};
use tokio::sync::oneshot;

use super::{AppState, config::StorageConfig, rounded_duration::RoundedDuration};
use crate::registry::{
    history::Source,
    indexer::{Indexer, SyncError},
    peers::Peers,
    snapshot::Snapshot,
};
use crate::sys::disk::TempFolder;

/// The longest delay between attempts to sync with a remote that keeps failing.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(300);

/// The longest delay between attempts to open a registry, which costs no remote anything.
const MAX_REOPEN_DELAY: Duration = Duration::from_secs(10);
/// After a sync that takes longer than this, freed memory is returned to the operating system. A
/// shorter sync frees too little for that to be worthwhile.
const LONG_SYNC: Duration = Duration::from_millis(100);

/// How often the time of the last sync is written to disk for a local source, which is polled too
/// often to record every sync.
const LAST_SYNC_WRITE_INTERVAL: Duration = Duration::from_secs(60);

/// Where the server gets its snapshots.
pub(crate) enum SnapshotSource {
    /// An indexer that keeps syncing with its source.
    Indexer(Box<Indexer>),
    /// A snapshot that never changes, such as one loaded from a bundle.
    Fixed(Arc<Snapshot>),
}

/// Starts the sync thread. If the returned channel receives an error, the server must stop.
pub(super) fn start(
    feed: SnapshotSource,
    app: Arc<AppState>,
) -> Result<oneshot::Receiver<anyhow::Error>> {
    let (sender, receiver) = oneshot::channel();
    let thread = std::thread::Builder::new()
        .name("sync".to_owned())
        .stack_size(crate::STACK_BYTES);
    thread.spawn(move || {
        let result = catch_panics(|| match feed {
            SnapshotSource::Indexer(indexer) => keep_syncing(*indexer, &app, || true),
            SnapshotSource::Fixed(snapshot) => {
                publish(&app, &snapshot, &mut None, Instant::now());
                update_search(&app, &snapshot);
                app.sync_state.set_ready(true);
                Ok(())
            }
        });
        drop(result.map_err(|error| sender.send(error.into())));
    })?;
    Ok(receiver)
}

/// Opens a registry of the configuration file. For a remote, also returns the folder of its copy.
pub(crate) type RegistryOpener =
    Arc<dyn Fn(&StorageConfig) -> Result<(Indexer, Option<TempFolder>)> + Send + Sync>;

/// Starts the thread of one of several registries. It opens the registry again after a failure or
/// a change of its source, and ends when the registry is retired.
pub(super) fn start_configured(app: Arc<AppState>, name: Name, open: RegistryOpener) -> Result<()> {
    let thread =
        (std::thread::Builder::new().name("sync".to_owned())).stack_size(crate::STACK_BYTES);
    app.sync_state.start_removal_check();
    thread.spawn(move || {
        let _span = tracing::error_span!("sync", registry = %name).entered();
        let (sync_state, mut delay) = (&app.sync_state, None);
        while !sync_state.is_retired() {
            let config = app.config.load_full();
            let is_wanted = {
                let (app, config) = (app.clone(), config.clone());
                move || !app.sync_state.is_retired() && app.config.load().storage == config.storage
            };
            let result = catch_panics(|| {
                let (indexer, mirror) = open(&config.storage)?;
                *app.mirror.lock() = mirror;
                match indexer.snapshot() {
                    Some(stored) if app.snapshot.load().is_none() => {
                        sync_state.start_removal_check();
                        app.snapshot.store(Some(stored.clone()));
                    }
                    _ => sync_state.mark_removals_checked(),
                }
                keep_syncing(indexer, &app, is_wanted)
            });
            if let Err(error) = result {
                report_failure(&app, &error);
                sync_state.syncs.inc();
                sync_state.mark_removals_checked();
                delay = Some(next_retry_delay(delay, None).min(MAX_REOPEN_DELAY));
                sync_state.wait_for_next_sync(delay);
            }
        }
    })?;
    Ok(())
}

fn report_failure(app: &AppState, error: &SyncError) {
    if app.sync_state.mark_failed(format!("{error:#}")) {
        tracing::error!("the sync failed, and will be tried again: {error:#}");
    }
}

/// Runs `work` on threads of its own. The shared threads would finish one registry's long sync
/// before they start on another's.
fn with_own_threads(work: impl FnOnce() -> Result<(), SyncError> + Send) -> Result<(), SyncError> {
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(crate::STACK_BYTES)
        .build();
    let span = tracing::Span::current();
    pool.map_err(anyhow::Error::from)?
        .install(|| span.in_scope(work))
}

fn catch_panics(work: impl FnOnce() -> Result<(), SyncError>) -> Result<(), SyncError> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(SyncError::Panic))
}

/// Syncs for as long as `is_wanted`. Fails only if a local source does and there is no snapshot to
/// serve.
fn keep_syncing(
    indexer: Indexer,
    app: &Arc<AppState>,
    is_wanted: impl Fn() -> bool + Clone + Send + Sync + 'static,
) -> Result<(), SyncError> {
    let peers = Peers::new(
        app.options.peers.clone(),
        app.name.as_ref(),
        app.peers.clone(),
    );
    let mut indexer = (indexer.with_peers(peers)).counting_in(app.sync_state.validated.clone());
    // This is dropped before the indexer, so the last save happens while the data folder is locked.
    let _saver = (app.downloads.keep_in(indexer.store())).map_err(anyhow::Error::from)?;
    // The app owns the archives, so a strong reference from the archives would be a cycle.
    let weak_app = Arc::downgrade(app);
    indexer.store().archives().on_damage(move || {
        if let Some(app) = weak_app.upgrade() {
            app.sync_state.request_sync();
        }
    });
    let sync_state = &app.sync_state;
    let remote = match indexer.source() {
        Source::Remote(remote) => Some(remote.clone()),
        _ => None,
    };
    if let Some(remote) = &remote {
        let is_wanted = is_wanted.clone();
        remote.cancel_when(move || !is_wanted());
    }
    let last_sync_file = indexer.store().last_sync_file();
    // A remote may be down or hang, so a complete stored snapshot is ready without contacting it.
    let is_ready = match remote {
        Some(_) => indexer.is_intact(),
        None => indexer.is_current().unwrap_or(false),
    };
    if indexer.snapshot().is_some() {
        sync_state.restore_last_sync(read_last_sync(&last_sync_file));
    }
    sync_state.set_ready(is_ready);
    let poll = || app.poll(remote.is_some());
    let (mut delay, mut last_recorded) = (poll(), None::<Instant>);
    let mut last_logged = None;
    while is_wanted() {
        let started = Instant::now();
        sync_state.mark_started();
        let may_take_long = app.name.is_some()
            && (remote.is_some()
                || last_logged.is_none()
                || !indexer.is_current().unwrap_or(false));
        // A commit that causes a panic does so on every replica, so reads must keep working after
        // one.
        let mut sync = || {
            // Reading git may hang, so a removal that a peer knows of is served first.
            if let Some(snapshot) = indexer.ask_peers() {
                publish(app, &snapshot, &mut last_logged, started);
                update_search(app, &snapshot);
            }
            let mut newest = None;
            let synced = indexer.sync(|snapshot| {
                publish(
                    app,
                    newest.insert(snapshot.clone()),
                    &mut last_logged,
                    started,
                );
                sync_state.mark_removals_checked();
            });
            newest.inspect(|snapshot| update_search(app, snapshot));
            synced
        };
        match catch_panics(|| {
            if may_take_long {
                with_own_threads(sync)
            } else {
                sync()
            }
        }) {
            Ok(()) => {
                if remote.is_some()
                    || last_recorded
                        .is_none_or(|recorded| recorded.elapsed() > LAST_SYNC_WRITE_INTERVAL)
                {
                    // The recorded time is only informational, and a full disk fails the next sync
                    // anyway.
                    drop(write_last_sync(&last_sync_file));
                    last_recorded = Some(Instant::now());
                }
                sync_state.mark_synced();
                delay = poll();
            }
            Err(_) if !is_wanted() => break,
            Err(error)
                if indexer.snapshot().is_none()
                    && remote.is_none()
                    && !matches!(error, SyncError::Peers(_)) =>
            {
                return Err(error);
            }
            Err(error) => {
                if remote.is_some()
                    || matches!(
                        error,
                        SyncError::Panic | SyncError::PartialClone(_) | SyncError::Peers(_)
                    )
                {
                    delay = Some(next_retry_delay(delay, poll()));
                }
                report_failure(app, &error);
            }
        }
        sync_state.set_ready(indexer.snapshot().is_some());
        sync_state.syncs.inc();
        sync_state.mark_removals_checked();
        if let Some(Err(error)) = remote.as_ref().map(|remote| remote.collect_garbage()) {
            tracing::warn!("can't repack the copy of the remote: {error:#}");
        }
        if started.elapsed() > LONG_SYNC {
            release_memory();
        }
        sync_state.wait_for_next_sync(delay);
    }
    Ok(())
}

/// Returns freed memory to the operating system. Otherwise the allocator keeps what a thread freed
/// until that thread runs again, which may never happen.
fn release_memory() {
    rayon::broadcast(|_| mimalloc::collect(true));
    mimalloc::collect(true);
}

/// Returns the delay to use after one more failure.
fn next_retry_delay(delay: Option<Duration>, poll: Option<Duration>) -> Duration {
    let doubled = delay.map_or(Duration::from_secs(1), |delay| delay.saturating_mul(2));
    doubled.min(MAX_RETRY_DELAY.max(poll.unwrap_or_default()))
}

fn read_last_sync(file: &Path) -> Option<Timestamp> {
    fs::read_to_string(file).ok()?.lines().next()?.parse().ok()
}

/// Overwrites the previous time in place, since the new one has the same length. Some file systems
/// flush a file when it is truncated or replaced.
fn write_last_sync(file: &Path) -> std::io::Result<()> {
    let mut file = (OpenOptions::new().write(true).create(true).truncate(false)).open(file)?;
    file.write_all(format!("{}\n", Timestamp::now()).as_bytes())
}

/// Starts serving `snapshot`, and logs what has changed since the `last_logged` snapshot.
fn publish(
    app: &AppState,
    snapshot: &Arc<Snapshot>,
    last_logged: &mut Option<Arc<Snapshot>>,
    started: Instant,
) {
    // A snapshot may apply a yank or a removal even though the rest of that commit failed, so only
    // a new head commit counts as progress.
    let served = app.snapshot.load_full();
    if served.is_none_or(|served| served.head.commit != snapshot.head.commit) {
        app.sync_state.mark_caught_up();
    }
    app.snapshot.store(Some(snapshot.clone()));
    let previous = last_logged.replace(snapshot.clone());
    if previous
        .as_ref()
        .is_some_and(|previous| Arc::ptr_eq(previous, snapshot))
    {
        return;
    }
    app.downloads.forget_removed(snapshot);
    let head = &snapshot.head;
    if (previous.as_ref()).is_none_or(|previous| previous.head.assumed != head.assumed) {
        crate::registry::history::log_assumed_sources(head.assumed.as_ref());
    }
    if let (Some(configured), Some(followed)) = (&head.settings.branch, &head.branch)
        && configured != followed.name()
        && (previous.as_ref())
            .is_none_or(|previous| previous.head.settings.branch != head.settings.branch)
    {
        tracing::warn!(
            "the settings say that `{configured}` is published, and this server follows `{followed}`; to change that, give it the branch with --branch or in its configuration file"
        );
    }
    if let Some(first) = head.unreadable.first()
        && (previous.as_ref()).is_none_or(|previous| previous.head.unreadable != head.unreadable)
    {
        tracing::error!(
            "{} git objects can't be read, such as {first}; the versions that need them are withheld until they are readable, and are listed at /api/v1/problems",
            head.unreadable.len()
        );
    }
    let logged = previous
        .iter()
        .flat_map(|previous| previous.settings_errors());
    let logged: HashSet<_> = logged.map(|error| (&error.path, &error.message)).collect();
    for error in (snapshot.settings_errors())
        .filter(|error| !logged.contains(&(&error.path, &error.message)))
    {
        tracing::error!("{error}");
    }
    let commit = (head.commit).map_or("none".to_owned(), |id| format!("{id:.12}"));
    let branch = head.branch.as_ref().map(tracing::field::display);
    let (types, problems) = (snapshot.types().count(), snapshot.problems().count());
    let took = RoundedDuration(started.elapsed());
    tracing::info!(branch, %commit, types, problems, %took, "serving");
    if types == 0 {
        tracing::warn!(
            "there are no versions; commit one at types/<name>/<version>/, or set `sources` in charthouse.yaml"
        );
    }
}

/// Updates the search index. This runs after publishing and after erasing removed versions, because
/// reading a version's models can take longer than both.
fn update_search(app: &AppState, snapshot: &Snapshot) {
    app.search.update(snapshot);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = catch_panics(|| panic::resume_unwind(Box::new(()))).unwrap_err();
        assert!(matches!(error, SyncError::Panic));
    }

    #[test]
    fn a_sync_error_shows_each_of_its_causes_once() {
        let error = SyncError::from(anyhow::anyhow!("inner").context("outer"));
        assert_eq!(format!("{error:#}"), "outer: inner");
        assert_eq!(format!("{:#}", anyhow::Error::from(error)), "outer: inner");
    }

    #[test]
    fn retry_delay_doubles_up_to_five_minutes_or_the_poll_interval() {
        let seconds = |count| Some(Duration::from_secs(count));
        for (delay, poll, next) in [
            (None, None, 1),
            (seconds(30), seconds(30), 60),
            (seconds(240), seconds(30), 300),
            (seconds(900), seconds(900), 900),
        ] {
            assert_eq!(next_retry_delay(delay, poll).as_secs(), next);
        }
    }
}
