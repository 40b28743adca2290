//! Integration tests. They drive the program as its users do, and share one binary because linking
//! is slow. `support` holds the harness, and each other module one topic.

mod support;

mod archives;
mod authoring;
mod authoring_in_place;
mod bad_input;
mod browser;
mod bump;
mod bundles;
mod cases;
mod commands;
mod data_folder;
mod dependencies;
mod diff;
mod export;
mod formats;
mod gate;
mod gate_ci;
mod gate_merges;
mod helm;
mod hook;
mod http;
mod immutability;
mod kcl;
mod layers;
mod limits;
mod models;
mod oci;
mod pages_history;
mod pages_home;
mod pages_models;
mod production;
mod quality;
mod references;
mod registries;
mod remotes;
mod render;
mod routes;
mod rules;
mod search;
mod serve;
mod states;
mod upstream;
mod validate;
mod working;
