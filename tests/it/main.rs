//! Integration tests. They drive the program as its users do, and share one binary because linking
//! is slow. `support` holds the harness, and each other module one topic.

mod support;

mod layers;
mod references;
