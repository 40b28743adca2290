//! Parses and runs Go's `text/template` language, with the functions that Helm adds.
//!
//! [`parse`] reads one file without running it. To render, add the files to a [`TemplateSet`] and
//! run them with an [`Evaluator`]. Templates can't reach files or the network, and all their work is
//! charged to a [`Heap`].

mod ast;
mod call;
mod environment;
mod error;
mod exec;
mod fault;
mod format;
mod functions;
mod heap;
mod parse;
mod scope;
mod site;
mod template;
mod template_set;
mod usage;
mod value;

pub use bumpalo::Bump as Arena;
pub use environment::Environment;
pub use error::{Frame, RenderError, ValueConcerned};
pub use exec::{Evaluator, Rendered, with_stack};
pub use fault::{ErrorKind, Limit};
pub use functions::{Capabilities, InvalidKubeVersion, KubeVersion, names as function_names};
pub use heap::Heap;
pub use template::{Template, parse};
pub use template_set::{ParsedFile, TemplateSet};
pub use usage::ValueUse;
pub use value::{Access, IntType, List, ListType, Map, MapType, ReadRecorder, Value, ValueReads};
