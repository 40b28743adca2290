//! Tests of YAML, JSON, TOML and `.Files` that can't be recorded: limits, and what varies in Helm.

use charthouse_gotemplate::{
    Arena, Environment, ErrorKind, Evaluator, Heap, Limit, ListType, Map, MapType, RenderError,
    TemplateSet, Value,
};

use crate::support::render;

const WRITERS: [&str; 6] = [
    "toYaml",
    "toYamlPretty",
    "toJson",
    "toPrettyJson",
    "toRawJson",
    "toToml",
];

/// Renders `source` with the value that `build` returns as its dot.
fn render_with(
    source: &str,
    build: impl for<'a> FnOnce(&Heap<'a>) -> Value<'a>,
) -> Result<String, RenderError> {
    let arena = Arena::new();
    let heap = Heap::new(&arena);
    let mut templates = TemplateSet::default();
    templates.add(&heap, "main", source.as_bytes())?;
    let environment = Environment::real();
    let values = heap.map(MapType::Any, &[])?;
    let mut evaluator = Evaluator::new(&heap, &templates, &environment, values);
    let rendered = evaluator.render("main", build(&heap))?;
    Ok(String::from_utf8(rendered.text).unwrap())
}

fn render_text(source: &str, text: &str) -> Result<String, RenderError> {
    render_with(source, |heap| heap.string(text).unwrap())
}

fn limit(result: Result<String, RenderError>) -> Limit {
    match result.map(|text| text.len()).unwrap_err().kind {
        ErrorKind::Limit(limit) => limit,
        other => panic!("{other:?} is not a limit"),
    }
}

fn map_of<'a>(heap: &Heap<'a>, key: &'a [u8], value: Value<'a>) -> Map<'a> {
    heap.map(MapType::Any, &[(key, value)]).unwrap()
}

/// Leaves only about 1 MiB of memory, so that a test reaches the limit quickly.
fn use_most_memory(heap: &Heap<'_>) {
    let bytes = charthouse_core::limits::CHART_MEMORY_BYTES - heap.bytes_used() - (1 << 20);
    heap.string(vec![0; bytes]).unwrap();
}

#[test]
fn writers_stop_at_a_map_that_contains_itself() {
    for writer in WRITERS {
        let result = render_with(&format!("{{{{ {writer} . }}}}"), |heap| {
            let map = map_of(heap, b"a", Value::Nil);
            map.insert(heap, b"a", Value::Map(map)).unwrap();
            Value::Map(map)
        });
        assert_eq!(limit(result), Limit::ValueDepth, "{writer}");
    }
}

#[test]
fn writers_stop_at_a_list_that_is_shared_many_times() {
    for writer in WRITERS {
        let result = render_with(&format!("{{{{ {writer} . }}}}"), |heap| {
            let double = |value, _| heap.list(ListType::Any, &[value, value]).unwrap();
            let list = (0..60).fold(Value::text("a"), double);
            use_most_memory(heap);
            list
        });
        assert_eq!(limit(result), Limit::Memory, "{writer}");
    }
}

#[test]
fn indenting_many_lines_stops_at_the_limit() {
    let result = render_with("{{ toYaml . }}", |heap| {
        let lines = heap.string("a\n".repeat(1_000_000)).unwrap();
        (0..100).fold(lines, |value, _| Value::Map(map_of(heap, b"a", value)))
    });
    assert_eq!(limit(result), Limit::Memory);
}

#[test]
fn work_before_a_hidden_error_is_charged() {
    let text = "a".repeat(4 << 20) + "\x7f";
    let result = render_text("{{ range 16 }}{{ toYaml $ }}{{ end }}", &text);
    assert_eq!(limit(result), Limit::Steps);
}

