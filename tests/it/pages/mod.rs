//! Tests the web pages.

mod basics;
mod browser;
mod errors;
mod history;
mod home;
mod installs;
mod models;
mod navigation;
mod parameters;
mod problems;
mod readme;
mod search;
mod source;
mod trying;
mod upgrade;
mod upgrade_advice;
mod usage;
