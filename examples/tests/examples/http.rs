//! The server's handling of HTTP, of bad clients and of a shutdown.

use std::time::Duration;

use pirn::net::{SocketAddr, TcpListener, TcpStream};
use pirn::{JoinHandle, Runtime};
use pirn_examples::http::{Limits, Request, Response, serve};
use pirn_test_support::runtime::{PATIENCE, eventually};

use crate::client::{Client, get, post};

const SHORT: Duration = Duration::from_millis(50);

struct Server {
    address: SocketAddr,
    thread: JoinHandle<()>,
    runtime: Runtime,
}

impl Server {
    fn start(limits: Limits) -> Self {
        let runtime = Runtime::builder().carriers(2).build().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self {
            address: listener.local_addr().unwrap(),
            thread: runtime.spawn(move || serve(listener, limits, handle)),
            runtime,
        }
    }

    fn client(&self) -> Client {
        Client::connect(self.address)
    }
}

fn handle(request: &Request<'_>) -> Response {
    match request.path {
        "/panic" => panic!("as asked"),
        "/large" => Response::text("x".repeat(32 << 20)),
        path => Response::text(format!("{path} {}", str::from_utf8(request.body).unwrap())),
    }
}

#[test]
fn answers_pipelined_requests_in_order_however_they_are_cut() {
    let server = Server::start(Limits::default());
    let mut client = server.client();
    let requests: String = (0..100).map(|n| post(&format!("/{n}"), "body")).collect();
    for piece in [requests.len(), 1000, 7] {
        for bytes in requests.as_bytes().chunks(piece) {
            client.send(str::from_utf8(bytes).unwrap());
        }
        (0..100).for_each(|n| assert_eq!(client.expect(200), format!("/{n} body")));
    }
}

#[test]
fn closes_only_when_the_client_wants() {
    let server = Server::start(Limits::default());
    for (rest, stays) in [
        ("HTTP/1.1", true),
        ("HTTP/1.1\r\nConnection: TE, Close", false),
        ("HTTP/1.0", false),
        ("HTTP/1.0\r\nconnection: keep-alive", true),
    ] {
        let mut client = server.client();
        client.send(&format!("GET / {rest}\r\n\r\n")).expect(200);
        if stays {
            client.send(&get("/")).expect(200);
        } else {
            client.expect_end();
        }
    }
}

#[test]
fn a_connection_goes_on_after_head_continue_and_a_panic() {
    let server = Server::start(Limits::default());
    let mut client = server.client();
    assert_eq!(client.send("HEAD /a HTTP/1.1\r\n\r\n").head(), (200, 3));
    client.send("PUT /b HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    client.expect(100);
    assert_eq!(client.send("ok").expect(200), "/b ok");
    client.send(&get("/panic")).expect(500);
    assert_eq!(client.send(&get("/c")).expect(200), "/c ");
}

#[test]
fn refuses_bad_requests() {
    let server = Server::start(Limits::default());
    let with = |headers: &str| format!("POST / HTTP/1.1\r\n{headers}\r\n");
    for (request, status) in [
        ("not http\r\n\r\n".to_owned(), 400),
        (with("Content-Length: +1\r\n"), 400),
        (with("Content-Length: 1\r\nContent-Length: 2\r\n"), 400),
        (with("Transfer-Encoding: chunked\r\n"), 411),
        (with(&format!("Content-Length: {}\r\n", usize::MAX)), 413),
        (post("/", &"x".repeat(70_000)), 413),
        (get(&"/".repeat(70_000)), 431),
        (with(&"A: b\r\n".repeat(100)), 431),
    ] {
        let mut client = server.client();
        client.send(&request).expect(status);
        client.expect_end();
    }
}

#[test]
fn drops_an_idle_client() {
    let server = Server::start(Limits {
        idle_time: SHORT,
        ..Limits::default()
    });
    server.client().expect_end();
}

#[test]
fn drops_a_client_that_stalls() {
    let server = Server::start(Limits {
        transfer_time: SHORT,
        ..Limits::default()
    });
    server.client().send("GET / HT").expect(408);

    let mut never_reads = server.client();
    never_reads.send(&get("/large")).head();
    eventually(|| server.runtime.inspector().threads().len() == 1);
}

#[test]
fn a_shutdown_closes_idle_connections_and_finishes_requests() {
    let server = Server::start(Limits::default());
    let (mut idle, mut busy) = (server.client(), server.client());
    idle.send(&get("/")).expect(200);
    busy.send("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n");
    busy.expect(100);

    server.thread.cancel();
    idle.expect_end();
    eventually(|| TcpStream::connect(server.address).is_err());
    assert!(!server.thread.is_finished());
    assert_eq!(busy.send("late").expect(200), "/ late");
    busy.expect_end();
    assert!(server.thread.wait_for(PATIENCE));
}
