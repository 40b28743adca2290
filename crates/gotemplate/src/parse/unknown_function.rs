//! The error for a call to a function that Helm doesn't have.

use charthouse_core::suggest::nearest;

use super::error::OffsetError;
use crate::{fault::excerpt, functions};

/// Returns the error for a call to the unknown function `name`.
pub(crate) fn unknown_function(name: &str, offset: usize) -> OffsetError {
    let help = match name {
        "env" | "expandenv" => {
            "pass the setting as a value, because Helm does not let templates read the environment"
                .to_owned()
        }
        "Values" | "Release" | "Chart" | "Capabilities" | "Files" | "Template" => {
            format!("write `.{name}`, with a leading dot")
        }
        _ => match nearest(name, functions::names()) {
            Some(known) => format!("use `{known}` if that is what you meant"),
            None => "call a function that Helm has, or put the text in double quotes".to_owned(),
        },
    };
    OffsetError::new(
        offset,
        format!("unknown function `{}`", excerpt(name.as_bytes())),
        help,
    )
}
