//! Tests that the functions on text, collections and numbers stay within the limits.

use charthouse_gotemplate::{ErrorKind, Limit};

use crate::support::render;

const CYCLES: &str =
    r#"{{ $a := dict }}{{ $_ := set $a "k" $a }}{{ $b := dict }}{{ $_ := set $b "k" $b }}"#;

/// Leaves only about a million steps, so that tests reach the limit soon.
const FEW_STEPS: &str =
    r#"{{ $_ := repeat 1000000 "x" }}{{ range 300 }}{{ $_ = trimPrefix "y" $_ }}{{ end }}"#;

#[track_caller]
fn assert_stops(setup: &str, action: &str, limit: Limit) {
    assert!(render(setup).is_ok());
    let error = render(&format!("{setup}{{{{ $_ := {action} }}}}")).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Limit(limit), "{action}");
}

#[test]
fn results_that_are_too_large_are_not_built() {
    let setup = r#"{{ $big := repeat 1000000 "x" }}{{ $lines := repeat 1000 "a \n" }}"#;
    for action in [
        r#"repeat 9223372036854775807 "ab""#,
        r#"indent 9223372036854775807 "a\nb""#,
        "nindent 1000000 $lines",
        r#"replace "" $big $lines"#,
        "wrapWith 1 $big $lines",
        "join $big (until 1000)",
        r#"regexReplaceAllLiteral "a" $lines $big"#,
        r#"regexReplaceAll "^x{1000}" $big (repeat 200000 "$0")"#,
        "until 9223372036854775807",
        "untilStep 9223372036854775807 -9223372036854775808 -1",
        &format!("cat{}", " $big".repeat(140)),
    ] {
        assert_stops(setup, action, Limit::Memory);
    }
    let lists = format!("concat{}", " $list".repeat(100));
    assert_stops("{{ $list := until 100000 }}", &lists, Limit::Memory);
}

#[test]
fn walks_stop_in_a_map_that_contains_itself() {
    for action in [
        "deepCopy $a",
        "deepEqual $a $b",
        "merge $a $b",
        "mergeOverwrite $a $b",
        "uniq (list $a $b)",
        "toString $a",
        "quote $a",
        "dict $a 1",
        "toDecimal $a",
    ] {
        assert_stops(CYCLES, action, Limit::ValueDepth);
    }
}

#[test]
fn walks_stop_in_values_that_are_shared_many_times() {
    let setup = FEW_STEPS.to_owned()
        + r#"{{ $a := dict }}{{ $b := dict }}{{ range 60 }}
        {{ $a = dict "x" $a "y" $a }}{{ $b = dict "x" $b "y" $b }}{{ end }}"#;
    for action in [
        "deepCopy $a",
        "deepEqual $a $b",
        "merge $a $b",
        "has $a (list $b)",
    ] {
        assert_stops(&setup, action, Limit::Steps);
    }
}

#[test]
fn slow_work_is_charged() {
    for action in [
        "uniq (until 100000)",
        "seq 9223372036854775806",
        r#"snakecase (repeat 1000000 "a")"#,
        &format!("mulf{}", " 1.2345678901234567".repeat(5000)),
        r#"regexMatch (repeat 100000 "(") """#,
        r#"regexMatch (repeat 100 `(?i)\p{Any}`) """#,
        r#"regexMatch "(a?){500}b" (repeat 10000 "a")"#,
    ] {
        assert_stops(FEW_STEPS, action, Limit::Steps);
    }
}

#[test]
fn finding_all_matches_takes_linear_time() {
    let source = r#"{{ regexFindAll "a*b|a" (repeat 50000 "a") -1 | len }}
        {{- regexMatch "(a*)*b" (repeat 50000 "a") }}"#;
    assert_eq!(render(source).unwrap(), "50000false");
}

#[test]
fn a_pattern_that_is_too_large_is_not_taken_for_a_mismatch() {
    let error = render(r#"{{ regexMatch `\pL{1000}` "a" }}"#).unwrap_err();
    assert!(error.to_string().contains("limit of 4 MiB"), "{error}");
}

#[test]
fn a_map_can_be_merged_into_one_that_contains_it() {
    let source =
        r#"{{ $inner := dict "k" (dict "a" 1 "z" 2) }}{{ (merge (dict "k" $inner) $inner).k }}"#;
    assert_eq!(render(source).unwrap(), "map[a:1 k:map[a:1 z:2] z:2]");
}

#[test]
fn keys_and_values_are_in_the_order_of_the_keys() {
    let source = r#"{{ $map := dict "b" 1 "c" 2 "a" 3 }}{{ keys $map }}{{ values $map }}"#;
    assert_eq!(render(source).unwrap(), "[a b c][3 1 2]");
}
