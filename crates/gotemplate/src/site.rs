//! Places in templates, and the chain of calls that reached them.

use bstr::ByteSlice as _;
use charthouse_core::shorten;
use charthouse_syntax::{Position, text::Locator};
use foldhash::HashMap;

use crate::{ast::Node, error::Frame};

/// A file, a `define` in one, or text that was passed to `tpl`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit<'a> {
    pub(crate) file: Option<&'a str>,
    /// The text of the whole file.
    pub(crate) source: &'a [u8],
    pub(crate) template: Option<&'a [u8]>,
    pub(crate) body: &'a [Node<'a>],
}

/// A place that a rendering reached.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site<'a> {
    pub(crate) unit: &'a Unit<'a>,
    pub(crate) offset: usize,
    /// The `include`, `template` or `tpl` that is running the unit.
    pub(crate) caller: Option<&'a Site<'a>>,
}

/// The offset of each line in each source that has been looked at, by the source's address.
pub(crate) type Lines = HashMap<*const [u8], Vec<usize>>;

impl Site<'_> {
    /// Returns this place, followed by the calls that led to it.
    pub(crate) fn frames(&self) -> Vec<Frame> {
        self.frames_with(&mut Lines::default())
    }

    pub(crate) fn frames_with(&self, lines: &mut Lines) -> Vec<Frame> {
        const KEPT_AT_EACH_END: usize = 8;
        let mut sites: Vec<_> = std::iter::successors(Some(self), |site| site.caller).collect();
        if sites.len() > 2 * KEPT_AT_EACH_END {
            sites.drain(KEPT_AT_EACH_END..sites.len() - KEPT_AT_EACH_END);
        }
        sites.into_iter().map(|site| site.frame(lines)).collect()
    }

    fn frame(&self, lines: &mut Lines) -> Frame {
        const MAX_CHARS: usize = 400;
        let text = |bytes: &[u8]| {
            let start = &bytes[..bytes.len().min(4 * MAX_CHARS + 4)];
            shorten(&start.to_str_lossy(), MAX_CHARS)
        };
        let source = self.unit.source;
        let starts = lines.entry(source).or_insert_with(|| {
            let later = memchr::memchr_iter(b'\n', source).map(|index| index + 1);
            [0].into_iter().chain(later).collect()
        });
        let line = starts.partition_point(|start| *start <= self.offset);
        let start = starts[line - 1];
        let end = starts.get(line).map_or(source.len(), |next| next - 1);
        let column = Locator::new(&source[start..])
            .locate(self.offset - start)
            .column;
        Frame {
            file: self.unit.file.map(str::to_owned),
            template: self.unit.template.map(text),
            position: Position {
                line: line as u32,
                column,
            },
            line: text(&source[start..end]).trim_end().to_owned(),
        }
    }
}
