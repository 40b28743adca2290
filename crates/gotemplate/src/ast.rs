//! The syntax tree of a template. It omits text and comments, because nothing is rendered.

use std::borrow::Cow;

#[derive(Debug)]
pub(crate) struct Tree<'a> {
    pub(crate) body: Vec<Node<'a>>,
    /// The named templates, in source order.
    pub(crate) definitions: Vec<Definition<'a>>,
    /// The name and offset of every function call, in source order.
    pub(crate) calls: Vec<(&'a str, usize)>,
}

/// The body of a `define` or a `block`.
#[derive(Debug)]
pub(crate) struct Definition<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) offset: usize,
    pub(crate) body: Vec<Node<'a>>,
}

#[derive(Debug)]
pub(crate) enum Node<'a> {
    /// A pipeline that is printed, unless it sets a variable.
    Action(Pipeline<'a>),
    /// A `template` or `block` call, with the context that it passes.
    Invoke(Option<Pipeline<'a>>),
    /// An `if`, `with` or `range`. A chain of `else if` or `else with` is a flat list of branches,
    /// so a long chain does not cause deep recursion.
    Control {
        kind: Control,
        branches: Vec<Branch<'a>>,
        else_body: Vec<Node<'a>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    If,
    With,
    Range,
}

impl Control {
    pub(crate) fn keyword(self) -> &'static str {
        match self {
            Self::If => "if",
            Self::With => "with",
            Self::Range => "range",
        }
    }
}

#[derive(Debug)]
pub(crate) struct Branch<'a> {
    pub(crate) subject: Pipeline<'a>,
    pub(crate) body: Vec<Node<'a>>,
}

#[derive(Debug, Default)]
pub(crate) struct Pipeline<'a> {
    /// The variables that the pipeline sets. Only a `range` can set two.
    pub(crate) variables: Vec<&'a str>,
    /// Whether the variables are assigned with `=` rather than declared with `:=`.
    pub(crate) reassigns: bool,
    pub(crate) commands: Vec<Command<'a>>,
}

#[derive(Debug)]
pub(crate) struct Command<'a> {
    pub(crate) head: Operand<'a>,
    pub(crate) arguments: Vec<Operand<'a>>,
}

#[derive(Debug)]
pub(crate) struct Operand<'a> {
    pub(crate) offset: usize,
    pub(crate) term: Term<'a>,
    /// The fields selected from the term, as written, such as `.Values.image`. It may be empty.
    pub(crate) fields: &'a str,
}

#[derive(Debug)]
pub(crate) enum Term<'a> {
    Dot,
    Variable(&'a str),
    Function(&'a str),
    Group(Box<Pipeline<'a>>),
    String(Cow<'a, str>),
    Number,
    /// `true`, `false` or `nil`.
    Constant,
}
