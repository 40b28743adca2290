//! Checks that everything a module imports exists.

use charthouse_core::{Files, Finding, Rule, shorten};
use charthouse_syntax::{kcl, text};

use super::scope::Scopes;

/// The maximum number of imports that are reported for one file.
const MAX_FINDINGS: usize = 100;

pub(super) fn check(files: &Files) -> Vec<Finding> {
    let scopes = Scopes::read(files);
    let mut findings = Vec::new();
    for (path, blob) in files.iter().filter(|(path, _)| path.ends_with(".k")) {
        // A file that is not UTF-8 is reported by `skipped`.
        let Ok(source) = text::decode(blob.bytes()) else {
            continue;
        };
        let imports = kcl::parse(source).imports;
        let missing = imports
            .iter()
            .filter(|import| scopes.resolve(path, &import.path).is_none());
        findings.extend(missing.take(MAX_FINDINGS).map(|import| {
            let (problem, help) = if import.path.starts_with('.') {
                (
                    "is not a file or a package of this module",
                    "add it, or correct the path",
                )
            } else {
                (
                    "is not a system module, a package of this module or a dependency",
                    "add it to `[dependencies]` in kcl.mod, or correct the name",
                )
            };
            let message = format!("`{}` {problem}", shorten(&import.path, 200));
            Finding::new(Rule::ImportMissing, path, message, help)
                .at(text::position(source, import.offset))
        }));
    }
    findings
}
