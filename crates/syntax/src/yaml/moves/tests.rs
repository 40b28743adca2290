use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{KeyMove, Moved, move_keys, plan, read};

/// Applies moves written as `a.b>c d>`, where the second one comments `d` out.
fn run(text: &str, moves: &str) -> Moved {
    let path = |dotted: &str| dotted.split('.').map(str::to_owned).collect();
    let step = |(from, to): (&str, &str)| KeyMove {
        from: path(from),
        to: (!to.is_empty()).then(|| path(to)),
    };
    let moves = moves.split(' ').map(|both| both.split_once('>').unwrap());
    move_keys(text, &moves.map(step).collect::<Vec<_>>()).unwrap()
}

fn check(cases: &[(&str, &str, &str)]) {
    for (before, moves, after) in cases {
        let moved = run(before, moves);
        assert_eq!(moved.text, *after, "{moves} in {before:?}");
        assert!(moved.keeps_comments, "{moves} in {before:?}");
    }
}

#[test]
fn an_entry_moves_with_its_comments() {
    check(&[
        (
            "service:\n    # Private.\n    type: 'ClusterIP' # !\n\n    port: 80\n",
            "service.type>service.spec.type",
            "service:\n    spec:\n        # Private.\n        type: 'ClusterIP' # !\n\n    port: 80\n",
        ),
        (
            "# Logs.\nlogs: # All.\n  general:\n    level: INFO\n    # format: json\n  access:\n    enabled: true\n\nz: 1\n",
            "logs.general.level>log.level logs.access>accessLog",
            "# Logs.\n# All.\naccessLog:\n  enabled: true\nlog:\n  level: INFO\n  # format: json\n\nz: 1\n",
        ),
        (
            "a:\n  s: |\n    # text\n\n     x\n  l:\n  - k: 1\n    m: 2\nb:\n  c:\n    d: 1\n",
            "a.s>b.c.s a.l>l",
            "l:\n- k: 1\n  m: 2\nb:\n  c:\n    d: 1\n    s: |\n      # text\n\n       x\n",
        ),
        (
            "a: |+\n  x\n\nb:\n  c: 1\n",
            "a>b.a",
            "b:\n  c: 1\n  a: |+\n    x\n\n",
        ),
        (
            "image: x # c\nz: 1\n",
            "image>image.name",
            "image:\n  name: x # c\nz: 1\n",
        ),
        (
            "image:\n  name: x\nz: 1\n",
            "image.name>image",
            "image: x\nz: 1\n",
        ),
        (
            "a:\n  b:\n    b: 1\n  c: 2\n",
            "a.b>a",
            "a:\n  b: 1\n  c: 2\n",
        ),
        (
            "\u{feff}a: 1\r\nb: 2",
            "b>c.d",
            "\u{feff}a: 1\r\nc:\r\n  d: 2",
        ),
        (
            "'a': 1\n\"b:\": 2\n",
            "a>on.a b:>010",
            "\"on\":\n  'a': 1\n\"010\": 2\n",
        ),
        ("a: {b: 1}", "x>y a.b.c>d a>a", "a: {b: 1}"),
        ("", "a>b", ""),
    ]);
}

#[test]
fn a_value_at_the_target_stays() {
    check(&[
        ("a: 1\nb: 2\n", "a>b", "# a: 1\nb: 2\n"),
        ("a: 1\nb:\n", "a>b.c", "# a: 1\nb:\n"),
        (
            "a:\n  x: 1\n  m:\n    p: 2\n  q: 3\nb:\n  x: 4\n  m:\n    r: 5\n",
            "a>b",
            "b:\n  x: 4\n  m:\n    r: 5\n    # x: 1\n    p: 2\n  q: 3\n",
        ),
        (
            "a:\n  b:\n  - 1\n  c: 2\n",
            "a.b>",
            "a:\n  # b:\n  # - 1\n  c: 2\n",
        ),
        (
            "# c\na:\n  b: 1\nz: 1\n",
            "a.b>",
            "# c\n# a:\n#   b: 1\nz: 1\n",
        ),
        ("a: 1\na: 2\n", "a>b", "# a: 1\nb: 2\n"),
    ]);
}

