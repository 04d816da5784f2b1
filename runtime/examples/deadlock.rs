//! Two transfers lock the same accounts in opposite orders. A dump shows the cycle, and where each
//! thread is stuck.
//!
//! ```sh
//! cargo run --example deadlock
//! ```

use std::io;
use std::time::Duration;

use pirn::sync::{Barrier, Mutex};

static CHECKING: Mutex<i64> = Mutex::new(100);
static SAVINGS: Mutex<i64> = Mutex::new(100);

/// Makes the unlucky timing certain.
static BOTH_HOLD_ONE: Barrier = Barrier::new(2);

fn save(amount: i64) {
    let mut checking = CHECKING.lock();
    BOTH_HOLD_ONE.wait();
    let mut savings = SAVINGS.lock();
    *checking -= amount;
    *savings += amount;
}

fn withdraw(amount: i64) {
    let mut savings = SAVINGS.lock();
    BOTH_HOLD_ONE.wait();
    let mut checking = CHECKING.lock();
    *savings -= amount;
    *checking += amount;
}

pub(crate) fn main() -> io::Result<()> {
    pirn::Builder::new().name("saver").spawn(|| save(10))?;
    pirn::Builder::new()
        .name("spender")
        .spawn(|| withdraw(20))?;
    loop {
        pirn::sleep(Duration::from_millis(10));
        let dump = pirn::dump();
        if !dump.deadlocks().is_empty() {
            print!("{dump}");
            return Ok(());
        }
    }
}
