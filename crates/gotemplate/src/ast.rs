//! The syntax tree of a template. It borrows from the source and from an arena.

use crate::call::Function;

#[derive(Debug)]
pub(crate) struct Tree<'a> {
    pub(crate) body: &'a [Node<'a>],
    /// The named templates, in source order.
    pub(crate) definitions: Vec<Definition<'a>>,
    /// The name and offset of each call to a function that doesn't exist, in source order.
    pub(crate) unknown_calls: Vec<(&'a str, usize)>,
}

/// The body of a `define` or a `block`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) offset: usize,
    pub(crate) body: &'a [Node<'a>],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Node<'a> {
    /// The text between actions, without the whitespace that trim markers remove.
    Text {
        offset: usize,
        text: &'a [u8],
    },
    /// A pipeline that is printed, unless it sets a variable.
    Action(Pipeline<'a>),
    /// A `template` or `block` call, with the context that it passes.
    Invoke {
        offset: usize,
        name: &'a [u8],
        context: Option<&'a Pipeline<'a>>,
    },
    /// An `if`, `with` or `range`. A chain of `else if` or `else with` is a flat list of branches,
    /// so a long chain does not cause deep recursion.
    Control {
        kind: Control,
        branches: &'a [Branch<'a>],
        else_body: &'a [Node<'a>],
    },
    Break,
    Continue,
}

/// Returns whether a template has only whitespace. Such a definition never replaces another one.
pub(crate) fn is_blank(body: &[Node<'_>]) -> bool {
    body.iter().all(|node| match node {
        Node::Text { text, .. } => bstr::ByteSlice::trim(*text).is_empty(),
        _ => false,
    })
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

#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch<'a> {
    pub(crate) subject: Pipeline<'a>,
    pub(crate) body: &'a [Node<'a>],
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pipeline<'a> {
    /// The variables that the pipeline sets. Only a `range` can set two.
    pub(crate) variables: &'a [&'a str],
    /// Whether the variables are assigned with `=` rather than declared with `:=`.
    pub(crate) reassigns: bool,
    /// There is at least one command.
    pub(crate) commands: &'a [Command<'a>],
}

impl Pipeline<'_> {
    pub(crate) fn offset(&self) -> usize {
        (self.commands.first()).map_or(0, |command| command.head.offset)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Command<'a> {
    pub(crate) head: Operand<'a>,
    pub(crate) arguments: &'a [Operand<'a>],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    pub(crate) offset: usize,
    pub(crate) term: Term<'a>,
    /// The fields selected from the term, as written, such as `.Values.image`. It may be empty.
    pub(crate) fields: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Term<'a> {
    Dot,
    Variable(&'a str),
    Function(&'static Function),
    UnknownFunction,
    Group(&'a Pipeline<'a>),
    String(&'a [u8]),
    Number(Number),
    Bool(bool),
    Nil,
}

/// A number literal, whose type depends on where it is used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    /// An integer or a character constant.
    Int(i64),
    /// An integer that is too large for an `int`.
    Unsigned(u64),
    /// A number with a fraction or an exponent.
    Float(f64),
    Complex,
}
