//! The `init` command, which writes a registry's settings and its CI check.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use charthouse_syntax::yaml::{self, Dialect};

use super::{
    EditReport, Workspace,
    changes::Changes,
    edit::scalar,
    paths::display_path,
    workspace::{committed_history, git_setting},
};
use crate::{
    package::builtin_schemas,
    registry::history::{
        BranchChoice, Repository, Timeline, looks_like_registry_root,
        settings::{MergeMode, SETTINGS_FILE, published_branch},
    },
};

const GITLAB_MAIN: &str = ".gitlab-ci.yml";
const GITLAB_DEFAULT: &str = "$CI_DEFAULT_BRANCH";

/// The CI system for which `init` writes a check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CiSystem {
    Github,
    Gitlab,
    None,
}

/// The options of `init`. Most are the values of the new settings.
pub(crate) struct InitOptions {
    /// The registry's root, which does not have to exist yet.
    pub(crate) root: PathBuf,
    pub(crate) name: Option<String>,
    pub(crate) urls: Vec<String>,
    /// The patterns for working folders, in addition to those that are detected.
    pub(crate) sources: Vec<String>,
    pub(crate) branch: Option<String>,
    pub(crate) merges: Option<MergeMode>,
    /// The CI system, or `None` to detect it.
    pub(crate) ci: Option<CiSystem>,
    /// Whether history starts at the next commit even if no version has ever changed.
    pub(crate) adopt: bool,
}

impl InitOptions {
    pub(crate) fn run(&self) -> Result<EditReport> {
        if self.root.is_file() || self.root.to_string_lossy().contains("://") {
            bail!("a registry's root has to be a folder; pass one as PATH");
        }
        let root = normalize_path(&self.root)?;
        let repository = Repository::discover(&root)?;
        let relative_root = repository.as_ref().map_or("", Repository::root);
        let top = root
            .ancestors()
            .nth(Path::new(relative_root).iter().count())
            .unwrap_or(&root);
        if repository.is_some() && !top.join(".git").exists() {
            bail!("{} is not in a work tree; work in a clone", root.display());
        }

        let (mut changes, mut notes) = (Changes::default(), Vec::new());
        let settings = root.join(SETTINGS_FILE);
        let settings_exist = settings.symlink_metadata().is_ok();
        if settings_exist {
            let has_flags = self.adopt
                || self.name.is_some()
                || self.branch.is_some()
                || self.merges.is_some()
                || !self.urls.is_empty()
                || !self.sources.is_empty();
            let advice = if has_flags {
                " To change a setting, edit it."
            } else {
                ""
            };
            notes.push(format!("Kept {}.{advice}", display_path(&settings)));
        } else {
            let history = committed_history(&root)?;
            let restarts_history = self.restarts_history(&history, &mut notes)?;
            let mut found = history.assumed_sources().unwrap_or_default();
            if root.is_dir() && (repository.is_some() || looks_like_registry_root(&root)) {
                found.extend(
                    Workspace::at(root.clone())?
                        .timeline
                        .assumed_sources()
                        .into_iter()
                        .flatten(),
                );
            }
            let mut sources: Vec<String> = Vec::new();
            for source in found
                .iter()
                .chain(&self.sources)
                .map(|source| scalar(source))
            {
                if !sources.contains(&source) {
                    sources.push(source);
                }
            }
            let listed = sources.join(", ");
            if !sources.is_empty() {
                notes.push(match restarts_history {
                    true => format!("The working folders in {listed} start at their current versions. Earlier versions are not served."),
                    false => format!("Every version that the working folders in {listed} have ever had is part of the registry."),
                });
            }
            changes.create_file(settings, self.settings(restarts_history, &listed)?);
        }
        let ci = self.ci.unwrap_or_else(|| detect_ci(top));
        if ci == CiSystem::None && self.ci.is_none() {
            notes.push(
                "No CI system was recognised. To add a check, run this again with --ci.".to_owned(),
            );
        }
        let branch = match &self.branch {
            None => repository.as_ref().map(named_branch).transpose()?.flatten(),
            given => given.clone(),
        };
        plan_ci(
            ci,
            top,
            repository.as_ref(),
            branch.as_deref(),
            &mut changes,
            &mut notes,
        );

        let first = if repository.is_some() {
            ""
        } else {
            "run `git init`, "
        };
        Ok(EditReport {
            written: changes.apply(|| match settings_exist || self.sources.is_empty() {
                true => Ok(()),
                false => validate_source_patterns(&root),
            })?,
            notes,
            next: format!(
                "{first}commit, and start a type with `charthouse new NAME` in the registry's folder"
            ),
            ..EditReport::default()
        })
    }

