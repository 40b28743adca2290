//! Places in templates, and the chain of calls that reached them.

use bstr::ByteSlice as _;
use charthouse_core::shorten;
use charthouse_syntax::text::Locator;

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
pub struct Site<'a> {
    pub(crate) unit: &'a Unit<'a>,
    pub(crate) offset: usize,
    /// The `include`, `template` or `tpl` that is running the unit.
    pub(crate) caller: Option<&'a Site<'a>>,
}

impl Site<'_> {
    /// Returns this place, followed by the calls that led to it.
    pub fn frames(&self) -> Vec<Frame> {
        const KEPT_AT_EACH_END: usize = 8;
        let mut sites: Vec<_> = std::iter::successors(Some(self), |site| site.caller).collect();
        if sites.len() > 2 * KEPT_AT_EACH_END {
            sites.drain(KEPT_AT_EACH_END..sites.len() - KEPT_AT_EACH_END);
        }
        sites.into_iter().map(Site::frame).collect()
    }

    fn frame(&self) -> Frame {
        const MAX_CHARS: usize = 400;
        let text = |bytes: &[u8]| {
            let start = &bytes[..bytes.len().min(4 * MAX_CHARS + 4)];
            shorten(&start.to_str_lossy(), MAX_CHARS).into()
        };
        let source = self.unit.source;
        let start = (source[..self.offset].rfind_byte(b'\n')).map_or(0, |index| index + 1);
        Frame {
            file: self.unit.file.map(str::to_owned),
            template: self.unit.template.map(text),
            position: Locator::new(source).locate(self.offset),
            line: text(source[start..].lines().next().unwrap_or_default()),
        }
    }
}
