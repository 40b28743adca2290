//! Reports the files and declarations that a module's models omit because of how they are written.

use std::{collections::HashSet, sync::LazyLock};

use charthouse_core::{Files, Finding, Position, Rule};
use charthouse_syntax::{kcl, text};
use regex::{Captures, Regex};

use crate::package::{fixed_regex::fixed_regex, ignored};

/// The maximum number of declarations that are reported for one file.
const MAX_FINDINGS: usize = 100;

pub(super) fn check(files: &Files) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (path, blob) in files {
        match path.rsplit_once('.') {
            Some((stem, "K")) => findings.push(ignored::misnamed(path, &format!("{stem}.k"))),
            Some((_, "k")) => findings.extend(check_source(path, blob.bytes())),
            _ => {}
        }
    }
    findings
}

fn check_source(path: &str, bytes: &[u8]) -> Vec<Finding> {
    match text::decode(bytes) {
        Err(error) => vec![error.into_finding(Rule::FileIgnored, path)],
        Ok(code) if code.trim_end().contains('\r') && !code.contains('\n') => {
            let (message, help) = (
                "the lines of this file end in CR alone",
                "save the file with LF or CRLF line endings",
            );
            vec![Finding::new(Rule::FileIgnored, path, message, help)]
        }
        Ok(code) => check_keyword_case(path, code),
    }
}

/// Reports the lines that would be declarations if their keyword were in lower case. The parser
/// confirms each one, because the same words may start a line in a docstring.
fn check_keyword_case(path: &str, code: &str) -> Vec<Finding> {
    static KEYWORD: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"(?mi-u)^(schema|mixin|protocol|type)[ \t]"));
    let lowercased =
        KEYWORD.replace_all(code, |groups: &Captures<'_>| groups[0].to_ascii_lowercase());
    if lowercased == code {
        return Vec::new();
    }
    let declarations = kcl::parse(&lowercased).declarations;
    let declaring: HashSet<u32> = declarations
        .iter()
        .map(|declaration| declaration.line)
        .collect();
    let finding = |(line, text): (u32, &str)| {
        let written = KEYWORD.captures(text)?.get(1)?.as_str();
        let expected = written.to_ascii_lowercase();
        (written != expected).then(|| {
            let message =
                format!("`{written}` declares nothing, because keywords are case-sensitive");
            Finding::new(
                Rule::KeyIgnored,
                path,
                message,
                format!("write `{expected}`"),
            )
            .at(Position { line, column: 1 })
        })
    };
    let lines = (1..)
        .zip(code.lines())
        .filter(|(line, _)| declaring.contains(line));
    lines.filter_map(finding).take(MAX_FINDINGS).collect()
}
