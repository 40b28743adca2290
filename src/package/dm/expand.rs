//! Expanding one Jinja template, within limits. Commands do this; the server never does.

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use minijinja::{Error, ErrorKind};
use serde_json::{Value, json};

use super::imports::Imports;
use crate::{
    domain::{Blob, Files, limits},
    syntax::{jinja, text},
};

/// What a template wrote.
pub(super) struct Expansion {
    pub(super) text: String,
    /// Whether it printed something undefined, which comes out as nothing.
    pub(super) has_gaps: bool,
}

/// Runs the template at `path`. `properties` has the defaults filled in already.
pub(super) fn expand(
    files: &Files,
    imports: &Imports<'_>,
    path: &str,
    env: &Value,
    properties: &Value,
) -> Result<Expansion, Error> {
    let named: Files = imports
        .named()
        .map(|(name, path)| (name.to_owned(), files[path].clone()))
        .collect();
    let lossy = |blob: &Blob| String::from_utf8_lossy(blob.bytes()).into_owned();
    let contents: BTreeMap<&String, String> = named
        .iter()
        .map(|(name, blob)| (name, lossy(blob)))
        .collect();
    let context = json!({"env": env, "properties": properties, "imports": contents});

    let mut environment = jinja::environment();
    environment.set_fuel(Some(limits::EXPANSION_STEPS));
    let sources: Files = files.clone().into_iter().chain(named).collect();
    environment.set_loader(move |name| sources.get(name).map(source).transpose());
    let has_gaps = Arc::new(AtomicBool::new(false));
    let noted = has_gaps.clone();
    environment.set_formatter(move |out, state, value| {
        noted.fetch_or(value.is_undefined(), Ordering::Relaxed);
        minijinja::escape_formatter(out, state, value)
    });
    let mut output = Bounded(Vec::new());
    environment
        .get_template(path)?
        .render_captured_to(convert(&context), &mut output)?;
    Ok(Expansion {
        text: String::from_utf8_lossy(&output.0).into_owned(),
        has_gaps: has_gaps.load(Ordering::Relaxed),
    })
}

fn convert(value: &Value) -> minijinja::Value {
    match value {
        Value::Null => ().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number
            .as_i128()
            .map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(convert).collect(),
        Value::Object(keys) => {
            minijinja::Value::from_pairs(keys.iter().map(|(key, it)| (key.as_str(), convert(it))))
        }
    }
}

fn source(blob: &Blob) -> Result<String, Error> {
    (text::decode(blob.bytes()).and_then(jinja::respell))
        .map_err(|error| Error::new(ErrorKind::SyntaxError, error.message))
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > limits::EXPANSION_BYTES {
            let limit = limits::size(limits::EXPANSION_BYTES);
            return Err(io::Error::other(format!(
                "the output is over the limit of {limit}"
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