    fn restarts_history(&self, history: &Timeline, notes: &mut Vec<String>) -> Result<bool> {
        if history.ever_had_settings() || history.start.is_some() {
            bail!("{SETTINGS_FILE} was committed and then deleted; restore it with git");
        }
        let drifted = history.versions().filter_map(|committed| {
            history.types[&committed.id.name].drift(&committed.id, &committed.origin)
        });
        let drifted: Vec<_> = drifted.collect();
        notes.extend(drifted.first().map(|first| {
            format!(
                "History starts here: {} of the versions differ from their first commit ({}). Otherwise their first content would be served.",
                drifted.len(),
                first.message
            )
        }));
        Ok(self.adopt || !drifted.is_empty())
    }

    fn settings(&self, restarts_history: bool, sources: &str) -> Result<String> {
        let sources = match sources {
            "" => String::new(),
            list => format!(
                "\n# Working folders are edited in place. Each new version in a manifest is published.\nsources: [{list}]\n"
            ),
        };
        let name = self
            .name
            .as_ref()
            .map_or("# name: stable".to_owned(), |name| {
                format!("name: {}", scalar(name))
            });
        let urls = match self
            .urls
            .iter()
            .map(|url| scalar(url))
            .collect::<Vec<_>>()
            .join(", ")
        {
            urls if urls.is_empty() => "# urls: [https://charts.example.com]".to_owned(),
            urls => format!("urls: [{urls}]"),
        };
        let branch = (self.branch.as_ref()).map_or("# branch: release".to_owned(), |branch| {
            format!("branch: {}", scalar(branch))
        });
        let merges = serde_yaml::to_string(&self.merges.unwrap_or_default())?;
        let start = match restarts_history {
            true => {
                "\n# History starts at the commit that adds this setting. Earlier commits are ignored.\nhistoryStartsHere: true\n"
            }
            false => "",
        };
        let text = format!(
            "\
# A Charthouse registry. Merging a folder types/<name>/<version>/ publishes it.

# A chart that depends on \"@<name>\", or on one of these URLs, depends on this registry.
{name}
{urls}
{sources}
# The branch that is published, if it is not the repository's default branch.
{branch}

# How pull requests are merged: squash, merge or rebase. A rebase puts each of their commits on the
# branch, so `charthouse check` then requires every new version to be final in its first commit.
merges: {merges}{start}
# The level of a quality rule: off, advice, warning or error.
# rules:
#   schema-missing: error
"
        );
        if let Some(error) = builtin_schemas::SETTINGS
            .violations(&yaml::parse(&text, Dialect::Core)?.value)
            .first()
        {
            bail!(
                "{}; --name takes a word without a slash, --branch the name of a branch, and --url an http, https or oci URL",
                error.message
            );
        }
        Ok(text)
    }
}

/// Fails if the newly written settings have a `sources` pattern that the server would reject.
fn validate_source_patterns(root: &Path) -> Result<()> {
    let findings = Workspace::at(root.to_owned())?.timeline.findings();
    match findings
        .iter()
        .find(|finding| finding.path == SETTINGS_FILE)
    {
        Some(error) => bail!("--source: {}; {}", error.message, error.help),
        None => Ok(()),
    }
}

