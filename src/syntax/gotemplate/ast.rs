//! The syntax tree of a template. It omits text and comments, because nothing is rendered.

use std::borrow::Cow;

#[derive(Debug)]
pub(super) struct Tree<'a> {
    pub(super) body: Vec<Node<'a>>,
    /// The named templates, in source order.
    pub(super) definitions: Vec<Definition<'a>>,
    /// The name and offset of every function call, in source order.
    pub(super) calls: Vec<(&'a str, usize)>,
}

/// The body of a `define` or a `block`.
#[derive(Debug)]
pub(super) struct Definition<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) offset: usize,
    pub(super) body: Vec<Node<'a>>,
}

#[derive(Debug)]
pub(super) enum Node<'a> {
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
pub(super) enum Control {
    If,
    With,
    Range,
}

impl Control {
    pub(super) fn keyword(self) -> &'static str {
        match self {
            Self::If => "if",
            Self::With => "with",
            Self::Range => "range",
        }
    }
}

#[derive(Debug)]
pub(super) struct Branch<'a> {
    pub(super) subject: Pipeline<'a>,
    pub(super) body: Vec<Node<'a>>,
}

#[derive(Debug, Default)]
pub(super) struct Pipeline<'a> {
    /// The variables that the pipeline sets. Only a `range` can set two.
    pub(super) variables: Vec<&'a str>,
    /// Whether the variables are assigned with `=` rather than declared with `:=`.
    pub(super) reassigns: bool,
    pub(super) commands: Vec<Command<'a>>,
}

#[derive(Debug)]
pub(super) struct Command<'a> {
    pub(super) head: Operand<'a>,
    pub(super) arguments: Vec<Operand<'a>>,
}

#[derive(Debug)]
pub(super) struct Operand<'a> {
    pub(super) offset: usize,
    pub(super) term: Term<'a>,
    /// The fields selected from the term, as written, such as `.Values.image`. It may be empty.
    pub(super) fields: &'a str,
}

#[derive(Debug)]
pub(super) enum Term<'a> {
    Dot,
    Variable(&'a str),
    Function(&'a str),
    Group(Box<Pipeline<'a>>),
    String(Cow<'a, str>),
    Number,
    /// `true`, `false` or `nil`.
    Constant,
}
