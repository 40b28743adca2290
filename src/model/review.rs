//! The docs rules that need only the parameters.

use std::collections::BTreeMap;

use super::{Built, Parameter, Place};
use crate::domain::{Finding, Rule, shorten};

/// How many parameters one finding names.
const NAMED: usize = 5;

impl Place {
    pub(crate) fn finding(&self, rule: Rule, message: String, help: impl Into<String>) -> Finding {
        Finding {
            line: Some(self.line),
            ..Finding::new(rule, &self.path, message, help)
        }
    }
}

impl Built {
    /// `is_foreign` tells the top-level keys that another package documents.
    pub(crate) fn review(&self, is_foreign: impl Fn(&str) -> bool, help: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (index, claimed, place) in &self.contradicted {
            let parameter = &self.parameters[*index];
            let [claimed, actual] = [claimed, parameter.default.as_ref().unwrap_or_default()]
                .map(|value| shorten(&value.to_string(), 60));
            let path = &parameter.path;
            let message =
                format!("the default of `{path}` is {actual}, but the schema says {claimed}");
            let help =
                "make them agree, or remove the schema's `default`, which Helm never applies";
            findings.push(place.finding(Rule::DocsMismatch, message, help));
        }
        for (path, place) in &self.ambiguous {
            let subject = match path.as_str() {
                "" => "the parameters".to_owned(),
                path => format!("`{path}`"),
            };
            let message = format!("no key tells the forms of {subject} apart");
            let help = "give each form a key with a `const` of its own, such as `kind`";
            findings.push(place.finding(Rule::UnionUndiscriminated, message, help));
        }
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for parameter in self.undescribed(is_foreign) {
            if let Some(place) = &parameter.source {
                let named = format!("`{}`", shorten(&parameter.path, 80));
                by_file.entry(&place.path).or_default().push((place, named));
            }
        }
        for all in by_file.values() {
            let names: Vec<_> = all.iter().take(NAMED).map(|(_, name)| &**name).collect();
            let names = names.join(", ");
            let message = match all.len() {
                1 => format!("{names} has no description"),
                ..=NAMED => format!("{names} have no description"),
                count => format!("{names} and {} more have no description", count - NAMED),
            };
            findings.push(all[0].0.finding(Rule::DocsMissing, message, help));
        }
        findings
    }

    /// The outermost parameters with no description on, above or below them.
    fn undescribed(&self, is_foreign: impl Fn(&str) -> bool) -> Vec<&Parameter> {
        let mut found = Vec::new();
        let mut rest = self.parameters.as_slice();
        while let [first, after @ ..] = rest {
            let below = after.iter().take_while(|it| it.depth > first.depth).count();
            // A discriminator explains itself.
            let is_covered = !first.description.is_empty()
                || first.constraints.contains_key("const")
                || first.same_as.is_some()
                || first
                    .alternatives
                    .iter()
                    .any(|it| !it.description.is_empty())
                || (first.depth == 0 && is_foreign(&first.name));
            if !is_covered && after[..below].iter().any(|it| !it.description.is_empty()) {
                rest = after;
                continue;
            }
            found.extend((!is_covered).then_some(first));
            rest = &after[below..];
        }
        found
    }
}
