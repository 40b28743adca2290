//! Finds the matches of a compiled pattern by backtracking.
//!
//! The engines of `regex-automata` don't report their work, and may read the rest of the text for
//! each match. This search counts its steps, and tries each choice once at each position, so all
//! the matches together take linear time.

use std::{borrow::Cow, ops::Range, sync::Arc};

use regex_automata::{PatternID, nfa::thompson::State, util::primitives::StateID};

use super::compile::Program;
use crate::{fault::Limit, functions::text::characters::characters, heap::Heap};

const REPLACEMENT: &[u8] = "\u{fffd}".as_bytes();

pub(super) struct Search<'h, 'a> {
    heap: &'h Heap<'a>,
    program: Arc<Program>,
    original: &'a [u8],
    /// The original, with a replacement character for each byte that isn't UTF-8.
    text: Cow<'a, [u8]>,
    /// The positions of those replacement characters.
    replaced: Vec<usize>,
    /// One bit for each position and choice, which is set once the choice has been tried there.
    tried: Vec<u8>,
    /// The start and the end of each group.
    slots: Vec<Option<usize>>,
    pending: Vec<Pending>,
    start: usize,
    previous_end: Option<usize>,
}

enum Pending {
    Try(StateID, usize),
    Restore(u32, Option<usize>),
}

impl<'h, 'a> Search<'h, 'a> {
    pub(super) fn new(
        heap: &'h Heap<'a>,
        program: Arc<Program>,
        original: &'a [u8],
    ) -> Result<Self, Limit> {
        let (mut text, mut replaced) = (Cow::Borrowed(original), Vec::new());
        if str::from_utf8(original).is_err() {
            heap.step(original.len())?;
            heap.check_room(original.len() * (REPLACEMENT.len() + size_of::<usize>()))?;
            let mut valid = String::new();
            for (character, bytes) in characters(original) {
                if character.len_utf8() != bytes.len() {
                    replaced.push(valid.len());
                }
                valid.push(character);
            }
            text = Cow::Owned(valid.into_bytes());
        }
        let tried_bytes = (text.len() + 1).saturating_mul(row_bytes(&program));
        heap.check_room(tried_bytes)?;
        heap.scan(tried_bytes)?;
        Ok(Self {
            heap,
            slots: vec![None; program.nfa.group_info().slot_len()],
            program,
            original,
            text,
            replaced,
            tried: vec![0; tried_bytes],
            pending: Vec::new(),
            start: 0,
            previous_end: None,
        })
    }

    /// Like Go, this skips an empty match that directly follows another match.
    pub(super) fn next_match(&mut self) -> Result<Option<Range<usize>>, Limit> {
        let row = row_bytes(&self.program);
        while self.start <= self.text.len() {
            let start = self.start;
            self.start += bstr::decode_utf8(&self.text[start..]).1.max(1);
            if start > 0 && self.program.nfa.is_always_start_anchored() {
                break;
            }
            if self.slots.first().is_some_and(Option::is_some) {
                self.heap.step(2 + self.slots.len() / 8 + row / 16)?;
                self.slots.fill(None);
            }
            let Some(end) = self.match_at(start)? else {
                continue;
            };
            // Choices beyond the match have failed, but those at its end may not have.
            self.tried[end * row..][..row].fill(0);
            self.start = self.start.max(end);
            if self.previous_end.replace(end) != Some(end) {
                return Ok(Some(self.in_original(start, end)));
            }
        }
        Ok(None)
    }

    /// Returns what the group with this number or name has in the last match.
    pub(super) fn group(&self, name: &str) -> &'a [u8] {
        let number = name
            .parse::<u16>()
            .ok()
            .filter(|_| name == "0" || !name.starts_with('0'));
        let named = || {
            self.program
                .nfa
                .group_info()
                .to_index(PatternID::ZERO, name)
        };
        let index = number.map(usize::from).or_else(named);
        match index.and_then(|index| self.slots.get(2 * index..2 * index + 2)) {
            Some(&[Some(start), Some(end)]) => self
                .original
                .get(self.in_original(start, end))
                .unwrap_or_default(),
            _ => b"",
        }
    }

    fn in_original(&self, start: usize, end: usize) -> Range<usize> {
        let position =
            |at| at - (REPLACEMENT.len() - 1) * self.replaced.partition_point(|&other| other < at);
        position(start)..position(end)
    }

    /// Returns the end of the preferred match that begins at `start`.
    fn match_at(&mut self, start: usize) -> Result<Option<usize>, Limit> {
        self.pending.clear();
        self.pending
            .push(Pending::Try(self.program.nfa.start_anchored(), start));
        while let Some(pending) = self.pending.pop() {
            match pending {
                Pending::Try(state, at) => {
                    if let Some(end) = self.follow(state, at)? {
                        return Ok(Some(end));
                    }
                }
                Pending::Restore(slot, position) => self.slots[slot as usize] = position,
            }
        }
        Ok(None)
    }

    /// Takes the first of each choice, and leaves the others pending.
    fn follow(&mut self, mut id: StateID, mut at: usize) -> Result<Option<usize>, Limit> {
        let (nfa, text, row) = (&self.program.nfa, &*self.text, row_bytes(&self.program));
        loop {
            self.heap.step(1)?;
            let state = nfa.state(id);
            if let State::Union { .. } | State::BinaryUnion { .. } = state {
                let choice = self.program.choices_before[id.as_usize()];
                let (byte, bit) = (&mut self.tried[at * row + choice / 8], 1 << (choice % 8));
                if *byte & bit != 0 {
                    return Ok(None);
                }
                *byte |= bit;
                self.heap
                    .check_room(self.tried.len() + size_of_val(&self.pending[..]))?;
            }
            let next = match state {
                State::ByteRange { trans } => trans.matches(text, at).then_some(trans.next),
                State::Sparse(transitions) => transitions.matches(text, at),
                State::Dense(transitions) => transitions.matches(text, at),
                State::Look { look, next } => {
                    nfa.look_matcher().matches(*look, text, at).then_some(*next)
                }
                State::Union { alternates } => {
                    self.heap.step(alternates.len() / 4)?;
                    let others = alternates.iter().skip(1).rev();
                    self.pending
                        .extend(others.map(|&other| Pending::Try(other, at)));
                    alternates.first().copied()
                }
                State::BinaryUnion { alt1, alt2 } => {
                    self.pending.push(Pending::Try(*alt2, at));
                    Some(*alt1)
                }
                State::Capture { next, slot, .. } => {
                    let earlier = self.slots[slot.as_usize()].replace(at);
                    self.pending.push(Pending::Restore(slot.as_u32(), earlier));
                    Some(*next)
                }
                State::Fail => None,
                State::Match { .. } => return Ok(Some(at)),
            };
            let Some(next) = next else {
                return Ok(None);
            };
            id = next;
            at += usize::from(!state.is_epsilon());
        }
    }
}

/// Returns the size of the bits for one position.
fn row_bytes(program: &Program) -> usize {
    program
        .choices_before
        .last()
        .map_or(0, |choices| choices.div_ceil(8))
}
