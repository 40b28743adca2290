//! The form for a user's values, and what the upgrade does to those values and their objects.

use askama::Template;
use charthouse_core::{Kind, selection::abbreviate_list, shorten};
use serde_json::Value;

use super::{changes::ChangeList, pair::Pair};
use crate::{
    analysis::diff::{Change, ObjectDifference, ObjectStatus, Severity, ValuesDiff, group_fields},
    api::{Api, Problem, ProblemClass, ProblemCode},
    web::pages::{
        CompareTab, Tab,
        budget::{escaped_len, try_spend},
        cluster_fields::{ClusterFields, requested_cluster},
        prose::prose,
    },
};

/// The maximum bytes of HTML for the values, and again for the migrated values.
const MAX_VALUES_BYTES: usize = 220_000;
const MAX_OBJECTS_BYTES: usize = 100_000;
const MAX_TEXT_CHARS: usize = 300;

#[derive(Template)]
#[template(path = "compare/values_form.html")]
pub(super) struct ValuesForm<'a> {
    pair: &'a Pair<'a>,
    values: String,
    cluster: ClusterFields<'a>,
    /// The error says why the values could not be compared.
    result: Option<Result<ValuesResult, String>>,
}

#[derive(Template)]
#[template(path = "compare/values_result.html")]
struct ValuesResult {
    most_severe: Option<Severity>,
    /// The number of changes that break the values, or may.
    to_act_on: usize,
    list: ChangeList,
    /// It is `None` unless the package is a chart. The error says why there is no migration.
    migration: Option<Result<Migration, String>>,
    objects: Option<Objects>,
}

struct Migration {
    /// It is `None` if the values stay as they are.
    text: Option<String>,
    moved: usize,
    /// The paths that the user still has to look at, in backticks.
    left: String,
    keeps_comments: bool,
}

#[derive(Default)]
struct Objects {
    has_renames: bool,
    added: Vec<String>,
    removed: Vec<String>,
    kept: Vec<String>,
    changed: Vec<ChangedFields>,
    /// The number of objects and fields that don't fit.
    omitted: usize,
}

struct ChangedFields {
    objects: String,
    /// The path, the old value and the new value. An absent value is empty.
    fields: Vec<[String; 3]>,
}

impl<'a> ValuesForm<'a> {
    pub(super) fn read(pair: &'a Pair<'a>) -> Result<Self, Problem> {
        let mut values = pair.site.pasted_values();
        let result = if escaped_len(&values) > MAX_VALUES_BYTES {
            values.clear();
            let reason = "these values are too long for a page; pass them to `charthouse diff -f`";
            Some(Err(reason.to_owned()))
        } else if values.is_empty() {
            None
        } else {
            match ValuesResult::new(pair, &values) {
                Err(problem) if problem.class() == ProblemClass::ServerFault => {
                    return Err(problem);
                }
                result => Some(result.map_err(|problem| problem.detail)),
            }
        };
        Ok(Self {
            pair,
            values,
            cluster: ClusterFields {
                site: pair.site,
                type_name: &pair.old.parent_type.name,
            },
            result,
        })
    }

    pub(super) fn was_sent(&self) -> bool {
        self.result.is_some()
    }

    fn is_chart(&self) -> bool {
        self.pair.new.record.kind == Some(Kind::Helm)
    }
}

impl ValuesResult {
    fn new(pair: &Pair<'_>, values: &str) -> Result<Self, Problem> {
        let api = pair.site.api;
        let cluster = requested_cluster(pair.site)?;
        let report = api.diff_for_values(pair.versions(), values.as_bytes(), &cluster, false);
        let found = report?.found;
        if let Some(reason) = &found.old_refusal {
            let detail = format!(
                "{} already refuses these values: {reason}",
                pair.old.version()
            );
            return Err(Problem::new(ProblemCode::InvalidRequest, detail));
        }
        // The releases come from the general comparison, so nothing about the values is cached.
        let general = api
            .known_diff(pair.versions())
            .zip(Api::known_origins(pair.versions()));
        let origin = |change: &Change| {
            let (diff, origins) = general.as_ref()?;
            *origins.get(diff.position_of(change)?)?
        };
        let changes = found.listed_changes();
        let severities = changes.clone().map(Severity::of);
        let is_chart = (pair.versions().iter()).all(|entry| entry.record.kind == Some(Kind::Helm));
        Ok(Self {
            most_severe: severities.clone().min(),
            to_act_on: severities
                .filter(|severity| *severity < Severity::Feature)
                .count(),
            list: ChangeList::new(
                pair,
                changes.map(|change| (change, origin(change))).collect(),
            )?,
            migration: is_chart.then(|| Migration::new(&found, values)),
            objects: found.has_compared_objects.then(|| Objects::new(&found)),
        })
    }
}

impl Migration {
    fn new(found: &ValuesDiff, values: &str) -> Result<Self, String> {
        let migrated = (found.migrate(values.as_bytes())).map_err(|error| error.to_string())?;
        if escaped_len(&migrated.text) > MAX_VALUES_BYTES {
            return Err(
                "the result is too long for a page; use `charthouse diff --migrate`".into(),
            );
        }
        let (moved, left) = found.moved_and_left();
        Ok(Self {
            text: Some(migrated.text).filter(|text| text != values),
            moved: moved.len(),
            left: abbreviate_list(left.iter().map(|change| format!("`{}`", change.path))),
            keeps_comments: migrated.keeps_comments,
        })
    }
}

impl Objects {
    fn new(found: &ValuesDiff) -> Self {
        let mut objects = Self {
            has_renames: found.has_renames(),
            ..Self::default()
        };
        let mut remaining = MAX_OBJECTS_BYTES;
        let mut fits = |bytes: usize| try_spend(&mut remaining, 120 + bytes);
        for object in &found.objects {
            let (title, list) = match object.status {
                ObjectStatus::Added => (object.title(), &mut objects.added),
                ObjectStatus::Removed if object.kept => (object.title(), &mut objects.kept),
                ObjectStatus::Removed => (object.title(), &mut objects.removed),
                ObjectStatus::Changed => continue,
            };
            match fits(escaped_len(&title)) {
                true => list.push(title),
                false => objects.omitted += 1,
            }
        }
        for group in group_fields(&found.objects) {
            let title = abbreviate_list(group.objects.into_iter().map(ObjectDifference::title));
            let has_room = fits(escaped_len(&title));
            let fields = group.fields.iter().map(|field| {
                let [old, new] = [&field.old, &field.new].map(|value| match value {
                    Value::Null => String::new(),
                    value => value.to_string(),
                });
                [&field.path, &old, &new].map(|text| shorten(text, MAX_TEXT_CHARS))
            });
            let fields = Vec::from_iter(fields.filter(|texts| {
                has_room && fits(texts.iter().map(|text| escaped_len(text)).sum())
            }));
            objects.omitted += group.omitted + group.fields.len() - fields.len();
            if !fields.is_empty() {
                objects.changed.push(ChangedFields {
                    objects: title,
                    fields,
                });
            }
        }
        objects
    }

    fn is_empty(&self) -> bool {
        self.added.len() + self.removed.len() + self.kept.len() + self.changed.len() + self.omitted
            == 0
    }
}
