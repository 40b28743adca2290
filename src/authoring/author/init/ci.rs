//! Writes the CI job that runs the check.

use std::path::Path;

use anyhow::Result;

use super::conventions::Origin;
use crate::{
    authoring::author::{changes::Changes, edit::scalar, paths::display_path},
    registry::history::{BranchChoice, Repository, settings::published_branch},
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
