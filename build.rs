//! Rebuilds the program when a folder that it embeds changes.

fn main() {
    println!("cargo::rerun-if-changed=registry-layout");
    println!("cargo::rerun-if-changed=src/pages/assets");
}
