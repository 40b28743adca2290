//! Limits on what a package or a request may hold.
//!
//! Admission depends on these, and every replica has to admit the same versions, so they are
//! constants. A release may raise one, and never lowers one.

const MIB: usize = 1024 * 1024;

/// One file of a chart. Helm refuses to load a larger one.
pub(crate) const CHART_FILE_BYTES: usize = 5 * MIB;
/// One file of any other kind.
pub(crate) const FILE_BYTES: usize = 16 * MIB;
/// All files of a version, its subcharts included. Helm refuses 100 MiB.
pub(crate) const VERSION_BYTES: usize = 100 * MIB - 1;
/// The signature of an imported archive.
pub(crate) const PROVENANCE_BYTES: usize = 256 * 1024;
/// Files and folders in a version, its subcharts included.
pub(crate) const VERSION_FILES: usize = 20_000;
/// Charts inside one version's own folder, at any depth.
pub(crate) const SUBCHARTS: usize = 500;
/// A path inside a version.
pub(crate) const PATH_BYTES: usize = 1024;
/// Folders above a file inside a version. It bounds chains of dependencies too.
pub(crate) const PATH_DEPTH: usize = 64;
/// A name, and a version number. An OCI tag can be no longer.
pub(crate) const NAME_BYTES: usize = 128;
/// A reference, a range, and the words of a search.
pub(crate) const REFERENCE_BYTES: usize = 512;
/// The body of a request.
pub(crate) const BODY_BYTES: usize = MIB;
/// The path and query of a request.
pub(crate) const URL_BYTES: usize = 16 * 1024;
/// Connections that are open at once. Further ones wait to be accepted.
pub(crate) const CONNECTIONS: usize = 10_000;
/// Requests for pages, search and a version's contents that are worked on at once.
pub(crate) const DESCRIBING_AT_ONCE: usize = 8;
/// The same, with those that wait.
pub(crate) const DESCRIBING_IN_ALL: usize = 1024;
/// The largest archive whose pages count among those. Those of a larger one count as comparisons do.
pub(crate) const LARGE_ARCHIVE_BYTES: usize = 2 * MIB;
/// Answers that were computed and that their clients have not read yet, all together.
pub(crate) const UNSENT_BYTES: usize = 256 * MIB;
/// The versions of a type, or the dependents of a version, in one answer.
pub(crate) const LISTED_VERSIONS: usize = 10_000;
/// Comparisons, validations and bundles that are worked on at once.
pub(crate) const COMPUTING_AT_ONCE: usize = 2;
/// The same, with those that wait.
pub(crate) const COMPUTING_IN_ALL: usize = 64;
/// The references that one bundle is made of.
pub(crate) const BUNDLE_REFERENCES: usize = 100;
/// The versions in one bundle.
pub(crate) const BUNDLE_VERSIONS: usize = 10_000;
/// The files of one bundle. It is unpacked as a version is, so this is under [`VERSION_BYTES`].
pub(crate) const BUNDLE_BYTES: usize = 96 * MIB;
/// The body of a webhook, which lists the files of a push.
pub(crate) const WEBHOOK_BYTES: usize = 8 * MIB;
/// Nesting in YAML, JSON and templates.
pub(crate) const NESTING: usize = 128;
/// Operators and brackets in one chain of Jinja or Python. Their own tools give up sooner.
pub(crate) const EXPRESSION_DEPTH: usize = 4000;
/// Nodes that aliases may add to one YAML file.
pub(crate) const ALIAS_NODES: usize = 250_000;
/// Text that aliases may add to one YAML file.
pub(crate) const ALIAS_BYTES: usize = 16 * MIB;
/// The handles and prefixes that one YAML document declares with `%TAG`.
pub(crate) const TAG_DIRECTIVE_BYTES: usize = 256;
/// One compiled `pattern` of a schema.
pub(crate) const REGEX_BYTES: usize = 4 * MIB;
/// All different patterns of a version's schemas, in ranges of characters, with each repetition
/// written out. A range takes about 100 bytes once it is compiled.
pub(crate) const PATTERN_RANGES: usize = 2_000_000;
/// Subschemas that a schema's references may fan out to.
pub(crate) const SCHEMA_STEPS: usize = 1_000_000;
/// The defaults of a chart and its subcharts, counted once for each alias, that are merged.
pub(crate) const MERGED_VALUES_BYTES: usize = 32 * MIB;
/// The same defaults, as a number of values.
pub(crate) const MERGED_VALUES: usize = 500_000;
/// The values of all examples of a chart that are checked, each counted with the defaults.
pub(crate) const EXAMPLE_VALUES: usize = 5_000_000;
/// The schemas that one KCL schema inherits from or mixes in, at any depth.
pub(crate) const KCL_ANCESTORS: usize = 64;
/// The source that inheritance copies in one KCL module.
pub(crate) const KCL_INHERITED_BYTES: usize = 32 * MIB;
/// The listed parameters of a chart's values or a DM template. A chart's CRDs share as much, and
/// eight times the size of their files.
pub(crate) const MODEL_BYTES: usize = 32 * MIB;
/// Levels of listed parameters.
pub(crate) const MODEL_DEPTH: usize = 48;
/// The values in the schemas of all changed CRDs or KCL schemas that one comparison reads. It may
/// read one more for each 8 bytes of the two versions.
pub(crate) const COMPARED_VALUES: usize = 500_000;
/// The files of the versions that one request for a timeline compares.
pub(crate) const TIMELINE_BYTES: usize = 4 * MIB;
/// Instructions that one Jinja template may run when it is expanded.
pub(crate) const EXPANSION_STEPS: u64 = 1_000_000;
/// What one Jinja template may write when it is expanded.
pub(crate) const EXPANSION_BYTES: usize = 4 * MIB;
/// The memory of the process that expands a Jinja template, with its stack.
pub(crate) const EXPANSION_MEMORY_BYTES: usize = 512 * MIB;
/// How long one Jinja template may take. Its steps run out far sooner, unless one never ends.
pub(crate) const EXPANSION_SECONDS: u64 = 10;
/// For each thread that reads packages. Nesting is limited, but parsers take a lot for each level.
pub(crate) const STACK_BYTES: usize = 64 * MIB;
/// Templates inside templates, in one rendering.
pub(crate) const RENDER_DEPTH: usize = 32;
/// Templates that one rendering may expand, or modules that it may take in.
pub(crate) const RENDER_TEMPLATES: usize = 2000;
/// Primitives that one rendering of a DM template may give.
pub(crate) const RENDER_RESOURCES: usize = 10_000;
/// What all the templates of one rendering, or one run of another program, may write.
pub(crate) const RENDER_BYTES: usize = 32 * MIB;

