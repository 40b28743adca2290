//! The comments that are about a key because of where they stand.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    comments::{Line, Opening, describe, typed},
    prose::{self, Run, indent},
};
use crate::{
    model::{Note, is_blank},
    syntax::document::{Document, push},
};

pub(super) fn notes(lines: Vec<Line<'_>>, defaults: &Document) -> Note {
    let seen = HashSet::new();
    Reader {
        lines,
        defaults,
        seen,
    }
    .below("", &defaults.value)
}

struct Reader<'a> {
    lines: Vec<Line<'a>>,
    defaults: &'a Document,
    /// The lines of the keys so far. An alias leads to them again.
    seen: HashSet<u32>,
}

impl Reader<'_> {
    fn below(&mut self, pointer: &str, value: &Value) -> Note {
        let mut parent = Note::default();
        for (key, value) in value.as_object().into_iter().flatten() {
            let pointer = push(pointer, key);
            let at = self.defaults.position(&pointer);
            let index = (at.line as usize).saturating_sub(1);
            let starts_line = |it: &Line<'_>| indent(it.text) + 1 == at.column as usize;
            let mut note = Note::default();
            if self.lines.get(index).is_some_and(starts_line) && self.seen.insert(at.line) {
                note = self.around(index, key, value);
            }
            note.line = at.line;
            note.below = self.below(&pointer, value).below;
            if !note.is_empty() {
                parent.below.insert(key.clone(), note);
            }
        }
        parent
    }

    fn around(&mut self, index: usize, key: &str, value: &Value) -> Note {
        let text = self.lines[index].text;
        let margin = indent(text);
        let above = self.lines[..index]
            .iter()
            .rev()
            .take_while(|it| it.comment.is_some());
        let above: Vec<_> = above.filter(|it| !it.is_taken).collect();
        // What is indented further belongs to the key before.
        let own = above.iter().take_while(|it| indent(it.text) <= margin + 1);
        let mut block: Vec<_> = own.filter_map(|it| it.comment).collect();
        block.reverse();
        if block
            .first()
            .is_some_and(|it| it.starts_with("Default values for "))
        {
            let is_boilerplate = |it: &str| {
                [
                    "Default values for ",
                    "This is a YAML-formatted",
                    "Declare ",
                ]
                .iter()
                .any(|start| it.starts_with(start))
            };
            block.retain(|it| !is_boilerplate(it));
        }
        block.retain(|it| !it.starts_with("yaml-language-server:") && !it.starts_with("renovate:"));

        let mut note = Note::default();
        let marked = block.iter().rposition(|it| marked_text(it).is_some());
        if let Some(start) = marked {
            describe(&mut note, Opening::Plain, &block[..start], key, None);
            note.examples.clear();
            let first = typed(marked_text(block[start]).unwrap_or(""), &mut note);
            describe(
                &mut note,
                Opening::Marked(first),
                &block[start + 1..],
                key,
                Some(value),
            );
        } else {
            describe(&mut note, Opening::Plain, &block, key, Some(value));
        }
        let after = self.after(index, key, value, &mut note);
        if note.description.is_empty() {
            let trailing = trailing(text).map(|it| it.trim_start_matches("-- "));
            note.description = trailing.map_or(after, |it| typed(it, &mut note).to_owned());
        }
        note
    }

    /// Takes the commented-out content under an empty value as its example, and gives the prose there.
    fn after(&mut self, index: usize, key: &str, value: &Value, note: &mut Note) -> String {
        if !is_blank(value) {
            return String::new();
        }
        let margin = indent(self.lines[index].text);
        let following = self.lines[index + 1..].iter().take_while(|it| !it.is_taken);
        let following: Vec<_> = following
            .map_while(|it| Some((indent(it.text), it.comment?)))
            .collect();
        let deeper = following.iter().take_while(|(at, _)| *at > margin).count();
        let lines = following.iter().map(|(_, comment)| *comment);
        let mut runs = prose::runs(lines.take(if deeper > 0 { deeper } else { usize::MAX }));
        if deeper == 0 {
            runs.truncate(1);
            runs.retain(|run| {
                matches!(run, Run::Yaml(lines) if indent(lines[0]) > 0
                || prose::key_of(lines[0]) == Some(key)
                || if lines[0].starts_with('-') { !value.is_object() } else { value.is_object() })
            });
        }
        let (mut words, mut count) = (Vec::new(), 0);
        for run in runs {
            match run {
                Run::Prose(line) => words.push(line),
                Run::Yaml(lines) => {
                    count += lines.len();
                    note.examples.push(prose::example(&lines, key));
                }
            }
        }
        note.examples.retain(|it| !is_blank(it));
        let taken = self.lines[index + 1..].iter_mut().take(count + words.len());
        taken.for_each(|it| it.is_taken = true);
        // From a marker on, the text is about a key that is commented out.
        let marker = words.iter().position(|it| marked_text(it).is_some());
        words.truncate(marker.filter(|_| count > 0).unwrap_or(usize::MAX));
        prose::text(&words, count > 0)
    }
}

/// What follows helm-docs' `--`, if `comment` starts with it.
fn marked_text(comment: &str) -> Option<&str> {
    let rest = comment.trim_start().strip_prefix("--")?;
    (rest.is_empty() || rest.starts_with(' ')).then(|| rest.trim())
}

/// The prose at the end of a key's line.
fn trailing(line: &str) -> Option<&str> {
    let (mut quote, mut before) = (None, ' ');
    for (offset, c) in line.char_indices() {
        match (quote, c) {
            (None, '"' | '\'') if " [{,'".contains(before) => quote = Some(c),
            (Some(open), _) if c == open && (open == '\'' || before != '\\') => quote = None,
            (None, '#') if before.is_whitespace() => {
                let comment = line[offset..].trim_start_matches('#');
                let comment = comment.split("@schema").next()?.trim_matches([' ', '#']);
                let is_value = comment.starts_with(['"', '[', '{']) && !comment.contains(' ');
                return (!comment.is_empty() && !is_value).then_some(comment);
            }
            _ => {}
        }
        before = c;
    }
    None
}
