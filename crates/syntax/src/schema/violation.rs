//! Converts the validator's errors to violations, one for each thing that the user has to fix.

use std::{collections::HashSet, mem::discriminant};

use charthouse_core::{shorten, suggest::nearest};
use jsonschema::{
    JsonType, ValidationError,
    error::{TypeKind, ValidationErrorKind as Kind},
};
use serde_json::Value;

use super::describe::{self, join_with_or, literal, subject};
use crate::document::{child_pointer, pointer_segments};

/// The maximum number of violations that are reported at once.
pub(super) const MAX_VIOLATIONS: usize = 100;

/// One problem with a value or with a schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub pointer: String,
    pub kind: ViolationKind,
    pub message: String,
    pub help: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViolationKind {
    /// A required key is missing. The pointer is where the key should be.
    Missing,
    /// A closed map has a key that the schema does not declare.
    Unknown,
    Type,
    Other,
}

impl Violation {
    pub fn other(pointer: &str, message: String, help: &str) -> Self {
        Self {
            pointer: pointer.to_owned(),
            kind: ViolationKind::Other,
            message,
            help: help.to_owned(),
        }
    }

    /// Converts a problem with the schema to the error that validating any value against it gives.
    pub fn to_unusable_schema_error(&self) -> Self {
        let message = format!("no values can be checked: {}", self.message);
        Self::other("", message, &self.help)
    }
}

/// The information about a schema that messages need. The implementation for `()` provides none.
pub(super) trait SchemaInfo {
    /// Returns the keys that are allowed by the `additionalProperties` or `unevaluatedProperties`
    /// keyword at this pointer.
    fn known_keys(&self, _keyword: &str) -> Vec<&str> {
        Vec::new()
    }

    fn original_pattern(&self, _translated: &str) -> Option<&str> {
        None
    }
}

impl SchemaInfo for () {}

/// Converts the `errors` that were found in the part of `root` at `pointer` to violations.
pub(super) fn explain<'a>(
    root: &Value,
    pointer: &str,
    errors: impl IntoIterator<Item = ValidationError<'a>>,
    info: &dyn SchemaInfo,
) -> Vec<Violation> {
    let mut seen = HashSet::new();
    errors
        .into_iter()
        .flat_map(|error| failures(&error, info))
        .map(|failure| failure.with_prefix(pointer).into_violation(root, info))
        .filter(|violation| seen.insert(violation.message.clone()))
        .take(MAX_VIOLATIONS)
        .collect()
}

/// A violation in structured form, so that the branches of an `anyOf` or `oneOf` can be compared.
struct Failure {
    pointer: String,
    problem: Problem,
}

enum Problem {
    /// A key is missing. The list has the pointers of other keys that could be set instead.
    Missing(Vec<String>),
    /// A key is not allowed. The string is the pointer of the keyword that forbids it.
    Unknown(String),
    Mismatch(Mismatch),
    /// Another constraint failed. The strings are the message and the help.
    Constraint(String, String),
}

/// A value that has none of the allowed types and equals none of the allowed values.
#[derive(Clone)]
struct Mismatch {
    /// The actual value. A list or a map is replaced with an empty one.
    found: Value,
    types: Vec<JsonType>,
    values: Vec<Value>,
}

