//! The style sheet and the script: each `.css` and `.js` file of `assets/`, joined in order of name.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

use crate::domain::Digest;

/// Nothing inline runs or styles, and nothing is loaded from another host.
pub(crate) const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'";

pub(crate) struct Asset {
    /// From the site's root. It holds a digest, so it can be cached for ever.
    pub(crate) path: String,
    pub(crate) content_type: &'static str,
    pub(crate) content: String,
}

/// The style sheet, then the script.
pub(crate) static ASSETS: LazyLock<[Asset; 2]> = LazyLock::new(|| {
    [
        joined("css", "text/css; charset=utf-8"),
        joined("js", "text/javascript; charset=utf-8"),
    ]
});

fn joined(extension: &str, content_type: &'static str) -> Asset {
    static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/pages/assets");
    let mut files: Vec<_> = FILES
        .files()
        .filter(|file| file.path().extension().is_some_and(|it| it == extension))
        .collect();
    files.sort_by_key(|file| file.path());
    let content: String = files
        .iter()
        .filter_map(|file| file.contents_utf8())
        .collect();
    Asset {
        path: format!("assets/site-{:.12}.{extension}", Digest::of(&content)),
        content_type,
        content,
    }
}
