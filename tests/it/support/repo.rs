//! Builds git repositories for tests to publish from.

use std::{
    fs,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
};

use tempfile::TempDir;

use super::{Run, arg, isolated, temp_dir};

/// A repository on branch `main`. The same steps give the same commit ids.
pub(crate) struct Repo {
    folder: TempDir,
    home: TempDir,
    /// The time of the next commit, in seconds. Each commit advances it by a minute.
    clock: AtomicU64,
}

impl Repo {
    /// Creates a repository. Its first commit will be dated 2024-01-01T00:00:00Z.
    pub(crate) fn new() -> Self {
        let repo = Self::empty(1_704_067_200);
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        repo
    }

    fn empty(time: u64) -> Self {
        Self {
            folder: temp_dir(),
            home: temp_dir(),
            clock: AtomicU64::new(time),
        }
    }

    /// Runs `git clone` with `options`, such as `--bare` or `--depth=1`.
    pub(crate) fn cloned(&self, options: &[&str]) -> Self {
        let clone = Self::empty(self.clock.load(Ordering::Relaxed));
        let url = format!("file://{}", self.arg());
        clone.git(&[&["clone", "--quiet"], options, &[&url, "."]].concat());
        clone
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Returns the path as a command argument.
    pub(crate) fn arg(&self) -> &str {
        arg(self.path())
    }

    /// Runs git, asserts that it succeeds, and returns its trimmed output.
    #[track_caller]
    pub(crate) fn git(&self, args: &[&str]) -> String {
        let makes_commit = matches!(
            args.first(),
            Some(&("commit" | "merge" | "revert" | "rebase" | "cherry-pick"))
        );
        let time = self
            .clock
            .fetch_add(if makes_commit { 60 } else { 0 }, Ordering::Relaxed);
        let mut git = isolated("git", self.home.path());
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "Test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com")
                .env(format!("GIT_{role}_DATE"), format!("{time} +0000"));
        }
        git.current_dir(self.path()).env("GIT_EDITOR", "true");
        git.args(["-c", "maintenance.auto=false", "-c", "gc.auto=0"]);
        Run::of(git.args(args)).exits(0).stdout.trim().to_owned()
    }

    /// Writes a file, and creates its parent folders.
    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Creates a symbolic link at `path` that points to `target`. The parent folder has to exist.
    pub(crate) fn link(&self, path: &str, target: &str) -> &Self {
        std::os::unix::fs::symlink(target, self.path().join(path)).unwrap();
        self
    }

    /// Writes a DM template at `types/<name>/<version>/` that uses each of `types`.
    pub(crate) fn template(&self, name: &str, version: &str, types: &[&str]) -> &Self {
        let resources = types
            .iter()
            .map(|reference| format!("  - name: part\n    type: {reference}\n"));
        let text = format!("resources:\n{}", resources.collect::<String>());
        self.write(&format!("types/{name}/{version}/{name}.jinja"), text)
    }

    /// Writes `files` below `folder`. Texts with the same path are joined in order.
    pub(crate) fn write_parts(&self, folder: &str, files: &[(&str, &str)]) {
        for (path, _) in files {
            let parts = files.iter().filter(|file| file.0 == *path);
            self.write(
                &format!("{folder}/{path}"),
                parts.map(|part| part.1).collect::<String>(),
            );
        }
    }

    /// Deletes a file or a folder.
    pub(crate) fn remove(&self, path: &str) -> &Self {
        let path = self.path().join(path);
        if path.is_dir() {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        }
        .unwrap();
        self
    }

    /// Writes a small chart at `types/<name>/<version>/`. It renders one ConfigMap, which holds
    /// its version and the value `greeting`.
    pub(crate) fn chart(&self, name: &str, version: &str) -> &Self {
        self.chart_with(name, version, &[])
    }

    /// Writes the chart of [`Self::chart`] with `(name, range)` dependencies on this registry.
    pub(crate) fn chart_with(
        &self,
        name: &str,
        version: &str,
        dependencies: &[(&str, &str)],
    ) -> &Self {
        let list: String = (dependencies.iter())
            .map(|(name, range)| format!("  - name: {name}\n    version: \"{range}\"\n"))
            .collect();
        let extra = if list.is_empty() {
            list
        } else {
            format!("dependencies:\n{list}")
        };
        self.chart_at(&format!("types/{name}/{version}"), name, version, &extra)
    }

    /// Writes the chart of [`Self::chart`] in any folder. `extra` goes into `Chart.yaml`, from line
    /// 5 on.
    pub(crate) fn chart_at(&self, folder: &str, name: &str, version: &str, extra: &str) -> &Self {
        const TEMPLATE: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  chart: {{ .Chart.Name }}-{{ .Chart.Version }}
  greeting: {{ .Values.greeting | quote }}
";
        let manifest = format!(
            "apiVersion: v2\nname: {name}\nversion: \"{version}\"\ndescription: A chart for tests.\n{extra}"
        );
        self.write(&format!("{folder}/Chart.yaml"), manifest)
            .write(
                &format!("{folder}/README.md"),
                format!("# {name}\n\nA chart for tests.\n"),
            )
            .write(
                &format!("{folder}/values.yaml"),
                "# What to say.\ngreeting: hello\n",
            )
            .write(&format!("{folder}/templates/configmap.yaml"), TEMPLATE)
    }

    /// Commits the whole work tree, and returns the commit's id.
    pub(crate) fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }
}
