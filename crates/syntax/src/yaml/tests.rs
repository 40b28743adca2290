//! Tests of the YAML parser in each dialect.

use serde_json::json;

use super::*;
use crate::Position;

fn value(text: &str, dialect: Dialect) -> Value {
    parse(text, dialect).unwrap().value
}

fn parse_error(text: &str) -> SyntaxError {
    parse(text, Dialect::Helm).unwrap_err()
}

#[test]
fn each_dialect_types_scalars_its_own_way() {
    for (text, expected) in [
        ("yes", json!([true, true, "yes"])),
        ("yEs", json!(["yEs", "yEs", "yEs"])),
        ("N", json!([false, "N", "N"])),
        ("0755", json!([493, 493, 755])),
        ("089", json!([89.0, "089", 89])),
        ("0o17", json!([15, "0o17", 15])),
        ("-0x1F", json!([-31, -31, "-0x1F"])),
        ("1_000", json!([1000, 1000, "1_000"])),
        ("1e3", json!([1000.0, "1e3", 1000.0])),
        ("1:30", json!(["1:30", 90, "1:30"])),
        ("1.0", json!([1.0, 1.0, 1.0])),
        ("-inf", json!(["-inf", "-inf", "-inf"])),
        (
            "2020-01-02",
            json!(["2020-01-02", "2020-01-02", "2020-01-02"]),
        ),
        ("!!str 1", json!(["1", "1", "1"])),
        ("!!binary aGk=", json!(["hi", "hi", "hi"])),
    ] {
        let found =
            [Dialect::Helm, Dialect::Python, Dialect::Core].map(|dialect| value(text, dialect));
        assert_eq!(json!(found), expected, "{text}");
    }
}

#[test]
fn keys_are_typed_except_in_core() {
    let text = "on: 1\n1.10: 2\n";
    assert_eq!(value(text, Dialect::Helm), json!({"true": 1, "1.1": 2}));
    assert_eq!(value(text, Dialect::Core), json!({"on": 1, "1.10": 2}));
    assert!(parse_error("~: 1").message.contains("null"));
}

#[test]
fn the_last_duplicate_wins_except_in_core() {
    let text = "a: {b: 1}\na: {c: 2}\n";
    let document = parse(text, Dialect::Helm).unwrap();
    assert_eq!(document.value, json!({"a": {"c": 2}}));
    assert_eq!(document.position("/a").line, 2);
    assert!(
        parse(text, Dialect::Core)
            .unwrap_err()
            .help
            .contains("line 1")
    );
}

#[test]
fn a_merge_overrides_earlier_keys_only_in_helm() {
    let text = "a: &a {p: 1, q: 1, r: 1}\nb: &b {r: 2}\nc: {p: 0, <<: [*b, *a], q: 0}";
    assert_eq!(
        value(text, Dialect::Helm)["c"],
        json!({"p": 1, "q": 0, "r": 2})
    );
    assert_eq!(
        value(text, Dialect::Python)["c"],
        json!({"p": 0, "q": 0, "r": 2})
    );
}

#[test]
fn later_documents_are_ignored_rejected_or_listed() {
    assert_eq!(value("a: 1\n---\n[", Dialect::Helm), json!({"a": 1}));
    assert_eq!(value("a: 1\n---\n", Dialect::Core), json!({"a": 1}));
    assert_eq!(value("# nothing", Dialect::Core), Value::Null);
    let error = parse("a: 1\n---\nb: 2", Dialect::Core).unwrap_err();
    assert_eq!(error.position, Some(Position { line: 3, column: 1 }));
    let all = parse_all("1\n---\n---\n2", Dialect::Helm).unwrap();
    let all: Vec<_> = all.into_iter().map(|document| document.value).collect();
    assert_eq!(json!(all), json!([1, null, 2]));
}

#[test]
fn chart_fields_become_strings_after_typing() {
    for (text, expected) in [
        ("1.0", "1"),
        ("1.10", "1.1"),
        ("010", "8"),
        ("1234e5", "1.234e+08"),
        ("72551e2", "7.2551e+06"),
        ("0.00001", "1e-05"),
        ("3.14159265359", "3.1415927"),
        ("9007199254740993", "9007199254740993"),
        ("yes", "true"),
    ] {
        assert_eq!(helm_string(&value(text, Dialect::Helm)).unwrap(), expected);
    }
    assert_eq!(helm_string(&json!([])), None);
}

#[test]
fn records_positions_and_number_text() {
    let document = parse("# c\né:\n  - 1.10\n  - {é: '1', b: on}\n", Dialect::Helm).unwrap();
    let at = |line, column| Position { line, column };
    assert_eq!(document.position(""), at(2, 1));
    assert_eq!(document.position("/é/0"), at(3, 5));
    assert_eq!(document.position("/é/1/b/absent"), at(4, 14));
    assert_eq!(document.plain_text("/é/0"), Some("1.10"));
    assert_eq!(document.plain_text("/é/1/é"), None);
}

#[test]
fn a_block_scalar_may_end_the_file_without_a_line_break() {
    for (text, expected) in [
        ("a: |\n  x", "x"),
        ("a: >+\n  x\n  y", "x y"),
        ("a: |\n  x\n  ", "x\n"),
        ("a: |+\n  x\n\n ", "x\n\n"),
        ("a: |", ""),
    ] {
        assert_eq!(value(text, Dialect::Helm)["a"], expected, "{text:?}");
    }
}

