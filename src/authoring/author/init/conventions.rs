//! Works out from a repository's files and commits how it is merged and released.

use std::{
    fs,
    path::{Path, PathBuf},
};

use charthouse_syntax::{read_yaml, yaml::Dialect};
use serde_json::Value;

use crate::{
    authoring::author::{Workspace, workspace::git_setting},
    registry::history::{discover_git, settings::MergeMode},
};

/// The number of recent commits from which the merge mode is worked out.
const RECENT_COMMITS: usize = 30;
const PAGES_BRANCH: &str = "gh-pages";
const RELEASER_CONFIGS: [&str; 5] = [
    "cr.yaml",
    ".cr.yaml",
    "cr.yml",
    ".github/cr.yaml",
    ".github/configs/cr.yaml",
];

/// The address of the remote `origin`.
pub(super) struct Origin {
    pub(super) host: String,
    path: String,
}

impl Origin {
    pub(super) fn of(top: &Path) -> Option<Self> {
        let remote = git_setting(top, "remote.origin.url")?;
        let (authority, path) = match remote.split_once("://") {
            Some((_, address)) => address.split_once('/')?,
            None => remote.split_once(':')?,
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let path = path.trim_matches('/');
        Some(Self {
            host: host.to_ascii_lowercase(),
            path: path.strip_suffix(".git").unwrap_or(path).to_owned(),
        })
    }
}

/// Returns how most of the recent pull requests were merged, if the commits show it.
pub(super) fn merge_mode(top: &Path) -> Option<MergeMode> {
    let git = discover_git(top).ok()?;
    let head = git.head().ok()?.peel_to_commit().ok();
    let (mut merged, mut squashed, mut total) = (0, 0, 0);
    for commit in std::iter::successors(head, |commit| commit.parent(0).ok()).take(RECENT_COMMITS) {
        let subject = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default());
        total += usize::from(commit.parent_count() > 0);
        if commit.parent_count() > 1 {
            // `git pull` makes merge commits too, where nobody uses pull requests.
            merged += usize::from(
                !subject.starts_with("Merge remote-tracking") && !subject.contains("' of "),
            );
        } else {
            squashed += usize::from(ends_with_request_number(&subject));
        }
    }
    let mode = if squashed > merged {
        MergeMode::Squash
    } else {
        MergeMode::Merge
    };
    (2 * (merged + squashed) > total).then_some(mode)
}

/// Returns whether `subject` ends as a squashed pull request's does, with `(#12)` or `(!12)`.
fn ends_with_request_number(subject: &str) -> bool {
    let number = subject
        .strip_suffix(')')
        .and_then(|text| text.rsplit_once(['#', '!']));
    number.is_some_and(|(_, number)| number.parse::<u64>().is_ok())
}

/// Returns the patterns of the files in working folders that don't affect what a chart installs.
pub(super) fn exempt_files(workspace: &Workspace) -> Vec<String> {
    const IF_PRESENT: [&str; 8] = [
        "README.md.gotmpl",
        "CHANGELOG.md",
        "Changelog.md",
        "OWNERS",
        "ci/*",
        "examples/*",
        "tests/*",
        "unittests/*",
    ];
    let folders = (workspace.timeline.types.values()).flat_map(|history| history.working_folders());
    // A KCL module's `tests/` and `examples/` can be imported, so only charts are looked at.
    let charts: Vec<_> = (folders
        .filter_map(|(.., node)| workspace.objects.tree(node.as_tree()).ok()))
    .filter(|tree| tree.get("Chart.yaml").is_some())
    .collect();
    let is_present = |pattern: &&str| {
        (charts.iter()).any(|tree| tree.get(pattern.trim_end_matches("/*")).is_some())
    };
    let patterns = ["README.md"]
        .into_iter()
        .chain(IF_PRESENT.into_iter().filter(is_present));
    patterns.map(str::to_owned).collect()
}

/// Signs that the charts have been released to a Helm repository.
pub(super) struct EarlierReleases {
    /// What shows it, as a phrase.
    pub(super) evidence: &'static str,
    /// The repository's address, according to chart-releaser's files or the remote.
    pub(super) url: Option<String>,
}

impl EarlierReleases {
    pub(super) fn find(top: &Path) -> Option<Self> {
        let configs = Vec::from_iter(
            RELEASER_CONFIGS
                .iter()
                .filter_map(|file| yaml_at(&top.join(file))),
        );
        let workflows = fs::read_dir(top.join(".github/workflows"))
            .into_iter()
            .flatten()
            .flatten();
        let mut workflows: Vec<PathBuf> = workflows.map(|entry| entry.path()).collect();
        workflows.sort();
        let steps = Vec::from_iter(
            workflows
                .iter()
                .filter_map(|path| yaml_at(path))
                .flat_map(releaser_inputs),
        );
        let git = discover_git(top).ok();
        let pages = git.as_ref().and_then(|git| {
            let names = ["refs/remotes/origin", "refs/heads"]
                .map(|prefix| format!("{prefix}/{PAGES_BRANCH}"));
            names
                .iter()
                .find_map(|name| git.find_reference(name).ok()?.peel_to_tree().ok())
        });
        let evidence = match (configs.is_empty() && steps.is_empty(), &pages) {
            (false, _) => "uses chart-releaser",
            (true, Some(_)) => "has a gh-pages branch",
            (true, None) => return None,
        };
        let input = |keys: &[&str]| {
            let values = (configs.iter().chain(&steps))
                .flat_map(|inputs| keys.iter().map(move |key| &inputs[*key]));
            // A workflow's expression has no value here.
            values
                .filter_map(Value::as_str)
                .find(|text| !text.contains("${"))
        };
        let custom_domain = pages.as_ref().and_then(|pages| {
            let blob = git
                .as_ref()?
                .find_blob(pages.get_name("CNAME")?.id())
                .ok()?;
            Some(format!(
                "https://{}",
                str::from_utf8(blob.content())
                    .ok()?
                    .split_whitespace()
                    .next()?
            ))
        });
        let origin = Origin::of(top).filter(|origin| origin.host == "github.com");
        let project = (input(&["owner"]).zip(input(&["git-repo"])))
            .or_else(|| origin.as_ref()?.path.split_once('/'));
        let github_pages = project.map(|(owner, name)| {
            let host = format!("{}.github.io", owner.to_ascii_lowercase());
            match name.eq_ignore_ascii_case(&host) {
                true => format!("https://{host}"),
                false => format!("https://{host}/{name}"),
            }
        });
        let configured = input(&["charts-repo", "charts_repo_url"]).map(str::to_owned);
        Some(Self {
            evidence,
            url: configured.or(custom_domain).or(github_pages),
        })
    }
}

/// Reads another tool's file. It is only a hint, so one that can't be read is left out.
fn yaml_at(path: &Path) -> Option<Value> {
    let bytes = fs::read(path).ok()?;
    Some(read_yaml(&bytes, Dialect::Core).ok()?.value)
}

/// Returns the inputs of each step of `workflow` that runs chart-releaser.
fn releaser_inputs(workflow: Value) -> Vec<Value> {
    let jobs = workflow["jobs"]
        .as_object()
        .into_iter()
        .flat_map(|jobs| jobs.values());
    let steps = jobs.filter_map(|job| job["steps"].as_array()).flatten();
    let is_releaser = |step: &&Value| {
        step["uses"]
            .as_str()
            .is_some_and(|action| action.contains("/chart-releaser"))
    };
    steps
        .filter(is_releaser)
        .map(|step| step["with"].clone())
        .collect()
}
