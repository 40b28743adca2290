//! Runs whole templates: a file, and what `template`, `include` and `tpl` call.

use std::mem;

use bstr::ByteSlice as _;
use charthouse_core::limits;

use super::state::{Evaluated, Evaluator, Stop};
use crate::{
    ast::is_blank,
    error::{Frame, RenderError},
    fault::Limit,
    site::{Lines, Site, Unit},
    template_set::{self, ParseFailure, TemplateSet},
    value::Value,
};

/// Helm removes this from the output of files and of `tpl`, but not from that of `include`.
const NO_VALUE: &[u8] = b"<no value>";

/// The output of one file.
pub struct Rendered {
    pub text: Vec<u8>,
    /// With a source map, the place that wrote the first visible character of each line, followed
    /// by the calls that led there. It is empty for a blank line.
    pub origins: Vec<Vec<Frame>>,
}

/// Runs `work` on a stack that is large enough for the deepest template. Calling this around many
/// renderings saves setting one up for each.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(limits::STACK_BYTES * 3 / 4, limits::STACK_BYTES, work)
}

impl<'a> Evaluator<'a, '_> {
    /// Runs the file called `name`, with `context` as its dot.
    pub fn render(&mut self, name: &str, context: Value<'a>) -> Result<Rendered, RenderError> {
        let result = self.find_template(0, name.as_bytes()).and_then(|unit| {
            self.unit = unit;
            self.variables.push(("$", context));
            with_stack(|| self.nodes(context, unit.body))
        });
        self.variables.clear();
        self.arguments.clear();
        let origins = (self.source_map.as_mut()).map(|map| map.take_lines(&self.out, 0));
        let text = without_no_value(mem::take(&mut self.out));
        self.earlier_output += text.len();
        match result {
            Ok(_) => Ok(Rendered {
                text,
                origins: self.frames(origins.unwrap_or_default())?,
            }),
            Err(Stop(stop)) => {
                let (fault, site, value) = *stop;
                Err(RenderError::new(fault, site.frames(), value))
            }
        }
    }

    fn frames(&self, origins: Vec<Option<Site<'a>>>) -> Result<Vec<Vec<Frame>>, Limit> {
        let mut lines = Lines::default();
        let frames = |site: Option<Site<'a>>| {
            let frames = site.map_or(Vec::new(), |site| site.frames_with(&mut lines));
            self.heap.charge(frames.iter().map(Frame::size).sum())?;
            // Finding a column takes a pass over the line.
            let columns = frames
                .iter()
                .map(|frame| 200 + frame.position.column as usize);
            self.heap.scan(columns.sum())?;
            Ok(frames)
        };
        origins.into_iter().map(frames).collect()
    }

    pub(super) fn find_template(&self, offset: usize, name: &[u8]) -> Evaluated<'a, &'a Unit<'a>> {
        let steps = (1 + self.local_templates.len()) * (1 + name.len() / 16);
        self.at(offset, self.heap.step(steps))?;
        let sets = self.local_templates.iter().rev().chain([self.templates]);
        let mut found = sets.filter_map(|set| set.get(name)).peekable();
        let first = found.peek().copied();
        (found.find(|unit| !is_blank(unit.body)).or(first))
            .ok_or_else(|| self.stop(offset, self.templates.not_found(name)))
    }

    /// Runs `unit`, which is called at `offset`, and adds its output to the caller's.
    pub(super) fn run(
        &mut self,
        offset: usize,
        unit: &'a Unit<'a>,
        context: Value<'a>,
    ) -> Evaluated<'a, ()> {
        if self.call_depth > limits::CHART_CALL_DEPTH {
            return Err(self.stop(offset, Limit::CallDepth));
        }
        self.at(offset, self.heap.step(4))?;
        let caller = self.at(offset, self.heap.store(self.site(offset)))?;
        self.nested(offset, |this| {
            let outer = (this.unit, this.caller, this.first_variable);
            (this.unit, this.caller) = (unit, Some(caller));
            this.first_variable = this.variables.len();
            this.variables.push(("$", context));
            this.call_depth += 1;
            let result = this.nodes(context, unit.body);
            this.call_depth -= 1;
            this.variables.truncate(this.first_variable);
            (this.unit, this.caller, this.first_variable) = outer;
            result.map(drop)
        })
    }

    pub(super) fn include(
        &mut self,
        offset: usize,
        name: &[u8],
        context: Value<'a>,
    ) -> Evaluated<'a> {
        let unit = self.find_template(offset, name)?;
        self.capture(offset, unit, context, |text| text)
    }

    pub(super) fn tpl(
        &mut self,
        offset: usize,
        text: &'a [u8],
        context: Value<'a>,
    ) -> Evaluated<'a> {
        self.at(offset, self.heap.step(4))?;
        if !text.contains_str("{{") && !text.contains_str(NO_VALUE) {
            return Ok(Value::Str(text));
        }
        let (unit, named) = match template_set::parse(self.heap, None, text) {
            Ok(parsed) => parsed,
            Err(ParseFailure::Limit(limit)) => return Err(self.stop(offset, limit)),
            Err(ParseFailure::Syntax(fault, site)) => {
                let caller = Some(self.at(offset, self.heap.store(self.site(offset)))?);
                return Err(Stop(Box::new((fault, Site { caller, ..site }, None))));
            }
        };
        let outer = self.local_templates.len();
        if !named.is_empty() {
            let mut local = TemplateSet::default();
            named.into_iter().for_each(|unit| local.define(unit));
            self.local_templates.push(local);
        }
        let result = self.capture(offset, unit, context, without_no_value);
        self.local_templates.truncate(outer);
        result
    }

    /// Runs `unit`, and returns its output as a string.
    fn capture(
        &mut self,
        offset: usize,
        unit: &'a Unit<'a>,
        context: Value<'a>,
        finish: fn(Vec<u8>) -> Vec<u8>,
    ) -> Evaluated<'a> {
        let start = self.out.len();
        let context = if context.is_nil() {
            Value::Missing
        } else {
            context
        };
        self.run(offset, unit, context)?;
        let origins = (self.source_map.as_mut()).map(|map| map.take_lines(&self.out, start));
        let text = finish(self.out.split_off(start));
        let text = self.at(offset, self.heap.copy(&text))?;
        if let (Some(map), Some(origins)) = (&mut self.source_map, origins) {
            let remembered = map.remember(self.heap, text, &origins);
            self.at(offset, remembered)?;
        }
        Ok(Value::Str(text))
    }
}

fn without_no_value(text: Vec<u8>) -> Vec<u8> {
    match memchr::memchr(NO_VALUE[0], &text) {
        Some(_) => text.replace(NO_VALUE, ""),
        None => text,
    }
}
