//! The documentation rules that need only the list of parameters.

use std::collections::BTreeMap;

use charthouse_core::{Finding, Rule, shorten};

use super::{Parameter, ParameterList};

/// The maximum number of parameters that one finding names.
const MAX_NAMES: usize = 5;

impl ParameterList {
    /// Applies the documentation rules. `is_documented_elsewhere` identifies the top-level keys
    /// that another package documents.
    pub(crate) fn review(
        &self,
        is_documented_elsewhere: impl Fn(&str) -> bool,
        help: &str,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (index, schema_default, location) in &self.conflicting_defaults {
            let parameter = &self.parameters[*index];
            let [schema_default, actual] = [
                schema_default,
                parameter.default.as_ref().unwrap_or_default(),
            ]
            .map(|value| shorten(&value.to_string(), 60));
            let path = &parameter.path;
            let message = format!(
                "the default of `{path}` is {actual}, but the schema says {schema_default}"
            );
            let help = "make the two defaults equal, or remove the schema's `default`, which Helm never applies";
            findings.push(location.finding(Rule::DocsMismatch, message, help));
        }
        for (path, location) in &self.ambiguous_unions {
            let subject = match path.as_str() {
                "" => "the parameters".to_owned(),
                path => format!("`{path}`"),
            };
            let message = format!("no key distinguishes the alternatives of {subject}");
            let help = "give each alternative a key, such as `kind`, with a different `const`";
            findings.push(location.finding(Rule::UnionUndiscriminated, message, help));
        }
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for parameter in self.undescribed_parameters(is_documented_elsewhere) {
            if let Some(location) = &parameter.source {
                let name = format!("`{}`", shorten(&parameter.path, 80));
                by_file
                    .entry(&location.path)
                    .or_default()
                    .push((location, name));
            }
        }
        for in_file in by_file.values() {
            let names: Vec<_> = in_file
                .iter()
                .take(MAX_NAMES)
                .map(|(_, name)| &**name)
                .collect();
            let names = names.join(", ");
            let message = match in_file.len() {
                1 => format!("{names} has no description"),
                ..=MAX_NAMES => format!("{names} have no description"),
                count => format!("{names} and {} more have no description", count - MAX_NAMES),
            };
            findings.push(in_file[0].0.finding(Rule::DocsMissing, message, help));
        }
        findings
    }

    /// Returns the outermost parameters that have no description, and whose ancestors and
    /// descendants have none either.
    fn undescribed_parameters(
        &self,
        is_documented_elsewhere: impl Fn(&str) -> bool,
    ) -> Vec<&Parameter> {
        let mut found = Vec::new();
        let mut rest = self.parameters.as_slice();
        while let [first, after @ ..] = rest {
            let descendants = after
                .iter()
                .take_while(|parameter| parameter.depth > first.depth)
                .count();
            // A discriminator needs no description.
            let is_covered = !first.description.is_empty()
                || first.constraints.contains_key("const")
                || first.same_as.is_some()
                || first
                    .alternatives
                    .iter()
                    .any(|alternative| !alternative.description.is_empty())
                || (first.depth == 0 && is_documented_elsewhere(&first.name));
            if !is_covered
                && after[..descendants]
                    .iter()
                    .any(|child| !child.description.is_empty())
            {
                rest = after;
                continue;
            }
            found.extend((!is_covered).then_some(first));
            rest = &after[descendants..];
        }
        found
    }
}
