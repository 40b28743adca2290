//! The site's style sheet and script. Each is the `.css` or `.js` files in `assets/`, concatenated
//! in name order.

use std::sync::LazyLock;

use charthouse_core::Digest;
use include_dir::{Dir, include_dir};

/// The content security policy. It forbids inline scripts and styles, and loading from other hosts.
pub(crate) const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'";

pub(crate) struct Asset {
    /// The path relative to the site's root. It contains a digest, so the asset can be cached
    /// forever.
    pub(crate) path: String,
    pub(crate) content_type: &'static str,
    pub(crate) content: String,
}

/// The style sheet, followed by the script.
pub(crate) static ASSETS: LazyLock<[Asset; 2]> = LazyLock::new(|| {
    [
        concatenate("css", "text/css; charset=utf-8"),
        concatenate("js", "text/javascript; charset=utf-8"),
    ]
});

fn concatenate(extension: &str, content_type: &'static str) -> Asset {
    static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/web/pages/assets");
    let mut files: Vec<_> = FILES
        .files()
        .filter(|file| {
            file.path()
                .extension()
                .is_some_and(|actual| actual == extension)
        })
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
