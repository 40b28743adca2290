//! Tracks which place in a template wrote each line of output.
//!
//! The output of `include` and `tpl` is a string, so its lines' origins are kept under the string's
//! address. They pass to a function's result as far as its lines can be matched with the argument's.

use bstr::ByteSlice as _;
use foldhash::HashMap;

use crate::{fault::Limit, heap::Heap, site::Site, value::Value};

type Origins<'a> = [Option<Site<'a>>];

#[derive(Clone, Copy)]
pub(super) enum TextKind {
    /// Text between actions, each line of which has its own place.
    Literal,
    /// The result of an action.
    Computed,
}

#[derive(Default)]
pub(super) struct SourceMap<'a> {
    /// The offset in the output of the first visible character of each piece of a line, in order.
    marks: Vec<(usize, Site<'a>)>,
    strings: HashMap<*const [u8], &'a Origins<'a>>,
}

impl<'a> SourceMap<'a> {
    /// Records that the text or the action at `site` writes `text` at `at`.
    pub(super) fn mark(
        &mut self,
        heap: &Heap<'a>,
        at: usize,
        text: &[u8],
        kind: TextKind,
        site: Site<'a>,
    ) -> Result<(), Limit> {
        let known = self.origins_of(text).unwrap_or_default();
        let origin = |line: usize, start: usize| match kind {
            TextKind::Literal => Site {
                offset: site.offset + start,
                ..site
            },
            TextKind::Computed => known.get(line).copied().flatten().unwrap_or(site),
        };
        let mut start = 0;
        for (index, line) in lines(text).enumerate() {
            // The line needs a mark now, and an origin when its output is complete.
            heap.charge(size_of::<(usize, Site<'_>)>() + size_of::<Site<'_>>())?;
            if let Some(visible) = line.iter().position(|byte| !byte.is_ascii_whitespace()) {
                let first = start + visible;
                self.marks.push((at + first, origin(index, first)));
            }
            start += line.len() + 1;
        }
        Ok(())
    }

    /// Returns the origin of each line of `out` from `start` on, and forgets that part.
    pub(super) fn take_lines(&mut self, out: &[u8], start: usize) -> Vec<Option<Site<'a>>> {
        let first = self.marks.partition_point(|(at, _)| *at < start);
        let mut marks = self.marks.drain(first..).peekable();
        let mut end = start;
        let origin = |line: &[u8]| {
            end += line.len() + 1;
            let first = marks.next_if(|(at, _)| *at < end);
            while marks.next_if(|(at, _)| *at < end).is_some() {}
            first.map(|(_, site)| site)
        };
        lines(&out[start..]).map(origin).collect()
    }

    pub(super) fn remember(
        &mut self,
        heap: &Heap<'a>,
        text: &'a [u8],
        origins: &Origins<'a>,
    ) -> Result<(), Limit> {
        if origins.iter().any(Option::is_some) {
            self.strings.insert(text, heap.copy(origins)?);
        }
        Ok(())
    }

    fn origins_of(&self, text: &[u8]) -> Option<&'a Origins<'a>> {
        self.strings.get(&std::ptr::from_ref(text)).copied()
    }

    /// Gives the lines of a function's `result` the origins of the matching lines of its arguments.
    pub(super) fn follow_function(
        &mut self,
        heap: &Heap<'a>,
        arguments: &[Value<'a>],
        result: &'a [u8],
    ) -> Result<(), Limit> {
        if self.origins_of(result).is_some() {
            return Ok(());
        }
        let mut known = Vec::new();
        for argument in arguments {
            if let Value::Str(text) = argument
                && let Some(origins) = self.origins_of(text)
            {
                heap.check_room((known.len() + origins.len()) * 2 * size_of::<Site<'_>>())?;
                let pairs = lines(text).map(<[u8]>::trim_ascii).zip(origins);
                known.extend(pairs.filter(|(line, _)| !line.is_empty()));
            }
        }
        if known.is_empty() {
            return Ok(());
        }
        let count = lines(result).count();
        heap.check_room(count * size_of::<Site<'_>>())?;
        heap.step(known.len() + count)?;
        // With as many visible lines as before, as after `replace`, they are matched by position.
        let visible = lines(result).filter(|line| !line.trim_ascii().is_empty());
        let by_position = visible.count() == known.len();
        let mut known = known.into_iter().peekable();
        let origin = |line: &[u8]| {
            let line = line.trim_ascii();
            let matches = |text: &[u8]| !line.is_empty() && (by_position || text == line);
            *known.next_if(|(text, _)| matches(text))?.1
        };
        self.remember(heap, result, &lines(result).map(origin).collect::<Vec<_>>())
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_str("\n")
}
