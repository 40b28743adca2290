//! What the server asks of the operating system: a socket, open files, and word of when to stop.

use std::{
    io,
    net::TcpListener,
    sync::{Arc, atomic::Ordering},
};

use anyhow::{Context, Result};

use super::{App, Options};
use crate::domain::limits;

pub(super) fn listen(options: &Options) -> Result<TcpListener> {
    let listener = TcpListener::bind(&options.listen).with_context(|| {
        format!(
            "can't listen on {}; choose another --listen",
            options.listen
        )
    })?;
    // Each connection inherits this, and is closed if its client stops reading.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&listener).set_tcp_user_timeout(Some(options.client_timeout))?;
    Ok(listener)
}

/// How many connections may be open, so that the store and git never run out of files.
pub(super) fn room_for_connections() -> usize {
    #[cfg(unix)]
    {
        use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
        let (limit, wanted) = (getrlimit(Nofile), 2 * limits::CONNECTIONS as u64);
        if limit.current.is_some_and(|files| files < wanted) {
            let current = Some(limit.maximum.map_or(wanted, |most| most.min(wanted)));
            // If it fails, the old limit applies.
            let _ = setrlimit(Nofile, Rlimit { current, ..limit });
        }
        if let Some(files) = getrlimit(Nofile).current.filter(|files| *files < wanted) {
            return files as usize / 2;
        }
    }
    limits::CONNECTIONS
}

/// Ends when the server should take no more connections. It listens from this call on.
#[cfg(unix)]
pub(super) fn time_to_stop(app: Arc<App>) -> io::Result<impl Future<Output = ()> + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        let drain = tokio::select! {
            _ = interrupt.recv() => std::time::Duration::ZERO,
            _ = terminate.recv() => app.options.drain,
        };
        app.is_stopping.store(true, Ordering::Relaxed);
        tracing::info!(?drain, "stopping");
        tokio::select! {
            () = tokio::time::sleep(drain) => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub(super) fn time_to_stop(app: Arc<App>) -> io::Result<impl Future<Output = ()> + Send> {
    Ok(async move {
        drop(tokio::signal::ctrl_c().await);
        app.is_stopping.store(true, Ordering::Relaxed);
    })
}
