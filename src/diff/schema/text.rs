//! Finds a string that matches some patterns and not others, by running their automata together.

use std::collections::{BTreeSet, HashSet};

use regex_automata::{
    Input,
    hybrid::{LazyStateID, dfa::DFA},
};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::solve::{Failure, Found};

/// The longest string that is tried.
const LONGEST: usize = 4096;

/// `None` once the pattern has matched, since nothing that follows can undo that.
type States = Vec<Option<LazyStateID>>;

/// The shortest string, though an empty one comes last. The flag says whether a pattern must match.
pub(super) fn shortest(
    patterns: &[(&str, bool)],
    (least, most): (usize, usize),
    burn: &dyn Fn(usize) -> Found<()>,
) -> Found<String> {
    burn(100 * patterns.len())?;
    if least > LONGEST {
        return Err(Failure::Undecided);
    }
    let mut edges = BTreeSet::from(['\0', '\n', '\u{b}', '0', ':', 'A', '[', '_', '`', 'a', '{']);
    let (mut machines, mut start) = (Vec::new(), States::new());
    for (pattern, _) in patterns {
        add_edges(&sure(regex_syntax::parse(pattern))?, &mut edges);
        // Clearing the cache would void the states that are held here, so it has to fail instead.
        let config = DFA::config().minimum_cache_clear_count(Some(0));
        let dfa = sure(DFA::builder().configure(config).build(pattern))?;
        let mut cache = dfa.create_cache();
        start.push(Some(sure(
            dfa.start_state_forward(&mut cache, &Input::new("")),
        )?));
        machines.push((dfa, cache));
    }
    edges.extend([' ', '-', '!']);
    let mut alphabet: Vec<char> = edges.into_iter().collect();
    alphabet.sort_by_key(|it| {
        (
            !it.is_ascii_lowercase(),
            !it.is_ascii_alphanumeric(),
            !it.is_ascii_graphic(),
            it.is_control(),
        )
    });

    let mut empty = Err(Failure::Impossible);
    let mut seen = HashSet::new();
    let mut level = vec![(start, String::new())];
    for length in 0..=most {
        let mut next = Vec::new();
        for (states, text) in &level {
            burn(1 + alphabet.len() / 8 + length / 64)?;
            let mut fits = length >= least;
            for (((dfa, cache), state), (_, wanted)) in
                machines.iter_mut().zip(states).zip(patterns)
            {
                let end = state
                    .map(|state| sure(dfa.next_eoi_state(cache, state)))
                    .transpose()?;
                fits &= end.is_none_or(|end| end.is_match()) == *wanted;
            }
            if fits && length > 0 {
                return Ok(text.clone());
            } else if fits {
                empty = Ok(String::new());
            }
            for &character in &alphabet {
                let mut after = states.clone();
                for ((dfa, cache), state) in machines.iter_mut().zip(&mut after) {
                    for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                        let moved = state
                            .map(|state| sure(dfa.next_state(cache, state, byte)))
                            .transpose()?;
                        *state = moved.filter(|state| !state.is_match());
                    }
                }
                let is_lost = after
                    .iter()
                    .zip(patterns)
                    .any(|(state, &(_, wanted))| match state {
                        Some(state) => wanted && state.is_dead(),
                        None => !wanted,
                    });
                if !is_lost && seen.insert((after.clone(), least.min(length + 1))) {
                    next.push((after, format!("{text}{character}")));
                }
            }
        }
        if next.is_empty() {
            break;
        }
        level = next;
    }
    empty
}

fn sure<T, E>(result: Result<T, E>) -> Found<T> {
    result.or(Err(Failure::Undecided))
}

/// The first character of each run that the pattern treats alike.
fn add_edges(hir: &Hir, edges: &mut BTreeSet<char>) {
    let mut run = |first: char, last: char| {
        edges.insert(first);
        edges.extend((last..=char::MAX).nth(1));
    };
    match hir.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0)
            .chars()
            .for_each(|it| run(it, it)),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().for_each(|it| run(it.start(), it.end()))
        }
        HirKind::Class(Class::Bytes(class)) => class
            .iter()
            .for_each(|it| run(it.start().into(), it.end().into())),
        kind => kind.subs().iter().for_each(|sub| add_edges(sub, edges)),
    }
}
