//! Turns the validator's errors into violations, one for each thing to fix.

use std::collections::HashSet;
use std::mem::discriminant;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use serde_json::Value;

use super::describe::{self, either, literal, subject};
use crate::domain::suggest::nearest;
use crate::syntax::document::{push, steps};

/// The most violations reported at once.
pub(super) const MOST: usize = 100;

/// One thing that is wrong with a value, or with a schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Violation {
    pub(crate) pointer: String,
    pub(crate) kind: ViolationKind,
    pub(crate) message: String,
    pub(crate) help: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ViolationKind {
    /// A required key is absent; the pointer is the one it would have.
    Missing,
    /// A closed map has a key that the schema does not declare.
    Unknown,
    Type,
    Other,
}

impl Violation {
    pub(crate) fn other(pointer: &str, message: String, help: &str) -> Self {
        Self {
            pointer: pointer.to_owned(),
            kind: ViolationKind::Other,
            message,
            help: help.to_owned(),
        }
    }

    /// The refusal of any values by a schema that has this fault.
    pub(crate) fn unusable(&self) -> Self {
        let message = format!("no values can be checked: {}", self.message);
        Self::other("", message, &self.help)
    }
}

/// What messages need to know about the schema. `()` knows nothing.
pub(super) trait Glossary {
    /// The keys that the closing keyword at this pointer allows.
    fn known_keys(&self, _keyword: &str) -> Vec<&str> {
        Vec::new()
    }

    fn written_pattern(&self, _translated: &str) -> Option<&str> {
        None
    }
}

impl Glossary for () {}

/// Words the `errors` that were found in the part of `root` at `pointer`.
pub(super) fn explain<'a>(
    root: &Value,
    pointer: &str,
    errors: impl IntoIterator<Item = ValidationError<'a>>,
    glossary: &dyn Glossary,
) -> Vec<Violation> {
    let mut seen = HashSet::new();
    errors
        .into_iter()
        .flat_map(|error| faults(&error, glossary))
        .map(|fault| fault.below(pointer).violation(root, glossary))
        .filter(|violation| seen.insert(violation.message.clone()))
        .take(MOST)
        .collect()
}

/// A violation before it is worded, so that the alternatives of a choice can be compared.
struct Fault {
    pointer: String,
    problem: Problem,
}

enum Problem {
    /// With the pointers of the keys that would do in its place.
    Missing(Vec<String>),
    /// With the pointer of the keyword that closes the map.
    Unknown(String),
    Mismatch(Mismatch),
    /// What is wrong, and the fix.
    Rule(String, String),
}

/// The value is none of the given types and none of the given values.
#[derive(Clone)]
struct Mismatch {
    /// The value, or an empty one of its type if it is a list or a map.
    found: Value,
    types: Vec<&'static str>,
    values: Vec<Value>,
}

fn faults(error: &ValidationError, glossary: &dyn Glossary) -> Vec<Fault> {
    let pointer = error.instance_path().as_str();
    let value = error.instance().as_ref();
    let at_key = |key: &str, problem| Fault {
        pointer: push(pointer, key),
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
                .take(MOST)
                .map(|key| at_key(key, unknown()))
                .collect();
        }
        Kind::PropertyNames { error } => {
            let key = error.instance().as_str().unwrap_or_default();
            let reason = faults(error, glossary)
                .into_iter()
                .next()
                .map(|f| f.words(error.instance(), glossary).0);
            let problem = format!("has a name that {}", reason.unwrap_or_default());
            return vec![at_key(
                key,
                Problem::Rule(problem, "rename the key".to_owned()),
            )];
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let branch = |errors: &Vec<ValidationError>| {
                errors
                    .iter()
                    .flat_map(|error| faults(error, glossary))
                    .take(MOST)
                    .collect()
            };
            let best = best_branch(pointer, context.iter().map(branch).collect());
            if !best.is_empty() {
                return best;
            }
            let (problem, help) = describe::broken_rule(error.kind(), value);
            Problem::Rule(problem, help)
        }
        Kind::Type { kind } => {
            let types = match kind {
                TypeKind::Single(kind) => vec![describe::type_name(*kind)],
                TypeKind::Multiple(kinds) => kinds.iter().map(describe::type_name).collect(),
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
            let pattern = glossary.written_pattern(pattern).unwrap_or(pattern);
            Problem::Rule(
                format!(
                    "is {}, but must match `{}`",
                    literal(value),
                    describe::cut(pattern)
                ),
                "use a value that matches the pattern".to_owned(),
            )
        }
        kind => {
            let (problem, help) = describe::broken_rule(kind, value);
            Problem::Rule(problem, help)
        }
    };
    let pointer = pointer.to_owned();
    vec![Fault { pointer, problem }]
}

