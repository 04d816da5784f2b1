//! What the servers and the load generator say to each other.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};

use crate::workload::Workload;

/// Where every server listens. The kernel picks the port.
pub(crate) const LOOPBACK: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0));

const BUFFER_BYTES: usize = 1024;

const ECHO_MESSAGE: &[u8; 64] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/";

const HTTP_REQUEST: &[u8] = b"GET /hello HTTP/1.1\r\nHost: localhost\r\nUser-Agent: pirn-bench\r\n\
    Accept: text/plain\r\nConnection: keep-alive\r\n\r\n";

const HTTP_RESPONSE: &[u8] =
    b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n\r\nHello, world!";

/// A request, and the answer that it must get.
pub(crate) fn exchange(workload: Workload) -> (&'static [u8], &'static [u8]) {
    match workload {
        Workload::Http => (HTTP_REQUEST, HTTP_RESPONSE),
        _ => (ECHO_MESSAGE, ECHO_MESSAGE),
    }
}

/// A server's side of one connection, apart from the reading and writing.
pub(crate) struct Responder {
    is_http: bool,
    filled: usize,
    buffer: [u8; BUFFER_BYTES],
}

impl Responder {
    pub(crate) fn new(workload: Workload) -> Self {
        Self {
            is_http: workload == Workload::Http,
            filled: 0,
            buffer: [0; BUFFER_BYTES],
        }
    }

    /// Where the next read goes.
    pub(crate) fn space(&mut self) -> &mut [u8] {
        &mut self.buffer[self.filled..]
    }

    /// What to write after reading `count` bytes, which is nothing until a request is whole.
    pub(crate) fn answer(&mut self, count: usize) -> &[u8] {
        if !self.is_http {
            return &self.buffer[..count];
        }
        self.filled += count;
        if !is_whole_get(&self.buffer[..self.filled]) {
            return &[];
        }
        self.filled = 0;
        HTTP_RESPONSE
    }
}

/// Checks the method, and walks the lines as far as the empty one.
fn is_whole_get(request: &[u8]) -> bool {
    let mut line_start = 0;
    for (i, &byte) in request.iter().enumerate() {
        if byte == b'\n' {
            if i - line_start == 1 {
                return request.starts_with(b"GET ");
            }
            line_start = i + 1;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_a_request_once_however_it_is_split() {
        let mut responder = Responder::new(Workload::Http);
        for split in 1..HTTP_REQUEST.len() {
            let (first, rest) = HTTP_REQUEST.split_at(split);
            for (part, answer) in [(first, &[][..]), (rest, HTTP_RESPONSE)] {
                responder.space()[..part.len()].copy_from_slice(part);
                assert_eq!(responder.answer(part.len()), answer, "{split}");
            }
        }
    }
}
