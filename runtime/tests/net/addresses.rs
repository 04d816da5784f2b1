//! Literal addresses and names.

use std::io::ErrorKind;

use pirn::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use pirn_test_support::runtime::in_each_mode;

use crate::{ANY_PORT, everywhere, finish, kind, tcp_pair};

fn resolve(addresses: impl ToSocketAddrs) -> Vec<SocketAddr> {
    addresses.to_socket_addrs().unwrap().collect()
}

#[test]
fn a_name_resolves_as_in_std() {
    let check = || {
        let expected = std::net::ToSocketAddrs::to_socket_addrs("localhost:80").unwrap();
        let expected: Vec<_> = expected.collect();
        assert_eq!(resolve("localhost:80"), expected);
        assert_eq!(resolve(("localhost".to_owned(), 80)), expected);
        assert_eq!(kind("localhost".to_socket_addrs()), ErrorKind::InvalidInput);
    };
    check();
    everywhere(|runtime| finish(runtime.spawn(check)));
}

#[test]
fn only_a_name_leaves_the_carrier() {
    in_each_mode(1, |runtime, _| {
        let handle = runtime.handle();
        finish(runtime.spawn(move || {
            let spawned = || handle.stats().carriers[0].spawned;
            let expected: SocketAddr = "[::1]:80".parse().unwrap();
            assert_eq!(resolve("[::1]:80"), [expected]);
            assert_eq!(resolve(("::1", 80)), [expected]);
            assert_eq!(resolve((expected.ip(), 80)), [expected]);
            assert_eq!(spawned(), 0);
            resolve("localhost:80");
            assert_eq!(spawned(), 1);
        }));
    });
}

#[test]
fn connect_tries_each_address() {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let (not_listening, _peer) = tcp_pair();
    let addresses = [not_listening.local_addr(), listener.local_addr()].map(Result::unwrap);
    let stream = TcpStream::connect(&addresses[..]).unwrap();
    assert_eq!(stream.peer_addr().unwrap(), addresses[1]);
    let none = TcpStream::connect(&addresses[..0]);
    assert_eq!(kind(none), ErrorKind::InvalidInput);
}
