//! A reason for the API server to refuse an object.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProblemKind {
    UnknownField,
    WrongType,
    /// A value is absent, null or empty, so supplying more values may fix it.
    Missing,
    Invalid,
    Duplicate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub kind: ProblemKind,
    /// A JSON pointer into the object. For an absent field it ends with the first name that is
    /// absent.
    pub pointer: String,
    /// This starts with the field's path. It doesn't name the object or quote a Secret's data.
    pub message: String,
    pub help: String,
}
