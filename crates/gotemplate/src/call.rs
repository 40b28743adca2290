//! How a function declares its parameters and receives its arguments.

use std::fmt;

use crate::{
    environment::Environment,
    fault::Fault,
    heap::Heap,
    value::{IntType, ListType, Map, MapType, Value},
};

pub(crate) type CallResult<'a> = Result<Value<'a>, Fault>;

/// A function, or a method of a value.
pub(crate) struct Function {
    pub(crate) name: &'static str,
    pub(crate) parameters: &'static [Parameter],
    /// The type of any number of further arguments.
    pub(crate) rest: Option<Parameter>,
    pub(crate) body: Body,
}

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Plain(for<'a> fn(&Call<'a, '_>) -> CallResult<'a>),
    // The evaluator implements the others, because they evaluate arguments or templates.
    And,
    Or,
    Include,
    Tpl,
}

impl Function {
    pub(crate) const fn new(
        name: &'static str,
        parameters: &'static [Parameter],
        body: for<'a> fn(&Call<'a, '_>) -> CallResult<'a>,
    ) -> Self {
        Self::with_body(name, parameters, Body::Plain(body))
    }

    pub(crate) const fn with_body(
        name: &'static str,
        parameters: &'static [Parameter],
        body: Body,
    ) -> Self {
        Self {
            name,
            parameters,
            rest: None,
            body,
        }
    }

    pub(crate) const fn variadic(mut self, rest: Parameter) -> Self {
        self.rest = Some(rest);
        self
    }

    pub(crate) fn parameter(&self, index: usize) -> Parameter {
        let declared = self.parameters.get(index).copied();
        declared.or(self.rest).unwrap_or(Parameter::Any)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// The Go type of a parameter. Go converts literals to it, but no other values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameter {
    /// Both kinds of nil arrive as [`Value::Nil`].
    Any,
    Bool,
    Int,
    Float,
    Str,
    /// A `map[string]interface{}`. A missing value arrives as a nil map.
    Map,
    /// A `[]interface{}`. A missing value arrives as a nil list.
    List,
    /// An integer of another type than `int`.
    Integer(IntType),
    /// A type with this name, such as `time.Time`.
    Named(&'static str),
}

impl Parameter {
    pub(crate) fn accepts(self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Any, _)
            | (Self::Bool, Value::Bool(_))
            | (Self::Int, Value::Int(_, IntType::Int))
            | (Self::Float, Value::Float(_))
            | (Self::Str, Value::Str(_)) => true,
            (Self::Map, Value::Map(map)) => matches!(map.map_type, MapType::Any | MapType::Values),
            (Self::List, Value::List(list)) => list.list_type == ListType::Any,
            (Self::Integer(wanted), Value::Int(_, actual)) => wanted == actual,
            (Self::Named(name), _) => name == value.type_name(),
            _ => false,
        }
    }

    pub(crate) fn description(self) -> String {
        match self {
            Self::Any => "a value".to_owned(),
            Self::Bool => "a bool".to_owned(),
            Self::Int => "an int".to_owned(),
            Self::Float => "a float64".to_owned(),
            Self::Str => "a string".to_owned(),
            Self::Map => "a map".to_owned(),
            Self::List => "a list".to_owned(),
            Self::Integer(int_type) => Value::Int(0, int_type).description(),
            Self::Named(name) => format!("a `{name}`"),
        }
    }
}

/// One call. The evaluator has checked the number and types of the arguments, and has charged for
/// one pass over those that are strings.
pub(crate) struct Call<'a, 'c> {
    pub(crate) heap: &'c Heap<'a>,
    pub(crate) environment: &'c Environment,
    pub(crate) name: &'static str,
    /// The value whose method is called, or `Missing` for a function.
    pub(crate) receiver: Value<'a>,
    pub(crate) arguments: &'c [Value<'a>],
}

impl<'a> Call<'a, '_> {
    pub(crate) fn value(&self, index: usize) -> Value<'a> {
        self.arguments.get(index).copied().unwrap_or(Value::Nil)
    }

    pub(crate) fn bool(&self, index: usize) -> bool {
        matches!(self.value(index), Value::Bool(true))
    }

    pub(crate) fn int(&self, index: usize) -> i64 {
        match self.value(index) {
            Value::Int(number, _) => number,
            _ => 0,
        }
    }

    pub(crate) fn string(&self, index: usize) -> &'a [u8] {
        match self.value(index) {
            Value::Str(text) => text,
            _ => b"",
        }
    }

    pub(crate) fn map(&self, index: usize) -> Result<Map<'a>, Fault> {
        match self.value(index) {
            Value::Map(map) => Ok(map.with_type(MapType::Any)),
            _ => Err(self.wrong_type(index, "a map")),
        }
    }

    /// Copies `text` to the heap, as the function's result.
    pub(crate) fn text(&self, text: impl AsRef<[u8]>) -> CallResult<'a> {
        Ok(self.heap.string(text)?)
    }

    /// Returns the fault for an argument that is not what the function `needs`, such as "a list".
    pub(crate) fn wrong_type(&self, index: usize, needs: &str) -> Fault {
        wrong_type(self.name, needs, self.value(index)).for_argument(index)
    }
}

pub(crate) fn wrong_type(function: &str, needs: &str, value: Value<'_>) -> Fault {
    let help = match (needs, value) {
        (_, Value::Missing | Value::Nil) => "set the value, or give it a `default`".to_owned(),
        ("a string", _) => "set it to a string, or convert it with `toString`".to_owned(),
        ("an int", _) => "convert it with `int`".to_owned(),
        _ => format!("pass {needs}"),
    };
    let got = value.description();
    Fault::new(format!("`{function}` needs {needs}, but got {got}"), help)
}
