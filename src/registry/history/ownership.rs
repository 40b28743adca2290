//! Opens a repository that another user owns, if git's `safe.directory` allows it.
//!
//! libgit2 knows only some forms of that setting, and only some places for it. When it refuses a
//! repository, the `git` program decides.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use git2::{Error, ErrorCode, Repository};
use parking_lot::Mutex;

/// The git folders that git has allowed, each with its work tree if it has one.
static ALLOWED: Mutex<BTreeMap<PathBuf, Option<PathBuf>>> = Mutex::new(BTreeMap::new());

/// Opens the repository that contains `path`.
pub(crate) fn discover_git(path: &Path) -> Result<Repository, Error> {
    match Repository::discover(path) {
        Err(error) if error.code() == ErrorCode::Owner => ask_git(path).unwrap_or(Err(error)),
        opened => opened,
    }
}

/// Opens the repository in `git_dir`.
pub(super) fn open_git(git_dir: &Path) -> Result<Repository, Error> {
    match Repository::open(git_dir) {
        Err(error) if error.code() == ErrorCode::Owner => {
            let allowed = ALLOWED.lock().get(git_dir).cloned();
            match allowed {
                Some(work_tree) => open_allowed(git_dir, work_tree.as_deref()),
                None => ask_git(git_dir).unwrap_or(Err(error)),
            }
        }
        opened => opened,
    }
}

/// Opens the repository that git finds from `path`. Returns `None` if git refuses it too.
fn ask_git(path: &Path) -> Option<Result<Repository, Error>> {
    let folder = path.ancestors().find(|folder| folder.is_dir())?;
    let ask = |question| {
        let output = Command::new("git")
            .args(["rev-parse", question])
            .current_dir(folder)
            // Git does not check the owner of a repository that the environment names.
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .stdin(Stdio::null())
            .output()
            .ok()
            .filter(|output| output.status.success())?;
        Path::new(OsStr::from_bytes(output.stdout.strip_suffix(b"\n")?))
            .canonicalize()
            .ok()
    };
    let (git_dir, work_tree) = (ask("--absolute-git-dir")?, ask("--show-toplevel"));
    let opened = open_allowed(&git_dir, work_tree.as_deref());
    ALLOWED.lock().insert(git_dir, work_tree);
    Some(opened)
}

fn open_allowed(git_dir: &Path, work_tree: Option<&Path>) -> Result<Repository, Error> {
    // This is libgit2's only way of opening that leaves the check of the owner to the caller.
    let git = Repository::open_bare(git_dir)?;
    if let Some(work_tree) = work_tree {
        git.set_workdir(work_tree, false)?;
    }
    Ok(git)
}
