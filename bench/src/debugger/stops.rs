//! Breakpoints and steps in `hotspot/Debuggee.java`, with the requests that jdb makes for them.

use anyhow::{Result, bail};

use super::connection::{Command, Connection, Id};
use super::{ALL_FRAMES, FRAMES, RESUME};

const CLASS: &[u8] = b"LDebuggee;";
const METHOD: &[u8] = b"work";

const CLASSES_BY_SIGNATURE: Command = [1, 2];
const METHODS: Command = [2, 5];
const RESUME_THREAD: Command = [11, 3];
const SET_REQUEST: Command = [15, 1];
const CLEAR_REQUEST: Command = [15, 2];

const STEP_EVENT: u8 = 1;
const BREAKPOINT_EVENT: u8 = 2;
const SUSPEND_THREAD: u8 = 1;
const SUSPEND_ALL: u8 = 2;

/// The modifier that reports an event once.
const ONCE: &[u8] = &[1, 0, 0, 0, 1];
const LOCATION_MODIFIER: u8 = 7;
const STEP_MODIFIER: u8 = 10;
/// A step's size and depth.
const LINE_OVER: &[u8] = &[0, 0, 0, 1, 0, 0, 0, 1];

/// The kind of a class, its id, and a method's.
type Method = [u8; 17];

pub(super) struct Stops {
    connection: Connection,
    method: Method,
    /// The thread that it steps. With none, it lets threads run to the breakpoint.
    stepped: Option<Id>,
}

impl Stops {
    /// Sets a breakpoint at the head of the debuggee's loop. If it `steps`, that serves only once.
    pub(super) fn begin(mut connection: Connection, steps: bool) -> Result<Self> {
        let method = find_method(&mut connection)?;
        let location = [&[LOCATION_MODIFIER][..], &method, &0_u64.to_be_bytes()].concat();
        let mut stops = Self {
            connection,
            method,
            stepped: None,
        };
        if steps {
            stops.request(BREAKPOINT_EVENT, SUSPEND_ALL, &[&location, ONCE])?;
            stops.stepped = Some(stops.await_thread(BREAKPOINT_EVENT)?);
        } else {
            stops.request(BREAKPOINT_EVENT, SUSPEND_THREAD, &[&location])?;
        }
        Ok(stops)
    }

    /// Goes to the next stop and fetches the thread's frames. Returns whether it is in the loop.
    pub(super) fn advance(&mut self) -> Result<bool> {
        let Some(thread) = self.stepped else {
            let thread = self.await_thread(BREAKPOINT_EVENT)?;
            let is_in_loop = self.is_in_loop(thread)?;
            self.connection.ask(RESUME_THREAD, &[&thread])?;
            return Ok(is_in_loop);
        };
        let step = [&[STEP_MODIFIER][..], &thread, LINE_OVER].concat();
        let request = self.request(STEP_EVENT, SUSPEND_ALL, &[&step, ONCE])?;
        self.connection.ask(RESUME, &[])?;
        self.await_thread(STEP_EVENT)?;
        self.connection
            .ask(CLEAR_REQUEST, &[&[STEP_EVENT], &request])?;
        self.is_in_loop(thread)
    }

    /// Returns the request's id.
    fn request(&mut self, event: u8, policy: u8, modifiers: &[&[u8]]) -> Result<[u8; 4]> {
        let count = (modifiers.len() as u32).to_be_bytes();
        let fields = [&[event, policy][..], &count, &modifiers.concat()];
        self.connection.ask(SET_REQUEST, &fields)?.field()
    }

    fn await_thread(&mut self, wanted: u8) -> Result<Id> {
        loop {
            let mut event = self.connection.event()?;
            let ([_policy], _count, [kind]) = (event.field()?, event.number()?, event.field()?);
            if kind == wanted {
                let _request = event.number()?;
                return event.field();
            }
        }
    }

    fn is_in_loop(&mut self, thread: Id) -> Result<bool> {
        let mut frames = self.connection.ask(FRAMES, &[&thread, ALL_FRAMES])?;
        let (_count, _frame): (u32, Id) = (frames.number()?, frames.field()?);
        Ok(frames.field()? == self.method)
    }
}

fn find_method(connection: &mut Connection) -> Result<Method> {
    let length = (CLASS.len() as u32).to_be_bytes();
    let mut classes = connection.ask(CLASSES_BY_SIGNATURE, &[&length, CLASS])?;
    let (_count, [kind], class): (u32, _, Id) =
        (classes.number()?, classes.field()?, classes.field()?);
    let mut methods = connection.ask(METHODS, &[&class])?;
    for _ in 0..methods.number()? {
        let method: Id = methods.field()?;
        if methods.text()? == METHOD {
            return Ok([&[kind][..], &class, &method].concat()[..].try_into()?);
        }
        let (_signature, _modifiers) = (methods.text()?.len(), methods.number()?);
    }
    bail!("the debuggee has no such method")
}