fn failures(error: &ValidationError, info: &dyn SchemaInfo) -> Vec<Failure> {
    let pointer = error.instance_path().as_str();
    let value = error.instance().as_ref();
    let at_key = |key: &str, problem| Failure {
        pointer: child_pointer(pointer, key),
        problem,
    };
    let mismatch = |types, values| {
        let found = match value {
            Value::Array(_) => Value::Array(Vec::new()),
            Value::Object(_) => Value::Object(serde_json::Map::new()),
            scalar => scalar.clone(),
        };
        Problem::Mismatch(Mismatch {
            found,
            types,
            values,
        })
    };
    let problem = match error.kind() {
        Kind::Required { property } => {
            let key = property.as_str().unwrap_or_default();
            return vec![at_key(key, Problem::Missing(Vec::new()))];
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let unknown = || Problem::Unknown(error.schema_path().as_str().to_owned());
            return unexpected
                .iter()
                .take(MAX_VIOLATIONS)
                .map(|key| at_key(key, unknown()))
                .collect();
        }
        Kind::PropertyNames { error } => {
            let key = error.instance().as_str().unwrap_or_default();
            let reason = failures(error, info)
                .into_iter()
                .next()
                .map(|failure| failure.describe(error.instance(), info).0);
            let problem = format!("has a name that {}", reason.unwrap_or_default());
            return vec![at_key(
                key,
                Problem::Constraint(problem, "rename the key".to_owned()),
            )];
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let branch = |errors: &Vec<ValidationError>| {
                errors
                    .iter()
                    .flat_map(|error| failures(error, info))
                    .take(MAX_VIOLATIONS)
                    .collect()
            };
            let best = best_branch(pointer, context.iter().map(branch).collect());
            if !best.is_empty() {
                return best;
            }
            let (problem, help) = describe::failed_constraint(error.kind(), value);
            Problem::Constraint(problem, help)
        }
        Kind::Type { kind } => {
            let types = match kind {
                TypeKind::Single(kind) => vec![*kind],
                TypeKind::Multiple(kinds) => kinds.iter().collect(),
            };
            mismatch(types, Vec::new())
        }
        Kind::Constant { expected_value } => {
            mismatch(Vec::new(), vec![Value::clone(expected_value)])
        }
        Kind::Enum { options } => {
            mismatch(Vec::new(), options.as_array().cloned().unwrap_or_default())
        }
        Kind::Pattern { pattern } => {
            let pattern = info.original_pattern(pattern).unwrap_or(pattern);
            Problem::Constraint(
                format!(
                    "is {}, but must match `{}`",
                    literal(value),
                    shorten(pattern, describe::MAX_TEXT_CHARS)
                ),
                "use a value that matches the pattern".to_owned(),
            )
        }
        kind => {
            let (problem, help) = describe::failed_constraint(kind, value);
            Problem::Constraint(problem, help)
        }
    };
    let pointer = pointer.to_owned();
    vec![Failure { pointer, problem }]
}

/// Returns the failures of the branch that the value at `pointer` was most likely meant to match.
fn best_branch(pointer: &str, mut branches: Vec<Vec<Failure>>) -> Vec<Failure> {
    let rejects_whole_value = |branch: &Vec<Failure>| {
        branch
            .iter()
            .any(|failure| failure.pointer == pointer && failure.mismatch().is_some())
    };
    if let Some(failure) = common_mismatch(pointer, &branches) {
        return vec![failure];
    }
    branches.retain(|branch| !rejects_whole_value(branch));

    // A key that must have a specific value, such as `kind`, identifies the intended branch.
    let choices = |failure: &Failure| {
        let is_key = failure
            .pointer
            .rsplit_once('/')
            .is_some_and(|(parent, _)| parent == pointer);
        failure
            .mismatch()
            .filter(|_| is_key)
            .map_or(0, |mismatch| mismatch.values.len())
    };
    if let [first, _, ..] = branches.as_slice() {
        let mut keys = first.iter().filter(|failure| choices(failure) > 0);
        if let Some(failure) = keys.find_map(|key| common_mismatch(&key.pointer, &branches)) {
            return vec![failure];
        }
    }
    branches.sort_by_cached_key(|branch| {
        let count =
            |test: &dyn Fn(&Failure) -> bool| branch.iter().filter(|failure| test(failure)).count();
        (
            count(&|failure| choices(failure) == 1),
            count(&|failure| matches!(failure.problem, Problem::Unknown(_))),
            count(&|failure| choices(failure) > 1),
            branch.len(),
            count(&|failure| matches!(failure.problem, Problem::Missing(_))),
        )
    });

    let mut branches = branches.into_iter();
    let mut best = branches.next().unwrap_or_default();
    if let [only] = best.as_mut_slice()
        && let Problem::Missing(others) = &mut only.problem
    {
        for branch in branches {
            if let [other] = branch.as_slice()
                && matches!(other.problem, Problem::Missing(_))
                && other.pointer != only.pointer
            {
                others.push(other.pointer.clone());
            }
        }
    }
    best
}

/// If every branch expects a different type or value at `pointer`, returns one failure that lists
/// all of them.
fn common_mismatch(pointer: &str, branches: &[Vec<Failure>]) -> Option<Failure> {
    let mut each = branches.iter().map(|branch| {
        let here = branch.iter().filter(|failure| failure.pointer == pointer);
        // A list of allowed values is more informative than the type next to it.
        here.filter_map(Failure::mismatch)
            .max_by_key(|mismatch| mismatch.values.len())
    });
    let mut all = each.next()??.clone();
    for mismatch in each {
        all.types.extend(&mismatch?.types);
        all.values.extend(mismatch?.values.iter().cloned());
    }
    Some(Failure {
        pointer: pointer.to_owned(),
        problem: Problem::Mismatch(all),
    })
}

