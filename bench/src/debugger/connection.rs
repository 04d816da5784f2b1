//! JDWP's packets.

use std::collections::VecDeque;
use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use anyhow::{Context, Result, ensure};

use crate::process::ROUND_LIMIT;

const HANDSHAKE: &[u8; 14] = b"JDWP-Handshake";
const HEADER_BYTES: usize = 11;
const REPLY_FLAG: u8 = 0x80;

/// A command set, and a command in it.
pub(super) type Command = [u8; 2];

/// Of an object, a class, a method or a frame, as the JDK's agent makes them.
pub(super) type Id = [u8; 8];

pub(super) struct Connection {
    stream: BufReader<TcpStream>,
    /// Those that came while a reply was awaited.
    events: VecDeque<Data>,
}

impl Connection {
    pub(super) fn accept(listener: &TcpListener) -> Result<Self> {
        let (mut stream, _) = listener.accept()?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(ROUND_LIMIT))?;
        stream.set_write_timeout(Some(ROUND_LIMIT))?;
        stream.write_all(HANDSHAKE)?;
        let mut answer = [0; HANDSHAKE.len()];
        stream.read_exact(&mut answer)?;
        ensure!(&answer == HANDSHAKE, "the peer does not speak JDWP");
        Ok(Self {
            stream: BufReader::new(stream),
            events: VecDeque::new(),
        })
    }

    pub(super) fn ask(&mut self, command: Command, fields: &[&[u8]]) -> Result<Data> {
        self.send(&packet(command, fields))?;
        self.reply()
    }

    pub(super) fn send(&mut self, packets: &[u8]) -> Result<()> {
        Ok(self.stream.get_mut().write_all(packets)?)
    }

    pub(super) fn reply(&mut self) -> Result<Data> {
        loop {
            if let Some(reply) = self.receive()? {
                return Ok(reply);
            }
        }
    }

    /// No reply may be due.
    pub(super) fn event(&mut self) -> Result<Data> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            ensure!(self.receive()?.is_none(), "a JDWP reply came unasked");
        }
    }

    /// Returns a reply, and keeps an event.
    fn receive(&mut self) -> Result<Option<Data>> {
        let mut header = [0; HEADER_BYTES];
        self.stream.read_exact(&mut header)?;
        let [length @ .., _, _, _, _, flags, high, low] = header;
        let mut bytes = vec![0; u32::from_be_bytes(length) as usize - HEADER_BYTES];
        self.stream.read_exact(&mut bytes)?;
        let data = Data { bytes, read: 0 };
        if flags != REPLY_FLAG {
            self.events.push_back(data);
            return Ok(None);
        }
        let error = u16::from_be_bytes([high, low]);
        ensure!(error == 0, "JDWP error {error}");
        Ok(Some(data))
    }
}

/// Replies come in order, so every packet has the id 0.
pub(super) fn packet(command: Command, fields: &[&[u8]]) -> Vec<u8> {
    let (data, id_and_flags) = (fields.concat(), [0; 5]);
    let length = (HEADER_BYTES + data.len()) as u32;
    [&length.to_be_bytes()[..], &id_and_flags, &command, &data].concat()
}

/// The fields of a reply or an event, to be read in order.
pub(super) struct Data {
    bytes: Vec<u8>,
    read: usize,
}

impl Data {
    fn slice(&mut self, length: usize) -> Result<&[u8]> {
        self.read += length;
        let field = self.bytes.get(self.read - length..self.read);
        field.context("a JDWP packet is too short")
    }

    pub(super) fn field<const BYTES: usize>(&mut self) -> Result<[u8; BYTES]> {
        Ok(self.slice(BYTES)?.try_into()?)
    }

    pub(super) fn number(&mut self) -> Result<u32> {
        self.field().map(u32::from_be_bytes)
    }

    pub(super) fn text(&mut self) -> Result<&[u8]> {
        let length = self.number()?;
        self.slice(length as usize)
    }
}
