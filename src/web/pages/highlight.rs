//! Syntax highlighting, which assigns CSS classes to source text.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::package::fixed_regex::fixed_regex;

/// Larger files, and files with a longer line, are not highlighted because the grammars are slow on
/// them.
const MAX_FILE_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 2000;
const ACTION_CLASS: &str = "t";

/// A CSS class, which may be empty, and the text that it applies to.
pub(super) type Token<'a> = (&'static str, &'a str);

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// Matches the actions of Go templates and the tags of Jinja.
static ACTIONS: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r"(?s)\{\{-?\s*/\*.*?\*/\s*-?\}\}|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}")
});

/// Maps scopes to CSS classes. The first entry that is a prefix of any of a token's scopes wins.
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

/// Highlights the zero-based `wanted` lines of `text`. Returns `None` if the file can't be
/// highlighted.
pub(super) fn lines<'a>(
    path: &str,
    text: &'a str,
    wanted: Range<usize>,
) -> Option<Vec<Vec<Token<'a>>>> {
    if text.len() > MAX_FILE_BYTES || text.lines().any(|line| line.len() > MAX_LINE_BYTES) {
        return None;
    }
    let (grammar, has_actions) = match path.rsplit_once('.')?.1 {
        "yaml" | "yml" | "jinja" => ("yaml", true),
        "tpl" | "txt" => ("txt", true),
        "schema" => ("yaml", false),
        "lock" if !path.ends_with("kcl.mod.lock") => ("yaml", false),
        // Python's grammar also fits the comments, strings and numbers of KCL and TOML.
        "k" | "toml" | "mod" | "lock" => ("py", false),
        other => (other, false),
    };
    let mut state = ParseState::new(SYNTAXES.find_syntax_by_extension(grammar)?);
    let mut classes = vec![""; text.len()];
    for action in ACTIONS.find_iter(text).take_while(|_| has_actions) {
        classes[action.range()].fill(ACTION_CLASS);
    }
    let (mut stack, mut start, mut lines) = (ScopeStack::new(), 0, Vec::new());
    for (index, line) in text.lines().enumerate().take(wanted.end) {
        let classes = &mut classes[start..start + line.len()];
        start += text[start..].find('\n').map_or(0, |end| end + 1);
        let operations = state
            .parse_line(&mask_actions(line, classes)?, &SYNTAXES)
            .ok()?;
        let mut painted = 0;
        let mut paint = |end: usize, stack: &ScopeStack| {
            let (end, class) = (end.clamp(painted, line.len()), class_of(stack));
            let unpainted = classes[painted..end]
                .iter_mut()
                .filter(|slot| slot.is_empty());
            unpainted.for_each(|slot| *slot = class);
            painted = end;
        };
        for (offset, operation) in operations {
            paint(offset, &stack);
            stack.apply(&operation).ok()?;
        }
        paint(line.len(), &stack);
        if index >= wanted.start {
            let mut rest = line;
            let tokens = classes.chunk_by(|a, b| a == b).map(|run| {
                let token;
                (token, rest) = rest.split_at_checked(run.len())?;
                Some((run[0], token))
            });
            lines.push(tokens.collect::<Option<_>>()?);
        }
    }
    Some(lines)
}

/// Hides template actions from the grammar: each action becomes a word, and a line with only
/// actions becomes blank.
fn mask_actions(line: &str, classes: &[&str]) -> Option<String> {
    let bytes = || line.bytes().zip(classes);
    if bytes().all(|(byte, class)| *class == ACTION_CLASS || byte == b' ') {
        return Some("\n".to_owned());
    }
    let bytes = bytes().map(|(byte, class)| if *class == ACTION_CLASS { b'x' } else { byte });
    String::from_utf8(bytes.chain([b'\n']).collect()).ok()
}

fn class_of(stack: &ScopeStack) -> &'static str {
    let covers = |scope: Scope| {
        stack
            .as_slice()
            .iter()
            .any(|active| scope.is_prefix_of(*active))
    };
    let found = CLASSES.iter().find(|(scope, _)| covers(*scope));
    found.map_or("", |(_, class)| class)
}
