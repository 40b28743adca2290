//! Reviews a DM template or a KCL module: runs its cases, and validates the Kubernetes objects in
//! their output.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use anyhow::Result;
use charthouse_core::{Finding, Kind, Level, Position, Rule, shorten};
use charthouse_kube::Release;
use charthouse_syntax::{
    document,
    schema::path_keys,
    yaml::{self, Dialect},
};
use serde_json::Value;

use super::review::{InstallReview, mark_inherited};
use crate::{
    analysis::install::{
        Cluster, Coverage, Object, ObjectProblem, ObjectRole, ProblemKey, Problems, ValuePath,
        helm_flags,
    },
    analysis::render::RenderError,
    authoring::cases::{Case, Expectation, Runner, Suite},
    package::{DmTemplates, ResolvedPackage},
};

/// Each expansion starts a process.
const MAX_SWITCHES: usize = 20;

/// What the cases of one version gave.
#[derive(Default)]
struct Results {
    /// Each finding, with what identifies it in another version.
    findings: Vec<(Finding, Option<Key>)>,
    coverage: Coverage,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Case(String),
    Object(ProblemKey),
}

/// If `needs_all_tools`, a missing tool ends the check instead of leaving the output unchecked.
pub(super) fn review(
    suite: &Suite,
    previous: impl FnOnce() -> Option<Suite>,
    cluster: &Cluster,
    runner: Runner<'_>,
    needs_all_tools: bool,
) -> Result<InstallReview> {
    let releases = Vec::from_iter(
        cluster
            .versions
            .select(|_| true)
            .into_iter()
            .map(|(release, _)| release),
    );
    let Results { findings, coverage } = match run(suite, &releases, runner) {
        Err(error) if !needs_all_tools => Results {
            coverage: Coverage::nothing(format_args!("the output: {error}")),
            ..Results::default()
        },
        results => results?,
    };
    let old = LazyCell::new(|| {
        let suite = previous()?;
        let keys = run(&suite, &releases, runner)
            .ok()?
            .findings
            .into_iter()
            .filter_map(|(_, key)| key);
        Some((
            suite.renderer.version.id.version.clone(),
            HashSet::<Key>::from_iter(keys),
        ))
    });
    let findings = findings.into_iter().map(|(mut finding, key)| {
        if let Some((version, _)) =
            key.and_then(|key| old.as_ref().filter(|(_, keys)| keys.contains(&key)))
        {
            mark_inherited(&mut finding, version);
        }
        finding
    });
    Ok(InstallReview {
        findings: findings.collect(),
        coverage,
        diff: None,
    })
}

