//! Makes the executable stand in for `libjvm.so`, which the JDK's libraries are linked against.

fn main() {
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic");
    println!("cargo::rerun-if-changed=build.rs");
}
