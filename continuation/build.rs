//! Refuses other platforms with one message, where the compiler would give hundreds.

use std::env;

fn main() {
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let supported = target("OS") == "linux"
        && matches!(target("ARCH").as_str(), "x86_64" | "aarch64")
        && target("POINTER_WIDTH") == "64"
        && target("ENDIAN") == "little";
    if !supported {
        println!("cargo::error=pirn runs on Linux, on x86-64 and aarch64 only");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
