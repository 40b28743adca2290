//! Locates templates and analyzes their source without running it.

use std::{collections::BTreeSet, sync::LazyLock};

use charthouse_core::{Files, Name};
use regex::{Captures, Regex};

use crate::package::fixed_regex::fixed_regex;

/// The maximum number of findings of one kind. Finding each one's line takes a pass over the file.
pub(super) const MAX_FINDINGS: usize = 1000;

const STRING: &str = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;

pub(super) fn is_template(path: &str) -> bool {
    path.ends_with(".jinja") || path.ends_with(".py")
}

/// Returns the text of a file, with its comments, raw blocks and docstrings replaced by spaces.
pub(super) fn read_code(files: &Files, path: &str) -> String {
    static JINJA: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(r"(?s)(\{#.*?#\}|\{%[-+]?\s*raw\s*[-+]?%\}.*?endraw\s*[-+]?%\})")
    });
    static PYTHON: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(&format!(r#"((?s:""".*?"""|'''.*?''')|#.*)|{STRING}"#)));
    // A Python file that is not UTF-8 is still published, so its imports must still be found.
    let text = String::from_utf8_lossy(files.get(path).map_or(&[], |blob| blob.bytes()));
    let blank = |found: &Captures<'_>| match found.get(1) {
        Some(inert) => inert
            .as_str()
            .chars()
            .map(|c| if c == '\n' { c } else { ' ' })
            .collect(),
        None => found[0].to_owned(),
    };
    let pattern = if path.ends_with(".py") {
        &PYTHON
    } else {
        &JINJA
    };
    pattern.replace_all(&text, blank).into_owned()
}

/// Returns the paths below `properties` that `code` reads and never assigns, each with the offset
/// of its first read.
pub(super) fn property_reads(path: &str, code: &str) -> Vec<(Vec<String>, usize)> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"(?s)\{\{.*?\}\}|\{%.*?%\}"));
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(&format!(r"{STRING}|\.?\w+(?:\.properties\b)?")));
    let is_python = path.ends_with(".py");
    let (roots, parts) = match is_python {
        true => (python_roots(code), vec![(0, code)]),
        false => (
            jinja_roots(code),
            TAG.find_iter(code)
                .map(|tag| (tag.start(), tag.as_str()))
                .collect(),
        ),
    };
    let (mut reads, mut written) = (Vec::new(), BTreeSet::new());
    for (start, part) in parts {
        for root in NAME
            .find_iter(part)
            .filter(|name| roots.iter().any(|root| root == name.as_str()))
        {
            let rest = &part[root.end()..];
            // Assigning to the variable itself does not add a key.
            if !root.as_str().contains('.') && rest.trim_start().starts_with('=') {
                continue;
            }
            match parse_access(rest, is_python) {
                (keys, true) => drop(written.insert(keys)),
                (keys, false) => reads.push((keys, start + root.start())),
            }
        }
    }
    let mut seen = BTreeSet::new();
    reads.retain(|(keys, _)| {
        !(0..=keys.len()).any(|end| written.contains(&keys[..end])) && seen.insert(keys.clone())
    });
    reads
}

/// Returns the name `properties`, unless the template rebinds that name somewhere.
fn jinja_roots(code: &str) -> Vec<String> {
    static REBOUND: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(
            r"\{%[-+]?\s*(?:(?:set|with|for)\s+(?:\w+\s*,\s*)*|(?:macro|call)\b[^)%]*[(,]\s*)properties\b",
        )
    });
    Vec::from_iter((!REBOUND.is_match(code)).then(|| "properties".to_owned()))
}

/// Returns the expressions that mean the properties: `context.properties`, and each variable that
/// is only ever assigned that value.
fn python_roots(code: &str) -> Vec<String> {
    static ENTRY_POINT: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"def\s+(?:GenerateConfig|generate_config)\s*\(\s*(\w+)"));
    static BINDING: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(
            r"(?m)^\s*([\w, ]+?)\s*=([^=].*)$|\bdef\s+\w+\s*\(([^)]*)|\bfor\s(.*?)\sin\b|\blambda\s([^:]*)|\bas\s+(\w+)",
        )
    });
    let Some(entry_point) = ENTRY_POINT.captures(code) else {
        return Vec::new();
    };
    let root = format!("{}.properties", &entry_point[1]);
    let (mut aliases, mut others) = (BTreeSet::new(), BTreeSet::new());
    for binding in BINDING.captures_iter(code) {
        let bound = binding
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map_or("", |names| names.as_str());
        match binding
            .get(2)
            .is_some_and(|value| value.as_str().trim() == root)
        {
            true => drop(aliases.insert(bound)),
            false => others.extend(bound.split(|c: char| !c.is_alphanumeric() && c != '_')),
        }
    }
    let aliases = aliases.difference(&others).map(|&alias| alias.to_owned());
    aliases.chain([root]).collect()
}

/// Returns the literal keys that `rest` selects, and whether it then writes to that path.
fn parse_access(mut rest: &str, is_python: bool) -> (Vec<String>, bool) {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(
            r#"^(?:\[\s*["']([^"'\\]*)["']\s*\]|\.get\(\s*["']([^"'\\]*)["']\s*[,)]|\.([A-Za-z_]\w*)(\s*\()?)"#,
        )
    });
    static WRITE: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"^(?:(?:\[[^\]]*\])*\s*=[^=]|\.(?:update|setdefault)\()"));
    let mut keys = Vec::new();
    while let Some(found) = KEY
        .captures(rest)
        .filter(|groups| groups.get(4).is_none() && !(is_python && groups.get(3).is_some()))
    {
        keys.extend(
            found
                .iter()
                .skip(1)
                .flatten()
                .next()
                .map(|key| key.as_str().to_owned()),
        );
        rest = &rest[found[0].len()..];
        if found[0].ends_with(',') {
            return (keys, false);
        }
    }
    (keys, WRITE.is_match(rest))
}

/// Returns the file names that the top-level template of the type `name` may have.
pub(super) fn top_level_names(name: &Name) -> Vec<String> {
    vec![format!("{name}.jinja"), format!("{name}.py")]
}

/// Returns the path of a version's top-level template, or an empty string if it has none.
pub(super) fn template_path(name: &Name, files: &Files) -> String {
    top_level_names(name)
        .into_iter()
        .find(|path| files.contains_key(path))
        .unwrap_or_default()
}