#[test]
fn keys_whose_order_has_cycles_are_all_written() {
    let keys = (0..500).flat_map(|n| [format!("{n}"), format!("{n}a"), format!("0{n}")]);
    let entries: Vec<_> = keys.map(|key| format!("\"{key}\": 1")).collect();
    let json = format!("{{{}}}", entries.join(","));
    let count = render_text("{{ fromJson . | toYaml | fromYaml | len }}", &json);
    assert_eq!(count.unwrap(), "1500");
}

#[test]
fn keys_that_are_not_utf8_become_one_key_in_yaml() {
    let yaml = render_with("{{ toYaml . }}", |heap| {
        let map = map_of(heap, b"\xff", Value::int(1));
        map.insert(heap, b"\xfe", Value::int(2)).unwrap();
        Value::Map(map)
    });
    assert_eq!(yaml.unwrap(), "\u{fffd}: 1");
}

#[test]
fn deep_nesting_is_a_limit_and_not_an_error_in_the_result() {
    let nested = "[".repeat(200) + &"]".repeat(200);
    for (source, text) in [
        ("{{ fromYamlArray . }}", nested.clone()),
        ("{{ fromJsonArray . }}", nested.clone()),
        ("{{ fromToml . }}", format!("a = {nested}")),
        ("{{ fromToml . }}", "a.".repeat(200) + "a = 1"),
    ] {
        assert_eq!(limit(render_text(source, &text)), Limit::ValueDepth);
    }
}

#[test]
fn a_deeply_nested_pattern_is_a_limit() {
    let result = render(&format!("{{{{ .Files.Glob `{}` }}}}", "{".repeat(200)));
    assert_eq!(limit(result), Limit::ValueDepth);
}

#[test]
fn parsers_check_the_size_of_their_tree_first() {
    let text = format!("[{}]", "1,".repeat(1_000_000));
    for parser in ["fromYaml", "fromJson", "fromToml"] {
        let result = render_text(&format!("{{{{ {parser} . }}}}"), &text);
        assert_eq!(limit(result), Limit::Memory, "{parser}");
    }
}

fn doubling_aliases(levels: usize) -> String {
    let level = |n| format!("a{}: &a{0} [*a{n}, *a{n}]\n", n + 1);
    "a0: &a0 x\n".to_owned() + &(0..levels).map(level).collect::<String>()
}

#[test]
fn too_many_aliases_are_a_limit() {
    let result = render_text("{{ fromYaml . }}", &doubling_aliases(40));
    assert_eq!(limit(result), Limit::Memory);
}

#[test]
fn aliases_before_an_error_are_charged() {
    let text = doubling_aliases(13) + "z: .inf";
    let result = render_text("{{ range 100 }}{{ fromYaml $ }}{{ end }}", &text);
    assert_eq!(limit(result), Limit::Steps);
}

#[test]
fn syntax_errors_name_their_line() {
    let yaml = render_text("{{ (fromYaml .).Error }}", "a: 1\nb: *c").unwrap();
    assert!(yaml.starts_with("error converting YAML to JSON: yaml: line 2: "));
    let toml = render_text("{{ (fromToml .).Error }}", "a = 1\na = 2").unwrap();
    assert!(toml.starts_with("toml: line 2: "));
}

#[test]
fn a_pattern_with_many_alternatives_does_not_backtrack() {
    let pattern = "{**,*,}".repeat(200) + "i";
    let count = render(&format!("{{{{ .Files.Glob `{pattern}` | len }}}}"));
    assert_eq!(count.unwrap(), "2");
}

#[test]
fn lines_checks_the_size_of_its_list_first() {
    let result = render_with("{{ .Lines `a` }}", |heap| {
        let content = Value::Bytes(heap.copy(&vec![b'\n'; 10_000_000]).unwrap());
        Value::Map(map_of(heap, b"a", content).with_type(MapType::Files))
    });
    assert_eq!(limit(result), Limit::Memory);
}

#[test]
fn the_last_file_with_a_name_is_in_the_config() {
    let config = render("{{ (.Files.Glob `**.ini`).AsConfig }}");
    assert_eq!(config.unwrap(), "a.ini: |\n  deep");
}
