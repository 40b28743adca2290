//! Why an operation failed. The evaluator adds where.

use charthouse_core::limits;

/// A limit on one rendering of a chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("rendering is over the limit of {} steps", limits::CHART_STEPS)]
    Steps,
    #[error(
        "templates call each other over the depth limit of {}",
        limits::CHART_CALL_DEPTH
    )]
    CallDepth,
    #[error(
        "calls, blocks and parentheses nest over the depth limit of {}",
        limits::CHART_DEPTH
    )]
    Depth,
    #[error("a value nests over the depth limit of {}", limits::NESTING)]
    ValueDepth,
    #[error(
        "rendering is over the memory limit of {}",
        limits::format_size(limits::CHART_MEMORY_BYTES)
    )]
    Memory,
    #[error(
        "the output is over the limit of {}",
        limits::format_size(limits::RENDER_BYTES)
    )]
    Output,
    #[error(
        "rendering is over the limit of {} keys, certificates and password hashes",
        limits::CHART_KEYS
    )]
    Keys,
}

impl Limit {
    pub fn help(self) -> &'static str {
        match self {
            Self::Steps => "shorten the loops, or the data that they repeat",
            Self::CallDepth | Self::Depth => "give the recursion a condition that ends it",
            Self::ValueDepth => "check whether `set` or `merge` puts a map inside itself",
            Self::Keys => "generate each one once, and keep it in a variable",
            Self::Memory | Self::Output => "build smaller strings and lists",
        }
    }
}

/// The ways in which a template can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A file, or text that is passed to `tpl`, is not a template.
    Syntax,
    /// The chart refuses the values on purpose, with `required`.
    Required,
    /// The chart refuses the values on purpose, with `fail`.
    Fail,
    /// The template does something that its values don't allow, such as reading a field of nil.
    Evaluation,
    Limit(Limit),
}

/// It is boxed, which keeps every `Result` small.
#[derive(Debug)]
pub(crate) struct Fault(pub(crate) Box<FaultDetails>);

#[derive(Debug)]
pub(crate) struct FaultDetails {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    pub(crate) help: String,
    /// The index of the argument that caused it, if one did.
    pub(crate) argument: Option<usize>,
}

impl Fault {
    pub(crate) fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Evaluation, message, help)
    }

    pub(crate) fn of_kind(
        kind: ErrorKind,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self(Box::new(FaultDetails {
            kind,
            message: message.into(),
            help: help.into(),
            argument: None,
        }))
    }

    pub(crate) fn for_argument(mut self, index: usize) -> Self {
        self.0.argument = Some(index);
        self
    }

    /// A function that hides its errors, as `toYaml` does, must still pass on a limit.
    pub(crate) fn is_limit(&self) -> bool {
        matches!(self.0.kind, ErrorKind::Limit(_))
    }
}

impl From<Limit> for Fault {
    fn from(limit: Limit) -> Self {
        Self::of_kind(ErrorKind::Limit(limit), limit.to_string(), limit.help())
    }
}

/// Truncates text and escapes its control characters, for quoting in a message.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const MAX_CHARS: usize = 60;
    let mut shown = String::new();
    for (count, character) in bstr::ByteSlice::chars(text).enumerate() {
        if count == MAX_CHARS {
            shown.push_str("...");
            break;
        } else if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
