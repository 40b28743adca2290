//! Finds the credentials in a URL, and removes them from text that people will read.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Returns `location` without its user, password and query, even if it is malformed.
pub fn redact(location: &str) -> String {
    match location.split_once("://") {
        Some((scheme, rest)) if !rest.starts_with('/') => {
            let start = rest.rfind('@').map_or(0, |at| at + 1);
            let end = rest.find('?').unwrap_or(rest.len());
            format!("{scheme}://{}", rest.get(start..end).unwrap_or("***"))
        }
        _ => location.to_owned(),
    }
}

/// Applies [`redact`] to every URL in `text`.
pub fn redact_all(text: &str) -> String {
    static URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://(?:[^/\s]*@)?[^\s']*").expect("the pattern is valid"));
    (URL.replace_all(text, |url: &Captures<'_>| redact(&url[0]))).into_owned()
}

/// Returns whether `url` has a password, or a user, which is where some hosts take a token.
pub fn has_credentials(url: &str) -> bool {
    let Some((_, rest)) = url.split_once("://") else {
        return false;
    };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    // A password that has a slash in it looks like a port that is not a number.
    let has_bad_port = !authority.starts_with('[')
        && (authority.split_once(':')).is_some_and(|(_, port)| port.parse::<u16>().is_err());
    authority.contains('@') || (has_bad_port && rest.contains('@'))
}

#[cfg(test)]
mod tests {
    use super::{has_credentials, redact};

    #[test]
    fn secrets_are_hidden_in_every_form_of_url() {
        for (location, shown) in [
            ("https://me:s@e/c ret@h:1/a.git", "https://h:1/a.git"),
            ("https://secret@h/a.git?key=secret", "https://h/a.git"),
            ("https://me:sec?ret@h/a.git", "https://***"),
            ("https://h/a.git?key=sec@ret", "https://***"),
            ("file:///a@b/c", "file:///a@b/c"),
            ("git@h:a/b", "git@h:a/b"),
        ] {
            assert_eq!(redact(location), shown);
        }
    }

    #[test]
    fn an_at_sign_in_a_path_or_an_alias_is_not_a_login() {
        for url in ["oci://me:pw@h", "https://token@h/a", "https://me:p/w@h"] {
            assert!(has_credentials(url), "{url}");
        }
        for url in [
            "@team",
            "https://h:1/a@main",
            "http://[::1]/a@b",
            "file://../a@b",
        ] {
            assert!(!has_credentials(url), "{url}");
        }
    }
}
