//! Decides whether to use colour.

use std::{
    env,
    io::{self, IsTerminal},
};

#[derive(Clone, Copy)]
pub(super) enum Colour {
    On,
    Off,
}

impl Colour {
    pub(super) fn for_stdout() -> Self {
        let is_unwanted = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|name| name == "dumb");
        if io::stdout().is_terminal() && !is_unwanted {
            Self::On
        } else {
            Self::Off
        }
    }
}
