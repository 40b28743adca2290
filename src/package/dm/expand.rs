//! Expands one Jinja template within limits. Only commands do this; the server never does.
//!
//! The expansion runs in a separate process, for the reasons given in [`jinja::worker`].

use std::{
    collections::BTreeMap,
    env,
    io::{self, BufReader, Read},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use charthouse_core::{Blob, Files, Finding, limits, shorten};
use charthouse_syntax::{
    jinja::{
        self,
        worker::{self, Expansion, ExpansionError, LoadResult, Reply, Request},
    },
    text,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::imports::Imports;

/// Workers are reused, because one rendering may expand thousands of templates. They exit when this
/// process does.
static IDLE_WORKERS: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

/// Runs the template at `path`. `properties` must already include the defaults.
pub(super) fn expand(
    files: &Files,
    imports: &Imports<'_>,
    path: &str,
    env: &Value,
    properties: &Value,
) -> Result<Expansion, ExpansionError> {
    let named: BTreeMap<&str, &Blob> = (imports.named())
        .map(|(name, path)| (name, &files[path]))
        .collect();
    let contents = imports
        .texts()
        .map_err(|findings| ExpansionError::Template(format_findings(&findings)))?;
    let request = Request {
        path: path.to_owned(),
        context: json!({"env": env, "properties": properties, "imports": contents}),
    };
    let source = |name: &str| -> LoadResult {
        let blob = named.get(name).copied().or(files.get(name))?;
        let source = text::decode(blob.bytes()).and_then(jinja::to_minijinja);
        Some(source.map_err(|error| error.message))
    };
    let idle = IDLE_WORKERS.lock().pop();
    let mut worker = idle.map_or_else(Worker::start, Ok).map_err(|error| {
        ExpansionError::Stopped(format!(
            "{path}: can't start a process to expand this template: {error}"
        ))
    })?;
    let outcome = (worker.run_request(&request, source)).unwrap_or_else(|_| {
        Err(ExpansionError::Stopped(format!(
            "{path}: {}",
            worker.kill_and_explain()
        )))
    });
    match outcome {
        Err(ExpansionError::Stopped(_)) => drop(worker),
        _ => IDLE_WORKERS.lock().push(worker),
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
            // By default the allocator reserves a gigabyte at once, which would count against the
            // memory limit.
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

    fn run_request(
        &mut self,
        request: &Request,
        source: impl Fn(&str) -> LoadResult,
    ) -> io::Result<Result<Expansion, ExpansionError>> {
        worker::send(&mut self.input, request)?;
        loop {
            match worker::receive(&mut self.output)? {
                Reply::Load(name) => worker::send(&mut self.input, &source(&name))?,
                Reply::Done(outcome) => return Ok(outcome),
            }
        }
    }

    /// Kills the worker and explains why it did not reply, based on what the Rust runtime printed
    /// to standard error.
    fn kill_and_explain(&mut self) -> String {
        self.process.kill().ok();
        let mut output = String::new();
        if let Some(stderr) = &mut self.process.stderr {
            stderr.read_to_string(&mut output).ok();
        }
        if output.contains("memory allocation of") || output.contains("capacity overflow") {
            let limit = limits::format_size(limits::EXPANSION_MEMORY_BYTES);
            format!("expanding it takes more than the limit of {limit} of memory")
        } else if output.contains("overflowed its stack") {
            let limit = limits::format_size(limits::STACK_BYTES);
            format!("a value contains itself, or is nested too deeply for the {limit} of stack")
        } else {
            format!(
                "the process that expands it ended early. {}",
                shorten(output.trim(), 400)
            )
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// Formats each finding, with its location and its help, on a separate line.
pub(super) fn format_findings(findings: &[Finding]) -> String {
    let lines: Vec<String> = findings.iter().map(ToString::to_string).collect();
    lines.join("\n")
}
