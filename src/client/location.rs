//! Parses the location of a registry: a server's URL, a git URL or a path.

use std::path::Path;

use anyhow::{Result, ensure};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Location<'a> {
    Server(&'a str),
    /// A git repository, and the registry's folder inside it.
    Git {
        url: String,
        folder: &'a str,
    },
    /// A folder or a bundle.
    Path(&'a Path),
}

impl<'a> Location<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self> {
        let git = |url: &str| Self::Git {
            url: url.to_owned(),
            folder: "",
        };
        let on_github = text
            .strip_prefix("https://")
            .unwrap_or(text)
            .strip_prefix("github.com/");
        if let Some(path) = on_github {
            let mut steps = path.trim_end_matches('/').splitn(3, '/');
            let [owner, name, folder] = [(); 3].map(|()| steps.next().unwrap_or_default());
            ensure!(
                !owner.is_empty() && !name.is_empty() && path.split('/').all(|step| step != ".."),
                "write a registry on GitHub as github.com/OWNER/REPOSITORY[/FOLDER]"
            );
            let name = name.strip_suffix(".git").unwrap_or(name);
            let url = format!("https://github.com/{owner}/{name}.git");
            return Ok(Self::Git { url, folder });
        }
        if let Some((scheme, rest)) = text.split_once("://") {
            let host = rest.split('/').next().unwrap_or_default();
            let ends_in_git = |url: &str| url.trim_end_matches('/').ends_with(".git");
            let is_git = ends_in_git(text)
                || text
                    .split_once('?')
                    .is_some_and(|(url, _)| ends_in_git(url))
                || host.ends_with("@github.com");
            if matches!(scheme, "http" | "https") && !is_git {
                return Ok(Self::Server(text));
            }
            let scheme = scheme.strip_prefix("git+").unwrap_or(scheme);
            ensure!(
                ["http", "https", "ssh", "git", "file"].contains(&scheme),
                "a registry can't be read over {scheme}://; give a server's URL, a git URL or a path"
            );
            return Ok(git(&format!("{scheme}://{rest}")));
        }
        // As in git, a colon before the first slash marks an scp-style `host:path`.
        let is_scp = text
            .split_once(':')
            .is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'));
        let path = Path::new(text);
        // Errors quote paths, so text that may be a URL with credentials must not become a path.
        let has_login = (text.split_once('/')).is_some_and(|(host, _)| host.contains('@'));
        ensure!(
            is_scp
                || !has_login
                || path
                    .iter()
                    .next()
                    .is_some_and(|first| Path::new(first).exists()),
            "there is no such folder; if this is a URL with a user name, start it with https:// or ssh://"
        );
        Ok(if is_scp && !path.exists() {
            git(text)
        } else {
            Self::Path(path)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Location;

    #[test]
    fn each_form_of_location_is_recognized() {
        for (text, url, folder) in [
            ("github.com/a/b", "https://github.com/a/b.git", ""),
            ("github.com/a/b/c/d/", "https://github.com/a/b.git", "c/d"),
            (
                "https://github.com/a/b.git",
                "https://github.com/a/b.git",
                "",
            ),
            ("git+https://example.com/a", "https://example.com/a", ""),
            ("https://example.com/a.git", "https://example.com/a.git", ""),
            ("https://h/a.git?k=v", "https://h/a.git?k=v", ""),
            ("git@example.com:a/b", "git@example.com:a/b", ""),
            ("ssh://example.com/a", "ssh://example.com/a", ""),
        ] {
            let url = url.to_owned();
            assert_eq!(
                Location::parse(text).unwrap(),
                Location::Git { url, folder }
            );
        }
        assert!(matches!(
            Location::parse("https://example.com/a"),
            Ok(Location::Server(_))
        ));
        assert!(matches!(Location::parse("./a:b"), Ok(Location::Path(_))));
        for bad in ["github.com/a", "github.com/a/b/../c", "oci://example.com"] {
            assert!(Location::parse(bad).is_err(), "{bad}");
        }
    }
}
