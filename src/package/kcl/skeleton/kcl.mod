[package]
name = "@NAME@"
version = "@VERSION@"
description = "A schema that describes a greeting."
