//! Reading a template without running it.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::{Captures, Regex};

use crate::domain::Files;

/// How many places of one kind are reported. Finding the line of each takes a pass over the file.
pub(super) const MOST_FINDINGS: usize = 1000;

const STRING: &str = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern")
}

pub(super) fn is_template(path: &str) -> bool {
    path.ends_with(".jinja") || path.ends_with(".py")
}

/// The text of a file, with spaces for its comments, raw blocks and docstrings.
pub(super) fn code(files: &Files, path: &str) -> String {
    static JINJA: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"(?s)(\{#.*?#\}|\{%[-+]?\s*raw\s*[-+]?%\}.*?endraw\s*[-+]?%\})"));
    static PYTHON: LazyLock<Regex> =
        LazyLock::new(|| fixed(&format!(r#"((?s:""".*?"""|'''.*?''')|#.*)|{STRING}"#)));
    let text = String::from_utf8_lossy(files.get(path).map_or(&[], |blob| blob.bytes()));
    let blank = |found: &Captures<'_>| match found.get(1) {
        Some(idle) => idle
            .as_str()
            .chars()
            .map(|c| if c == '\n' { c } else { ' ' })
            .collect(),
        None => found[0].to_owned(),
    };
    let idle = if path.ends_with(".py") {
        &PYTHON
    } else {
        &JINJA
    };
    idle.replace_all(&text, blank).into_owned()
}

/// The paths below `properties` that `code` reads and never sets, each at its first offset.
pub(super) fn property_reads(path: &str, code: &str) -> Vec<(Vec<String>, usize)> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| fixed(r"(?s)\{\{.*?\}\}|\{%.*?%\}"));
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| fixed(&format!(r"{STRING}|\.?\w+(?:\.properties\b)?")));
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
            .filter(|name| roots.iter().any(|it| it == name.as_str()))
        {
            let rest = &part[root.end()..];
            // Binding the name itself adds no key.
            if !root.as_str().contains('.') && rest.trim_start().starts_with('=') {
                continue;
            }
            match access(rest, is_python) {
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

/// `properties`, unless the template gives that name another meaning somewhere.
fn jinja_roots(code: &str) -> Vec<String> {
    static REBOUND: LazyLock<Regex> = LazyLock::new(|| {
        fixed(
            r"\{%[-+]?\s*(?:(?:set|with|for)\s+(?:\w+\s*,\s*)*|(?:macro|call)\b[^)%]*[(,]\s*)properties\b",
        )
    });
    Vec::from_iter((!REBOUND.is_match(code)).then(|| "properties".to_owned()))
}

/// `context.properties`, and a variable that holds it and nothing else.
fn python_roots(code: &str) -> Vec<String> {
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"def\s+(?:GenerateConfig|generate_config)\s*\(\s*(\w+)"));
    static BINDING: LazyLock<Regex> = LazyLock::new(|| {
        fixed(
            r"(?m)^\s*([\w, ]+?)\s*=([^=].*)$|\bdef\s+\w+\s*\(([^)]*)|\bfor\s(.*?)\sin\b|\blambda\s([^:]*)|\bas\s+(\w+)",
        )
    });
    let Some(entry) = ENTRY.captures(code) else {
        return Vec::new();
    };
    let root = format!("{}.properties", &entry[1]);
    let (mut aliases, mut others) = (BTreeSet::new(), BTreeSet::new());
    for binding in BINDING.captures_iter(code) {
        let bound = binding
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map_or("", |it| it.as_str());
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

/// The literal keys that `rest` selects, and whether it then writes there.
fn access(mut rest: &str, is_python: bool) -> (Vec<String>, bool) {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        fixed(
            r#"^(?:\[\s*["']([^"'\\]*)["']\s*\]|\.get\(\s*["']([^"'\\]*)["']\s*[,)]|\.([A-Za-z_]\w*)(\s*\()?)"#,
        )
    });
    static WRITE: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"^(?:(?:\[[^\]]*\])*\s*=[^=]|\.(?:update|setdefault)\()"));
    let mut keys = Vec::new();
    while let Some(found) = KEY
        .captures(rest)
        .filter(|it| it.get(4).is_none() && !(is_python && it.get(3).is_some()))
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
