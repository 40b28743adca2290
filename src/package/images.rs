//! The container images that default values name.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::{
    domain::Position,
    syntax::{document, yaml::helm_string},
};

/// An image, in parts that are safe in a URL.
#[derive(Debug)]
pub(crate) struct Image {
    pub(crate) registry: String,
    pub(crate) repository: String,
    /// A digest, or else a tag.
    pub(crate) reference: String,
}

/// An image, and where the defaults name it.
pub(crate) struct ImageUse {
    pub(crate) image: Image,
    pub(crate) path: String,
    pub(crate) at: Option<Position>,
}

impl Image {
    pub(crate) const DOCKER_HUB: &str = "docker.io";

    /// `[registry/]repository[:tag][@digest]`, with at least one of the last two.
    fn parse(text: &str) -> Option<Self> {
        static IMAGE: LazyLock<Regex> = LazyLock::new(|| {
            let registry =
                r"localhost|[\w-]+(?:\.[\w-]+)+(?::\d+)?|[\w-]+:\d+|\[[\da-f:]+\](?::\d+)?";
            let step = r"[a-z\d]+(?:[._-]+[a-z\d]+)*";
            let end = r"(?::(\w[\w.-]{0,127}))?(?:@([a-z\d]+:[\da-f]{32,128}))?";
            Regex::new(&format!(
                "(?-u)^(?:({registry})/)?({step}(?:/{step})*){end}$"
            ))
            .expect("a fixed pattern")
        });
        let parts = IMAGE.captures(text)?;
        let registry = parts.get(1).map_or(Self::DOCKER_HUB, |it| it.as_str());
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
        let mark = if self.reference.contains(':') {
            '@'
        } else {
            ':'
        };
        write!(
            f,
            "{}/{}{mark}{}",
            self.registry, self.repository, self.reference
        )
    }
}

/// The images in `values`, each with its pointer. A map with an empty tag means `app_version`.
pub(super) fn named_in(values: &Value, app_version: &str) -> Vec<(String, Image)> {
    let global = &values["global"];
    let everywhere = text(&global["imageRegistry"]).or_else(|| text(&global["image"]["registry"]));
    let mut found = Vec::new();
    let mut pending = vec![(String::new(), values, &Value::Null)];
    while let Some((pointer, value, parent)) = pending.pop() {
        let lower = pointer.to_ascii_lowercase();
        let (above, key) = lower.rsplit_once('/').unwrap_or_default();
        let is_image = key.ends_with("image") || above.ends_with("images");
        let mut name = None;
        match value {
            Value::String(written) if is_image => {
                let beside = text(&parent["imageTag"]).or_else(|| text(&parent["tag"]));
                name = Some(with_tag(written.clone(), beside.filter(|_| key == "image")));
            }
            Value::Object(keys) => {
                if is_image {
                    name = from_parts(value, everywhere.as_deref(), app_version);
                }
                pending.extend(
                    keys.iter()
                        .rev()
                        .map(|(key, it)| (document::push(&pointer, key), it, value)),
                );
            }
            Value::Array(items) => {
                let items = items.iter().enumerate().rev();
                pending.extend(items.map(|(index, it)| (format!("{pointer}/{index}"), it, value)));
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

fn text(value: &Value) -> Option<String> {
    helm_string(value).filter(|text| !text.is_empty())
}

fn with_tag(name: String, tag: Option<String>) -> String {
    let has_one = name
        .rsplit('/')
        .next()
        .is_some_and(|last| last.contains(':'));
    match tag.filter(|_| !has_one) {
        Some(tag) => format!("{name}:{tag}"),
        None => name,
    }
}

fn from_parts(parts: &Value, everywhere: Option<&str>, app_version: &str) -> Option<String> {
    // With a further part of the name, only the templates know how they go together.
    text(&parts["name"])
        .or_else(|| text(&parts["image"]))
        .is_none()
        .then_some(())?;
    let mut name = text(&parts["repository"])?;
    let own = parts.get("registry");
    if let Some(registry) = own.and_then(|own| everywhere.map(str::to_owned).or_else(|| text(own)))
    {
        name = format!("{}/{name}", registry.trim_end_matches('/'));
    }
    if let Some(digest) = text(&parts["digest"]) {
        return Some(format!("{name}@{digest}"));
    }
    let tag = text(&parts["tag"])
        .or_else(|| text(&parts["version"]))
        .or_else(|| text(&app_version.into()));
    Some(with_tag(name, tag))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::named_in;

    #[test]
    fn reads_each_spelling_and_nothing_else() {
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
        let found: Vec<String> = named_in(&values, "9")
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