/// A size for a message, such as "5 MiB".
pub(crate) fn size(bytes: usize) -> String {
    if bytes >= MIB {
        format!("{} MiB", bytes.div_ceil(MIB))
    } else {
        format!("{} KiB", bytes.div_ceil(1024))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use regex::Regex;

    /// The value of `100 * MIB - 1` and of "under 100 MiB" alike. A duration is in seconds.
    fn amount(text: &str) -> u64 {
        let text = text.replace("Duration::from_secs", "");
        let text = text.replace(['_', ',', '(', ')'], "");
        let (text, less) = match text.strip_prefix("under ").or(text.strip_suffix(" - 1")) {
            Some(rest) => (rest, 1),
            None => (text.as_str(), 0),
        };
        let factors = text.split(' ').map(|word| match word {
            "MIB" | "MiB" => 1 << 20,
            "KiB" => 1 << 10,
            "*" | "bytes" | "s" => 1,
            number => number.parse().expect(text),
        });
        factors.product::<u64>() - less
    }

    fn amounts<'a>(pattern: &str, text: &'a str) -> BTreeMap<&'a str, u64> {
        let pattern = Regex::new(pattern).unwrap();
        (pattern.captures_iter(text))
            .map(|it| (it.name("name").unwrap().as_str(), amount(&it["value"])))
            .collect()
    }

    #[test]
    fn the_manual_states_every_limit() {
        let constants = amounts(
            r"(?m)^pub\(crate\) const (?<name>\w+):[^=]+=\s+(?<value>[^;]+);",
            include_str!("limits.rs"),
        );
        let rows = amounts(
            r"(?m)^\|[^|]+\| (?<value>[^|]+) \|[^|]+\| `(?<name>\w+)` \|$",
            include_str!("../../docs/limits.md"),
        );
        assert_eq!(constants["VERSION_BYTES"], super::VERSION_BYTES as u64);
        assert_eq!(rows, constants, "docs/limits.md differs from the constants");
    }
}
