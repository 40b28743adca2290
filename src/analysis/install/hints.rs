//! Reads from the text of a chart's templates which clusters and values are worth trying.

use std::collections::BTreeSet;

use bstr::ByteSlice as _;
use charthouse_core::Files;

use super::value_path::ValuePath;

/// No real chart comes near this, and every rendering pays for each API.
const MAX_HINTS: usize = 200;

#[derive(Default)]
pub(crate) struct Hints {
    /// The APIs that templates ask the cluster for, and that Kubernetes itself doesn't have.
    pub(crate) optional_apis: BTreeSet<String>,
    /// Whether an upgrade may render differently from an installation.
    pub(crate) mentions_upgrade: bool,
    /// The end of a value's path, and a string that a template compares the value with.
    comparisons: BTreeSet<(Vec<String>, String)>,
}

impl Hints {
    pub(super) fn of(files: &Files) -> Self {
        let mut hints = Self::default();
        let is_template =
            |path: &str| path.starts_with("templates/") || path.contains("/templates/");
        for (_, blob) in files.iter().filter(|(path, _)| is_template(path)) {
            let text = blob.bytes();
            let words_at = |start: usize| {
                let end = text.len().min(start + 200);
                let line = text[start..end].lines().next().unwrap_or_default();
                let is_separator = |c: char| c.is_whitespace() || "(){}".contains(c);
                let words = line.to_str().unwrap_or_default().split(is_separator);
                words.filter(|word| !word.is_empty())
            };
            hints.mentions_upgrade |= [".IsUpgrade", ".IsInstall", ".Revision"]
                .iter()
                .any(|field| text.contains_str(field));
            // A chart may ask for an API whose name is in a helper, or in another action.
            if text.contains_str("APIVersions") || text.contains_str("apiVersions") {
                let is_separator = |c: char| c.is_whitespace() || "(){}\"".contains(c);
                let lines = text
                    .lines()
                    .filter(|line| line.contains_str("/v") && !line.starts_with(b"apiVersion:"));
                let words =
                    lines.flat_map(|line| line.to_str().unwrap_or_default().split(is_separator));
                words.for_each(|word| hints.add_api(word));
            }
            for start in ["eq ", "ne "].iter().flat_map(|word| text.find_iter(word)) {
                if let [_, left, right] = Vec::from_iter(words_at(start).take(3))[..] {
                    hints.add_comparison(left, right);
                    hints.add_comparison(right, left);
                }
            }
        }
        hints
    }

    fn add_api(&mut self, api: &str) {
        // A chart that finds OpenShift changes for that platform instead of adding a part.
        let is_optional = |group: &str| {
            group.contains('.')
                && !group.contains("openshift")
                && !charthouse_kube::is_built_in_group(group)
        };
        let is_api = |(group, version): (&str, &str)| {
            let is_domain = group
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c));
            let is_plain = version
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '/');
            is_domain
                && is_plain
                && version.starts_with(|c: char| c.is_ascii_digit())
                && is_optional(group)
        };
        if self.optional_apis.len() < MAX_HINTS && api.split_once("/v").is_some_and(is_api) {
            self.optional_apis.insert(api.to_owned());
        }
    }

    fn add_comparison(&mut self, operand: &str, literal: &str) {
        let is_name = |text: &&str| {
            text.starts_with(char::is_alphabetic)
                && !["true", "false"].contains(text)
                && text.chars().all(|c| c.is_alphanumeric() || c == '-')
        };
        let Some(literal) = unquote(literal).filter(is_name) else {
            return;
        };
        let keys = operand.rsplit('.').take(2).map(str::to_owned);
        if operand.starts_with(['.', '$']) && self.comparisons.len() < 10 * MAX_HINTS {
            self.comparisons
                .insert((keys.collect(), literal.to_owned()));
        }
    }

    /// Returns the strings that templates compare the value at `path` with.
    pub(crate) fn choices(&self, path: &ValuePath) -> impl Iterator<Item = &str> {
        let keys = path.iter().rev().map(String::as_str).chain(["Values"]);
        let end: Vec<String> = keys.take(2).map(str::to_owned).collect();
        let from_here = self.comparisons.range((end.clone(), String::new())..);
        (from_here.take_while(move |(keys, _)| *keys == end)).map(|(_, literal)| literal.as_str())
    }
}

fn unquote(word: &str) -> Option<&str> {
    word.strip_prefix('"')?.strip_suffix('"')
}
