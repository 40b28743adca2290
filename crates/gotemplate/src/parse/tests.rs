//! Tests of the template parser. The expected results are Go's, except for the limit on nesting.

use charthouse_core::limits::NESTING;
use charthouse_syntax::{Position, SyntaxError};

use crate::{Arena, Template, template::MAX_UNKNOWN_FUNCTIONS};

fn parse(source: &[u8]) -> Result<Template<'_>, SyntaxError> {
    crate::parse(Box::leak(Box::new(Arena::new())), source)
}

fn describe(error: &SyntaxError) -> String {
    let Position { line, column } = error.position.expect("every error has a position");
    format!("{line}:{column} {}", error.message)
}

fn parse_error(source: impl AsRef<[u8]>) -> Option<String> {
    parse(source.as_ref()).err().as_ref().map(describe)
}

#[test]
fn accepts_what_go_accepts() {
    for source in [
        "",
        "a }} b { {",
        "{{- /* }} */ -}}{{/**/}}",
        "{{-\n.a\r\n| quote\t-}}",
        "{{-3}}{{3  -}}{{.a}}}",
        "{{ `a\n\\d}}` }}{{ \"\\\"}}\\u00e9\\377\" }}",
        r"{{ list 'a' 'é' '\'' '\xff' }}",
        "{{ .é.a1 }}{{ (.a).b }}{{ now.Year }}{{ $.a }}",
        "{{ .a | }}{{ .a | .b | $ | (1) }}",
        "{{ $x := $x }}{{ $y = 1 }}{{ $y }}",
        "{{if(1)}}{{$x := 1}}{{else if $x}}{{else}}{{$x}}{{end}}",
        "{{with .a}}{{else with .b}}{{else}}{{end}}",
        "{{range $k, $v := .}}{{if $k}}{{break}}{{end}}{{continue}}{{end}}",
        "{{range .}}{{range .}}{{else}}{{break}}{{end}}{{end}}",
        "{{$x := 1}}{{define `a`}}{{$}}{{end}}{{$x}}",
        "{{define `a`}}x{{end}}{{define `a`}} {{/* empty */}}\n{{end}}",
        "{{template `a`}}{{template `a`.}}{{if 1}}{{block `b` .}}{{end}}{{end}}",
    ] {
        assert_eq!(parse_error(source), None, "{source}");
    }
    assert_eq!(parse_error(b"\xff{{/*\xff*/}}{{\"\xff\"}}"), None);
}

#[test]
fn rejects_bad_tokens() {
    for (source, expected) in [
        ("a\né {{ .a", "2:3 unclosed action"),
        ("\u{feff}{{ .a\n{{ .b }}", "1:1 unclosed action"),
        ("{{ .a }", "1:7 unexpected character `}` in an action"),
        ("{{ .a-b }}", "1:6 unexpected character `-` in an action"),
        ("{{ $x=1 }}", "1:6 unexpected character `=` in an action"),
        (
            "{{\u{a0}.a }}",
            "1:3 unexpected character U+00A0 in an action",
        ),
        ("{{-end}}", "1:3 misplaced `-`"),
        ("{{/* a }}", "1:1 unclosed comment"),
        ("{{/* a */ }}", "1:8 comment ends before the closing braces"),
        ("{{ /* a */}}", "1:4 unexpected character `/` in an action"),
        ("{{ \"a\nb\" }}", "1:4 unterminated string"),
        ("{{ `a }}", "1:4 unterminated raw string"),
        (
            r#"{{ "\d" }}"#,
            r#"1:4 invalid escape in the string `"\d"`"#,
        ),
        (
            r#"{{ "\400" }}"#,
            r#"1:4 invalid escape in the string `"\400"`"#,
        ),
        ("{{ 'ab' }}", "1:4 malformed character constant `'ab'`"),
    ] {
        assert_eq!(parse_error(source).as_deref(), Some(expected), "{source}");
    }
}

#[test]
fn rejects_bad_pipelines() {
    for (source, expected) in [
        ("{{ }}", "1:4 missing value"),
        ("{{ (.a }}", "1:8 unclosed `(`"),
        ("{{ .a) }}", "1:6 unmatched `)`"),
        ("{{ print(1) }}", "1:9 unexpected `(`"),
        ("{{ `a`.b }}", "1:7 unexpected `.b`"),
        ("{{ .a || .b }}", "1:8 unexpected `|`"),
        (
            "{{ .a | . }}",
            "1:9 non-executable command in pipeline stage 2",
        ),
        ("{{ print template }}", "1:10 unexpected `template`"),
        ("{{ $a, $b := 1 }}", "1:6 too many variables are declared"),
        ("{{range $a, .b}}{{end}}", "1:13 unexpected `.b`"),
        (
            "{{if $x := 1}}{{end}}{{$x}}",
            "1:24 undefined variable `$x`",
        ),
        (
            "{{$x := 1}}{{block `a` .}}{{$x}}{{end}}",
            "1:29 undefined variable `$x`",
        ),
    ] {
        assert_eq!(parse_error(source).as_deref(), Some(expected), "{source}");
    }
}

