//! Runs the nodes of a template: text, actions, conditions and loops.

use super::{
    source_map::TextKind,
    state::{Evaluated, Evaluator},
};
use crate::{
    ast::{Branch, Control, Node, Pipeline},
    call::wrong_type,
    fault::Fault,
    format,
    value::{IntType, Struct, Value},
};

/// How a list of nodes ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Finished,
    Break,
    Continue,
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn nodes(&mut self, dot: Value<'a>, nodes: &'a [Node<'a>]) -> Evaluated<'a, Flow> {
        for node in nodes {
            match *node {
                Node::Text { offset, text } => self.write_text(offset, text)?,
                Node::Action(ref pipeline) => {
                    let value = self.pipeline(dot, pipeline)?;
                    if pipeline.variables.is_empty() {
                        self.write_value(pipeline.offset(), value)?;
                    }
                }
                Node::Invoke {
                    offset,
                    name,
                    context,
                } => {
                    let unit = self.find_template(offset, name)?;
                    let context = context.map(|pipeline| self.pipeline(dot, pipeline));
                    self.run(offset, unit, context.unwrap_or(Ok(Value::Missing))?)?;
                }
                Node::Control {
                    kind,
                    branches,
                    else_body,
                } => {
                    let offset = branches.first().map_or(0, |first| first.subject.offset());
                    let mark = self.variables.len();
                    let flow =
                        self.nested(offset, |this| this.control(dot, kind, branches, else_body))?;
                    self.variables.truncate(mark);
                    if flow != Flow::Finished {
                        return Ok(flow);
                    }
                }
                Node::Break => return Ok(Flow::Break),
                Node::Continue => return Ok(Flow::Continue),
            }
        }
        Ok(Flow::Finished)
    }

    fn control(
        &mut self,
        dot: Value<'a>,
        kind: Control,
        branches: &'a [Branch<'a>],
        else_body: &'a [Node<'a>],
    ) -> Evaluated<'a, Flow> {
        for branch in branches {
            let subject = self.pipeline(dot, &branch.subject)?;
            match kind {
                Control::If if subject.is_true() => return self.nodes(dot, branch.body),
                Control::With if subject.is_true() => return self.nodes(subject, branch.body),
                Control::Range if self.range(dot, subject, branch)? => return Ok(Flow::Finished),
                _ => {}
            }
        }
        match self.nodes(dot, else_body)? {
            // In Go a `break` in the `else` of a `range` ends that `range`, not the one around it.
            Flow::Break if kind == Control::Range => Ok(Flow::Finished),
            flow => Ok(flow),
        }
    }

    /// Returns whether there was anything to iterate over.
    fn range(
        &mut self,
        dot: Value<'a>,
        subject: Value<'a>,
        branch: &'a Branch<'a>,
    ) -> Evaluated<'a, bool> {
        let pipeline = &branch.subject;
        let positions = (0..).map(Value::int);
        match subject {
            Value::Missing | Value::Nil => {}
            Value::List(list) => {
                self.iterate(branch, positions.zip(list.items().iter().copied()))?
            }
            Value::Bytes(bytes) => {
                let items = bytes
                    .iter()
                    .map(|b| Value::Int((*b).into(), IntType::Uint8));
                self.iterate(branch, positions.zip(items))?;
            }
            Value::Map(map) => {
                // The loop's body may change the map.
                let entries = self.at(pipeline.offset(), self.heap.copy(&map.entries()))?;
                let entries = entries.iter().map(|&(key, value)| (Value::Str(key), value));
                self.iterate(branch, entries)?;
                return Ok(subject.is_true());
            }
            Value::Int(..) if pipeline.variables.len() == 2 => {
                let help = "declare one variable, or write `until` before the number";
                let fault = Fault::new("a `range` over a number sets only one variable", help);
                return Err(self.stop(pipeline.offset(), fault));
            }
            Value::Int(count, int_type) => {
                let items = (0..count).map(|number| Value::Int(number, int_type));
                self.iterate(branch, positions.zip(items))?;
                return Ok(count > 0);
            }
            _ => {
                let fault = wrong_type("range", "a list, a map or an int", subject);
                let stop = self.stop(pipeline.offset(), fault);
                return Err(self.blame_commands(stop, dot, pipeline.commands, subject));
            }
        }
        Ok(subject.is_true())
    }

    fn iterate(
        &mut self,
        branch: &'a Branch<'a>,
        items: impl Iterator<Item = (Value<'a>, Value<'a>)>,
    ) -> Evaluated<'a, ()> {
        let Pipeline { variables, .. } = branch.subject;
        let offset = branch.subject.offset();
        let mark = self.variables.len();
        for (key, item) in items {
            self.at(offset, self.heap.step(1))?;
            for (name, value) in variables.iter().zip(&[key, item][2 - variables.len()..]) {
                *self.variable(offset, name)? = *value;
            }
            let flow = self.nodes(item, branch.body)?;
            self.variables.truncate(mark);
            if flow == Flow::Break {
                break;
            }
        }
        Ok(())
    }

    fn write_text(&mut self, offset: usize, text: &'a [u8]) -> Evaluated<'a, ()> {
        self.at(offset, self.heap.step(1))?;
        self.write(offset, text, TextKind::Literal)
    }

    fn write_value(&mut self, offset: usize, value: Value<'a>) -> Evaluated<'a, ()> {
        let text = match value {
            Value::Missing | Value::Nil => b"<no value>",
            Value::Struct(Struct {
                text: Some(text), ..
            }) => *text,
            _ => self.at(offset, format::to_string(self.heap, value))?,
        };
        // An action prints what a pointer points to.
        let is_pointer = matches!(value, Value::Struct(_)) && text.starts_with(b"&");
        let text = &text[usize::from(is_pointer)..];
        self.write(offset, text, TextKind::Computed)
    }

    fn write(&mut self, offset: usize, text: &[u8], kind: TextKind) -> Evaluated<'a, ()> {
        self.check_output(offset, text.len())?;
        let site = self.site(offset);
        if let Some(map) = &mut self.source_map {
            let marked = map.mark(self.heap, self.out.len(), text, kind, site);
            self.at(offset, marked)?;
        }
        self.out.extend_from_slice(text);
        Ok(())
    }
}
