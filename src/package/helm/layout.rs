//! Interprets paths in a chart's archive, in which subcharts are nested under `charts/`.

/// Returns `path` relative to the innermost subchart that contains it.
pub(crate) fn strip_subchart_prefix(path: &str) -> &str {
    relative_to_each_subchart(path).last().unwrap_or(path)
}

/// Returns the number of nested subcharts that contain `path`.
pub(super) fn subchart_level(path: &str) -> usize {
    relative_to_each_subchart(path).count()
}

fn relative_to_each_subchart(mut path: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        (_, path) = path.strip_prefix("charts/")?.split_once('/')?;
        Some(path)
    })
}
