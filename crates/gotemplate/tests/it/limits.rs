//! Templates that would never end, or would use up the memory.

use charthouse_core::limits::{CHART_CALL_DEPTH, NESTING};
use charthouse_gotemplate::{ErrorKind, Limit};

use crate::support::render;

fn assert_refused(source: &str, limit: Limit) {
    let error = render(source).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Limit(limit), "{source}");
    assert!(error.message.contains("limit of"), "{}", error.message);
    assert!((1..=16).contains(&error.frames.len()));
}

#[test]
fn endless_recursion_is_refused() {
    for source in [
        "{{ define `a` }}{{ include `a` . }}{{ end }}{{ include `a` . }}",
        "{{ define `a` }}{{ template `a` }}{{ end }}{{ template `a` }}",
        "{{ $t := `{{ tpl . . }}` }}{{ tpl $t $t }}",
    ] {
        assert_refused(source, Limit::CallDepth);
    }
    let depth = NESTING - 2;
    for (open, close) in [
        ("{{ range 1 }}", "{{ end }}"),
        ("{{ with 1 }}", "{{ end }}"),
    ] {
        let body = format!(
            "{}{{{{ include `a` . }}}}{}",
            open.repeat(depth),
            close.repeat(depth)
        );
        assert_refused(
            &format!("{{{{ define `a` }}}}{body}{{{{ end }}}}{{{{ template `a` }}}}"),
            Limit::Depth,
        );
    }
    let call = format!(
        "{}include `a` .{}",
        "print (".repeat(depth),
        ")".repeat(depth)
    );
    assert_refused(
        &format!("{{{{ define `a` }}}}{{{{ {call} }}}}{{{{ end }}}}{{{{ template `a` }}}}"),
        Limit::Depth,
    );
}

#[test]
fn recursion_may_go_as_deep_as_in_helm() {
    let count = "{{ define `a` }}{{ if . }}{{ with sub . 1 }}{{ print (include `a` .) }}{{ end }}x{{ end }}{{ end }}";
    let source = format!("{count}{{{{ include `a` {CHART_CALL_DEPTH} }}}}");
    assert_eq!(render(&source).unwrap(), "x".repeat(CHART_CALL_DEPTH));
}

#[test]
fn a_pattern_is_charged_for_once() {
    let source = r"{{ range 2000 }}{{ regexMatch `^\pL{1,63}$` `é` }}{{ end }}";
    assert_eq!(render(source).unwrap(), "true".repeat(2000));
}

#[test]
fn growth_is_refused() {
    for (source, limit) in [
        ("{{ range 9000000000 }}{{ end }}", Limit::Steps),
        ("{{ until 9000000000 }}", Limit::Memory),
        ("{{ repeat 9000000000 `a` }}", Limit::Memory),
        (
            "{{ $s := `a` }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}",
            Limit::Memory,
        ),
        ("{{ printf (repeat 1000 `%1000000[1]d`) 1 }}", Limit::Memory),
        (
            "{{ $s := repeat 1000000 `a` }}{{ range 64 }}{{ $s }}{{ end }}",
            Limit::Output,
        ),
        ("{{ tpl (repeat 2000000 `{{1}}`) . }}", Limit::Memory),
        (
            "{{ $m := dict }}{{ $_ := set $m `m` $m }}{{ $m }}",
            Limit::ValueDepth,
        ),
        (
            "{{ $m := dict }}{{ $_ := set $m `m` $m }}{{ toYaml $m }}",
            Limit::ValueDepth,
        ),
    ] {
        assert_refused(source, limit);
    }
}
