//! Records which values a rendering reads. A value that it doesn't read can't affect the output.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
};

use super::{
    data::{Map, Value},
    read_log::ReadLog,
};
use crate::heap::Heap;

/// Further maps count as listed if they are read at all.
const MAX_MAPS: usize = 10_000;

/// How a rendering read a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    #[default]
    None,
    /// A map or a list that has the value was printed, copied or looped over.
    Listed,
    /// A template asked for its key.
    Named,
}

/// The reads of one value, and of the values inside it.
#[derive(Clone, Debug, Default)]
pub struct ValueReads {
    own: Access,
    /// The access to each key that is not in `keys`.
    other_keys: Access,
    keys: BTreeMap<String, ValueReads>,
}

impl ValueReads {
    pub fn access(&self, path: &[String]) -> Access {
        match path {
            [] => self.own,
            [key, rest @ ..] => {
                (self.keys.get(key)).map_or(self.other_keys, |inner| inner.access(rest))
            }
        }
    }

    /// Returns whether any key that the map at `path` has is read, whatever its name.
    pub fn lists_keys_of(&self, path: &[String]) -> bool {
        match path {
            [] => self.other_keys != Access::None,
            [key, rest @ ..] => (self.keys.get(key))
                .map_or(self.other_keys != Access::None, |inner| {
                    inner.lists_keys_of(rest)
                }),
        }
    }

    /// Returns the path of each value that was asked for by its key, whether or not it exists.
    pub fn named(&self) -> Vec<Vec<String>> {
        let mut paths = Vec::new();
        for (key, inner) in &self.keys {
            paths.extend((inner.own == Access::Named).then(|| vec![key.clone()]));
            paths.extend(inner.named().into_iter().map(|mut path| {
                path.insert(0, key.clone());
                path
            }));
        }
        paths
    }

    /// Adds a read of `path` by its keys.
    pub fn add(&mut self, path: &[String]) {
        self.own = Access::Named;
        if let [key, rest @ ..] = path {
            self.inner(key).add(rest);
        }
    }

    /// Counts the reads at `from` as reads of the top-level key `to` as well.
    pub fn copy(&mut self, from: &[String], to: &str) {
        let found = from
            .iter()
            .try_fold(&*self, |outer, key| outer.keys.get(key));
        if let Some(found) = found.cloned() {
            self.inner(to).merge(found);
        }
    }

    fn inner(&mut self, key: &str) -> &mut Self {
        let access = self.other_keys;
        (self.keys.entry(key.to_owned())).or_insert_with(|| Self::leaf(access))
    }

    fn merge(&mut self, other: Self) {
        for (key, inner) in &mut self.keys {
            if !other.keys.contains_key(key) {
                inner.merge(Self::leaf(other.other_keys));
            }
        }
        for (key, inner) in other.keys {
            self.inner(&key).merge(inner);
        }
        self.own = self.own.max(other.own);
        self.other_keys = self.other_keys.max(other.other_keys);
    }

    /// Whatever a user puts inside a value that is read may be read too.
    fn leaf(own: Access) -> Self {
        Self {
            own,
            other_keys: own.min(Access::Listed),
            keys: BTreeMap::new(),
        }
    }
}

/// Watches a map, and the maps inside it, while templates run.
pub struct ReadRecorder<'a> {
    log: &'a ReadLog<'a>,
    inner: Vec<(&'a [u8], ReadRecorder<'a>)>,
}

impl<'a> ReadRecorder<'a> {
    pub fn start(heap: &Heap<'a>, values: Map<'a>) -> Self {
        Self::watch(heap, values, &mut 0)
    }

    fn watch(heap: &Heap<'a>, map: Map<'a>, watched: &mut usize) -> Self {
        *watched += 1;
        let log = map.log_reads(heap.arena.alloc(ReadLog {
            is_listed: Cell::new(false),
            keys: RefCell::new(bumpalo::collections::Vec::new_in(heap.arena)),
        }));
        let mut inner = Vec::new();
        for &(key, value) in map.unlogged_entries().iter() {
            // Adding a key to an empty map changes what `if` does, so that counts as a leaf.
            if let Value::Map(child) = value
                && !child.is_empty()
                && *watched < MAX_MAPS
            {
                inner.push((key, Self::watch(heap, child, watched)));
            }
        }
        Self { log, inner }
    }

    pub fn finish(self) -> ValueReads {
        self.reads(Access::Named)
    }

    fn reads(self, own: Access) -> ValueReads {
        let text = |key: &[u8]| String::from_utf8_lossy(key).into_owned();
        let other_keys = match self.log.is_listed.get() {
            true => Access::Listed,
            false => Access::None,
        };
        let named = self.log.keys.borrow();
        let mut keys: BTreeMap<_, _> = (named.iter())
            .map(|key| (text(key), ValueReads::leaf(Access::Named)))
            .collect();
        for (key, inner) in self.inner {
            let access = (named.binary_search(&key)).map_or(other_keys, |_| Access::Named);
            if access != Access::None {
                keys.insert(text(key), inner.reads(access));
            }
        }
        ValueReads {
            own,
            other_keys,
            keys,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Arena, Environment, Evaluator, TemplateSet};

    #[test]
    fn each_read_is_recorded_with_its_kind() {
        let source =
            br#"{{ with .a }}{{ .b }}{{ .absent }}{{ end }}{{ toYaml .c }}{{ if .empty }}{{ end }}
{{ range .ports }}{{ .port }}{{ end }}{{ if .off }}{{ .unreached }}{{ end }}"#;
        let arena = Arena::new();
        let heap = Heap::new(&arena);
        let values = json!({
            "a": {"b": 1, "unread": 1}, "c": {"d": {"e": 1}}, "empty": {}, "off": false,
            "ports": {"web": {"port": 1, "name": "x"}}, "unreached": 1,
        });
        let Ok(Value::Map(values)) = heap.document(&values) else {
            unreachable!()
        };
        let (mut templates, environment) = (TemplateSet::default(), Environment::repeatable(0));
        templates.add(&heap, "t", source).unwrap();
        let recorder = ReadRecorder::start(&heap, values);
        let mut evaluator = Evaluator::new(&heap, &templates, &environment, values);
        evaluator.render("t", Value::Map(values)).unwrap();
        let reads = recorder.finish();
        for (path, expected) in [
            ("a.b", Access::Named),
            ("a.absent", Access::Named),
            ("a.unread", Access::None),
            ("c.d.e", Access::Listed),
            ("c.new", Access::Listed),
            ("empty.new", Access::Listed),
            ("ports.web.port", Access::Named),
            ("ports.web.name", Access::None),
            ("ports.new.port", Access::Listed),
            ("unreached", Access::None),
        ] {
            let keys: Vec<String> = path.split('.').map(str::to_owned).collect();
            assert_eq!(reads.access(&keys), expected, "{path}");
        }
    }
}
