//! Tests the web pages.

mod browser;
mod history;
mod home;
mod models;
mod upgrade;