/// Returns `path` as an absolute path without symlinks, `.` or `..`. The path does not have to
/// exist.
fn normalize_path(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in &std::path::absolute(path)? {
        if component == ".." {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

fn detect_ci(top: &Path) -> CiSystem {
    let remote = git_setting(top, "remote.origin.url").unwrap_or_default();
    let address = remote.split_once("://").map_or(&*remote, |(_, rest)| rest);
    let host = address
        .split('/')
        .next()
        .and_then(|authority| authority.rsplit('@').next()?.split(':').next());
    let indicators = [
        (top.join(GITLAB_MAIN).exists(), CiSystem::Gitlab),
        (top.join(".github/workflows").exists(), CiSystem::Github),
        (
            host.is_some_and(|host| host.contains("gitlab")),
            CiSystem::Gitlab,
        ),
        (
            host.is_some_and(|host| host.contains("github")),
            CiSystem::Github,
        ),
    ];
    indicators
        .into_iter()
        .find(|(is_present, _)| *is_present)
        .map_or(CiSystem::None, |(_, ci)| ci)
}

fn plan_ci(
    ci: CiSystem,
    top: &Path,
    repository: Option<&Repository>,
    named_branch: Option<&str>,
    changes: &mut Changes,
    notes: &mut Vec<String>,
) {
    let (file, template, key) = match ci {
        CiSystem::Github => (
            ".github/workflows/charthouse.yml",
            include_str!("../../../ci/github/check.yml"),
            "path",
        ),
        CiSystem::Gitlab => (
            ".gitlab/charthouse.yml",
            include_str!("../../../ci/gitlab/check.yml"),
            "CHECK_PATH",
        ),
        CiSystem::None => return,
    };
    let path = top.join(file);
    if path.symlink_metadata().is_ok() {
        return notes.push(format!("Kept {}.", display_path(&path)));
    }
    let root = repository
        .map(Repository::root)
        .filter(|root| !root.is_empty())
        .unwrap_or(".");
    let branch = (named_branch.map(str::to_owned)).or_else(|| default_branch(repository?));
    let gitlab_branch =
        named_branch.map_or(GITLAB_DEFAULT.to_owned(), |branch| format!("{branch:?}"));
    // The template's first line says where to copy the file, so it is dropped from the copy.
    let text = (template.split_once('\n').map_or(template, |(_, rest)| rest))
        .replace(
            &format!(" {key}: .\n"),
            &format!(" {key}: {}\n", scalar(root)),
        )
        .replace(GITLAB_DEFAULT, &gitlab_branch)
        .replace(
            "[main]",
            &format!("[{}]", scalar(branch.as_deref().unwrap_or("main"))),
        );
    notes.push(format!(
        "In {}, replace the OWNER placeholder. Then make the check required for merging.",
        display_path(&path)
    ));
    changes.create_file(path, text);
    if ci == CiSystem::Gitlab {
        match top.join(GITLAB_MAIN) {
            main if main.symlink_metadata().is_ok() => {
                notes.push(format!(
                    "Add `- local: {file}` under `include` in {}.",
                    display_path(&main)
                ));
            }
            main => changes.create_file(main, format!("include:\n  - local: {file}\n")),
        }
    }
}

/// Returns the published branch that the committed settings name.
fn named_branch(repository: &Repository) -> Result<Option<String>> {
    let Some(head) = repository.commit("HEAD")? else {
        return Ok(None);
    };
    Ok(published_branch(
        &repository.objects()?,
        head,
        repository.root(),
    )?)
}

/// Returns the branch that a server would follow by default, if it can be determined.
fn default_branch(repository: &Repository) -> Option<String> {
    let branch = repository.branch(&BranchChoice::Default).ok()?;
    (!branch.is_detached_head()).then(|| branch.name().to_owned())
}
