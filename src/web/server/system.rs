//! The server's use of the operating system: the listening socket, memory, the open file limit and
//! signals.

use std::{io, net::TcpListener, sync::atomic::Ordering};

use anyhow::{Context, Result};
use charthouse_core::limits;

use super::{ServerOptions, app::Shared};

pub(super) fn listen(options: &ServerOptions) -> Result<TcpListener> {
    let listener = TcpListener::bind(&options.listen).with_context(|| {
        format!(
            "can't listen on {}; choose another --listen",
            options.listen
        )
    })?;
    // Every connection inherits this timeout, and is closed if its client stops reading.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&listener).set_tcp_user_timeout(Some(options.client_timeout))?;
    Ok(listener)
}

/// Makes the allocator return freed memory after a tenth of a second. By default it waits four
/// seconds, so a busy server keeps all that it has freed in that time.
pub(super) fn release_memory_promptly() {
    // The allocator multiplies this by four.
    const DELAY_MILLISECONDS: std::ffi::c_long = 25;
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, DELAY_MILLISECONDS);
}

/// Raises the open file limit if possible, and returns how many connections may be open. Half of
/// the limit is left for the store and git.
pub(super) fn max_connections() -> usize {
    #[cfg(unix)]
    {
        use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
        let (limit, needed) = (getrlimit(Nofile), 2 * limits::CONNECTIONS as u64);
        if limit.current.is_some_and(|files| files < needed) {
            let current = Some(limit.maximum.map_or(needed, |max| max.min(needed)));
            // If this fails, the old limit still applies.
            let _ = setrlimit(Nofile, Rlimit { current, ..limit });
        }
        if let Some(files) = getrlimit(Nofile).current.filter(|files| *files < needed) {
            return files as usize / 2;
        }
    }
    limits::CONNECTIONS
}

/// Returns a future that completes when the server should stop accepting connections. The signal
/// handlers are installed immediately.
#[cfg(unix)]
pub(super) fn shutdown_signal(shared: Shared) -> io::Result<impl Future<Output = ()> + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        let drain = tokio::select! {
            _ = interrupt.recv() => std::time::Duration::ZERO,
            _ = terminate.recv() => shared.options.drain,
        };
        shared.is_stopping.store(true, Ordering::Relaxed);
        tracing::info!(drain = %format_args!("{}s", drain.as_secs_f64()), "stopping");
        tokio::select! {
            () = tokio::time::sleep(drain) => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub(super) fn shutdown_signal(shared: Shared) -> io::Result<impl Future<Output = ()> + Send> {
    Ok(async move {
        drop(tokio::signal::ctrl_c().await);
        shared.is_stopping.store(true, Ordering::Relaxed);
    })
}
