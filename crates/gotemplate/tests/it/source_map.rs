//! The origin of each line of output.

use charthouse_gotemplate::{Environment, Frame};

use crate::support::render_files;

const HELPERS: &str = "{{- define `labels` -}}
app: web
{{ template `tier` }}
{{- end }}
{{- define `tier` }}
tier: {{ `front` }}
{{ end }}";

/// Returns each line of output that is not blank, with its chain.
fn mapped(source: &str) -> Vec<String> {
    let files = [("h", HELPERS), ("m", source)];
    let rendered = render_files(&files, &Environment::real(), |rendered| rendered).unwrap();
    let text = String::from_utf8(rendered.text).unwrap();
    assert_eq!(text.split('\n').count(), rendered.origins.len());
    let place = |frame: &Frame| {
        format!(
            " {}:{}",
            frame.file.as_deref().unwrap_or("tpl"),
            frame.position.line
        )
    };
    (text.lines().zip(&rendered.origins))
        .filter(|(line, _)| !line.trim().is_empty())
        .map(|(line, chain)| {
            format!(
                "{} @{}",
                line.trim(),
                String::from_iter(chain.iter().map(place))
            )
        })
        .collect()
}

#[test]
fn a_line_belongs_to_what_wrote_its_first_character() {
    assert_eq!(
        mapped(
            "a: 1\n{{- if true }}\nb: {{ .Values.no }}2\n{{- end }}\n{{ toYaml .Values.names }}"
        ),
        [
            "a: 1 @ m:1",
            "b: 2 @ m:3",
            "- b @ m:5",
            "- a @ m:5",
            "- c @ m:5"
        ]
    );
}

#[test]
fn origins_pass_through_include_variables_and_functions() {
    let expected = [
        "x: @ m:1",
        "app: web @ h:2 m:2",
        "tier: front @ h:6 h:3 m:2",
    ];
    for action in [
        "{{ template `labels` }}",
        "{{- include `labels` . | nindent 2 }}",
        "{{ $l := include `labels` . }}\n{{ $l | trim | indent 4 | default `a` }}",
        "{{ (dict `k` (include `labels` .)).k | printf `%s` }}",
    ] {
        assert_eq!(mapped(&format!("x:\n{action}")), expected, "{action}");
    }
    assert_eq!(
        mapped("{{ include `labels` . | upper }}")[1],
        "TIER: FRONT @ h:6 h:3 m:1"
    );
    assert_eq!(
        mapped("{{ tpl \"a\\n{{ include `tier` . }}\" . }}"),
        ["a @ tpl:1 m:1", "tier: front @ h:6 tpl:2 m:1"]
    );
}

#[test]
fn text_that_was_parsed_belongs_to_the_action_that_prints_it() {
    assert_eq!(
        mapped("\n{{ include `labels` . | fromYaml | toYaml }}"),
        ["app: web @ m:2", "tier: front @ m:2"]
    );
}
