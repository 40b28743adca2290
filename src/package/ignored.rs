//! Files and keys that a package's own tool passes over in silence, for the way they are spelled.

use serde_json::Value;

use crate::{
    domain::{Files, Finding, Position, Rule},
    syntax::{
        document::{self, Document},
        schema::walk,
    },
};

/// Those of any draft.
const KEYWORDS: &str = "$defs $id $ref $schema additionalItems additionalProperties allOf anyOf \
    const contains default definitions dependencies dependentRequired dependentSchemas deprecated \
    description else enum examples exclusiveMaximum exclusiveMinimum format if items maxContains \
    maxItems maxLength maxProperties maximum minContains minItems minLength minProperties minimum \
    multipleOf not oneOf pattern patternProperties prefixItems properties propertyNames required \
    then title type unevaluatedItems unevaluatedProperties uniqueItems";

/// Whether `path` is `wanted` in some letter case, or with `.yml` for `.yaml`.
pub(super) fn is_meant_as(path: &str, wanted: &str) -> bool {
    (path.to_ascii_lowercase().replace(".yml", ".yaml")).eq_ignore_ascii_case(wanted)
}

pub(super) fn misnamed(path: &str, wanted: &str) -> Finding {
    let message = format!("this is not read, because its name is not exactly {wanted}");
    Finding::new(
        Rule::FileIgnored,
        path,
        message,
        format!("name it {wanted}"),
    )
}

/// A finding for each of `wanted`, files or folders at the top, that is there only under a near name.
pub(super) fn files<'a>(files: &Files, wanted: impl IntoIterator<Item = &'a str>) -> Vec<Finding> {
    let tops = || files.keys().filter_map(|path| path.split('/').next());
    (wanted.into_iter())
        .filter(|wanted| !tops().any(|top| top == *wanted))
        .filter_map(|wanted| Some(misnamed(tops().find(|it| is_meant_as(it, wanted))?, wanted)))
        .collect()
}

/// A file that has been read.
pub(super) struct Keys<'a> {
    pub(super) path: &'a str,
    pub(super) value: &'a Value,
    pub(super) position: &'a dyn Fn(&str) -> Position,
}

impl Keys<'_> {
    /// A finding for each key at `pointer` that is one of the words of `known` in another case.
    pub(super) fn miscased(&self, pointer: &str, known: &str) -> Vec<Finding> {
        let keys = self.value.pointer(pointer).and_then(Value::as_object);
        let finding = |key: &String| {
            let mut known = known.split(' ');
            let wanted = known.find(|it| it != key && it.eq_ignore_ascii_case(key))?;
            let message = format!("`{key}` has no effect, because letter case counts");
            let help = format!("write `{wanted}`");
            let at = (self.position)(&document::push(pointer, key));
            Some(Finding::new(Rule::KeyIgnored, self.path, message, help).at(at))
        };
        let keys = keys.into_iter().flat_map(|it| it.keys());
        keys.filter_map(finding).collect()
    }
}

/// As [`Keys::miscased`], for each pointer and its keys.
pub(super) fn keys(path: &str, document: &Document, places: &[(&str, &str)]) -> Vec<Finding> {
    let file = Keys {
        path,
        value: &document.value,
        position: &|pointer| document.position(pointer),
    };
    let found = places.iter().flat_map(|it| file.miscased(it.0, it.1));
    found.collect()
}

/// The keywords of a JSON Schema that are in another letter case.
pub(super) fn keywords(path: &str, schema: &Document) -> Vec<Finding> {
    let mut found = Vec::new();
    walk::for_each_mut(&mut schema.value.clone(), &mut |pointer, _| {
        found.extend(keys(path, schema, &[(pointer, KEYWORDS)]));
    });
    found
}
