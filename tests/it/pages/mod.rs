//! Tests the web pages.

mod basics;
mod browser;
mod errors;
mod history;
mod home;
mod installs;
mod models;
mod parameters;
mod problems;
mod readme;
mod search;
mod source;
mod trying;
mod upgrade;
mod usage;
