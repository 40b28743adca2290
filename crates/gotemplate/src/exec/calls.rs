//! Calls functions and methods, after checking their arguments as Go does.

use super::{
    pipeline::Inputs,
    state::{Evaluated, Evaluator, Stop},
};
use crate::{
    ast::{Number, Operand, Term},
    call::{Body, Call, Function, Parameter, wrong_type},
    fault::Fault,
    heap::Heap,
    value::{ListType, MapType, Value},
};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn call(
        &mut self,
        dot: Value<'a>,
        offset: usize,
        function: &'static Function,
        receiver: Value<'a>,
        inputs: &Inputs<'a>,
    ) -> Evaluated<'a> {
        let (given, needed) = (inputs.count(), function.parameters.len());
        if given < needed || (given > needed && function.rest.is_none()) {
            return Err(self.stop(offset, wrong_count(function, given)));
        }
        if let Body::And | Body::Or = function.body {
            return self.short_circuit(dot, matches!(function.body, Body::Or), inputs);
        }
        let start = self.arguments.len();
        let mut text_bytes = 0;
        for index in 0..given {
            let parameter = function.parameter(index);
            let value = match inputs.arguments.get(index) {
                Some(operand) => self.argument(dot, operand, parameter)?,
                None => inputs.piped.map_or(Value::Missing, |(value, _)| value),
            };
            let value = convert(self.heap, function, parameter, value).map_err(|fault| {
                let place = inputs.arguments.get(index).map_or(offset, |own| own.offset);
                self.blame_argument(self.stop(place, fault), dot, inputs, index, value)
            })?;
            if let Value::Str(text) | Value::Bytes(text) = value {
                text_bytes += text.len();
            }
            self.arguments.push(value);
        }
        self.at(offset, self.heap.step(1).and(self.heap.scan(text_bytes)))?;
        let call = Call {
            heap: self.heap,
            environment: self.environment,
            name: function.name,
            receiver,
            arguments: &self.arguments[start..],
        };
        let (text, context) = (call.string(0), call.value(1));
        let result = match function.body {
            Body::Plain(body) => match body(&call) {
                Ok(result) => self.keep_origins(offset, start, result)?,
                Err(fault) => return Err(self.failed_call(dot, offset, inputs, start, fault)),
            },
            Body::Include => self.include(offset, text, context)?,
            _ => self.tpl(offset, text, context)?,
        };
        self.arguments.truncate(start);
        Ok(result)
    }

    /// Evaluates `and` or `or`, which returns the first argument whose truth is `stops_at`, or else
    /// the last one.
    fn short_circuit(
        &mut self,
        dot: Value<'a>,
        stops_at: bool,
        inputs: &Inputs<'a>,
    ) -> Evaluated<'a> {
        let mut value = Value::Missing;
        for operand in inputs.arguments {
            value = self.argument(dot, operand, Parameter::Any)?;
            if value.is_true() == stops_at {
                return Ok(value);
            }
        }
        Ok(inputs.piped.map_or(value, |(piped, _)| piped))
    }

    /// Evaluates an argument. A number literal takes the parameter's type if it fits.
    fn argument(
        &mut self,
        dot: Value<'a>,
        operand: &'a Operand<'a>,
        parameter: Parameter,
    ) -> Evaluated<'a> {
        match operand.term {
            Term::Nil => Ok(Value::Missing),
            Term::Number(number) if let Some(value) = literal(number, parameter) => Ok(value),
            _ => self.operand(dot, operand, &Inputs::default()),
        }
    }

    fn keep_origins(&mut self, offset: usize, start: usize, result: Value<'a>) -> Evaluated<'a> {
        if let (Some(map), Value::Str(text)) = (&mut self.source_map, result) {
            let kept = map.follow_function(self.heap, &self.arguments[start..], text);
            self.at(offset, kept)?;
        }
        Ok(result)
    }

    #[cold]
    fn failed_call(
        &self,
        dot: Value<'a>,
        offset: usize,
        inputs: &Inputs<'a>,
        start: usize,
        fault: Fault,
    ) -> Stop<'a> {
        let index = fault.0.argument;
        let stop = self.stop(offset, fault);
        match index.and_then(|index| Some((index, *self.arguments.get(start + index)?))) {
            Some((index, value)) => self.blame_argument(stop, dot, inputs, index, value),
            None => stop,
        }
    }
}

fn literal<'a>(number: Number, parameter: Parameter) -> Option<Value<'a>> {
    let whole = match number {
        Number::Int(number) => Some(number),
        Number::Float(number) => Some(number as i64).filter(|whole| *whole as f64 == number),
        Number::Unsigned(_) | Number::Complex => None,
    };
    match (parameter, number) {
        (Parameter::Int, _) => whole.map(Value::int),
        (Parameter::Integer(int_type), _) => whole.map(|whole| Value::Int(whole, int_type)),
        (Parameter::Float, Number::Int(number)) => Some(Value::Float(number as f64)),
        (Parameter::Float, Number::Unsigned(number)) => Some(Value::Float(number as f64)),
        _ => None,
    }
}

fn convert<'a>(
    heap: &Heap<'a>,
    function: &Function,
    parameter: Parameter,
    value: Value<'a>,
) -> Result<Value<'a>, Fault> {
    match (parameter, value) {
        (Parameter::Any, Value::Missing) => Ok(Value::Nil),
        (Parameter::Map, Value::Missing) => Ok(Value::Map(heap.nil_map(MapType::Any)?)),
        (Parameter::List, Value::Missing) => Ok(heap.nil_list(ListType::Any)?),
        _ if parameter.accepts(value) => Ok(value),
        _ => Err(wrong_type(function.name, &parameter.description(), value)),
    }
}

fn wrong_count(function: &Function, given: usize) -> Fault {
    let (name, needed) = (function.name, function.parameters.len());
    let at_least = if function.rest.is_some() {
        "at least "
    } else {
        ""
    };
    let plural = if needed == 1 { "" } else { "s" };
    Fault::new(
        format!("`{name}` takes {at_least}{needed} argument{plural}, but got {given}"),
        "put parentheses around a nested call; a value from `|` counts as the last argument",
    )
}
