//! The paths that belong to a server with several registries, and not to one of them.

/// Returns whether `name` is the first segment of one of the server's own paths.
pub(super) fn is_reserved_name(name: &str) -> bool {
    is_own_path(&format!("/{name}")) || is_own_path(&format!("/{name}/"))
}

pub(super) fn is_own_path(path: &str) -> bool {
    matches!(
        path,
        "/" | "/v2"
            | "/v2/"
            | "/healthz"
            | "/readyz"
            | "/metrics"
            | "/login"
            | "/favicon.ico"
            | "/index.yaml"
    ) || path.starts_with("/api/")
        || path.starts_with("/assets/")
}
