//! Compares the reader for simple YAML with the full parser.

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{readers_agree, simple};

#[test]
fn reads_what_charts_usually_contain() {
    for text in [
        "---\n# note\na: 1 # note\n\n'b c': \"d\\n\\\"\"\ne:\nf:\n- g\n-\n- - h\n- i: é\n  j: 'it''s'\n",
        "a: 'one \n  it''s\n\n\t two'\nb: \"\n  x\\t \n \" # note\nc: 1",
        "a: [b, {c: d, \"e\":1}, []]\nf: {}\ng: http://x:80/#y\nh: -1",
        "a: one\n  two\n\n  three\nb: |\n\n  x\n   \ty\n\n# note\nc: >-\n  x\n  y\n\n  z\n   w\nd: |+\n  x\n\n",
    ] {
        assert!(simple::read(text).is_some(), "{text}");
        assert!(readers_agree(text), "{text}");
    }
}

const STARTS: &[&str] = &["", "", "", "  ", "  ", "    ", " ", "   ", "\t"];
const HEADS: &[&str] = &[
    "a:", "a: ", "b c : ", "- ", "-", "- a: ", "- - ", "'a': ", "\"é\":", "", "",
];
const PIECES: &[&str] = &[
    "x", "x", "x y", "é", "1", "|", "|-", "|+", ">", ">-", ">+", "|2", " ", " ", "#", " # c", ":",
    ": ", ",", "[", "]", "{", "}", "[a, b]", "{a: b}", "'", "\"", "'a''b'", "\"a\\n\"", "\\", "-",
    "---", "...", "?", "\t", "&a", "*a", "!", "%",
];

proptest! {
    #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn agrees_with_the_full_parser(
        lines in prop::collection::vec(
            (select(STARTS), select(HEADS), prop::collection::vec(select(PIECES), 0..3)),
            1..5,
        ),
        end in select(&["", "\n"][..]),
    ) {
        let lines = lines.iter().map(|(start, head, pieces)| [*start, head, &pieces.concat()].concat());
        let text = format!("k: {}{end}", lines.collect::<Vec<_>>().join("\n"));
        for text in [&text, &text[3..], &text.replacen(' ', "\n", 1)] {
            prop_assert!(readers_agree(text), "{text:?}");
        }
    }
}
