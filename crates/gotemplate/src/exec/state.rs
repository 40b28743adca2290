//! The evaluator's state, and how it stops.

use charthouse_core::limits;

use super::source_map::SourceMap;
use crate::{
    environment::Environment,
    error::ValueConcerned,
    fault::{Fault, Limit},
    heap::Heap,
    site::{Site, Unit},
    template_set::TemplateSet,
    value::{Map, Value},
};

/// Renders the files of one release. They share the heap, its limits, and any changes to maps.
pub struct Evaluator<'a, 'e> {
    pub(super) heap: &'e Heap<'a>,
    pub(super) templates: &'e TemplateSet<'a>,
    pub(super) environment: &'e Environment,
    /// The release's values, in which an error's value is looked up.
    pub(super) values: Map<'a>,
    /// What the text of each running `tpl` defines, innermost last.
    pub(super) local_templates: Vec<TemplateSet<'a>>,
    /// The variables of all running templates. Those of the innermost start at `first_variable`.
    pub(super) variables: Vec<(&'a str, Value<'a>)>,
    pub(super) first_variable: usize,
    /// The arguments of all calls that are being prepared.
    pub(super) arguments: Vec<Value<'a>>,
    /// The file's output so far, followed by that of each running `include` and `tpl`.
    pub(super) out: Vec<u8>,
    /// The size of the earlier files' output.
    pub(super) earlier_output: usize,
    pub(super) unit: &'a Unit<'a>,
    pub(super) caller: Option<&'a Site<'a>>,
    pub(super) depth: usize,
    pub(super) call_depth: usize,
    pub(super) source_map: Option<SourceMap<'a>>,
}

/// Why and where evaluation stopped. It is boxed, which keeps every `Result` small.
pub(super) struct Stop<'a>(pub(super) Box<(Fault, Site<'a>, Option<ValueConcerned>)>);

pub(super) type Evaluated<'a, T = Value<'a>> = Result<T, Stop<'a>>;

impl<'a, 'e> Evaluator<'a, 'e> {
    pub fn new(
        heap: &'e Heap<'a>,
        templates: &'e TemplateSet<'a>,
        environment: &'e Environment,
        values: Map<'a>,
    ) -> Self {
        Self {
            heap,
            templates,
            environment,
            values,
            local_templates: Vec::new(),
            variables: Vec::new(),
            first_variable: 0,
            arguments: Vec::new(),
            out: Vec::new(),
            earlier_output: 0,
            unit: &Unit {
                file: None,
                source: b"",
                template: None,
                body: &[],
            },
            caller: None,
            depth: 0,
            call_depth: 0,
            source_map: None,
        }
    }

    /// Records which template wrote each line of output, which is slower.
    pub fn with_source_map(mut self) -> Self {
        self.source_map = Some(SourceMap::default());
        self
    }

    pub(super) fn site(&self, offset: usize) -> Site<'a> {
        Site {
            unit: self.unit,
            offset,
            caller: self.caller,
        }
    }

    #[cold]
    pub(super) fn stop(&self, offset: usize, fault: impl Into<Fault>) -> Stop<'a> {
        Stop(Box::new((fault.into(), self.site(offset), None)))
    }

    /// Adds the place to the failure of an operation.
    pub(super) fn at<T>(&self, offset: usize, result: Result<T, Limit>) -> Evaluated<'a, T> {
        result.map_err(|limit| self.stop(offset, limit))
    }

    /// Runs `evaluate` one level deeper. All recursion goes through here, which limits stack use.
    pub(super) fn nested<T>(
        &mut self,
        offset: usize,
        evaluate: impl FnOnce(&mut Self) -> Evaluated<'a, T>,
    ) -> Evaluated<'a, T> {
        if self.depth == limits::CHART_DEPTH {
            return Err(self.stop(offset, Limit::Depth));
        }
        self.depth += 1;
        let result = evaluate(self);
        self.depth -= 1;
        result
    }

    pub(super) fn variable(&mut self, offset: usize, name: &str) -> Evaluated<'a, &mut Value<'a>> {
        let visible = &self.variables[self.first_variable..];
        self.at(
            offset,
            self.heap.step(visible.len() * (12 + name.len() / 2) / 64),
        )?;
        match visible.iter().rposition(|(other, _)| *other == name) {
            Some(index) => Ok(&mut self.variables[self.first_variable + index].1),
            None => {
                let message = format!("undefined variable `{name}`");
                let help = "declare it with `:=` earlier in this block or one around it";
                Err(self.stop(offset, Fault::new(message, help)))
            }
        }
    }

    /// Fails if the output would be over its limit with `added` more bytes.
    pub(super) fn check_output(&self, offset: usize, added: usize) -> Evaluated<'a, ()> {
        if self.earlier_output + self.out.len() + added > limits::RENDER_BYTES {
            return Err(self.stop(offset, Limit::Output));
        }
        self.at(offset, self.heap.scan(added))
    }
}