impl Failure {
    /// Prefixes the failure's pointers with `pointer`.
    fn with_prefix(mut self, pointer: &str) -> Self {
        self.pointer.insert_str(0, pointer);
        if let Problem::Missing(others) = &mut self.problem {
            others
                .iter_mut()
                .for_each(|other| other.insert_str(0, pointer));
        }
        self
    }

    fn mismatch(&self) -> Option<&Mismatch> {
        match &self.problem {
            Problem::Mismatch(mismatch) => Some(mismatch),
            _ => None,
        }
    }

    fn into_violation(self, root: &Value, info: &dyn SchemaInfo) -> Violation {
        let (problem, help) = self.describe(root, info);
        Violation {
            kind: match &self.problem {
                Problem::Missing(_) => ViolationKind::Missing,
                Problem::Unknown(_) => ViolationKind::Unknown,
                Problem::Mismatch(mismatch) if mismatch.is_type_error() => ViolationKind::Type,
                Problem::Mismatch(_) | Problem::Constraint(..) => ViolationKind::Other,
            },
            message: format!("{} {problem}", subject(root, &self.pointer)),
            pointer: self.pointer,
            help,
        }
    }

    /// Returns what is wrong, worded to follow the value's name, and how to fix it.
    fn describe(&self, root: &Value, info: &dyn SchemaInfo) -> (String, String) {
        match &self.problem {
            Problem::Missing(others) => {
                let pointers = std::iter::once(&self.pointer).chain(others);
                let keys: Vec<_> = pointers.map(|pointer| subject(root, pointer)).collect();
                (
                    "is required, but missing".to_owned(),
                    format!("set {}", join_with_or(&keys)),
                )
            }
            Problem::Unknown(keyword) => {
                let key = pointer_segments(&self.pointer).pop().unwrap_or_default();
                let help = match nearest(&key, info.known_keys(keyword)) {
                    Some(known) => format!("rename it to `{known}`, or remove it"),
                    None => "remove it, or declare it in the schema".to_owned(),
                };
                ("is not a key that the schema allows".to_owned(), help)
            }
            Problem::Mismatch(mismatch) => mismatch.describe(),
            Problem::Constraint(problem, help) => (problem.clone(), help.clone()),
        }
    }
}

impl Mismatch {
    /// Returns whether no value of the actual type would be accepted.
    fn is_type_error(&self) -> bool {
        let same_type = |value| discriminant(value) == discriminant(&self.found);
        !self.types.is_empty() && !self.values.iter().any(same_type)
    }

    fn describe(&self) -> (String, String) {
        let mut seen = HashSet::new();
        let types = self
            .types
            .iter()
            .map(|&kind| describe::type_name(kind).to_owned());
        let options = self.values.iter().map(literal).chain(types);
        let mut options: Vec<_> = options
            .filter(|option| seen.insert(option.clone()))
            .collect();
        options.sort_by_key(|option| option == "null");
        let expected = join_with_or(&options);

        let known = self.values.iter().filter_map(Value::as_str);
        let near = self.found.as_str().and_then(|text| nearest(text, known));
        let help = match (&self.found, near) {
            (_, Some(near)) => format!("change it to {}", literal(&near.into())),
            (Value::Number(_) | Value::Bool(_), _) if self.types.contains(&JsonType::String) => {
                "put the value in quotes".to_owned()
            }
            (Value::String(text), _) if self.is_valid_unquoted(text) => {
                "remove the quotes".to_owned()
            }
            _ if options.is_empty() => "remove it".to_owned(),
            _ if options.len() > 3 => "change it to one of those".to_owned(),
            _ => format!("change it to {expected}"),
        };
        let found = match &self.found {
            Value::String(_) if !self.is_type_error() => literal(&self.found),
            other => describe::typed(other),
        };
        (format!("is {found}, but must be {expected}"), help)
    }

    fn is_valid_unquoted(&self, text: &str) -> bool {
        self.types.iter().any(|kind| match kind {
            JsonType::Boolean => text.parse::<bool>().is_ok(),
            JsonType::Integer => text.parse::<i64>().is_ok(),
            JsonType::Number => text.parse::<f64>().is_ok_and(f64::is_finite),
            _ => false,
        })
    }
}
