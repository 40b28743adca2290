//! Reloads configuration files that may change while the server runs.

use std::{fs, path::PathBuf, sync::Arc, thread, time::Duration};

use anyhow::{Context, Result};
use arc_swap::ArcSwap;

/// Parses the files at `paths` now, and again within a second of any change. While the files are
/// invalid or unreadable, the last valid value stays in use.
pub(super) fn watch<T: Send + Sync + 'static, const N: usize>(
    description: &'static str,
    paths: [PathBuf; N],
    parse: impl Fn(&[PathBuf; N], &[Vec<u8>; N]) -> Result<T> + Send + 'static,
) -> Result<Arc<ArcSwap<T>>> {
    let loaded = read(description, &paths)?;
    let value = parse(&paths, &loaded)?;
    keep_reloading(description, paths, parse, value, Some(loaded))
}

/// Is like [`watch`], except that the value is the default one until the files are first valid.
pub(super) fn watch_until_valid<T: Default + Send + Sync + 'static, const N: usize>(
    description: &'static str,
    paths: [PathBuf; N],
    parse: impl Fn(&[PathBuf; N], &[Vec<u8>; N]) -> Result<T> + Send + 'static,
) -> Result<Arc<ArcSwap<T>>> {
    let first =
        read(description, &paths).and_then(|loaded| Ok((parse(&paths, &loaded)?, Some(loaded))));
    let (value, loaded) = first.unwrap_or_default();
    keep_reloading(description, paths, parse, value, loaded)
}

/// `loaded` is the content that `value` was parsed from.
fn keep_reloading<T: Send + Sync + 'static, const N: usize>(
    description: &'static str,
    paths: [PathBuf; N],
    parse: impl Fn(&[PathBuf; N], &[Vec<u8>; N]) -> Result<T> + Send + 'static,
    value: T,
    mut loaded: Option<[Vec<u8>; N]>,
) -> Result<Arc<ArcSwap<T>>> {
    let value = Arc::new(ArcSwap::from_pointee(value));
    let weak_value = Arc::downgrade(&value);
    let reload = move |value: &ArcSwap<T>, loaded: &mut Option<_>| {
        let current = read(description, &paths)?;
        if loaded.as_ref() != Some(&current) {
            // A file that is half written may be valid, so it has to have stopped changing.
            thread::sleep(Duration::from_millis(50));
            if read(description, &paths)? != current {
                return Ok(());
            }
            value.store(Arc::new(parse(&paths, &current)?));
            *loaded = Some(current);
            tracing::info!("reloaded the {description}");
        }
        anyhow::Ok(())
    };
    thread::Builder::new()
        .name(description.into())
        .spawn(move || {
            let mut last_error = None;
            while let Some(value) = weak_value.upgrade() {
                let error = reload(&value, &mut loaded)
                    .err()
                    .map(|error| format!("{error:#}"));
                if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                    match loaded {
                        Some(_) => tracing::error!("keeping the last good {description}: {error}"),
                        None => tracing::error!("waiting for a good {description}: {error}"),
                    }
                }
                last_error = error;
                thread::sleep(Duration::from_secs(1));
            }
        })?;
    Ok(value)
}

fn read<const N: usize>(description: &str, paths: &[PathBuf; N]) -> Result<[Vec<u8>; N]> {
    let mut contents = [const { Vec::new() }; N];
    for (path, content) in paths.iter().zip(&mut contents) {
        *content = fs::read(path)
            .with_context(|| format!("can't read the {description} in {}", path.display()))?;
    }
    Ok(contents)
}
