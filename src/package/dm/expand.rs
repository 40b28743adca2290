//! Expanding one Jinja template, within limits. Commands do this; the server never does.
//!
//! It happens in a process of its own, for the reasons that [`jinja::worker`] gives.

use std::{
    collections::BTreeMap,
    env,
    io::{self, BufReader, Read},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{imports::Imports, template::in_words};
use crate::{
    domain::{Blob, Files, limits, shorten},
    syntax::{
        jinja::{
            self,
            worker::{self, Expansion, Failure, Reply, Request, Source},
        },
        text,
    },
};

/// Workers are kept, since one rendering may expand thousands of templates. They end when we do.
static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

/// Runs the template at `path`. `properties` has the defaults filled in already.
pub(super) fn expand(
    files: &Files,
    imports: &Imports<'_>,
    path: &str,
    env: &Value,
    properties: &Value,
) -> Result<Expansion, Failure> {
    let named: BTreeMap<&str, &Blob> = (imports.named())
        .map(|(name, path)| (name, &files[path]))
        .collect();
    let contents = imports
        .texts()
        .map_err(|it| Failure::Template(in_words(&it)))?;
    let request = Request {
        path: path.to_owned(),
        context: json!({"env": env, "properties": properties, "imports": contents}),
    };
    let source = |name: &str| -> Source {
        let blob = named.get(name).copied().or(files.get(name))?;
        let source = text::decode(blob.bytes()).and_then(jinja::respell);
        Some(source.map_err(|error| error.message))
    };
    let idle = IDLE.lock().pop();
    let mut worker = idle.map_or_else(Worker::start, Ok).map_err(|error| {
        Failure::Stopped(format!("{path}: can't start a process for it: {error}"))
    })?;
    let outcome = (worker.ask(&request, source))
        .unwrap_or_else(|_| Err(Failure::Stopped(format!("{path}: {}", worker.end()))));
    match outcome {
        Err(Failure::Stopped(_)) => drop(worker),
        _ => IDLE.lock().push(worker),
    }
    outcome
}

struct Worker {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Worker {
    fn start() -> io::Result<Self> {
        let mut process = Command::new(env::current_exe()?)
            .arg(worker::ARGUMENT)
            // The allocator would reserve a gigabyte at once, which counts against the limit.
            .env("MIMALLOC_ARENA_RESERVE", "32MiB")
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        Ok(Self {
            input: process.stdin.take().expect("it is piped"),
            output: BufReader::new(process.stdout.take().expect("it is piped")),
            process,
        })
    }

    fn ask(
        &mut self,
        request: &Request,
        source: impl Fn(&str) -> Source,
    ) -> io::Result<Result<Expansion, Failure>> {
        worker::send(&mut self.input, request)?;
        loop {
            match worker::receive(&mut self.output)? {
                Reply::Load(name) => worker::send(&mut self.input, &source(&name))?,
                Reply::Done(outcome) => return Ok(outcome),
            }
        }
    }

    /// Why it gave no answer, told from the last words of Rust's runtime.
    fn end(&mut self) -> String {
        self.process.kill().ok();
        let mut words = String::new();
        if let Some(stderr) = &mut self.process.stderr {
            stderr.read_to_string(&mut words).ok();
        }
        if words.contains("memory allocation of") || words.contains("capacity overflow") {
            let limit = limits::size(limits::EXPANSION_MEMORY_BYTES);
            format!("it takes more than the limit of {limit} of memory")
        } else if words.contains("overflowed its stack") {
            let limit = limits::size(limits::STACK_BYTES);
            format!("a value holds itself, or is nested too deeply for the {limit} of stack")
        } else {
            format!("its process ended early. {}", shorten(words.trim(), 400))
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
