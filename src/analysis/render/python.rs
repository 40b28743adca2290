//! Runs Python templates with the user's `python3`, inside a bubblewrap sandbox.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use charthouse_core::{Files, PackagePath};
use serde_json::{Value, json};

use super::{PythonPolicy, RenderError, RenderSettings, tool};
use crate::package::DmTemplates;

/// The exit status with which `runner.py` reports that a module it should provide is not installed.
const MISSING_MODULE_STATUS: i32 = 69;

/// The paths that the sandbox mounts read-only, in addition to Python's own installation.
const SYSTEM_PATHS: [&str; 6] = [
    "/usr",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/etc/alternatives",
];

pub(super) struct Python {
    program: PathBuf,
    /// The path of bubblewrap, and the arguments that every run shares.
    sandbox: Option<(PathBuf, Vec<OsString>)>,
    time_limit: Duration,
}

impl Python {
    pub(super) fn find(options: &RenderSettings) -> Result<Self, RenderError> {
        if options.python == PythonPolicy::Forbidden {
            return Err(RenderError::PythonForbidden);
        }
        let (temporary, time_limit) = (tempfile::tempdir()?, options.time_limit);
        // `python3` on `PATH` may be a version manager's shim, which would not run in the sandbox,
        // so ask it for the real interpreter.
        let probe = "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')";
        let found = tool::find("python3", "CHARTHOUSE_PYTHON")?;
        let probe_output = tool::run_tool(
            &found,
            ["-I", "-c", probe],
            temporary.path(),
            time_limit,
            None,
        )
        .map_err(|error| RenderError::PythonBroken(Box::new(error)))?;
        let mut lines = probe_output.lines();
        let program = lines.next().map_or(found, PathBuf::from);
        let mut shared = vec!["--unshare-all", "--die-with-parent", "--new-session"];
        shared.extend(["--dev", "/dev"]);
        for folder in SYSTEM_PATHS
            .into_iter()
            .chain(lines.filter(|line| *line != "/"))
        {
            shared.extend(["--ro-bind-try", folder, folder]);
        }
        let shared = shared.into_iter().map(OsString::from).collect();
        let mut python = Self {
            program,
            sandbox: None,
            time_limit,
        };
        let sandbox_check = tool::find("bwrap", "CHARTHOUSE_BWRAP").and_then(|bwrap| {
            python.sandbox = Some((bwrap, shared));
            python.run(&["-c", ""], temporary.path())
        });
        if let Err(reason) = sandbox_check {
            if options.python != PythonPolicy::AllowUnconfined {
                return Err(RenderError::SandboxBroken(Box::new(reason)));
            }
            tracing::warn!("bubblewrap is missing or does not work, so Python runs unconfined");
            python.sandbox = None;
        }
        Ok(python)
    }

    fn run(&self, arguments: &[&str], folder: &Path) -> Result<String, RenderError> {
        let arguments = ["-I", "-B", "-Xutf8"].iter().chain(arguments);
        let Some((bwrap, shared)) = &self.sandbox else {
            return tool::run_tool(
                &self.program,
                arguments,
                folder,
                self.time_limit,
                Some(MISSING_MODULE_STATUS),
            );
        };
        let mut all = shared.clone();
        all.extend(["--bind".into(), folder.into(), folder.into()]);
        all.extend(["--chdir".into(), folder.into(), self.program.clone().into()]);
        all.extend(arguments.map(OsString::from));
        tool::run_tool(
            bwrap,
            all,
            folder,
            self.time_limit,
            Some(MISSING_MODULE_STATUS),
        )
    }

    /// Runs the template at `path` and returns the configuration that it generates, as text.
    pub(super) fn expand(
        &self,
        files: &Files,
        templates: &DmTemplates<'_>,
        path: &str,
        env: &Value,
        properties: &Value,
    ) -> Result<String, RenderError> {
        let temporary = tempfile::tempdir()?;
        let folder = temporary.path();
        let imports = templates.import_texts()?;
        let named = (templates.imports())
            .filter(|(name, _)| name.ends_with(".py") && !name.starts_with(['.', '/']))
            .map(|(name, path)| match name.parse::<PackagePath>() {
                Ok(name) => Ok((name, files[path].clone())),
                Err(error) => Err(RenderError::UnsafeImport {
                    name: name.to_owned(),
                    error,
                }),
            })
            .collect::<Result<Files, _>>()?;
        tool::write_files(&folder.join("files"), files)?;
        tool::write_files(&folder.join("imports"), &named)?;
        let context = json!({"env": env, "properties": properties, "imports": imports});
        let request = json!({"path": path, "context": context});
        fs::write(folder.join("request.json"), request.to_string())?;
        fs::write(folder.join("runner.py"), include_str!("runner.py"))?;
        self.run(&["runner.py"], folder)
    }
}
