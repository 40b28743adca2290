//! Checks properties that every command must have, by walking clap's command tree.

use clap::{Command, CommandFactory};

use super::Arguments;

/// Returns every command and subcommand, each with the words that invoke it.
fn all_commands() -> Vec<(String, Command)> {
    let (mut pending, mut all) = (
        vec![("charthouse".to_owned(), Arguments::command())],
        Vec::new(),
    );
    while let Some((invocation, command)) = pending.pop() {
        let subcommands = command.get_subcommands();
        pending.extend(subcommands.map(|subcommand| {
            (
                format!("{invocation} {}", subcommand.get_name()),
                subcommand.clone(),
            )
        }));
        all.push((invocation, command));
    }
    all
}

fn examples(command: &Command) -> Vec<String> {
    let help = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    let lines = help.lines().skip_while(|line| *line != "Examples:").skip(1);
    lines
        .take_while(|line| !line.is_empty())
        .map(|line| line.trim().to_owned())
        .collect()
}

#[test]
fn every_command_has_examples_and_each_parses() {
    for (invocation, command) in all_commands() {
        let examples = examples(&command);
        assert!(
            examples
                .iter()
                .any(|example| example.starts_with(&invocation)),
            "`{invocation}` has no example of itself"
        );
        for example in examples {
            let mut words = shlex::split(&example).unwrap_or_else(|| panic!("{example}"));
            let end = words.iter().position(|word| word == "|" || word == ">");
            words.truncate(end.unwrap_or(words.len()));
            assert_eq!(words[0], "charthouse", "{example}");
            if let Err(error) = Arguments::read(words) {
                panic!("{example}\n{error}");
            }
        }
    }
}

#[test]
fn every_argument_has_help() {
    for (invocation, command) in all_commands() {
        for argument in command.get_arguments() {
            assert!(
                argument.get_help().is_some(),
                "{invocation}: {}",
                argument.get_id()
            );
        }
    }
}

#[test]
fn every_serve_flag_has_a_matching_environment_variable() {
    let top = Arguments::command();
    let flags: Vec<_> = top
        .find_subcommand("serve")
        .unwrap()
        .get_arguments()
        .collect();
    assert!(!flags.is_empty());
    for flag in flags {
        let name = flag.get_long().unwrap_or(flag.get_id().as_str());
        let variable = match name {
            // CHARTHOUSE_CONFIG is the client's file.
            "config" => "CHARTHOUSE_SERVER_CONFIG".to_owned(),
            _ => format!("CHARTHOUSE_{}", name.to_uppercase().replace('-', "_")),
        };
        assert_eq!(flag.get_env(), Some(variable.as_ref()), "{name}");
    }
}

#[test]
fn the_manual_lists_every_command() {
    let manual = std::fs::read_to_string("docs/reference/commands.md").unwrap();
    for command in Arguments::command().get_subcommands() {
        let name = command.get_name();
        assert!(manual.contains(&format!("\n| `{name} ")), "{name}");
    }
}

#[test]
fn a_help_lists_only_the_global_flags_that_its_command_takes() {
    for (command, expected) in [
        ("serve", &[][..]),
        ("publish", &["--format", "--offline"]),
        ("list", &["--format", "--registry", "--offline"]),
    ] {
        let help = Arguments::read(["charthouse", command, "-h"]).err();
        let help = help.unwrap().to_string();
        let flags = help.lines().map(|line| line.get(6..).unwrap_or_default());
        let mut listed = Vec::from_iter(flags.filter_map(|line| line.split(' ').next()));
        listed.retain(|flag| ["--format", "--registry", "--offline"].contains(flag));
        listed.sort_by_key(|flag| expected.iter().position(|other| other == flag));
        assert_eq!(listed, expected, "{help}");
    }
}
