//! Rebuilds the program when the example registry that it embeds changes.

fn main() {
    println!("cargo::rerun-if-changed=registry-layout");
}