#[test]
fn helm_accepts_an_escaped_apostrophe() {
    let text = r#"["it\'s \\'", 'a\', "hi !x, y"]"#;
    assert_eq!(
        value(text, Dialect::Helm),
        json!([r"it's \'", r"a\", "hi !x, y"])
    );
}

#[test]
fn errors_name_the_exceeded_limit() {
    let mut bomb = "a0: &a0 [x, x]\n".to_owned();
    for n in 1..40 {
        bomb += &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
    }
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(200));
    let (open, close) = ("[".repeat(100), "]".repeat(100));
    let stacked = format!("a: &a {open}{close}\nb: {open}*a{close}");
    assert!(parse_error(&bomb).message.contains("250000 values"));
    assert!(parse_error(&long).message.contains("16 MiB"));
    assert!(parse_error(&stacked).message.contains("128 levels"));
    assert!(
        parse_error(&"[".repeat(100_000))
            .message
            .contains("128 levels")
    );
    assert!(parse_error("a: &a [*a]").message.contains("its own anchor"));
}

#[test]
fn tag_directives_are_limited_in_each_document() {
    let many: String = (0..1000).map(|n| format!("%TAG !a{n}! x\n")).collect();
    for directives in [many, format!("%TAG ! {}\n", "x".repeat(256))] {
        let error = parse_error(&format!("{directives}---\na: 1"));
        assert!(error.message.contains("limit of 256 bytes"), "{error}");
    }
    let stream = "%TAG !y! tag:yaml.org,2002:\n---\n!y!str 1\n...\n".repeat(100);
    let documents = super::parse_all(&stream, Dialect::Python).unwrap();
    assert_eq!(documents[99].value, "1");
}

#[test]
fn an_escape_in_a_tag_does_not_hide_the_strings_before_it() {
    // If the scanner panicked at the tag, the string's `\'` would remain and be reported instead.
    let error = parse_error(r#"["a\'", !\'c,]"#);
    assert!(error.position.unwrap().column > 6, "{error:?}");
}

#[test]
fn errors_truncate_long_names() {
    let error = parse_error(&format!("a: *{}", "x".repeat(5000)));
    assert!(error.message.len() + error.help.len() < 1000);
}

#[test]
fn explains_common_mistakes() {
    for (text, line, message) in [
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\n", 2, "merge conflict"),
        ("a: 1\nb: {{ .Values.a }}\n", 2, "`{{`"),
        ("a: 1\nb: {{ .Values.a }}-x\n", 2, "`{{`"),
        ("a: 1\nb: note: this\n", 2, "`: `"),
        ("a: 1\nb:2\nc: 3\n", 2, "neither"),
        ("a:\n    b: 1\n  c: 2\n", 3, "does not fit"),
        ("a: \"x\nb: 2\n", 1, "never closed"),
        ("a: \"x\\", 1, "never closed"),
        ("a: \"\\d\"", 1, "backslash"),
        ("a: \"\\/\"", 1, "backslash"),
        ("%YAML 1.2\n---\n", 1, "YAML 1.1"),
        ("a: *.example.com", 1, "leading `*`"),
        ("a: [!x, b]", 1, "leading `!`"),
        ("[!x, @]", 1, "leading `!`"),
        ("a: @b", 1, "cannot start with `@`"),
        ("a: [1, 2", 1, "its `]`"),
        ("a: 1\nb: \u{1b}", 2, "U+001B"),
        ("a: .inf", 1, "finite"),
    ] {
        let error = parse_error(text);
        assert!(error.message.contains(message), "{text:?}: {error}");
        assert_eq!(error.position.map(|at| at.line), Some(line), "{text:?}");
    }
}

#[test]
fn the_end_is_on_the_last_line_for_every_line_ending() {
    for end in ["\n", "\r\n", "\r", "\u{85}", "\u{2028}"] {
        let error = parse(&["a:", "  - [", "    1,"].join(end), Dialect::Helm).unwrap_err();
        assert_eq!(
            error.position,
            parse("a:\n  - [\n    1,", Dialect::Helm)
                .unwrap_err()
                .position
        );
        let all = parse_all(&["---", "---", "#"].join(end), Dialect::Helm).unwrap();
        assert_eq!(all[1].position("").line, 3, "{end:?}");
    }
}

#[test]
fn errors_are_the_same_for_every_line_ending() {
    for text in [
        "a: 1\nb: \u{1b}\n",
        "a: 1\nb:\u{a0}1\nc: 2\n",
        "a: 1\n<<<<<<< HEAD\nb: 1\n=======\n",
        "a: 1\nb: @c\n",
        "a: 1\nb: {{ c }} d\n",
        "a: 1\nb: 'c' d\n",
    ] {
        for end in ["\r\n", "\r", "\u{85}", "\u{2028}", "\u{2029}"] {
            assert_eq!(
                parse_error(&text.replace('\n', end)),
                parse_error(text),
                "{end:?}"
            );
        }
    }
}

#[test]
fn measuring_finds_the_same_errors_as_parsing_and_keeps_no_values() {
    let text = "a: &a {b: [1, two]}\nc: *a\nd: {<<: [*a]}\n";
    let (top, size) = super::measure(text, Dialect::Helm).unwrap();
    assert_eq!(top.value, json!({}));
    assert_eq!((size.values, size.bytes), (15, 18));
    for dialect in [Dialect::Helm, Dialect::Python, Dialect::Core] {
        for text in [
            "a: {<<: [1]}",
            "a: &a [{}]\nb: {<<: *a}",
            "a: [.inf]",
            "a: {b: 1, b: 2}",
            "a: {[]: 1}",
            "a: [*b]",
        ] {
            assert_eq!(
                super::measure(text, dialect).err(),
                super::parse(text, dialect).err(),
                "{text}"
            );
        }
    }
}
