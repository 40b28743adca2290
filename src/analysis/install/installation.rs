//! What a chart renders for one set of values.

use std::{
    collections::{BTreeMap, HashMap},
    hash::BuildHasher,
    sync::{Arc, LazyLock},
};

use charthouse_gotemplate::ValueReads;
use charthouse_kube::ObjectId;
use charthouse_syntax::schema::Violation;
use foldhash::quality::RandomState;
use serde_json::Value;

use super::object::{Object, ObjectRole};
use crate::analysis::render::{ChartError, ChartErrorKind, Role, Trace, UnparsedDocument};

pub(crate) type Outcome = Result<Installation, Refusal>;

pub(crate) struct Installation {
    pub(super) documents: Vec<Arc<RenderedDocument>>,
    /// It is empty unless the variant asked for it.
    pub(crate) reads: ValueReads,
    pub(crate) has_placeholders: bool,
}

/// Why values give no objects.
pub(crate) enum Refusal {
    Schema(Vec<Violation>),
    Template(ChartError, Box<Trace>),
    OverBudget,
}

/// One document of the output. Installations share those that have the same text.
pub(super) struct RenderedDocument {
    pub(super) key: DocumentKey,
    /// The length and the hash of its text. The hash has a random seed.
    fingerprint: (usize, u64),
    pub(super) objects: Vec<Arc<Object>>,
}

/// The path of a template, and the number of documents that it wrote before this one.
pub(super) type DocumentKey = (String, usize);

impl Installation {
    pub(crate) fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.documents.iter().flat_map(|document| &document.objects)
    }

    /// Returns the objects that Helm updates and deletes.
    pub(crate) fn resources(&self) -> impl Iterator<Item = &Arc<Object>> {
        (self.objects()).filter(|object| object.role == ObjectRole::Resource)
    }

    pub(crate) fn resources_by_id(&self) -> BTreeMap<&ObjectId, &Arc<Object>> {
        self.resources()
            .filter_map(|object| Some((object.id.as_ref()?, object)))
            .collect()
    }

    pub(crate) fn has_same_objects(&self, other: &Self) -> bool {
        let (mut own, mut others) = (self.objects(), other.objects());
        let is_same = |a: &Arc<Object>, b: &Arc<Object>| Arc::ptr_eq(a, b) || a.value == b.value;
        own.all(|object| others.next().is_some_and(|other| is_same(object, other)))
            && others.next().is_none()
    }
}

impl Refusal {
    /// Returns whether the reason is one of Charthouse's limits, which Helm doesn't have.
    pub(crate) fn is_limit(&self) -> bool {
        matches!(self, Self::OverBudget)
            || (self.template_error()).is_some_and(|error| error.kind == ChartErrorKind::Limit)
    }

    /// Returns whether the chart means to refuse the values, or may only do so because `lookup`
    /// found no cluster.
    pub(crate) fn is_deliberate(&self) -> bool {
        match self {
            Self::Schema(_) => true,
            Self::Template(error, _) => {
                matches!(error.kind, ChartErrorKind::Required | ChartErrorKind::Fail)
            }
            Self::OverBudget => false,
        }
    }

    pub(crate) fn template_error(&self) -> Option<&ChartError> {
        match self {
            Self::Template(error, _) => Some(error),
            _ => None,
        }
    }

    pub(crate) fn has_same_cause(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Schema(own), Self::Schema(others)) => own == others,
            (Self::Template(own, _), Self::Template(other, _)) => own == other,
            _ => false,
        }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Schema(violations) => violations
                .iter()
                .take(1)
                .try_for_each(|first| f.write_str(&first.message)),
            Self::Template(error, _) => f.write_str(&error.brief()),
            Self::OverBudget => f.write_str("the analysis reached its limit on steps"),
        }
    }
}

/// Numbers the documents of each template.
#[derive(Default)]
pub(super) struct DocumentCounter(HashMap<String, usize>);

impl DocumentCounter {
    pub(super) fn key_of(&mut self, document: &UnparsedDocument<'_>) -> DocumentKey {
        let count = self.0.entry(document.path().to_owned()).or_default();
        *count += 1;
        (document.path().to_owned(), *count - 1)
    }
}

/// Parses documents, unless an earlier installation has them.
pub(super) struct DocumentReader<'a> {
    earlier: HashMap<&'a DocumentKey, &'a Arc<RenderedDocument>>,
    namespace: &'a str,
    counter: DocumentCounter,
    parsed_values: usize,
    parsed_bytes: usize,
    pub(super) documents: Vec<Arc<RenderedDocument>>,
}

impl<'a> DocumentReader<'a> {
    pub(super) fn new(earlier: Option<&'a Installation>, namespace: &'a str) -> Self {
        let earlier = earlier.iter().flat_map(|earlier| &earlier.documents);
        Self {
            earlier: earlier.map(|document| (&document.key, document)).collect(),
            namespace,
            counter: DocumentCounter::default(),
            parsed_values: 0,
            parsed_bytes: 0,
            documents: Vec::new(),
        }
    }

    /// Returns the cost of the parsing. It is high enough to limit the memory of what is kept.
    pub(super) fn steps(&self) -> usize {
        self.parsed_values * 250 + self.parsed_bytes * 6
    }

    pub(super) fn read(
        &mut self,
        document: &UnparsedDocument<'_>,
        is_crd_file: bool,
    ) -> Result<(), ChartError> {
        let key = self.counter.key_of(document);
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        let fingerprint = (document.bytes.len(), HASHER.hash_one(document.bytes));
        if let Some(same) = self
            .earlier
            .get(&key)
            .filter(|earlier| earlier.fingerprint == fingerprint)
        {
            self.documents.push(Arc::clone(same));
            return Ok(());
        }
        self.parsed_bytes += document.bytes.len();
        let parsed = document.parse(&mut self.parsed_values)?;
        let mut value = parsed.content.value;
        let events = value["metadata"]["annotations"]["helm.sh/hook"].as_str();
        let is_test = |event: &str| event.trim().starts_with("test");
        let role = match parsed.role {
            _ if is_crd_file => Some(ObjectRole::CrdFile),
            Role::Resource => Some(ObjectRole::Resource),
            Role::Hook if events.is_some_and(|events| events.split(',').all(is_test)) => {
                Some(ObjectRole::Test)
            }
            Role::Hook => Some(ObjectRole::Hook),
            Role::UnknownHook(_) => None,
        };
        let is_list = value["kind"]
            .as_str()
            .is_some_and(|kind| kind.ends_with("List"));
        let items = match value.get_mut("items").filter(|_| is_list).map(Value::take) {
            Some(Value::Array(items)) => (items.into_iter().enumerate())
                .map(|(index, item)| (format!("/items/{index}"), item))
                .collect(),
            Some(_) => Vec::new(),
            None => vec![(String::new(), value)],
        };
        let objects = items.into_iter().filter_map(|(item, value)| {
            let role = role.filter(|_| !value.is_null())?;
            let mut object = Object::new(value, role, &key.0, self.namespace);
            object.item = item;
            Some(Arc::new(object))
        });
        self.documents.push(Arc::new(RenderedDocument {
            objects: objects.collect(),
            fingerprint,
            key,
        }));
        Ok(())
    }
}