/// The faults of the alternative that the value at `pointer` was most likely meant to be.
fn best_branch(pointer: &str, mut branches: Vec<Vec<Fault>>) -> Vec<Fault> {
    let refuses_outright = |branch: &Vec<Fault>| {
        branch
            .iter()
            .any(|fault| fault.pointer == pointer && fault.mismatch().is_some())
    };
    if let Some(fault) = common_mismatch(pointer, &branches) {
        return vec![fault];
    }
    branches.retain(|branch| !refuses_outright(branch));

    // A key that must have a certain value, such as `kind`, tells the alternatives apart.
    let choices = |fault: &Fault| {
        let is_key = fault
            .pointer
            .rsplit_once('/')
            .is_some_and(|(parent, _)| parent == pointer);
        fault
            .mismatch()
            .filter(|_| is_key)
            .map_or(0, |mismatch| mismatch.values.len())
    };
    if let [first, _, ..] = branches.as_slice() {
        let mut keys = first.iter().filter(|fault| choices(fault) > 0);
        if let Some(fault) = keys.find_map(|key| common_mismatch(&key.pointer, &branches)) {
            return vec![fault];
        }
    }
    branches.sort_by_cached_key(|branch| {
        let count = |test: &dyn Fn(&Fault) -> bool| branch.iter().filter(|f| test(f)).count();
        (
            count(&|fault| choices(fault) == 1),
            count(&|fault| matches!(fault.problem, Problem::Unknown(_))),
            count(&|fault| choices(fault) > 1),
            branch.len(),
            count(&|fault| matches!(fault.problem, Problem::Missing(_))),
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

/// If every alternative wants something else at `pointer`, one fault that lists it all.
fn common_mismatch(pointer: &str, branches: &[Vec<Fault>]) -> Option<Fault> {
    let mut each = branches.iter().map(|branch| {
        let here = branch.iter().filter(|fault| fault.pointer == pointer);
        // A list of values says more than the type beside it.
        here.filter_map(Fault::mismatch)
            .max_by_key(|mismatch| mismatch.values.len())
    });
    let mut all = each.next()??.clone();
    for mismatch in each {
        all.types.extend(&mismatch?.types);
        all.values.extend(mismatch?.values.iter().cloned());
    }
    Some(Fault {
        pointer: pointer.to_owned(),
        problem: Problem::Mismatch(all),
    })
}

impl Fault {
    /// The same fault, in a value that lies at `pointer` of a larger one.
    fn below(mut self, pointer: &str) -> Self {
        self.pointer.insert_str(0, pointer);
        if let Problem::Missing(others) = &mut self.problem {
            others.iter_mut().for_each(|it| it.insert_str(0, pointer));
        }
        self
    }

    fn mismatch(&self) -> Option<&Mismatch> {
        match &self.problem {
            Problem::Mismatch(mismatch) => Some(mismatch),
            _ => None,
        }
    }

    fn violation(self, root: &Value, glossary: &dyn Glossary) -> Violation {
        let (problem, help) = self.words(root, glossary);
        Violation {
            kind: match &self.problem {
                Problem::Missing(_) => ViolationKind::Missing,
                Problem::Unknown(_) => ViolationKind::Unknown,
                Problem::Mismatch(mismatch) if mismatch.is_of_type() => ViolationKind::Type,
                Problem::Mismatch(_) | Problem::Rule(..) => ViolationKind::Other,
            },
            message: format!("{} {problem}", subject(root, &self.pointer)),
            pointer: self.pointer,
            help,
        }
    }

    /// What is wrong, to follow the value's name, and the fix.
    fn words(&self, root: &Value, glossary: &dyn Glossary) -> (String, String) {
        match &self.problem {
            Problem::Missing(others) => {
                let pointers = std::iter::once(&self.pointer).chain(others);
                let keys: Vec<_> = pointers.map(|pointer| subject(root, pointer)).collect();
                (
                    "is required, but missing".to_owned(),
                    format!("set {}", either(&keys)),
                )
            }
            Problem::Unknown(keyword) => {
                let key = steps(&self.pointer).pop().unwrap_or_default();
                let help = match nearest(&key, glossary.known_keys(keyword)) {
                    Some(known) => format!("rename it to `{known}`, or remove it"),
                    None => "remove it, or declare it in the schema".to_owned(),
                };
                ("is not a key that the schema allows".to_owned(), help)
            }
            Problem::Mismatch(mismatch) => mismatch.words(),
            Problem::Rule(problem, help) => (problem.clone(), help.clone()),
        }
    }
}

impl Mismatch {
    /// Whether no value of the type that was found would do.
    fn is_of_type(&self) -> bool {
        let same_type = |value| discriminant(value) == discriminant(&self.found);
        !self.types.is_empty() && !self.values.iter().any(same_type)
    }

    fn words(&self) -> (String, String) {
        let mut seen = HashSet::new();
        let types = self.types.iter().map(|&name| name.to_owned());
        let options = self.values.iter().map(literal).chain(types);
        let mut options: Vec<_> = options
            .filter(|option| seen.insert(option.clone()))
            .collect();
        options.sort_by_key(|option| option == "null");
        let expected = either(&options);

        let known = self.values.iter().filter_map(Value::as_str);
        let near = self.found.as_str().and_then(|text| nearest(text, known));
        let help = match (&self.found, near) {
            (_, Some(near)) => format!("change it to {}", literal(&near.into())),
            (Value::Number(_) | Value::Bool(_), _) if self.types.contains(&"a string") => {
                "put the value in quotes".to_owned()
            }
            (Value::String(text), _) if self.fits_unquoted(text) => "remove the quotes".to_owned(),
            _ if options.is_empty() => "remove it".to_owned(),
            _ if options.len() > 3 => "change it to one of those".to_owned(),
            _ => format!("change it to {expected}"),
        };
        let found = match &self.found {
            Value::String(_) if !self.is_of_type() => literal(&self.found),
            other => describe::typed(other),
        };
        (format!("is {found}, but must be {expected}"), help)
    }

    fn fits_unquoted(&self, text: &str) -> bool {
        self.types.iter().any(|&name| match name {
            "a boolean" => text.parse::<bool>().is_ok(),
            "an integer" => text.parse::<i64>().is_ok(),
            "a number" => text.parse::<f64>().is_ok_and(f64::is_finite),
            _ => false,
        })
    }
}
