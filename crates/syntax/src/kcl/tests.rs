//! Tests of the KCL parser.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::{Type, bounds, docstring, literal, parse};

const SOURCE: &str = r#"import ..base.$schema as b
f = lambda x {
    hidden: int = 1
}
text = """
schema InString:
"""
type Size = "s" | "l"
@deprecated("1.0", "Use B.")
schema A[n: int = f(1)](b.Base):
    r"""Docs."""
    mixin [
        b.OneMixin
        TwoMixin
    ]
    # Above.
    $type?: {str:[int | Size]} = {
        a = [1]  # Inside.
    }
    @deprecated(reason="Gone.")
    "x-y": str  # Beside.
    plain = n + \
        1
    if n:
        maybe = 1
    [...str]: int
    check:
        n > 0, "no"
"#;

#[test]
fn reads_declarations_and_skips_the_rest() {
    for source in [SOURCE.to_owned(), SOURCE.replace('\n', "\r\n")] {
        let file = parse(&source);
        assert_eq!(
            (&*file.imports[0].path, &*file.imports[0].name),
            ("..base.schema", "b")
        );
        let [size, a] = &file.declarations[..] else {
            panic!("{file:#?}")
        };
        assert_eq!(
            size.aliased.as_ref().unwrap().parsed.literals(),
            Some(vec![json!("s"), json!("l")])
        );
        assert_eq!(
            (a.base.as_deref(), a.deprecated.as_deref()),
            (Some("b.Base"), Some("Use B."))
        );
        assert_eq!(a.docstring, Some(("Docs.", 11)));
        assert_eq!(a.mixins, ["b.OneMixin", "TwoMixin"]);
        let found: Vec<_> = a
            .attributes
            .iter()
            .map(|attribute| {
                (
                    &*attribute.name,
                    attribute.line,
                    attribute.optional,
                    &*attribute.comment,
                )
            })
            .collect();
        assert_eq!(
            found,
            [
                ("type", 17, true, "Above."),
                ("x-y", 21, false, "Beside."),
                ("plain", 22, false, "")
            ]
        );
        assert_eq!(
            a.attributes[0].default.and_then(literal),
            Some(json!({"a": [1]}))
        );
        assert_eq!(a.attributes[1].deprecated.as_deref(), Some("Gone."));
        assert_eq!(a.conditional, ["maybe"]);
        assert_eq!(a.index_signature.as_ref().unwrap().value.parsed, Type::Int);
        assert_eq!(a.checks, ["n > 0, \"no\""]);
    }
}

#[test]
fn a_required_literal_type_is_its_own_default() {
    let file = parse("schema A:\n    kind: 'A'\n    tls.mode?: 'on'\n    c: 1 | 2");
    let attributes = file.declarations[0].attributes.iter();
    let found: Vec<_> = attributes
        .map(|attribute| (&*attribute.name, attribute.default))
        .collect();
    assert_eq!(
        found,
        [("kind", Some("'A'")), ("tls.mode", None), ("c", None)]
    );
}

#[test]
fn only_plain_data_is_a_literal() {
    let data = r#"[-1, 0x10, 1.5e-1, None, True, r"\n${a}", "\u00e9\n", {"a": {}, $if = []}]"#;
    assert_eq!(
        literal(data),
        Some(json!([-1, 16, 0.15, null, true, "\\n${a}", "é\n", {"a": {}, "if": []}]))
    );
    for code in [
        "[1 - 2]",
        "[[1][0]]",
        "1Mi",
        "\"${a}\"",
        "{a.b = 1}",
        "A {}",
        "1 if a else 2",
        "Undefined",
        "1e999",
    ] {
        assert_eq!(literal(code), None, "{code}");
    }
}

#[test]
fn only_bounds_that_always_apply_are_extracted() {
    for (check, count) in [
        ("1 <= a < 9, \"a, or b\"", 2),
        ("len(a) == 2 and f(a)", 2),
        ("a <= 9 if a", 1),
        ("a >= 1 if a not in [None, Undefined]", 1),
        ("a >= 1 if a", 0),
        ("a >= 1 if b", 0),
        ("a >= 1 and b or c", 0),
        ("a > 1 + b", 0),
        ("not a > 1", 0),
    ] {
        assert_eq!(bounds::extract(check).len(), count, "{check}");
    }
}

#[test]
fn survives_deep_nesting_and_an_open_bracket() {
    let open = "[".repeat(100_000);
    let source = format!("schema A:\n    a: {open}\nschema B:\n    b: int = {open}");
    assert_eq!(parse(&source).declarations.len(), 2);
    assert_eq!(literal(&open), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn corrupted_source_never_causes_a_panic(edits in prop::collection::vec((0..SOURCE.len(), "[\"'\\\\\n\r\\[\\](){}:=@$#r1é\u{feff} ]"), 1..30)) {
        let mut source = SOURCE.to_owned();
        for (at, text) in edits {
            source.insert_str(source.floor_char_boundary(at), &text);
        }
        for declaration in parse(&source).declarations {
            prop_assert!(declaration.line as usize <= source.lines().count());
        }
        docstring::parse(&format!("Attributes\n---\n{source}"), 1, |_| true);
        for line in source.lines() {
            let _ = (literal(line), bounds::extract(line));
        }
    }
}