#[test]
fn rejects_bad_blocks() {
    for (source, expected) in [
        ("a\n {{if 1}}\n{{else if 2}}", "2:2 `if` is never closed"),
        (
            "{{define `a`}}{{if 1}}{{end}}",
            "1:1 `define` is never closed",
        ),
        (
            "{{if 1}}{{end}}{{end}}",
            "1:16 `end` is not inside any block",
        ),
        ("{{if 1}}{{end 1}}", "1:15 unexpected `1`"),
        (
            "{{if 1}}{{else}}{{else}}{{end}}",
            "1:17 found `else` where `if` needs its `end`",
        ),
        (
            "{{with 1}}{{else if 1}}{{end}}",
            "1:18 `else if` can't continue `with`",
        ),
        (
            "{{range .}}{{else}}{{break}}{{end}}",
            "1:20 `break` is outside a `range`",
        ),
        (
            "{{range .}}{{block `a` .}}{{break}}",
            "1:27 `break` is outside a `range`",
        ),
        (
            "{{if 1}}{{define `a`}}",
            "1:9 `define` is inside another block",
        ),
        ("{{template .a}}", "1:12 unexpected `.a`"),
        (
            "{{define `a\r`}}x{{end}}\n{{define \"\\x61\"}}y{{end}}",
            "2:1 template `a` is defined twice",
        ),
    ] {
        assert_eq!(parse_error(source).as_deref(), Some(expected), "{source}");
    }
}

#[test]
fn checks_numbers_as_go_does() {
    let valid = "+1 0_7 08.5 09i 0x_1 0b1 0o7 .5 5. 1e1_0 1e-999 0x1.8p1 0x1p1023 1e3-.5i \
                 18446744073709551615 -9223372036854775808";
    for number in valid.split(' ') {
        assert_eq!(parse_error(format!("{{{{ {number} }}}}")), None);
    }
    let invalid = "08 0x 0b2 1__0 1_.0 1e 1e999 0x1.8 0x1p1024 0x1i 0b1.1 1+2 1i+2i 1a \
                   18446744073709551616 +9223372036854775808 -9223372036854775809";
    for number in invalid.split(' ') {
        let expected = format!("1:4 invalid number `{number}`");
        assert_eq!(parse_error(format!("{{{{ {number} }}}}")), Some(expected));
    }
}

#[test]
fn limits_nesting_but_not_chains() {
    let blocks = |depth| "{{with .Values}}".repeat(depth) + &"{{end}}".repeat(depth);
    let groups = |depth| {
        format!(
            "{{{{{}.Values{}}}}}",
            "(not ".repeat(depth),
            ")".repeat(depth)
        )
    };
    let count_uses = |source: String| parse(source.as_bytes()).unwrap().value_uses().len();
    assert_eq!(count_uses(blocks(NESTING)), NESTING);
    assert_eq!(count_uses(groups(NESTING)), 1);
    let too_deep =
        |column| format!("1:{column} blocks and parentheses nest more than {NESTING} deep");
    assert_eq!(
        parse_error(blocks(NESTING + 1)),
        Some(too_deep(16 * NESTING + 1))
    );
    assert_eq!(
        parse_error(groups(100_000)),
        Some(too_deep(5 * NESTING + 3))
    );
    let chain = format!(
        "{{{{if 1}}}}{}{{{{end}}}}",
        "{{else if .Values.a}}".repeat(20_000)
    );
    assert_eq!(count_uses(chain), 20_000);
}

#[test]
fn reports_each_unknown_function_once() {
    let template =
        parse(b"{{ toYAML . | nindent 2 }}\n{{ toYAML (env `A`) | mustToYaml }}").unwrap();
    let errors = template.unknown_functions();
    let described: Vec<_> = errors.iter().map(describe).collect();
    assert_eq!(
        described,
        [
            "1:4 unknown function `toYAML`",
            "2:12 unknown function `env`"
        ]
    );
    assert_eq!(errors[0].help, "use `toYaml` if that is what you meant");
}

#[test]
fn lists_definitions_in_source_order() {
    let template = parse(b"{{define `a`}}\n {{block `b` .}}{{end}}{{end}}").unwrap();
    let named = |name: &str, line, column| (name.to_owned(), Position { line, column });
    assert_eq!(template.defines(), [named("a", 1, 1), named("b", 2, 2)]);
}

