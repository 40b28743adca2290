//! The `resolve`, `search`, `list` and `show` commands, which query a registry.

use charthouse_core::{Kind, Name, Reference, redact, shorten};

use super::{
    CommandContext, CommandResult, CommandStatus,
    output::{TextOutput, or_blank, print_stderr},
    parameters, version_list,
};
use crate::{
    api::{
        MAX_PAGE_SIZE, ModelsQuery, ResolvedDependency, SearchQuery, SearchResult, TypeDetail,
        TypeSummary, TypesQuery, VersionDetail,
    },
    client::{ClientError, Registry, collect_pages},
    package::model::Model,
    registry::history::Person,
};

/// Show the version that a reference resolves to, and its dependencies
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse resolve 'redis:~1.0'
  charthouse resolve redis:v1 --registry https://charts.example.com --format json")]
pub(super) struct Resolve {
    /// NAME or NAME:SPEC, where SPEC is a version or a range, such as redis:~1.0
    #[arg(value_name = "REF")]
    reference: Reference,
}

impl Resolve {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let (registry, reference) = context.registry_for(&self.reference)?;
        let found = registry.resolve(&reference)?;
        context.out.print(&found, |text| {
            text.line(format_args!("{}:{}", found.name, found.version));
            print_fields(
                text,
                [
                    ("range", found.range.to_string()),
                    ("skipped", found.describe_skipped()),
                    ("kind", found.kind.to_string()),
                    ("digest", found.digest.to_string()),
                    ("archive", found.archive.url.clone()),
                ],
            );
            print_dependencies(text, &found.dependencies);
        })?;
        if let Some(reason) = &found.reason {
            print_stderr(format_args!(
                "warning: {}:{} is yanked: {reason}",
                found.name, found.version
            ));
        }
        if let Some(reason) = &found.deprecated {
            print_stderr(format_args!(
                "warning: {} is deprecated: {reason}",
                found.name
            ));
        }
        let problems = found
            .dependencies
            .iter()
            .filter_map(|dependency| dependency.problem.as_ref());
        let problems = problems.inspect(|problem| print_stderr(format_args!("error: {problem}")));
        Ok((problems.count() == 0).into())
    }
}

/// Search types' names, keywords, descriptions and READMEs, and the names of their parameters and
/// models
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  charthouse search key value store --kind helm\n  charthouse search persistence.storageClass"
)]
pub(super) struct Search {
    /// The words to search for. The beginning of a word also matches
    #[arg(required = true)]
    words: Vec<String>,

    /// Show only types of this kind
    #[arg(long, value_parser = super::parse::kind())]
    kind: Option<Kind>,

    /// The maximum number of results to print
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
}

impl Search {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let found = context.registry()?.search(&SearchQuery {
            q: Some(self.words.join(" ")),
            kind: self.kind,
            keyword: None,
            offset: Some(0),
            limit: Some(self.limit.into()),
        })?;
        context.out.print(&found, |text| {
            print_types(
                text,
                found
                    .results
                    .iter()
                    .map(|result| (result.registry.as_ref(), &result.summary)),
            );
            print_matches(text, &found.results);
        })?;
        for name in &found.unsearched {
            print_stderr(format_args!(
                "warning: {name} was not searched, because it is not ready"
            ));
        }
        match found.total {
            0 => print_stderr("nothing matches"),
            total if total > found.results.len() => print_stderr(format_args!(
                "{total} types match; raise --limit to see more"
            )),
            _ => {}
        }
        Ok((found.total > 0).into())
    }
}

/// List a registry's types (its charts, templates and modules), or the versions of one type
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  charthouse list --kind kcl\n  charthouse list redis")]
pub(super) struct List {
    /// The type whose versions to list
    name: Option<Name>,

    /// Show only types of this kind
    #[arg(long, value_enum, conflicts_with = "name", value_parser = super::parse::kind())]
    kind: Option<Kind>,
}

