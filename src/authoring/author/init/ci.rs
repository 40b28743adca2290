//! Writes the CI job that runs the check.

use std::{fs, path::Path};

use anyhow::Result;

use super::conventions::Origin;
use crate::{
    authoring::author::{changes::Changes, edit::scalar, paths::display_path},
    registry::history::{BranchChoice, Repository, settings::published_branch},
};

const GITLAB_MAIN: &str = ".gitlab-ci.yml";
const GITLAB_DEFAULT: &str = "$CI_DEFAULT_BRANCH";

const GITLAB_RULES: &str = "    - if: $CI_PIPELINE_SOURCE == \"merge_request_event\"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
";

/// The CI system for which `init` writes a check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CiSystem {
    Github,
    Gitlab,
    None,
}

pub(super) fn detect_ci(top: &Path) -> CiSystem {
    let origin = Origin::of(top);
    let host = origin.as_ref().map(|origin| origin.host.as_str());
    let indicators = [
        (
            host.is_some_and(|host| host.contains("gitlab")),
            CiSystem::Gitlab,
        ),
        (
            host.is_some_and(|host| host.contains("github")),
            CiSystem::Github,
        ),
        (top.join(GITLAB_MAIN).exists(), CiSystem::Gitlab),
        (top.join(".github/workflows").exists(), CiSystem::Github),
    ];
    indicators
        .into_iter()
        .find(|(is_present, _)| *is_present)
        .map_or(CiSystem::None, |(_, ci)| ci)
}

pub(super) fn plan_ci(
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
            include_str!("../../../../ci/github/check.yml"),
            "path",
        ),
        CiSystem::Gitlab => (
            ".gitlab/charthouse.yml",
            include_str!("../../../../ci/gitlab/check.yml"),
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
    let mut text = (template.split_once('\n').map_or(template, |(_, rest)| rest)).to_owned();
    if ci == CiSystem::Gitlab && jobs_ask_for_merge_request_pipelines(top) {
        text += &format!("  rules:\n{}", GITLAB_RULES);
    }
    let text = text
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
            main => {
                let rules = GITLAB_RULES.replace(GITLAB_DEFAULT, &gitlab_branch);
                changes.create_file(
                    main,
                    format!("workflow:\n  rules:\n{rules}\ninclude:\n  - local: {file}\n"),
                );
            }
        }
    }
}

/// Returns whether merge request pipelines have only the jobs that ask for them, so that a job
/// without `rules` would not gate a merge.
fn jobs_ask_for_merge_request_pipelines(top: &Path) -> bool {
    let text = fs::read_to_string(top.join(GITLAB_MAIN)).unwrap_or_default();
    let lines = || {
        text.lines()
            .filter(|line| !line.trim_start().starts_with('#'))
    };
    lines().any(|line| line.to_ascii_lowercase().contains("merge_request"))
        && !lines().any(|line| line.starts_with("workflow:"))
}

/// Returns the published branch that the committed settings name.
pub(super) fn named_branch(repository: &Repository) -> Result<Option<String>> {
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
