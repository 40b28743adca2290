//! Interprets paths in a chart's archive, in which subcharts are nested under `charts/`.

/// Returns `path` relative to the innermost subchart that contains it.
pub(crate) fn strip_subchart_prefix(mut path: &str) -> &str {
    while let Some((_, rest)) =
        (path.strip_prefix("charts/")).and_then(|inner| inner.split_once('/'))
    {
        path = rest;
    }
    path
}