impl List {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let registry = context.registry()?;
        if let Some(name) = &self.name {
            version_list::print(context, &*registry, name)?;
            return Ok(CommandStatus::Success);
        }
        let all = collect_pages(|offset| {
            registry.types(&TypesQuery {
                kind: self.kind,
                keyword: None,
                offset: Some(offset),
                limit: Some(MAX_PAGE_SIZE),
            })
        })?;
        context.out.print(&all, |text| {
            print_types(text, all.types.iter().map(|summary| (None, summary)))
        })?;
        Ok(CommandStatus::Success)
    }
}

/// Show a version's details, parameters, dependencies and findings
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  charthouse show redis\n  charthouse show redis:=1.0.3\n  charthouse show redis --model parameters"
)]
pub(super) struct Show {
    /// NAME or NAME:SPEC. An exact version, such as redis:=1.0.3, may also be withheld or removed
    #[arg(value_name = "REF")]
    reference: Reference,

    /// Print only the model with this id or name: a CRD, a KCL schema, or `parameters`
    #[arg(long, value_name = "ID")]
    model: Option<String>,
}

#[derive(serde::Serialize)]
struct ShowResult {
    #[serde(flatten)]
    version: VersionDetail,
    models: Vec<Model>,
}

impl Show {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let (registry, reference) = context.registry_for(&self.reference)?;
        let id = (registry.find_to_describe(&reference))
            .inspect_err(|error| suggest_waiting_version(&*registry, &reference, error))?;
        let version = registry.version_detail(&id)?;
        let page_at = |offset| {
            registry.models(
                &id,
                &ModelsQuery {
                    model: self.model.clone(),
                    offset: Some(offset),
                    limit: Some(MAX_PAGE_SIZE),
                },
            )
        };
        // A version without files has no models. If one was requested, the registry's error
        // explains why.
        let has_files = version.summary.archive.is_some() || !version.files.is_empty();
        let models = match has_files || self.model.is_some() {
            true => collect_pages(page_at)?.models,
            false => Vec::new(),
        };
        let result = ShowResult { version, models };
        context.out.print(&result, |text| match self.model {
            Some(_) => {
                text.line(&id);
                describe_wait(text, &result.version);
                parameters::describe(text, &result.models, true);
            }
            None => describe(text, &result),
        })?;
        Ok(CommandStatus::Success)
    }
}

/// Says how to read about the highest waiting version in a range that does not resolve.
fn suggest_waiting_version(registry: &dyn Registry, reference: &Reference, error: &ClientError) {
    let (name, range) = (&reference.name, reference.spec.range());
    if matches!(error, ClientError::Rejected(problem) if problem.is_negative_answer())
        && let Ok(TypeDetail { versions, .. }) = registry.type_detail(name)
        && let Some(found) =
            (versions.iter()).find(|found| found.waiting && range.matches(&found.version))
    {
        print_stderr(format_args!(
            "note: to read about the waiting version, run `charthouse show {name}:={}`",
            found.version
        ));
    }
}

fn describe_wait(text: &mut TextOutput, found: &VersionDetail) {
    if !found.summary.waiting {
        return;
    }
    text.heading(
        "This version can't be installed yet, because a chart that it needs is not vendored.",
    );
    let rows = found.waiting_for.iter().map(|chart| {
        [
            chart.name.clone(),
            chart.range.to_string(),
            chart.repository.clone(),
        ]
    });
    text.table("  ", rows);
    text.line("To publish it, run `charthouse vendor --history` in the registry's repository, and merge the result.");
}