/// Formats the uses as paths, with `!` after a whole use and `?` after an uncertain one.
fn uses(source: &str) -> String {
    let uses = parse(source.as_bytes()).unwrap().value_uses();
    let shown = uses.iter().map(|found| {
        let whole = if found.whole { "!" } else { "" };
        let uncertain = if found.certain { "" } else { "?" };
        format!(".{}{whole}{uncertain}", found.path.join("."))
    });
    shown.collect::<Vec<_>>().join(" ")
}

#[test]
fn tracks_values() {
    for (source, expected) in [
        (
            "{{.Values.a.b}}{{$.Values.c | quote}}{{.Release.Name}}",
            ".a.b! .c!",
        ),
        ("{{(.Values.a).b}}{{.Values.AsMap.c}}", ".a.b! .c!"),
        ("{{$root := .}}{{with 1}}{{$root.Values.a}}{{end}}", ".a!"),
        (
            "{{$x := .Values.a}}{{if 1}}{{$x := .Values.b}}{{end}}{{$x.c}}",
            ".a .b .a.c!",
        ),
        (
            "{{with .Values.a}}{{.b}}{{else with .Values.c}}{{.}}{{end}}",
            ".a .a.b! .c .c!",
        ),
        (
            "{{range $k, $v := .Values.a}}{{$k.x}}{{$v.b}}{{.c}}{{end}}",
            ".a .a.* .a.*.b! .a.*.c!",
        ),
        (
            "{{index .Values `a-b` 0 `c`}}{{`e` | get .Values.d}}",
            ".a-b.*.c! .d.e!",
        ),
        (
            "{{hasKey .Values.a `b`}}{{.Values.c | dig `d` `e` .Values.f}}",
            ".a.b .c.d.e! .f!",
        ),
        (
            "{{if and .Values.a (or .Values.b (not .Values.c))}}{{end}}",
            ".a .b .c",
        ),
        ("{{include `a` .}}{{template `b` .Values.b}}", ".b!"),
    ] {
        assert_eq!(uses(source), expected, "{source}");
    }
}

#[test]
fn untrackable_values_count_as_read_whole() {
    for (source, expected) in [
        ("{{index .Values.a .Values.key `b`}}", ".a! .key!"),
        ("{{with or .Values.a .Values.b}}{{.c}}{{end}}", ".a! .b!"),
        ("{{if $x := or .Values.a 1}}{{$x.b}}{{end}}", ".a!"),
        (
            "{{$x := .Values.a}}{{$x = .Values.b}}{{$x.c}}",
            ".a .a! .b .b!",
        ),
        ("{{toYaml $}}", ".!"),
        ("{{.Values.YAML}}", ".!"),
        ("{{tpl .Values.a .}}", ".!? .a!"),
    ] {
        assert_eq!(uses(source), expected, "{source}");
    }
    let deep = format!("{{{{if .Values{}}}}}{{{{end}}}}", ".a".repeat(1000));
    assert_eq!(uses(&deep), ".a".repeat(16) + "!");
}

#[test]
fn assumed_contexts_and_written_keys_are_uncertain() {
    for (source, expected) in [
        (
            "{{define `a`}}{{.Values.a}}{{$.Values.b}}{{end}}{{.Values.c}}",
            ".a!? .b!? .c!",
        ),
        (
            "{{.context.Values.a}}{{(first .list).Values.b}}",
            ".a!? .b!?",
        ),
        (
            "{{$_ := set .Values.a `b` 1}}{{.Values.a.b}}{{.Values.a.c}}",
            ".a! .a.b!? .a.c!",
        ),
        (
            "{{$_ := merge .Values.a dict}}{{.Values.a.b}}{{.Values.c}}",
            ".a!? .a.b!? .c!",
        ),
        ("{{$_ := set . `Values` dict}}{{.Values.a}}", ".a!?"),
    ] {
        assert_eq!(uses(source), expected, "{source}");
    }
}

#[test]
fn a_use_has_the_position_of_its_operand() {
    let template = parse("{{with .Values.a}}\né {{ quote .b }}{{end}}".as_bytes()).unwrap();
    let positions: Vec<_> = template
        .value_uses()
        .iter()
        .map(|value_use| (value_use.position.line, value_use.position.column))
        .collect();
    assert_eq!(positions, [(1, 8), (2, 12)]);
}

#[test]
fn reports_only_the_first_unknown_functions() {
    let source: String = (0..1000).map(|n| format!("{{{{ f{n} }}}}")).collect();
    let unknown = parse(source.as_bytes()).unwrap().unknown_functions();
    assert_eq!(unknown.len(), MAX_UNKNOWN_FUNCTIONS);
    assert_eq!(unknown[0].message, "unknown function `f0`");
}
