//! A server with no runtime: one read and one write for each request, and a share of a poll.

use std::io::{ErrorKind, Read, Write};
use std::thread;

use anyhow::{Result, ensure};
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};

use super::{Rounds, Setup};
use crate::protocol::{LOOPBACK, Responder};
use crate::round::Round;
use crate::workload::Workload;

const LISTENER: Token = Token(usize::MAX);

pub(super) fn start(setup: Setup) -> Result<Rounds> {
    let workload = setup.workload;
    ensure!(
        matches!(workload, Workload::Echo | Workload::Http),
        setup.unsupported()
    );
    Ok(Box::new(move |_| {
        let listener = TcpListener::bind(LOOPBACK)?;
        let address = listener.local_addr()?;
        thread::spawn(move || serve(listener, workload).expect("the server failed"));
        Ok(Round::listening(address))
    }))
}

fn serve(mut listener: TcpListener, workload: Workload) -> Result<()> {
    let mut poll = Poll::new()?;
    poll.registry()
        .register(&mut listener, LISTENER, Interest::READABLE)?;
    let mut connections: Vec<(TcpStream, Responder)> = Vec::new();
    let mut events = Events::with_capacity(1024);
    loop {
        match poll.poll(&mut events, None) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            polled => polled?,
        }
        for event in &events {
            if let Some((stream, responder)) = connections.get_mut(event.token().0) {
                // With one small request at a time, a read drains the socket and a write fits.
                if let Ok(count) = stream.read(responder.space()) {
                    stream.write_all(responder.answer(count))?;
                }
                continue;
            }
            while let Ok((mut stream, _)) = listener.accept() {
                stream.set_nodelay(true)?;
                let token = Token(connections.len());
                poll.registry()
                    .register(&mut stream, token, Interest::READABLE)?;
                connections.push((stream, Responder::new(workload)));
            }
        }
    }
}
