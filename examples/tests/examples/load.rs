//! The server program under load.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use pirn::Runtime;
use pirn::net::SocketAddr;
use pirn_test_support::runtime::{Flag, eventually};

use crate::client::{Client, get, post};

const CONNECTIONS: usize = 10_000;
const DUMPS: usize = 3;

/// Kills the server if the test fails before it has stopped.
struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn holds_ten_thousand_connections_and_is_dumped_under_load() {
    let needed = CONNECTIONS as u64 + 500;
    let allowed = rlimit::increase_nofile_limit(needed).unwrap();
    assert!(allowed >= needed, "raise `ulimit -Hn` to {needed}");

    let mut command = Command::new(env!("CARGO_BIN_EXE_http-server"));
    let command = command.arg("127.0.0.1:0").stdout(Stdio::piped());
    let mut server = KillOnDrop(command.spawn().unwrap());
    let mut output = BufReader::new(server.0.stdout.take().unwrap());
    let banner = (&mut output).lines().next().unwrap().unwrap();
    let address = banner.strip_prefix("listening on http://").unwrap();

    let runtime = Runtime::builder().build().unwrap();
    let mut clients = runtime.run(|| dump_under_load(address.parse().unwrap()));

    // SAFETY: the call only signals our own child, which has not been reaped.
    unsafe { libc::kill(server.0.id() as libc::pid_t, libc::SIGTERM) };
    clients.iter_mut().for_each(Client::expect_end);
    assert_eq!(io::read_to_string(output).unwrap(), "stopped\n");
    assert!(server.0.wait().unwrap().success());
}

/// Gives the connections back, idle. Any failed request panics.
fn dump_under_load(address: SocketAddr) -> Vec<Client> {
    let (served, stop) = (AtomicUsize::new(0), Flag::default());
    let echo = |client: &mut Client| {
        let body = served.fetch_add(1, Relaxed).to_string();
        assert_eq!(client.send(&post("/echo", &body)).expect(200), body);
    };
    // One by one, so that no backlog overflows.
    let connect = |_| {
        let mut client = Client::connect(address);
        echo(&mut client);
        client
    };
    let mut clients: Vec<_> = (0..CONNECTIONS).map(connect).collect();

    pirn::scope(|scope| {
        for client in &mut clients {
            scope.spawn(|| {
                while !stop.is_raised() {
                    echo(client);
                }
            });
        }
        let dumper = scope.spawn(|| {
            let mut client = Client::connect(address);
            for _ in 0..DUMPS {
                let before = served.load(Relaxed);
                check_dump(&client.send(&get("/dump.json")).expect(200));
                eventually(|| served.load(Relaxed) >= before + CONNECTIONS);
            }
            let text = client.send(&get("/dump")).expect(200);
            assert!(text.contains("http/connection.rs"), "{text}");
        });
        let outcome = dumper.join();
        stop.raise();
        outcome.unwrap();
    });
    clients
}

fn check_dump(json: &str) {
    let dump: serde_json::Value = serde_json::from_str(json).unwrap();
    // The connections' threads, the dump's own, and the one that accepts.
    assert_eq!(dump["threads"].as_array().unwrap().len(), CONNECTIONS + 2);
}
