//! Reads lines such as `{"object": {...}}`, and prints a line of JSON with the problems of each
//! object. A definition whose line has `"install": true` applies to the objects after it.
//! A line with an `"old"` object also gets the immutable fields that differ.
//!
//! Usage: `verdicts MINOR_RELEASE`. `scripts/measure.py` compares its answers with a real server's.

use std::error::Error;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

use charthouse_kube::{CustomResources, Release, Validation, immutable_changes, validate};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let release = Release(
        std::env::args()
            .nth(1)
            .ok_or("name a minor release, such as 34")?
            .parse()?,
    );
    let mut custom = CustomResources::default();
    for line in io::stdin().lines() {
        let input: Value = serde_json::from_str(&line?)?;
        let start = Instant::now();
        let validation = validate(&input["object"], release, &custom);
        let microseconds = start.elapsed().as_micros();
        let changes = immutable_changes(&input["old"], &input["object"], release);
        let changes: Vec<_> = changes.into_iter().map(|change| change.pointer).collect();
        let problems = match validation {
            Validation::Unchecked => None,
            Validation::NotServed { .. } => Some(vec!["the API is not served".to_owned()]),
            Validation::Checked(problems) => Some(
                problems
                    .iter()
                    .map(|problem| format!("{}; {}", problem.message, problem.help))
                    .collect(),
            ),
        };
        if input["install"] == true {
            custom.add(Arc::new(input["object"].clone()));
        }
        writeln!(
            io::stdout(),
            "{}",
            json!({ "problems": problems, "immutable": changes, "microseconds": microseconds })
        )?;
    }
    Ok(())
}
