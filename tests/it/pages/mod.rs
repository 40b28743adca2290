//! Tests the web pages.

mod browser;
mod history;
mod home;
mod installs;
mod models;
mod upgrade;
mod trying;
mod usage;
mod parameters;
mod search;