fn describe(text: &mut TextOutput, result: &ShowResult) {
    let found = &result.version;
    let (summary, metadata) = (&found.summary, &found.metadata);
    let person = |person: &Option<Person>| {
        or_blank(
            (person.as_ref()).map(|Person { name, time }| format!("{name}, {time} (not verified)")),
        )
    };
    text.line(format_args!("{}:{}", found.name, summary.version));
    print_fields(
        text,
        [
            ("description", found.description.clone()),
            ("kind", or_blank(summary.kind)),
            ("state", summary.state.to_string()),
            ("reason", or_blank(summary.reason.as_ref())),
            ("deprecated", or_blank(found.deprecated.as_ref())),
            ("latest", or_blank(found.latest.as_ref())),
            ("app version", summary.app_version.clone()),
            ("home", metadata.home.clone()),
            ("keywords", metadata.keywords.join(", ")),
            ("owners", found.owners.join(", ")),
            ("created", or_blank(summary.created)),
            ("commit", or_blank(summary.commit)),
            ("author", person(&summary.author)),
            ("committer", person(&summary.committer)),
            ("digest", or_blank(summary.digest)),
            (
                "archive",
                or_blank(summary.archive.as_ref().map(|archive| &archive.url)),
            ),
        ],
    );
    describe_wait(text, found);
    parameters::describe(text, &result.models, false);
    print_dependencies(text, &found.dependencies);
    if !summary.findings.is_empty() {
        text.heading("Findings");
    }
    for finding in &summary.findings {
        text.line(format_args!(
            "  {}[{}] {finding}",
            finding.level, finding.rule
        ));
    }
}

/// Prints labelled values, omitting the empty ones.
fn print_fields<const N: usize>(text: &mut TextOutput, rows: [(&str, String); N]) {
    let filled = rows.into_iter().filter(|(_, value)| !value.is_empty());
    text.table("  ", filled.map(|(label, value)| [label.to_owned(), value]));
}

fn print_dependencies(text: &mut TextOutput, all: &[ResolvedDependency]) {
    if !all.is_empty() {
        text.heading("Dependencies");
    }
    text.table(
        "",
        all.iter().map(|dependency| {
            let version = or_blank(
                dependency
                    .version
                    .as_ref()
                    .map(|version| format!(":{version}")),
            );
            let source = match (&dependency.problem, dependency.embedded) {
                (Some(problem), _) => problem.code.to_string(),
                (None, true) => "embedded".to_owned(),
                (None, false) => redact(&dependency.repository),
            };
            [
                format!(
                    "{}{}{version}",
                    "  ".repeat(dependency.path.len()),
                    dependency.name
                ),
                dependency.range.to_string(),
                source,
            ]
        }),
    );
}

fn print_matches(text: &mut TextOutput, results: &[SearchResult]) {
    if results.iter().any(|result| !result.matches.is_empty()) {
        text.heading("Parameters and models");
    }
    let rows = results.iter().flat_map(|result| {
        let TypeSummary {
            name,
            newer_waiting,
            ..
        } = &result.summary;
        let name = match newer_waiting.as_ref().filter(|_| result.waiting) {
            Some(version) => format!("{name}:={version}"),
            None => name.to_string(),
        };
        (result.matches.iter()).map(move |found| {
            [
                name.clone(),
                found.model.clone(),
                or_blank(found.path.as_ref()),
            ]
        })
    });
    text.table("  ", rows);
}

fn print_types<'a>(
    text: &mut TextOutput,
    all: impl ExactSizeIterator<Item = (Option<&'a Name>, &'a TypeSummary)>,
) {
    let has_any = all.len() > 0;
    let titles = ["NAME", "VERSION", "KIND", "DESCRIPTION"].map(str::to_owned);
    let rows = all.map(|(registry, summary)| {
        let mark = if summary.deprecated.is_some() {
            "(deprecated) "
        } else {
            ""
        };
        let waiting = summary
            .newer_waiting
            .as_ref()
            .map(|newer| format!("({newer} is waiting for `vendor`) "));
        let description = format!(
            "{}{mark}{}",
            or_blank(waiting),
            shorten(&summary.description, 80)
        );
        [
            format!(
                "{}{}",
                or_blank(registry.map(|registry| format!("{registry}/"))),
                summary.name
            ),
            or_blank(summary.version.as_ref()),
            or_blank(summary.kind),
            description,
        ]
    });
    text.table("", has_any.then_some(titles).into_iter().chain(rows));
}
