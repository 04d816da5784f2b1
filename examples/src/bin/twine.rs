//! Runs a program in twine, the small Lisp that `docs/embedding.md` walks through.
//!
//! ```text
//! cargo run --release -p pirn-examples --bin twine -- examples/twine/lists.tw
//! ```

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use clap::Parser;
use pirn::Runtime;
use pirn_examples::twine::{Agents, Machine};

/// Runs a twine program, and then says what the collector did.
#[derive(Parser)]
struct Arguments {
    /// The source file.
    program: PathBuf,
    /// A JVMTI agent to load, as LIBRARY or LIBRARY=OPTIONS.
    #[arg(long)]
    agent: Vec<String>,
}

fn main() -> Result<()> {
    let Arguments { program, agent } = Arguments::parse();
    let source = fs::read_to_string(&program);
    let source = source.with_context(|| format!("cannot read {}", program.display()))?;
    let machine = Machine::new(&source, io::stdout())?;
    // SAFETY: only the machine runs on it.
    let runtime = unsafe { Machine::runtime(Runtime::builder()) }?;
    let libraries = agent.iter().map(|agent| {
        let (path, options) = agent.split_once('=').unwrap_or((agent, ""));
        (Path::new(path), options)
    });
    // SAFETY: the user vouches for the agents, as for any program that they run.
    let _agents = unsafe { Agents::load(machine, &runtime, libraries) }?;
    machine.run(&runtime)?;
    eprintln!("{:?}", machine.collections());
    Ok(())
}