#[test]
fn flow_maps_json_and_documents_are_edited() {
    check(&[
        (
            "s: {type: X, p: [\"no\"]} # c\nz: {a: 1}\n",
            "s.type>s.spec.type",
            "s: # c\n  spec:\n    type: X\n  p: [\"no\"]\nz: {a: 1}\n",
        ),
        (
            "s: {\n  a: 1, # c\n  b: 2\n}\n",
            "s.b>b",
            "s:\n  # c\n  a: 1\nb: 2\n",
        ),
        ("a: 1\nb: {}\n  # c: 2\n", "a>b.a", "b:\n  a: 1\n  # c: 2\n"),
        (r#"{"a": {"b": "on"}, "c": 1}"#, "a.b>d c>", r#"{"d":"on"}"#),
        (
            "{\n    \"a\": 1\n}\n",
            "a>b.c",
            "{\n    \"b\": {\n        \"c\": 1\n    }\n}\n",
        ),
        (
            "# c\n---\na: 1\nx: 1\n---\na: 2\n...\n---\nw: 3\n",
            "a>b w>x",
            "# c\n---\nb: 1\nx: 1\n---\nb: 2\n...\n---\n# w: 3\n",
        ),
    ]);
}

#[test]
fn only_the_aliases_in_the_way_are_expanded() {
    check(&[
        ("a: &x 1\nb: *x\n", "a>c.d", "c:\n  d: &x 1\nb: *x\n"),
        (
            "a: &x\n  k: 1\nb: *x # c\nc: &z 2\nd: *z\n",
            "a.k>a.m",
            "a: &x\n  m: 1\nb: {k: 1} # c\nc: &z 2\nd: *z\n",
        ),
        (
            "a: &x {k: 1}\nb: *x\n",
            "b.k>b.m",
            "a: &x {k: 1}\nb:\n  m: 1\n",
        ),
        (
            "a: &x {k: 1, l: 2}\nb:\n  <<: *x\n  l: 3\n",
            "b.k>k",
            "a: &x {k: 1, l: 2}\nb:\n  l: 3\nk: 1\n",
        ),
    ]);
}

#[test]
fn an_unusual_file_is_written_anew() {
    let moved = run(
        "# c\n? a\n: ['yes', '010', {k: \"x\\Ly\", l: []}]\n",
        "a>on",
    );
    let text = "\"on\":\n  - \"yes\"\n  - \"010\"\n  - k: \"x\\u2028y\"\n    l: []\n";
    assert_eq!((moved.text.as_str(), moved.keeps_comments), (text, false));
    assert_eq!(run("a:\n  ? k\n  : {}\n", "a.k>k").text, "k: {}\n");
    assert!(move_keys("a: [", &[]).is_err());
}

/// Generates what follows the colon of a key.
fn values() -> impl Strategy<Value = String> {
    let leaves = select(vec![
        " 1 # note\n",
        " 'on'\n\n",
        "\n",
        " {}\n  # note\n",
        " {a: 1, b: {c: é}} # note\n",
        " |\n  text\n\n   more\n",
        "\n- a: 1\n# note\n- 2\n",
        " &x {a: {b: 1}}\n",
        " *x\n",
        "\n  <<: *x # note\n  c: 1\n",
    ]);
    leaves
        .prop_map(str::to_owned)
        .prop_recursive(3, 12, 3, |inner| {
            let indent = |line: &str| format!("  {line}").trim_end().to_owned() + "\n";
            maps(inner)
                .prop_map(move |map| "\n".to_owned() + &String::from_iter(map.lines().map(indent)))
        })
}

fn maps(values: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let keys = select(vec!["a", "'b'", "# note\nc"]);
    let entry = (keys, values).prop_map(|(key, value)| format!("{key}:{value}"));
    vec(entry, 1..4).prop_map(|entries| entries.concat())
}

fn paths() -> impl Strategy<Value = Vec<String>> {
    vec(select(vec!["a", "b", "c"]).prop_map(str::to_owned), 1..4)
}

proptest! {
    #![proptest_config(Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn edits_give_the_right_value_and_keep_every_comment(
        map in maps(values()),
        moves in vec((paths(), option::weighted(0.9, paths())), 1..6),
    ) {
        let text = format!("base: &x {{a: 0}}\n{map}");
        let moves: Vec<_> = moves.into_iter().map(|(from, to)| KeyMove { from, to }).collect();
        let mut expected = read(&text).unwrap();
        for step in &moves {
            plan::apply(&mut expected, &step.from, step.to.as_deref());
        }
        let moved = move_keys(&text, &moves).unwrap();
        prop_assert_eq!(read(&moved.text).unwrap(), expected);
        prop_assert!(moved.keeps_comments);
        prop_assert_eq!(moved.text.matches("# note").count(), text.matches("# note").count());
    }
}
