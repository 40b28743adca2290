//! Reads and checks `values.schema.json`.

use std::collections::BTreeSet;

use charthouse_core::{Files, Finding, Rule, shorten};
use charthouse_syntax::{
    SyntaxError,
    document::Document,
    json,
    schema::{self, Draft, ExternalRef, ExternalRefKind, PatternSet, Schema, ViolationKind},
    text,
};
use serde_json::{Value, json};

pub(super) const SCHEMA: &str = "values.schema.json";

pub(super) struct ValuesSchema {
    /// The schema, with the files that it refers to inlined.
    pub(super) bundled: Value,
    pub(super) draft: Draft,
    pub(super) compiled: Schema,
    /// The URLs that the schema refers to.
    pub(super) urls: BTreeSet<String>,
}

pub(super) fn read_json(bytes: &[u8]) -> Result<Document, SyntaxError> {
    json::parse(text::decode(bytes)?)
}

impl ValuesSchema {
    /// Returns the chart's schema, if it has a usable one.
    pub(super) fn of(files: &Files) -> Option<Self> {
        Self::check(files, &mut PatternSet::default(), &mut Vec::new())
    }

    /// Works like [`Self::of`], and also adds the schema's problems to `findings`.
    pub(super) fn check(
        files: &Files,
        patterns: &mut PatternSet,
        findings: &mut Vec<Finding>,
    ) -> Option<Self> {
        let document = read_json(files.get(SCHEMA)?.bytes())
            .map_err(|error| findings.push(error.into_finding(Rule::SchemaInvalid, SCHEMA)))
            .ok()?;
        let read = |path: &str| Some(read_json(files.get(path)?.bytes()).ok()?.value);
        let bundled = schema::bundle(&document.value, SCHEMA, &read);
        findings.extend(
            bundled
                .external_refs
                .iter()
                .map(|note| reference_finding(note, &document)),
        );

        let draft = schema::draft_of(&document.value, Draft::Draft202012);
        let compiled =
            Schema::compile_with(&bundled.schema, draft, patterns).map_err(|violations| {
                let found = violations.into_iter();
                findings
                    .extend(found.map(|violation| {
                        violation.finding(Rule::SchemaInvalid, SCHEMA, &document)
                    }));
            });
        let compiled = compiled.ok()?;
        let excess = compiled.exceeded_limit().cloned();
        findings
            .extend(excess.map(|violation| violation.finding(Rule::TooCostly, SCHEMA, &document)));
        let violations = compiled.violations(&json!({"global": {}}));
        if violations.iter().any(|violation| {
            violation.kind == ViolationKind::Unknown && violation.pointer == "/global"
        }) {
            let message = "this chart can't be a subchart: its schema forbids `global`, which Helm passes to every subchart";
            let help = "add \"global\": {\"type\": \"object\"} to `properties`";
            let finding = Finding::new(Rule::SchemaForbidsGlobal, SCHEMA, message, help);
            findings.push(finding.at(document.position("/additionalProperties")));
        }
        Some(Self {
            urls: bundled.remote_urls(),
            bundled: bundled.schema,
            draft,
            compiled,
        })
    }
}

fn reference_finding(note: &ExternalRef, document: &Document) -> Finding {
    let (rule, problem, help) = match note.kind {
        ExternalRefKind::File => (
            Rule::SchemaRefFile,
            "is resolved by Charthouse, but Helm can't follow a reference to a file in the chart",
            "copy the referenced schema into `$defs`",
        ),
        ExternalRefKind::Remote => (
            Rule::SchemaRefRemote,
            "is never fetched by Charthouse, so the values that it covers are not validated, and Helm fetches it on every install",
            "copy the referenced schema into `$defs`",
        ),
        ExternalRefKind::MissingFile => (
            Rule::SchemaInvalid,
            "is not a JSON file in this chart",
            "add the file, or correct the path",
        ),
    };
    let message = format!("`{}` {problem}", shorten(&note.reference, 200));
    Finding::new(rule, SCHEMA, message, help).at(document.position(&note.pointer))
}
