//! The files and the declarations that a module's models lack, for the way they are written.

use std::{collections::HashSet, sync::LazyLock};

use regex::{Captures, Regex};

use crate::{
    domain::{Files, Finding, Position, Rule},
    package::ignored,
    syntax::{kcl, text},
};

/// How many declarations of one file are reported.
const MOST_FINDINGS: usize = 100;

pub(super) fn check(files: &Files) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (path, blob) in files {
        match path.rsplit_once('.') {
            Some((stem, "K")) => findings.push(ignored::misnamed(path, &format!("{stem}.k"))),
            Some((_, "k")) => findings.extend(source(path, blob.bytes())),
            _ => {}
        }
    }
    findings
}

fn source(path: &str, bytes: &[u8]) -> Vec<Finding> {
    match text::decode(bytes) {
        Err(error) => vec![error.finding(Rule::FileIgnored, path)],
        Ok(code) if code.trim_end().contains('\r') && !code.contains('\n') => {
            let (message, help) = ("its lines end in CR alone", "end them in LF or CRLF");
            vec![Finding::new(Rule::FileIgnored, path, message, help)]
        }
        Ok(code) => miscased(path, code),
    }
}

/// The lines that would declare something if their keyword were in lower case. The parser is
/// asked, since the same words may start a line of a docstring.
fn miscased(path: &str, code: &str) -> Vec<Finding> {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?mi-u)^(schema|mixin|protocol|type)[ \t]").expect("a fixed pattern")
    });
    let mended = KEYWORD.replace_all(code, |it: &Captures<'_>| it[0].to_ascii_lowercase());
    if mended == code {
        return Vec::new();
    }
    let declarations = kcl::parse(&mended).declarations;
    let declaring: HashSet<u32> = declarations.iter().map(|it| it.line).collect();
    let finding = |(line, text): (u32, &str)| {
        let written = KEYWORD.captures(text)?.get(1)?.as_str();
        let wanted = written.to_ascii_lowercase();
        (written != wanted).then(|| {
            let message = format!("`{written}` declares nothing, because letter case counts");
            Finding::new(Rule::KeyIgnored, path, message, format!("write `{wanted}`"))
                .at(Position { line, column: 1 })
        })
    };
    let lines = (1..)
        .zip(code.lines())
        .filter(|(line, _)| declaring.contains(line));
    lines.filter_map(finding).take(MOST_FINDINGS).collect()
}
