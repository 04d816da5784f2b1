//! An HTTP client that sends exactly the bytes that it is given.

use std::io::{BufRead, BufReader, Read, Write};

use pirn::net::{TcpStream, ToSocketAddrs};
use pirn_test_support::runtime::PATIENCE;

pub(crate) struct Client(BufReader<TcpStream>);

impl Client {
    pub(crate) fn connect(address: impl ToSocketAddrs) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::with_capacity(512, stream))
    }

    pub(crate) fn send(&mut self, text: &str) -> &mut Self {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
        self
    }

    /// The status and the content length of the next response.
    pub(crate) fn head(&mut self) -> (u16, usize) {
        let mut lines = (&mut self.0).lines().map(Result::unwrap);
        let status_line = lines.next().expect("the server hung up");
        let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let mut lengths = (headers.iter()).filter_map(|it| it.strip_prefix("Content-Length: "));
        let status = status_line.strip_prefix("HTTP/1.1 ").unwrap()[..3].parse();
        (
            status.unwrap(),
            lengths.next().unwrap_or("0").parse().unwrap(),
        )
    }

    /// The body of the next response, which must have `status`.
    #[track_caller]
    pub(crate) fn expect(&mut self, status: u16) -> String {
        let (actual, length) = self.head();
        let mut body = vec![0; length];
        self.0.read_exact(&mut body).unwrap();
        assert_eq!(actual, status);
        String::from_utf8(body).unwrap()
    }

    #[track_caller]
    pub(crate) fn expect_end(&mut self) {
        assert_eq!(self.0.fill_buf().unwrap(), b"");
    }
}

pub(crate) fn get(path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nHost: test\r\n\r\n")
}

pub(crate) fn post(path: &str, body: &str) -> String {
    let length = body.len();
    format!("POST {path} HTTP/1.1\r\nHost: test\r\nContent-Length: {length}\r\n\r\n{body}")
}
