//! The rounds. Each starts some threads, disturbs them, joins them and checks what they did.

mod channels;
mod locks;
mod sockets;
mod threads;

use std::fs::File;
use std::hint::black_box;
use std::mem;

use pirn::sync::RwLock;

use crate::Fault;
use crate::chaos::Dice;
use crate::ledger::Ledger;

type Scenario = (&'static str, fn(&mut Dice));

pub(crate) const SCENARIOS: [Scenario; 9] = [
    ("locks", locks::exclusion),
    ("condvars", locks::condvar),
    ("channels", channels::plain),
    ("selects", channels::select),
    ("tcp", sockets::tcp),
    ("unix", sockets::unix),
    ("scopes", threads::scopes),
    ("timers", threads::timers),
    ("blocking", threads::blocking),
];

/// Does what a faulty runtime might.
pub(crate) fn plant(fault: Fault, gate: &RwLock<()>) {
    let deliver = |times: usize| {
        let ledger = Ledger::new(1);
        ledger.offer(|message| {
            (0..times).for_each(|_| ledger.receive(&message));
            true
        });
        ledger.audit();
    };
    match fault {
        Fault::Hang => mem::forget(gate.read()),
        Fault::Loss => deliver(0),
        Fault::Duplicate => deliver(2),
        Fault::Heap => mem::forget(black_box(vec![0_u8; 256 * 1024])),
        Fault::Descriptor => mem::forget(File::open("/dev/null")),
    }
}
