//! Limits on the size and cost of packages and requests.
//!
//! Admission depends on these limits, and every replica must admit the same versions, so they are
//! not configurable. A release may raise a limit, but must never lower one.

const MIB: usize = 1024 * 1024;

/// The size of one file in a chart. Helm does not load a larger file.
pub const CHART_FILE_BYTES: usize = 5 * MIB;
/// The size of one file in a package of any other kind.
pub const FILE_BYTES: usize = 16 * MIB;
/// The total size of a version's files, including its subcharts. Helm rejects 100 MiB or more.
pub const VERSION_BYTES: usize = 100 * MIB - 1;
/// The size of the signature file of an imported archive.
pub const PROVENANCE_BYTES: usize = 256 * 1024;
/// The number of files and folders in a version, including its subcharts.
pub const VERSION_FILES: usize = 20_000;
/// The number of charts inside one version's own folder, at any depth.
pub const SUBCHARTS: usize = 500;
/// The length of a path inside a version.
pub const PATH_BYTES: usize = 1024;
/// The number of folders above a file inside a version. This also limits dependency chains.
pub const PATH_DEPTH: usize = 64;
/// The number of folder levels that are searched for charts in a repository without settings.
pub const SEARCH_DEPTH: usize = 8;
/// The number of changed folders that this search looks at in one commit.
pub const SEARCHED_FOLDERS: usize = 200_000;
/// The length of a name or a version number. This is also the maximum length of an OCI tag.
pub const NAME_BYTES: usize = 128;
/// The length of a reference, a range or a search query.
pub const REFERENCE_BYTES: usize = 512;
/// The size of a request body.
pub const BODY_BYTES: usize = MIB;
/// The length of a request's path and query.
pub const URL_BYTES: usize = 16 * 1024;
/// The number of open connections. Further connections wait to be accepted.
pub const CONNECTIONS: usize = 10_000;
/// The number of requests for pages, search and a version's contents that run concurrently.
pub const DESCRIBING_AT_ONCE: usize = 8;
/// The number of requests for pages, search and a version's contents that are running or queued.
pub const DESCRIBING_IN_ALL: usize = 1024;
/// The size of the largest archive whose pages count against [`DESCRIBING_AT_ONCE`]. The pages of a
/// larger archive count against [`COMPUTING_AT_ONCE`].
pub const LARGE_ARCHIVE_BYTES: usize = 2 * MIB;
/// The total size of the computed responses that clients have not read yet.
pub const UNSENT_BYTES: usize = 256 * MIB;
/// The number of a type's versions, or of a version's dependents, in one response.
pub const LISTED_VERSIONS: usize = 10_000;
/// The number of comparisons, validations and bundle requests that run concurrently.
pub const COMPUTING_AT_ONCE: usize = 2;
/// The number of comparisons, validations and bundle requests that are running or queued.
pub const COMPUTING_IN_ALL: usize = 64;
/// The number of references that one bundle can be made from.
pub const BUNDLE_REFERENCES: usize = 100;
/// The number of versions in one bundle.
pub const BUNDLE_VERSIONS: usize = 10_000;
/// The total size of a bundle's files. A bundle is unpacked by the same code as a version, so this
/// must be less than [`VERSION_BYTES`].
pub const BUNDLE_BYTES: usize = 96 * MIB;
/// The size of a webhook's body, which lists the files of a push.
pub const WEBHOOK_BYTES: usize = 8 * MIB;
/// The nesting depth of YAML, JSON and templates.
pub const NESTING: usize = 128;
/// The number of operators and brackets in one chain of Jinja or Python. Jinja2 and Python
/// themselves fail on shorter chains.
pub const EXPRESSION_DEPTH: usize = 4000;
/// The number of nodes that aliases may add to one YAML file.
pub const ALIAS_NODES: usize = 250_000;
/// The amount of text that aliases may add to one YAML file.
pub const ALIAS_BYTES: usize = 16 * MIB;
/// The total length of the handles and prefixes that one YAML document declares with `%TAG`.
pub const TAG_DIRECTIVE_BYTES: usize = 256;
/// The compiled size of one `pattern` in a schema.
pub const REGEX_BYTES: usize = 4 * MIB;
/// The total number of character ranges in the distinct patterns of a version's schemas, with
/// repetitions expanded. A compiled range takes about 100 bytes.
pub const PATTERN_RANGES: usize = 2_000_000;
/// The number of subschemas that a schema's references may expand to.
pub const SCHEMA_STEPS: usize = 1_000_000;
/// The size of the merged defaults of a chart and its subcharts, counted once for each alias.
pub const MERGED_VALUES_BYTES: usize = 32 * MIB;
/// The number of values in the merged defaults of a chart and its subcharts.
pub const MERGED_VALUES: usize = 500_000;
/// The number of values that are checked in all examples of a chart. The defaults count once for
/// each example.
pub const EXAMPLE_VALUES: usize = 5_000_000;
/// The number of schemas that one KCL schema inherits from or mixes in, at any depth.
pub const KCL_ANCESTORS: usize = 64;
/// The amount of source code that inheritance may copy in one KCL module.
pub const KCL_INHERITED_BYTES: usize = 32 * MIB;
/// The size of the parameter list of a chart's values or of a DM template. A chart's CRDs share a
/// separate budget of this size plus eight times the size of their files.
pub const MODEL_BYTES: usize = 32 * MIB;
/// The nesting depth of listed parameters.
pub const MODEL_DEPTH: usize = 48;
/// The number of values that one comparison reads in the schemas of changed CRDs or KCL schemas. It
/// may read one more value for every 8 bytes of the two versions.
pub const COMPARED_VALUES: usize = 500_000;
/// The total size of the versions that one timeline request compares.
pub const TIMELINE_BYTES: usize = 4 * MIB;
/// The size of two archives together, up to which a page compares them before it is first shown.
pub const QUICK_COMPARISON_BYTES: usize = 32 * 1024;
/// The total size of the archives that are read to find the release that brought each change.
pub const TRACED_BYTES: usize = 24 * MIB;
/// The number of instructions that expanding one Jinja template may run.
pub const EXPANSION_STEPS: u64 = 1_000_000;
/// The output size of one Jinja template.
pub const EXPANSION_BYTES: usize = 4 * MIB;
/// The memory of the process that expands a Jinja template, including its stack.
pub const EXPANSION_MEMORY_BYTES: usize = 512 * MIB;
/// The time to expand one Jinja template. The step limit is reached much sooner, unless a single
/// step never finishes.
pub const EXPANSION_SECONDS: u64 = 10;
/// The stack size of each thread that reads packages. Nesting is limited, but the parsers use a lot
/// of stack for each level.
pub const STACK_BYTES: usize = 64 * MIB;
/// The depth to which templates may include other templates in one rendering.
pub const RENDER_DEPTH: usize = 32;
/// The number of templates that one rendering may expand, or of modules that it may load.
pub const RENDER_TEMPLATES: usize = 2000;
/// The number of primitive resources that one rendering of a DM template may produce.
pub const RENDER_RESOURCES: usize = 10_000;
/// The total output of the templates in one rendering, or of one run of an external program.
pub const RENDER_BYTES: usize = 32 * MIB;
/// The steps that one rendering of a chart may take. A step is an action, a call, or a small amount
/// of work inside a function.
pub const CHART_STEPS: usize = 20_000_000;
/// The depth to which `include`, `template` and `tpl` may nest. Helm allows the same for `include`.
pub const CHART_CALL_DEPTH: usize = 1000;
/// The depth to which calls, blocks and parentheses together may nest while a chart is rendered.
pub const CHART_DEPTH: usize = 6000;
/// The RSA and DSA keys, certificates and password hashes that one rendering of a chart may generate.
pub const CHART_KEYS: usize = 200;
/// The number of YAML values in the output of one rendering of a chart.
pub const CHART_OUTPUT_VALUES: usize = 1_000_000;
/// The total size of the values and strings that one rendering of a chart may create.
pub const CHART_MEMORY_BYTES: usize = 100 * MIB;
/// The steps that trying a chart's scenarios may take in all. Comparing two charts, or following a
/// user's values, may take as many again. Merging values and reading output count as steps too.
pub const ANALYSIS_STEPS: usize = 500_000_000;
/// The number of scenarios that are generated for one chart.
pub const SCENARIOS: usize = 500;

/// Formats a size for a message, such as "5 MiB".
pub fn format_size(bytes: usize) -> String {
    if bytes >= MIB {
        format!("{} MiB", bytes.div_ceil(MIB))
    } else {
        format!("{} KiB", bytes.div_ceil(1024))
    }
}
