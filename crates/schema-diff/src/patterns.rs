//! Finds a string that matches some patterns and not others, by searching the product of their
//! automata.

use std::collections::{BTreeSet, HashSet};

use regex_automata::{
    Input,
    hybrid::{LazyStateID, dfa::DFA},
};
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::solve::{SolveError, SolveResult};

/// The largest minimum length for which a string is searched.
const MAX_LENGTH: usize = 4096;

/// The state of each automaton. It is `None` once the pattern has matched, since later characters
/// can't undo a match.
type States = Vec<Option<LazyStateID>>;

/// Returns the shortest suitable string, preferring any non-empty one to the empty string. Each
/// pattern is paired with whether it must match.
pub(crate) fn shortest_match(
    patterns: &[(&str, bool)],
    (min, max): (usize, usize),
    consume_fuel: &dyn Fn(usize) -> SolveResult<()>,
) -> SolveResult<String> {
    consume_fuel(100 * patterns.len())?;
    if min > MAX_LENGTH {
        return Err(SolveError::Undecided);
    }
    let mut range_starts =
        BTreeSet::from(['\0', '\n', '\u{b}', '0', ':', 'A', '[', '_', '`', 'a', '{']);
    let (mut automata, mut start) = (Vec::new(), States::new());
    for (pattern, _) in patterns {
        add_range_starts(
            &or_undecided(regex_syntax::parse(pattern))?,
            &mut range_starts,
        )?;
        // Clearing the cache would invalidate the state ids held here, so the DFA must fail
        // instead.
        let config = DFA::config().minimum_cache_clear_count(Some(0));
        let dfa = or_undecided(DFA::builder().configure(config).build(pattern))?;
        let mut cache = dfa.create_cache();
        start.push(Some(or_undecided(
            dfa.start_state_forward(&mut cache, &Input::new("")),
        )?));
        automata.push((dfa, cache));
    }
    range_starts.extend([' ', '-', '!']);
    let mut alphabet: Vec<char> = range_starts.into_iter().collect();
    alphabet.sort_by_key(|character| {
        (
            !character.is_ascii_lowercase(),
            !character.is_ascii_alphanumeric(),
            !character.is_ascii_graphic(),
            character.is_control(),
        )
    });

    let mut empty = Err(SolveError::Impossible);
    let mut seen = HashSet::new();
    let mut level = vec![(start, String::new())];
    for length in 0..=max {
        let mut next = Vec::new();
        for (states, text) in &level {
            consume_fuel(1 + alphabet.len() / 8 + length / 64)?;
            let mut fits = length >= min;
            for (((dfa, cache), state), (_, wanted)) in
                automata.iter_mut().zip(states).zip(patterns)
            {
                let end = state
                    .map(|state| or_undecided(dfa.next_eoi_state(cache, state)))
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
                for ((dfa, cache), state) in automata.iter_mut().zip(&mut after) {
                    for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                        let moved = state
                            .map(|state| or_undecided(dfa.next_state(cache, state, byte)))
                            .transpose()?;
                        *state = moved.filter(|state| !state.is_match());
                    }
                }
                let is_dead_end =
                    after
                        .iter()
                        .zip(patterns)
                        .any(|(state, &(_, wanted))| match state {
                            Some(state) => wanted && state.is_dead(),
                            None => !wanted,
                        });
                if !is_dead_end && seen.insert((after.clone(), min.min(length + 1))) {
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

fn or_undecided<T, E>(result: Result<T, E>) -> SolveResult<T> {
    result.or(Err(SolveError::Undecided))
}

/// Collects the first character of each range of characters that the pattern treats identically.
fn add_range_starts(hir: &Hir, range_starts: &mut BTreeSet<char>) -> SolveResult<()> {
    let mut add_range = |first: char, last: char| {
        range_starts.insert(first);
        range_starts.extend((last..=char::MAX).nth(1));
    };
    match hir.kind() {
        HirKind::Literal(literal) => or_undecided(str::from_utf8(&literal.0))?
            .chars()
            .for_each(|character| add_range(character, character)),
        HirKind::Class(Class::Unicode(class)) => class
            .iter()
            .for_each(|range| add_range(range.start(), range.end())),
        HirKind::Class(Class::Bytes(class)) => class
            .iter()
            .for_each(|range| add_range(range.start().into(), range.end().into())),
        kind => kind
            .subs()
            .iter()
            .try_for_each(|sub| add_range_starts(sub, range_starts))?,
    }
    Ok(())
}
