//! Python templates, through the user's `python3`, in bubblewrap.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Value, json};

use super::{Failure, Options, PythonUse, tool};
use crate::{domain::Files, package::Templates};

const SYSTEM: [&str; 6] = [
    "/usr",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/etc/alternatives",
];

pub(super) struct Python {
    program: PathBuf,
    /// Bubblewrap, and the arguments that every run shares.
    sandbox: Option<(PathBuf, Vec<OsString>)>,
    time_limit: Duration,
}

impl Python {
    pub(super) fn find(options: &Options) -> Result<Self, Failure> {
        if options.python == PythonUse::Forbidden {
            let why = "a Python template can run any code; pass --allow-python if you trust it";
            return Err(Failure::Unavailable(why.to_owned()));
        }
        let (scratch, time_limit) = (tempfile::tempdir()?, options.time_limit);
        // What is on `PATH` may be a version manager's shim, which would not run in the sandbox.
        let question = "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')";
        let found = tool::find("python3", "CHARTHOUSE_PYTHON")?;
        let answer = tool::run_tool(&found, ["-I", "-c", question], scratch.path(), time_limit)
            .map_err(|why| Failure::Unavailable(format!("python3 does not work: {why}")))?;
        let mut lines = answer.lines();
        let program = lines.next().map_or(found, PathBuf::from);
        let mut shared = vec!["--unshare-all", "--die-with-parent", "--new-session"];
        shared.extend(["--dev", "/dev"]);
        for folder in SYSTEM.into_iter().chain(lines.filter(|it| *it != "/")) {
            shared.extend(["--ro-bind-try", folder, folder]);
        }
        let shared = shared.into_iter().map(OsString::from).collect();
        let mut python = Self {
            program,
            sandbox: None,
            time_limit,
        };
        let trial = tool::find("bwrap", "CHARTHOUSE_BWRAP").and_then(|bwrap| {
            python.sandbox = Some((bwrap, shared));
            python.run(&["-c", ""], scratch.path())
        });
        if let Err(why) = trial {
            if options.python != PythonUse::EvenUnconfined {
                return Err(Failure::Unavailable(format!(
                    "Python templates run in bubblewrap, which does not work here ({why}); \
                     to let them use your files and your network, add --allow-unconfined"
                )));
            }
            tracing::warn!("bubblewrap is missing or does not work, so Python runs unconfined");
            python.sandbox = None;
        }
        Ok(python)
    }

    fn run(&self, arguments: &[&str], folder: &Path) -> Result<String, Failure> {
        let arguments = ["-I", "-B", "-Xutf8"].iter().chain(arguments);
        let Some((bwrap, shared)) = &self.sandbox else {
            return tool::run_tool(&self.program, arguments, folder, self.time_limit);
        };
        let mut all = shared.clone();
        all.extend(["--bind".into(), folder.into(), folder.into()]);
        all.extend(["--chdir".into(), folder.into(), self.program.clone().into()]);
        all.extend(arguments.map(OsString::from));
        tool::run_tool(bwrap, all, folder, self.time_limit)
    }

    /// What the template at `path` returns, as text.
    pub(super) fn expand(
        &self,
        files: &Files,
        templates: &Templates<'_>,
        path: &str,
        env: &Value,
        properties: &Value,
    ) -> Result<String, Failure> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        let mut named: Files = (templates.imports())
            .map(|(name, path)| (name.to_owned(), files[path].clone()))
            .collect();
        let imports = templates.import_texts().map_err(Failure::Refused)?;
        named.retain(|name, _| name.ends_with(".py") && !name.starts_with(['.', '/']));
        tool::write_files(&folder.join("files"), files)?;
        tool::write_files(&folder.join("imports"), &named)?;
        let context = json!({"env": env, "properties": properties, "imports": imports});
        let request = json!({"path": path, "context": context});
        fs::write(folder.join("request.json"), request.to_string())?;
        fs::write(folder.join("runner.py"), include_str!("runner.py"))?;
        self.run(&["runner.py"], folder).map_err(|it| match it {
            Failure::Refused(why) if why.starts_with("python3 lacks the module") => {
                Failure::Unavailable(format!("{why}; install it, or set CHARTHOUSE_PYTHON"))
            }
            other => other,
        })
    }
}
