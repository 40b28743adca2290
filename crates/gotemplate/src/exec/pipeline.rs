//! Evaluates pipelines, their operands, and the fields of those.

use super::state::{Evaluated, Evaluator};
use crate::{
    ast::{Command, Number, Operand, Pipeline, Term},
    fault::{Fault, excerpt},
    functions,
    value::Value,
};

/// What is passed to a function or a method.
#[derive(Clone, Copy, Default)]
pub(super) struct Inputs<'a> {
    pub(super) arguments: &'a [Operand<'a>],
    /// The result of the earlier commands, which becomes the last argument, and those commands.
    pub(super) piped: Option<(Value<'a>, &'a [Command<'a>])>,
}

impl Inputs<'_> {
    pub(super) fn count(&self) -> usize {
        self.arguments.len() + usize::from(self.piped.is_some())
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn pipeline(&mut self, dot: Value<'a>, pipeline: &'a Pipeline<'a>) -> Evaluated<'a> {
        let mut value = Value::Missing;
        for (index, command) in pipeline.commands.iter().enumerate() {
            let inputs = Inputs {
                arguments: command.arguments,
                piped: (index > 0).then(|| (value, &pipeline.commands[..index])),
            };
            value = match self.operand(dot, &command.head, &inputs)? {
                Value::Nil => Value::Missing,
                other => other,
            };
        }
        for name in pipeline.variables {
            if pipeline.reassigns {
                *self.variable(pipeline.offset(), name)? = value;
            } else {
                self.variables.push((name, value));
            }
        }
        Ok(value)
    }

    pub(super) fn operand(
        &mut self,
        dot: Value<'a>,
        operand: &'a Operand<'a>,
        inputs: &Inputs<'a>,
    ) -> Evaluated<'a> {
        let offset = operand.offset;
        self.at(offset, self.heap.step(1))?;
        let has_fields = !operand.fields.is_empty();
        let value = match operand.term {
            Term::Function(function) => {
                let own = if has_fields {
                    &Inputs::default()
                } else {
                    inputs
                };
                self.call(dot, offset, function, Value::Missing, own)?
            }
            _ if !has_fields && inputs.count() > 0 => {
                let help = "put a function before it, or parentheses around a call";
                let fault = Fault::new("this is not a function, so it takes no arguments", help);
                return Err(self.stop(offset, fault));
            }
            Term::Dot => dot,
            Term::Variable(name) => *self.variable(offset, name)?,
            Term::Group(inner) => self.nested(offset, |this| this.pipeline(dot, inner))?,
            Term::String(text) => Value::Str(text),
            Term::Bool(flag) => Value::Bool(flag),
            Term::Number(Number::Int(number)) => Value::int(number),
            Term::Number(Number::Float(number)) => Value::Float(number),
            unusable => return Err(self.stop(offset, not_a_value(unusable))),
        };
        if has_fields {
            return self.fields(dot, operand, value, inputs);
        }
        Ok(value)
    }

    fn fields(
        &mut self,
        dot: Value<'a>,
        operand: &'a Operand<'a>,
        mut value: Value<'a>,
        inputs: &Inputs<'a>,
    ) -> Evaluated<'a> {
        let Operand { offset, fields, .. } = *operand;
        self.at(offset, self.heap.step(fields.len() / 8))?;
        let mut start = 0;
        while start < fields.len() {
            let rest = &fields.as_bytes()[start + 1..];
            let length = rest.iter().take_while(|byte| **byte != b'.').count();
            let name = &fields[start + 1..][..length];
            let is_last = length == rest.len();
            let mut methods = functions::methods(value).iter();
            if let Some(method) = methods.find(|method| method.name == name) {
                let own = if is_last { inputs } else { &Inputs::default() };
                value = self.call(dot, offset, method, value, own)?;
            } else {
                value = match field(value, name) {
                    Some(Value::Missing) => return Ok(Value::Missing),
                    Some(_) if is_last && inputs.count() > 0 => {
                        return Err(self.stop(offset, not_a_method(name)));
                    }
                    Some(found) => found,
                    None => {
                        let stop = self.stop(offset, no_such_field(value, name));
                        return Err(self.blame_fields(stop, dot, operand, start, value));
                    }
                };
            }
            start += 1 + length;
        }
        Ok(value)
    }
}

fn field<'a>(receiver: Value<'a>, name: &str) -> Option<Value<'a>> {
    match receiver {
        Value::Missing => Some(Value::Missing),
        Value::Map(map) => Some(map.get_or_zero(name.as_bytes())),
        Value::Struct(structure) if name.starts_with(char::is_uppercase) => structure.field(name),
        _ => None,
    }
}

fn no_such_field(receiver: Value<'_>, name: &str) -> Fault {
    let name = excerpt(name.as_bytes());
    let help = match receiver {
        Value::Nil => format!("set the value, or write `(...).{name}` to allow it to be missing"),
        Value::Struct(_) | Value::Time(_) | Value::Version(_) => "check its spelling".to_owned(),
        _ => "make the value a map; inside `range` and `with`, the top level is `$`".to_owned(),
    };
    let message = format!("can't read `.{name}` of {}", receiver.description());
    Fault::new(message, help)
}

fn not_a_method(name: &str) -> Fault {
    let name = excerpt(name.as_bytes());
    let help = "put a function before it, or a `|` between it and the function after it";
    Fault::new(
        format!("`.{name}` is not a method, so it takes no arguments"),
        help,
    )
}

fn not_a_value(term: Term<'_>) -> Fault {
    match term {
        Term::Number(Number::Unsigned(number)) => Fault::new(
            format!("{number} is too large for an int"),
            "put it in double quotes",
        ),
        Term::Number(_) => Fault::new(
            "complex numbers are not supported",
            "put it in double quotes",
        ),
        _ => Fault::new(
            "`nil` can only be an argument",
            "remove it, or write `\"\"`",
        ),
    }
}
