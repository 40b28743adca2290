//! Settings in files that may change while the server runs.

use std::{fs, path::PathBuf, sync::Arc, thread, time::Duration};

use anyhow::{Context, Result};
use arc_swap::ArcSwap;

/// What `parse` makes of the files at `paths`: now, and again within a second of any change.
/// While they are broken, their last good content applies.
pub(super) fn follow<T: Send + Sync + 'static, const N: usize>(
    what: &'static str,
    paths: [PathBuf; N],
    parse: impl Fn(&[PathBuf; N], &[Vec<u8>; N]) -> Result<T> + Send + 'static,
) -> Result<Arc<ArcSwap<T>>> {
    let mut seen = read(what, &paths)?;
    let value = Arc::new(ArcSwap::from_pointee(parse(&paths, &seen)?));
    let followed = Arc::downgrade(&value);
    let mut look = move |value: &ArcSwap<T>| {
        let now = read(what, &paths)?;
        if now != seen {
            value.store(Arc::new(parse(&paths, &now)?));
            seen = now;
            tracing::info!("reloaded the {what}");
        }
        anyhow::Ok(())
    };
    thread::Builder::new().name(what.into()).spawn(move || {
        let mut was_good = true;
        while let Some(value) = followed.upgrade() {
            let looked = look(&value);
            if let (Err(error), true) = (&looked, was_good) {
                tracing::error!("keeping the last good {what}: {error:#}");
            }
            was_good = looked.is_ok();
            thread::sleep(Duration::from_secs(1));
        }
    })?;
    Ok(value)
}

fn read<const N: usize>(what: &str, paths: &[PathBuf; N]) -> Result<[Vec<u8>; N]> {
    let mut contents = [const { Vec::new() }; N];
    for (path, content) in paths.iter().zip(&mut contents) {
        *content = fs::read(path)
            .with_context(|| format!("can't read the {what} in {}", path.display()))?;
    }
    Ok(contents)
}
