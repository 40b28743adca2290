//! Unpacks the subcharts that an imported archive keeps as `.tgz` files.

use charthouse_core::{Files, PackagePath, files, limits};
use charthouse_syntax::tgz;

use super::layout::strip_subchart_prefix;

/// Replaces each `charts/NAME.tgz`, at any depth, with the folder `charts/NAME.tgz.d`. Returns
/// `None` for files that admission would have refused.
pub(super) fn unpack(files: &Files) -> Option<Files> {
    let mut files = files.clone();
    let mut pending: Vec<_> = files
        .keys()
        .filter(|path| is_packed(path))
        .cloned()
        .collect();
    let (mut bytes, mut count) = (0, 0);
    while let Some(path) = pending.pop() {
        let inner = tgz::unpack_any(files.remove(&path)?.bytes()).ok()?;
        (bytes, count) = (bytes + files::total_bytes(&inner), count + 1);
        (bytes <= limits::VERSION_BYTES && count <= limits::SUBCHARTS).then_some(())?;
        for (name, blob) in inner {
            let path: PackagePath = format!("{path}.d/{name}").parse().ok()?;
            pending.extend(is_packed(&path).then(|| path.clone()));
            files.insert(path, blob);
        }
    }
    Some(files)
}

fn is_packed(path: &str) -> bool {
    let name = strip_subchart_prefix(path).strip_prefix("charts/");
    name.is_some_and(|name| name.ends_with(".tgz")) && !is_ignored(path)
}

/// Returns whether Helm skips the subchart that `path` is in, because of the start of its name.
pub(super) fn is_ignored(mut path: &str) -> bool {
    while let Some(inside) = path.strip_prefix("charts/") {
        if inside.starts_with(['_', '.']) {
            return true;
        }
        path = inside.split_once('/').unwrap_or_default().1;
    }
    false
}
