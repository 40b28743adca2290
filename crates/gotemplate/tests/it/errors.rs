//! What an error says about where it happened, and about the value that caused it.

use charthouse_gotemplate::{Environment, ErrorKind, Frame, RenderError};

use crate::support::{render, render_files};

fn place(frame: &Frame) -> String {
    let file = frame.file.as_deref().unwrap_or("tpl");
    format!("{file}:{}:{}", frame.position.line, frame.position.column)
}

fn concerned(source: &str) -> Option<String> {
    let value = render(source).unwrap_err().value?;
    let path = value.path.map_or("-".to_owned(), |keys| keys.join("/"));
    Some(format!("{} {path} {}", value.expression, value.description))
}

#[test]
fn an_error_has_the_chain_of_calls() {
    let helpers = "{{ define `outer` }}\né {{ tpl `a\n {{ template \"inner\" . }}` . }}{{ end }}\n\
                   {{ define `inner` }}{{ .Values.no.x }}{{ end }}\r\n";
    let files = [
        ("_helpers", helpers),
        ("main", "\n\n{{ include `outer` . }}"),
    ];
    let error: RenderError = render_files(&files, &Environment::real(), drop).unwrap_err();
    assert_eq!(error.message, "can't read `.x` of nil");
    let places: Vec<_> = error.frames.iter().map(place).collect();
    assert_eq!(
        places,
        ["_helpers:4:24", "tpl:2:14", "_helpers:2:6", "main:3:4"]
    );
    assert_eq!(error.frames[0].template.as_deref(), Some("inner"));
    assert_eq!(
        error.frames[0].line,
        "{{ define `inner` }}{{ .Values.no.x }}{{ end }}"
    );
}

#[test]
fn refusals_are_told_apart_from_faults() {
    for (source, kind, message) in [
        (
            "{{ required `set it` .Values.no }}",
            ErrorKind::Required,
            "set it",
        ),
        ("{{ tpl `{{ fail \"no\" }}` . }}", ErrorKind::Fail, "no"),
        (
            "{{ upper .Values.count }}",
            ErrorKind::Evaluation,
            "`upper` needs a string, but got a float64",
        ),
        (
            "{{ required 1 2 }}",
            ErrorKind::Evaluation,
            "`required` needs a string, but got an int",
        ),
        (
            "{{ trunc 1 }}",
            ErrorKind::Evaluation,
            "`trunc` takes 2 arguments, but got 1",
        ),
        (
            "{{ tpl `{{ end }}` . }}",
            ErrorKind::Syntax,
            "`end` is not inside any block",
        ),
        (
            "{{ if false }}{{ toYAML . }}{{ end }}",
            ErrorKind::Syntax,
            "unknown function `toYAML`",
        ),
    ] {
        let error = render(source).unwrap_err();
        assert_eq!((error.kind, &*error.message), (kind, message), "{source}");
    }
}

#[test]
fn an_error_names_the_value_that_caused_it() {
    for (source, expected) in [
        ("{{ .Values.image.no.x }}", ".Values.image.no image/no nil"),
        (
            "{{ with .Values.image }}{{ .pull.no | upper }}{{ end }}",
            ".pull.no image/pull/no nil",
        ),
        (
            "{{ range $p := .Values.ports }}{{ upper $p.port }}{{ end }}",
            "$p.port ports/0/port a float64",
        ),
        ("{{ required `m` (.Values.no).x }}", ".Values.no.x no/x nil"),
        (
            "{{ range $.Values.text }}{{ end }}",
            "$.Values.text text a string",
        ),
        ("{{ gt .Values.count 1 }}", ".Values.count count a float64"),
        (
            "{{ with dict `c` $ }}{{ len .c.Values.no }}{{ end }}",
            ".c.Values.no no nil",
        ),
        (
            "{{ range .Values.names }}{{ .Values.text }}{{ end }}",
            ". - a string",
        ),
    ] {
        assert_eq!(concerned(source).as_deref(), Some(expected), "{source}");
    }
    assert_eq!(concerned("{{ add 1 2 | upper }}"), None);
}

#[test]
fn a_root_object_in_the_wrong_scope_or_case_gets_advice() {
    for (source, help) in [
        (
            "{{ with .Values.image }}{{ .Values.text }}{{ end }}",
            "write `$.Values`",
        ),
        ("{{ .values.text }}", "write `.Values`"),
        (
            "{{ with .Values.image }}{{ .chart.name }}{{ end }}",
            "set the value",
        ),
    ] {
        let error = render(source).unwrap_err();
        assert!(error.help.contains(help), "{source}: {}", error.help);
    }
}

#[test]
fn a_missing_template_gets_a_suggestion() {
    let error = render("{{ define `app.name` }}{{ end }}{{ include `app.nmae` . }}").unwrap_err();
    assert_eq!(error.help, "use `app.name` if that is what you meant");
}
