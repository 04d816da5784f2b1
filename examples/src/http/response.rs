//! Responses, and their bytes.

use std::io::{self, Write};
use std::time::SystemTime;

use http::StatusCode;
use httpdate::HttpDate;

/// What a handler answers.
#[derive(Clone, Debug)]
pub struct Response {
    status: StatusCode,
    content_type: &'static str,
    body: Vec<u8>,
}

impl Response {
    /// A `200 OK` of the given media type.
    pub fn ok(content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status: StatusCode::OK,
            content_type,
            body: body.into(),
        }
    }

    /// A `200 OK` of plain text.
    pub fn text(body: impl Into<String>) -> Self {
        Self::ok("text/plain; charset=utf-8", body.into())
    }

    /// A failure, whose body names it.
    pub fn error(status: StatusCode) -> Self {
        Self {
            status,
            ..Self::text(format!("{status}\n"))
        }
    }

    pub(super) fn write_head(&self, output: &mut impl Write, keep_alive: bool) -> io::Result<()> {
        write!(
            output,
            "HTTP/1.1 {}\r\nDate: {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n\
             Connection: {}\r\n\r\n",
            self.status,
            HttpDate::from(SystemTime::now()),
            self.content_type,
            self.body.len(),
            if keep_alive { "keep-alive" } else { "close" },
        )
    }

    pub(super) fn body(&self) -> &[u8] {
        &self.body
    }
}
