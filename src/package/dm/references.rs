//! Finds the other templates that a template refers to under `type:`.

use std::sync::LazyLock;

use charthouse_core::{Dependency, Name, Position, Reference, Version};
use charthouse_syntax::text::LineBreaks;
use regex::Regex;

use crate::package::{Requirement, fixed_regex::fixed_regex};

/// Returns the references that are written literally in a Jinja or Python file, without running it.
pub(super) fn scan(path: &str, source: &str) -> Vec<Requirement> {
    let requirement = |(text, at)| Some(Requirement::new(dependency(text)?, path, Some(at)));
    types(source).into_iter().filter_map(requirement).collect()
}

/// Returns the text after each `type:`, with its position.
pub(super) fn types(source: &str) -> Vec<(&str, Position)> {
    static TYPE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#"(?:^|[\s{,(\["'])type["']?\]?\s*[:=]\s*(?:"([^"]*)"|'([^']*)'|([^\s"'#][^#,}]*))"#;
        fixed_regex(pattern)
    });
    let mut found = Vec::new();
    let mut locator = LineBreaks::Python.locator(source);
    for (start, text) in lines(source) {
        if text.trim_start().starts_with('#') || text.trim_start().starts_with("{#") {
            continue;
        }
        for value in TYPE
            .captures_iter(text)
            .filter_map(|groups| groups.iter().skip(1).flatten().next())
        {
            found.push((value.as_str().trim(), locator.locate(start + value.start())));
        }
    }
    found
}

/// Splits `source` at each LF and CR, and returns each piece with its byte offset.
pub(super) fn lines(source: &str) -> impl Iterator<Item = (usize, &str)> {
    (source.split(['\n', '\r'])).scan(0, |next, line| {
        let start = *next;
        *next += line.len() + 1;
        Some((start, line))
    })
}

/// Parses the `type` of a resource as a dependency. Returns `None` for a primitive type or an
/// import.
pub(super) fn dependency(text: &str) -> Option<Dependency> {
    let reference = reference_in_url(text).or_else(|| {
        let has_spec = text.rsplit('/').next()?.contains(':');
        text.parse::<Reference>()
            .ok()
            .filter(|_| has_spec && !text.contains(['{', '%']))
    })?;
    let (name, range) = (reference.name.as_str(), reference.spec.range().clone());
    Some(Dependency::new(
        name,
        range,
        reference.registry.unwrap_or_default(),
    ))
}

/// Parses `https://…/<name>/<version>/<name>.py`. Other URLs, such as disk types, are not
/// references.
fn reference_in_url(text: &str) -> Option<Reference> {
    let mut parts = text.rsplitn(4, '/');
    let (file, version, name, base) = (parts.next()?, parts.next()?, parts.next()?, parts.next()?);
    let is_template = matches!(file.strip_prefix(name), Some(".py" | ".jinja"));
    (is_template && base.contains("://") && version.parse::<Version>().is_ok()).then_some(())?;
    Some(Reference {
        registry: Some(base.to_owned()),
        name: name.parse::<Name>().ok()?,
        spec: version.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::scan;

    #[test]
    fn reads_every_line_ending() {
        let found = scan("x.jinja", "# a\rtype: a:v1\r\ntype: b:v1\n");
        let lines: Vec<u32> = found
            .iter()
            .map(|requirement| requirement.at.unwrap().line)
            .collect();
        assert_eq!(lines, [2, 3]);
    }

    #[test]
    fn finds_each_reference_notation_and_skips_primitives() {
        let source = r#"
- type: web:v1  # comment
- {name: a, type: "db:>=1 <3"}
  'type': 'github.com/o/r/common/cache:v2',
  type: https://example.com/types/queue/v1.1/queue.py
# type: old:v1
  type: Service
  type: compute.v1.instance
  type: gcp-types/compute-v1:instances
  type: https://example.com/zones/a/diskTypes/pd-ssd
  type: web:{{ properties.version }}
  disktype: a:1
"#;
        let found: Vec<String> = (scan("x.jinja", source).into_iter())
            .map(|requirement| (requirement.at.unwrap().line, requirement.dependency))
            .map(|(line, dependency)| {
                format!(
                    "{line} {} {} {}",
                    dependency.name, dependency.range, dependency.repository
                )
            })
            .collect();
        let expected = [
            "2 web >=1.0.0 <1.1.0 ",
            "3 db >=1 <3 ",
            "4 cache >=2.0.0 <2.1.0 github.com/o/r/common",
            "5 queue >=1.1.0 <1.2.0 https://example.com/types",
        ];
        assert_eq!(found, expected);
    }
}
