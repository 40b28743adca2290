//! Finds what the API server would refuse in a set of objects.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use charthouse_core::{Rule, shorten};
use charthouse_kube::{Problem, ProblemKind, Release, Validation};

use super::{
    cluster::describe_releases,
    object::{Object, ObjectRole, field_of},
};

#[derive(Default)]
pub(crate) struct Problems {
    pub(crate) found: Vec<ObjectProblem>,
    /// The kinds that have no known schema.
    pub(crate) unchecked: BTreeSet<String>,
}

#[derive(Clone)]
pub(crate) struct ObjectProblem {
    pub(crate) object: Arc<Object>,
    pub(crate) cause: Cause,
}

#[derive(Clone)]
pub(crate) enum Cause {
    Invalid(Problem),
    NotServed {
        removed_in: Option<Release>,
        replacement: Option<&'static str>,
    },
}

/// Identifies a problem across scenarios, releases of Kubernetes and versions of a package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ProblemKey {
    pub(crate) template: String,
    kind: String,
    field: String,
    problem: Option<ProblemKind>,
}

impl Problems {
    /// Custom resources are validated against the last CRD in `objects` that defines their kind.
    pub(crate) fn of(objects: &[&Arc<Object>], release: Release) -> Self {
        let crds: HashMap<_, &Object> = (objects.iter())
            .filter_map(|object| Some((object.defined_kind()?, &***object)))
            .collect();
        let (mut problems, mut ids) = (Self::default(), HashSet::new());
        for &object in objects {
            let mut add = |cause| {
                let object = object.clone();
                problems.found.push(ObjectProblem { object, cause });
            };
            if let Some(id) = &object.id
                && object.role == ObjectRole::Resource
                && !ids.insert(id)
            {
                add(Cause::Invalid(Problem {
                    kind: ProblemKind::Duplicate,
                    // The name often comes from a helper, which is not at fault.
                    pointer: "/kind".to_owned(),
                    message: "another object of this kind has the same name".to_owned(),
                    help: "rename one of them, or render only one".to_owned(),
                }));
            }
            match *object.validate(release, crds.get(&object.group_and_kind()).copied()) {
                Validation::Checked(ref found) => {
                    found.iter().cloned().map(Cause::Invalid).for_each(add)
                }
                Validation::NotServed {
                    removed_in,
                    replacement,
                } => add(Cause::NotServed {
                    removed_in,
                    replacement,
                }),
                Validation::Unchecked => problems.unchecked.extend([object.kind().to_owned()]),
            }
        }
        problems
    }

    /// Returns the problems that the oldest or the newest of `releases` has, each once.
    pub(crate) fn in_any(objects: &[&Arc<Object>], releases: &[Release]) -> Self {
        let (mut all, mut keys) = (Self::default(), HashSet::new());
        for release in releases.last().into_iter().chain(releases.first()) {
            let Self { found, unchecked } = Self::of(objects, *release);
            all.found.extend(
                found
                    .into_iter()
                    .filter(|problem| keys.insert(problem.key())),
            );
            all.unchecked.extend(unchecked);
        }
        all
    }

    pub(crate) fn keys(&self) -> HashSet<ProblemKey> {
        self.found.iter().map(ObjectProblem::key).collect()
    }
}

impl ProblemKey {
    /// Returns the key without its template, which another version may have renamed.
    pub(crate) fn anywhere(self) -> Self {
        Self {
            template: String::new(),
            ..self
        }
    }
}

impl ObjectProblem {
    pub(crate) fn key(&self) -> ProblemKey {
        ProblemKey {
            template: self.object.template.clone(),
            kind: self.object.kind().to_owned(),
            field: field_of(self.pointer()),
            problem: self.kind(),
        }
    }

    pub(crate) fn kind(&self) -> Option<ProblemKind> {
        match &self.cause {
            Cause::Invalid(problem) => Some(problem.kind),
            Cause::NotServed { .. } => None,
        }
    }

    pub(crate) fn pointer(&self) -> &str {
        match &self.cause {
            Cause::Invalid(problem) => &problem.pointer,
            Cause::NotServed { .. } => "/apiVersion",
        }
    }

    pub(crate) fn rule(&self) -> Rule {
        match self.cause {
            Cause::Invalid(_) => Rule::ResourceInvalid,
            Cause::NotServed { .. } => Rule::ApiRemoved,
        }
    }

    /// `refusing` are the releases that have the problem, out of `all`.
    pub(crate) fn message(&self, refusing: &[Release], all: &[Release]) -> String {
        let subject = match refusing.len() == all.len() {
            true => "Kubernetes".to_owned(),
            false => describe_releases(refusing),
        };
        format!("{subject} {}", self.refusal(refusing))
    }

    /// Returns the message without its subject, which is the `refusing` releases.
    pub(crate) fn refusal(&self, refusing: &[Release]) -> String {
        let (object, api) = (&self.object, shorten(self.object.api_version(), 100));
        let reason = match &self.cause {
            Cause::Invalid(problem) => problem.message.clone(),
            Cause::NotServed {
                removed_in: Some(release),
                ..
            } if refusing.last() >= Some(release) => {
                format!("`{api}` was removed for this kind in {release}")
            }
            Cause::NotServed { .. } => format!("`{api}` is not served for this kind by default"),
        };
        format!("would refuse {object}: {reason}")
    }

    pub(crate) fn help(&self) -> String {
        match &self.cause {
            Cause::Invalid(problem) => problem.help.clone(),
            Cause::NotServed {
                replacement: Some(replacement),
                ..
            } => format!("use `{replacement}`"),
            Cause::NotServed { .. } => {
                "leave the object out, or render it only if `.Capabilities.APIVersions.Has` finds its kind".to_owned()
            }
        }
    }
}