fn run(suite: &Suite, releases: &[Release], runner: Runner<'_>) -> Result<Results> {
    let package = &*suite.renderer.version;
    let mut results = Results::default();
    let unreadable = suite
        .unreadable
        .iter()
        .flat_map(|result| result.findings.clone());
    results
        .findings
        .extend(unreadable.map(|finding| (finding, None)));
    let (mut render_errors, mut reported, mut base) = (BTreeSet::new(), HashSet::new(), None);
    let mut validate = |results: &mut Results, output: &str, prefix: String, is_generated: bool| {
        let objects = kubernetes_objects(package, output);
        let objects = Vec::from_iter(&objects);
        results.coverage.add(&objects, releases);
        for problem in Problems::in_any(&objects, releases).found {
            let needs_values =
                is_generated && problem.kind() == Some(charthouse_kube::ProblemKind::Missing);
            if !needs_values && reported.insert(problem.key()) {
                let has = |release: &&Release| {
                    Problems::of(&objects, **release)
                        .keys()
                        .contains(&problem.key())
                };
                let refusing = Vec::from_iter(releases.iter().filter(has).copied());
                let message = format!("{prefix}{}", problem.message(&refusing, releases));
                let mut finding = Finding::new(
                    problem.rule(),
                    &problem.object.template,
                    message,
                    problem.help(),
                );
                if refusing.len() < releases.len() {
                    finding.level = Level::Warning;
                }
                results.findings.push((
                    finding.at(guess_position(package, &problem)),
                    Some(Key::Object(problem.key())),
                ));
            }
        }
    };
    for case in &suite.cases {
        let result = suite.run(case, runner)?;
        if let Some(output) = result
            .output
            .as_ref()
            .filter(|_| !matches!(case.expect, Expectation::Error(_)))
        {
            let is_defaults = matches!(case.expect, Expectation::Defaults);
            let prefix = if is_defaults {
                String::new()
            } else {
                format!("with the values of {}, ", case.name)
            };
            validate(&mut results, output, prefix, false);
            base = base.or(Some(case));
        }
        // One error in a template fails every case, so it is only reported for the first.
        let key = || {
            result
                .render_error
                .as_ref()
                .map(|_| Key::Case(case.name.clone()))
        };
        if result
            .render_error
            .as_ref()
            .is_none_or(|error| render_errors.insert(error.clone()))
        {
            results.findings.extend(
                result
                    .findings
                    .iter()
                    .map(|finding| (finding.clone(), key())),
            );
        }
    }
    for values in base.iter().flat_map(|base| switched_on(package, base)) {
        match suite
            .renderer
            .render(&values, runner.resolve, runner.options)
        {
            Ok(output) => validate(
                &mut results,
                &output.text,
                format!("with `{}`, ", helm_flags(&values)),
                true,
            ),
            Err(RenderError::InvalidValues { .. }) => results.coverage.refused_scenarios += 1,
            Err(error) if render_errors.insert(error.to_string()) => {
                let flags = helm_flags(&values);
                let message = format!("with `{flags}`, {}", shorten(&error.to_string(), 2_000));
                let mut finding =
                    Finding::new(Rule::RenderFailed, "", message, "correct the template");
                // A template has no way to ask for a value but to fail without it.
                if !error.is_in_output() {
                    finding.level = Level::Warning;
                }
                results.findings.push((finding, Some(Key::Case(flags))));
            }
            Err(_) => {}
        }
    }
    if base.is_none() {
        results
            .coverage
            .not_checked
            .push("the output, because no case renders".to_owned());
    }
    Ok(results)
}

/// Returns the values of `base` with each boolean parameter of a DM template switched on in turn.
fn switched_on(package: &ResolvedPackage, base: &Case) -> Vec<Value> {
    let model = (package.kind == Kind::Dm).then(|| package.models().into_iter().next());
    let parameters = model
        .flatten()
        .into_iter()
        .flat_map(|model| model.parameters);
    let off = parameters.filter(|parameter| {
        parameter.type_name == "boolean" && parameter.default != Some(true.into())
    });
    let paths = off
        .map(|parameter| ValuePath(path_keys(&parameter.path)))
        .filter(|path| !path.contains(&"*".to_owned()));
    paths
        .take(MAX_SWITCHES)
        .map(|path| path.with(&base.values, true.into()))
        .collect()
}

fn kubernetes_objects(package: &ResolvedPackage, output: &str) -> Vec<Arc<Object>> {
    let template = match package.kind {
        Kind::Dm => DmTemplates::of(&package.id.name, &package.files).top_level_path,
        _ => String::new(),
    };
    let documents = yaml::parse_all(output, Dialect::Helm).unwrap_or_default();
    let objects = documents.into_iter().filter_map(|document| {
        let mut object = document.value;
        if package.kind == Kind::Dm {
            let name = object.get_mut("name")?.take();
            object = object.get_mut("properties")?.take();
            // Deployment Manager names an object after its resource, unless it has a name.
            if object
                .get("metadata")
                .is_some_and(|metadata| metadata.is_object() && metadata["name"].is_null())
            {
                object["metadata"]["name"] = name;
            }
        }
        let is_kubernetes = object["apiVersion"].is_string() && object["kind"].is_string();
        is_kubernetes.then(|| {
            Arc::new(Object::new(
                object,
                ObjectRole::Resource,
                &template,
                "default",
            ))
        })
    });
    objects.collect()
}

/// Jinja has no source map, so this returns the line that has the field's key, if only one does.
fn guess_position(package: &ResolvedPackage, problem: &ObjectProblem) -> Option<Position> {
    let key = format!("{}:", document::pointer_segments(problem.pointer()).pop()?);
    let text = charthouse_syntax::patch::text_at(&package.files, &problem.object.template)?;
    let mut found = text.lines().zip(1..).filter_map(|(text, line)| {
        let rest = text.trim_start_matches([' ', '-']);
        let column = (text.len() - rest.len()) as u32 + 1;
        rest.starts_with(&key).then_some(Position { line, column })
    });
    found.next().filter(|_| found.next().is_none())
}
