//! Colours for source text, as classes of the style sheet.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// Larger files, and those with a longer line, stay plain: the grammars are slow on them.
const FILE_BYTES: usize = 256 << 10;
const LINE_BYTES: usize = 2000;
const ACTION: &str = "t";

/// A class, which may be empty, and the text that has it.
pub(super) type Piece<'a> = (&'static str, &'a str);

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The actions of Go templates and of Jinja.
static ACTIONS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\{\{-?\s*/\*.*?\*/\s*-?\}\}|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}")
        .expect("the pattern is valid")
});

/// The first that covers any of a text's scopes gives its class.
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let table = [
        ("comment", "c"),
        ("entity.name.tag", "k"),
        ("meta.structure.dictionary.key", "k"),
        ("markup.heading", "k"),
        ("constant", "n"),
        ("string.unquoted", ""),
        ("string", "s"),
        ("markup.raw", "s"),
        ("markup.underline.link", "n"),
        ("keyword", "w"),
        ("storage", "w"),
        ("entity.name", "k"),
        ("support", "k"),
    ];
    (table.into_iter())
        .filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class)))
        .collect()
});

/// The `wanted` lines of `text`, counted from zero, unless it stays plain.
pub(super) fn lines<'a>(
    path: &str,
    text: &'a str,
    wanted: Range<usize>,
) -> Option<Vec<Vec<Piece<'a>>>> {
    if text.len() > FILE_BYTES || text.lines().any(|line| line.len() > LINE_BYTES) {
        return None;
    }
    let (grammar, has_actions) = match path.rsplit_once('.')?.1 {
        "yaml" | "yml" | "jinja" => ("yaml", true),
        "tpl" | "txt" => ("txt", true),
        "schema" => ("yaml", false),
        "lock" if !path.ends_with("kcl.mod.lock") => ("yaml", false),
        // Python's comments, strings and numbers are those of KCL and TOML too.
        "k" | "toml" | "mod" | "lock" => ("py", false),
        other => (other, false),
    };
    let mut state = ParseState::new(SYNTAXES.find_syntax_by_extension(grammar)?);
    let mut classes = vec![""; text.len()];
    for action in ACTIONS.find_iter(text).take_while(|_| has_actions) {
        classes[action.range()].fill(ACTION);
    }
    let (mut stack, mut start, mut lines) = (ScopeStack::new(), 0, Vec::new());
    for (index, line) in text.lines().enumerate().take(wanted.end) {
        let classes = &mut classes[start..start + line.len()];
        start += text[start..].find('\n').map_or(0, |end| end + 1);
        let steps = state.parse_line(&masked(line, classes), &SYNTAXES).ok()?;
        let mut done = 0;
        let mut paint = |end: usize, stack: &ScopeStack| {
            let (end, class) = (end.clamp(done, line.len()), class_of(stack));
            let unpainted = classes[done..end].iter_mut().filter(|it| it.is_empty());
            unpainted.for_each(|it| *it = class);
            done = end;
        };
        for (at, step) in steps {
            paint(at, &stack);
            stack.apply(&step).ok()?;
        }
        paint(line.len(), &stack);
        if index >= wanted.start {
            let mut rest = line;
            let pieces = classes.chunk_by(|a, b| a == b).map(|run| {
                let piece;
                (piece, rest) = rest.split_at_checked(run.len())?;
                Some((run[0], piece))
            });
            lines.push(pieces.collect::<Option<_>>()?);
        }
    }
    Some(lines)
}

/// `line` as the grammar should see it: an action is a word, and a line of actions is blank.
fn masked(line: &str, classes: &[&str]) -> String {
    let bytes = || line.bytes().zip(classes);
    if bytes().all(|(byte, class)| *class == ACTION || byte == b' ') {
        return "\n".to_owned();
    }
    let bytes = bytes().map(|(byte, class)| if *class == ACTION { b'x' } else { byte });
    String::from_utf8_lossy(&bytes.chain([b'\n']).collect::<Vec<_>>()).into_owned()
}

fn class_of(stack: &ScopeStack) -> &'static str {
    let covers = |scope: Scope| stack.as_slice().iter().any(|it| scope.is_prefix_of(*it));
    let found = CLASSES.iter().find(|(scope, _)| covers(*scope));
    found.map_or("", |(_, class)| class)
}
