//! Finds the container images that default values name.

use std::{fmt, sync::LazyLock};

use charthouse_core::Position;
use charthouse_syntax::{document, yaml::helm_string};
use regex::Regex;
use serde_json::Value;

use crate::package::fixed_regex::fixed_regex;

/// An image reference, split into parts that are safe to use in a URL.
#[derive(Debug)]
pub(crate) struct Image {
    pub(crate) registry: String,
    pub(crate) repository: String,
    /// The digest, or the tag if there is no digest.
    pub(crate) reference: String,
}

/// An image, and the location in the defaults that names it.
pub(crate) struct LocatedImage {
    pub(crate) image: Image,
    pub(crate) path: String,
    pub(crate) at: Option<Position>,
}

impl Image {
    pub(crate) const DOCKER_HUB: &str = "docker.io";

    /// Parses `[registry/]repository[:tag][@digest]`, which must have a tag or a digest.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        static IMAGE: LazyLock<Regex> = LazyLock::new(|| {
            let registry =
                r"localhost|[\w-]+(?:\.[\w-]+)+(?::\d+)?|[\w-]+:\d+|\[[\da-f:]+\](?::\d+)?";
            let step = r"[a-z\d]+(?:[._-]+[a-z\d]+)*";
            let end = r"(?::(\w[\w.-]{0,127}))?(?:@([a-z\d]+:[\da-f]{32,128}))?";
            fixed_regex(&format!(
                "(?-u)^(?:({registry})/)?({step}(?:/{step})*){end}$"
            ))
        });
        let parts = IMAGE.captures(text)?;
        let registry = parts.get(1).map_or(Self::DOCKER_HUB, |host| host.as_str());
        let is_official = registry == Self::DOCKER_HUB && !parts[2].contains('/');
        Some(Self {
            registry: registry.to_owned(),
            repository: format!("{}{}", if is_official { "library/" } else { "" }, &parts[2]),
            reference: parts.get(4).or(parts.get(3))?.as_str().to_owned(),
        })
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.reference.contains(':') {
            '@'
        } else {
            ':'
        };
        write!(
            f,
            "{}/{}{separator}{}",
            self.registry, self.repository, self.reference
        )
    }
}

/// Returns the images in `values`, each with its JSON pointer. In an image given as a map, an empty
/// tag defaults to `app_version`.
pub(super) fn find_in_values(values: &Value, app_version: &str) -> Vec<(String, Image)> {
    let global = &values["global"];
    let global_registry = non_empty_string(&global["imageRegistry"])
        .or_else(|| non_empty_string(&global["image"]["registry"]));
    let mut found = Vec::new();
    let mut pending = vec![(String::new(), values, &Value::Null)];
    while let Some((pointer, value, parent)) = pending.pop() {
        let lower = pointer.to_ascii_lowercase();
        let (parent_pointer, key) = lower.rsplit_once('/').unwrap_or_default();
        let is_image = key.ends_with("image") || parent_pointer.ends_with("images");
        let mut name = None;
        match value {
            Value::String(written) if is_image => {
                let sibling_tag = non_empty_string(&parent["imageTag"])
                    .or_else(|| non_empty_string(&parent["tag"]));
                name = Some(with_tag(
                    written.clone(),
                    sibling_tag.filter(|_| key == "image"),
                ));
            }
            Value::Object(keys) => {
                if is_image {
                    name = from_parts(value, global_registry.as_deref(), app_version);
                }
                pending.extend(
                    keys.iter()
                        .rev()
                        .map(|(key, child)| (document::child_pointer(&pointer, key), child, value)),
                );
            }
            Value::Array(items) => {
                let items = items.iter().enumerate().rev();
                pending
                    .extend(items.map(|(index, item)| (format!("{pointer}/{index}"), item, value)));
            }
            _ => {}
        }
        found.extend(
            name.and_then(|name| Image::parse(&name))
                .map(|image| (pointer, image)),
        );
    }
    found
}

fn non_empty_string(value: &Value) -> Option<String> {
    helm_string(value).filter(|text| !text.is_empty())
}

fn with_tag(name: String, tag: Option<String>) -> String {
    let has_tag = name
        .rsplit('/')
        .next()
        .is_some_and(|last| last.contains(':'));
    match tag.filter(|_| !has_tag) {
        Some(tag) => format!("{name}:{tag}"),
        None => name,
    }
}

fn from_parts(parts: &Value, global_registry: Option<&str>, app_version: &str) -> Option<String> {
    // If the name has yet another part, only the templates know how the parts are joined.
    non_empty_string(&parts["name"])
        .or_else(|| non_empty_string(&parts["image"]))
        .is_none()
        .then_some(())?;
    let mut name = non_empty_string(&parts["repository"])?;
    let own_registry = parts.get("registry");
    if let Some(registry) = own_registry.and_then(|own_registry| {
        global_registry
            .map(str::to_owned)
            .or_else(|| non_empty_string(own_registry))
    }) {
        name = format!("{}/{name}", registry.trim_end_matches('/'));
    }
    if let Some(digest) = non_empty_string(&parts["digest"]) {
        return Some(format!("{name}@{digest}"));
    }
    let tag = non_empty_string(&parts["tag"])
        .or_else(|| non_empty_string(&parts["version"]))
        .or_else(|| non_empty_string(&app_version.into()));
    Some(with_tag(name, tag))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::find_in_values;

    #[test]
    fn finds_each_image_notation_and_ignores_other_values() {
        let digest = format!("sha256:{}", "a".repeat(64));
        let values = json!({
            "image": "redis:7",
            "old": {"image": "example.com/a", "imageTag": 2},
            "initImage": {"registry": "localhost:5000", "repository": "b", "tag": ""},
            "images": [{"repository": "team/c", "tag": "1", "digest": digest}],
            "untagged": {"image": "redis"},
            "templated": {"image": "{{ .Values.x }}:1"},
            "climbing": {"image": "example.com/../a:1"},
            "git": {"repository": "example.com/a", "tag": "1"},
        });
        let found: Vec<String> = find_in_values(&values, "9")
            .iter()
            .map(|(at, image)| format!("{at} {image}"))
            .collect();
        let expected = [
            "/image docker.io/library/redis:7",
            "/old/image example.com/a:2",
            "/initImage localhost:5000/b:9",
            &format!("/images/0 docker.io/team/c@{digest}"),
        ];
        assert_eq!(found, expected);
    }
}
