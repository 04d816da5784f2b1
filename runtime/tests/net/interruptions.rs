//! Ending a wait early: by a shutdown, a timeout or a cancellation.

use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use pirn::net::{
    Fd, Shutdown, TcpListener, TcpStream, UdpSocket, UnixDatagram, UnixListener, UnixStream,
};
use pirn::{Cancelled, Runtime};
use pirn_test_support::runtime::{MODES, PATIENCE};
use socket2::SockRef;

use crate::{
    ANY_PORT, SHORT, Stream, blocked, everywhere, finish, flood, for_each_stream, kind, read_byte,
    tcp_pair, udp_pair, unix_address,
};

for_each_stream!(
    shutdown_ends_a_read,
    shutdown_ends_a_write,
    closing_the_peer_ends_a_write,
    timeouts_expire_and_leave_the_stream_usable,
    a_cancelled_read_takes_nothing,
);

fn shutdown_ends_a_read<S: Stream>(runtime: &Runtime) {
    for how in [Shutdown::Read, Shutdown::Both] {
        let (stream, _peer) = S::pair();
        let mut reader = stream.share();
        let reader = blocked(runtime, move || reader.read(&mut [0]));
        stream.end(how);
        assert_eq!(finish(reader).unwrap(), 0);
    }
}

fn shutdown_ends_a_write<S: Stream>(runtime: &Runtime) {
    for how in [Shutdown::Write, Shutdown::Both] {
        let (stream, _peer) = S::pair();
        let writer = stream.share();
        let writer = blocked(runtime, move || flood(writer));
        stream.end(how);
        assert_eq!(kind(finish(writer)), ErrorKind::BrokenPipe);
    }
}

fn closing_the_peer_ends_a_write<S: Stream>(runtime: &Runtime) {
    let (writer, peer) = S::pair();
    let writer = blocked(runtime, move || flood(writer));
    drop(peer);
    let kind = kind(finish(writer));
    let disconnects = [ErrorKind::BrokenPipe, ErrorKind::ConnectionReset];
    assert!(disconnects.contains(&kind), "{kind}");
}

#[test]
fn shutdown_ends_an_accept() {
    macro_rules! check {
        ($runtime:expr, $listener:expr) => {
            let listener = $listener.unwrap();
            let acceptors = [(); 3].map(|()| {
                let listener = listener.try_clone().unwrap();
                blocked($runtime, move || listener.accept())
            });
            listener.shutdown().unwrap();
            for outcome in acceptors.map(finish).into_iter().chain([listener.accept()]) {
                assert_eq!(kind(outcome), ErrorKind::InvalidInput);
            }
        };
    }
    everywhere(|runtime| {
        check!(runtime, TcpListener::bind(ANY_PORT));
        check!(runtime, UnixListener::bind_addr(&unix_address()));
    });
}

#[test]
fn shutdown_ends_the_waits_of_a_unix_datagram_socket() {
    everywhere(|runtime| {
        let (socket, _peer) = UnixDatagram::pair().unwrap();
        let [receiver, sender] = [(); 2].map(|()| socket.try_clone().unwrap());
        let receiver = blocked(runtime, move || receiver.recv_from(&mut [0]));
        let sender = blocked(runtime, move || until_it_fails(|| sender.send(&[0; 4096])));
        socket.shutdown(Shutdown::Both).unwrap();
        assert_eq!(finish(receiver).unwrap().0, 0);
        assert_eq!(kind(finish(sender)), ErrorKind::BrokenPipe);
        assert_eq!(socket.recv(&mut [0]).unwrap(), 0);
    });
}

fn until_it_fails<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<()> {
    loop {
        call()?;
    }
}

#[track_caller]
fn assert_times_out<T>(call: impl FnOnce() -> io::Result<T>) {
    let start = Instant::now();
    assert_eq!(kind(call().map(drop)), ErrorKind::TimedOut);
    assert!(start.elapsed() >= SHORT);
}

fn timeouts_expire_and_leave_the_stream_usable<S: Stream>(runtime: &Runtime) {
    let check = || {
        let (mut stream, mut peer) = S::pair();
        stream.share().set_timeouts(Some(SHORT));
        assert_times_out(|| read_byte(&mut stream));
        assert_times_out(|| stream.look(&mut [0]));
        assert_times_out(|| flood(&mut stream));
        stream.set_timeouts(Some(Duration::MAX));
        let reader = pirn::spawn(move || read_byte(stream).unwrap());
        pirn::yield_now();
        peer.write_all(&[7]).unwrap();
        assert_eq!(finish(reader), 7);
    };
    finish(runtime.spawn(check));
    check();
}

/// A listener whose backlog is full, so that the kernel ignores the next handshake.
fn deaf_listener() -> (TcpListener, TcpStream) {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    SockRef::from(&listener).listen(0).unwrap();
    let queued = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (listener, queued)
}

/// An address whose owner never receives.
fn deaf_datagram_socket() -> (UnixDatagram, std::os::unix::net::SocketAddr) {
    let address = unix_address();
    (UnixDatagram::bind_addr(&address).unwrap(), address)
}

#[test]
fn connects_and_datagrams_time_out() {
    everywhere(|runtime| {
        finish(runtime.spawn(|| {
            let (listener, _queued) = deaf_listener();
            let address = listener.local_addr().unwrap();
            assert_times_out(|| TcpStream::connect_timeout(&address, SHORT));

            let udp = UdpSocket::bind(ANY_PORT).unwrap();
            udp.set_read_timeout(Some(SHORT)).unwrap();
            assert_times_out(|| udp.recv_from(&mut [0]));

            let (_deaf, address) = deaf_datagram_socket();
            let sender = UnixDatagram::unbound().unwrap();
            sender.set_write_timeout(Some(SHORT)).unwrap();
            assert_times_out(|| until_it_fails(|| sender.send_to_addr(&[0], &address)));
        }));
    });
}

#[test]
fn a_zero_timeout_is_refused() {
    let (stream, _peer) = tcp_pair();
    stream.set_read_timeout(Some(SHORT)).unwrap();
    let outcomes = [
        stream.set_read_timeout(Some(Duration::ZERO)),
        stream.set_write_timeout(Some(Duration::ZERO)),
        TcpStream::connect_timeout(&stream.local_addr().unwrap(), Duration::ZERO).map(drop),
    ];
    assert_eq!(outcomes.map(kind), [ErrorKind::InvalidInput; 3]);
    assert_eq!(stream.read_timeout().unwrap(), Some(SHORT));
}

type Wait = Box<dyn FnOnce() -> io::Result<()> + Send>;

/// Every kind of call that waits, each set up so that it would wait for ever.
fn endless_waits() -> Vec<(&'static str, Wait)> {
    fn on<S: Send + 'static, T: 'static>(sockets: S, call: fn(&S) -> io::Result<T>) -> Wait {
        Box::new(move || call(&sockets).map(drop))
    }
    let full = UnixListener::bind_addr(&unix_address()).unwrap();
    SockRef::from(&full).listen(0).unwrap();
    let (reader, writer) = io::pipe().unwrap();
    let unix_pair = || UnixStream::pair().unwrap();
    let datagram_pair = || UnixDatagram::pair().unwrap();
    let tcp_listener = TcpListener::bind(ANY_PORT).unwrap();
    let unix_listener = UnixListener::bind_addr(&unix_address()).unwrap();
    let tcp_connect = on(deaf_listener(), |it| TcpStream::connect(it.0.local_addr()?));
    let unix_connect = on(full, |it| {
        until_it_fails(|| UnixStream::connect_addr(&it.local_addr()?))
    });
    let send = on(datagram_pair(), |it| {
        until_it_fails(|| it.0.send(&[0; 999]))
    });
    let send_to = on(deaf_datagram_socket(), |it| {
        until_it_fails(|| UnixDatagram::unbound()?.send_to_addr(&[0], &it.1))
    });
    let pipe = (Fd::new(reader).unwrap(), writer);
    vec![
        ("TCP accept", on(tcp_listener, TcpListener::accept)),
        ("TCP connect", tcp_connect),
        ("TCP read", on(tcp_pair(), |it| read_byte(&it.0))),
        ("TCP peek", on(tcp_pair(), |it| it.0.peek(&mut [0]))),
        ("TCP write", on(tcp_pair(), |it| flood(&it.0))),
        ("UDP recv", on(udp_pair(), |it| it.0.recv(&mut [0]))),
        ("UDP peek", on(udp_pair(), |it| it.0.peek_from(&mut [0]))),
        ("Unix accept", on(unix_listener, UnixListener::accept)),
        ("Unix connect", unix_connect),
        ("Unix read", on(unix_pair(), |it| read_byte(&it.0))),
        ("Unix write", on(unix_pair(), |it| flood(&it.0))),
        ("Unix recv", on(datagram_pair(), |it| it.0.recv(&mut [0]))),
        ("Unix send", send),
        ("Unix send_to", send_to),
        ("pipe read", on(pipe, |it| read_byte(&it.0))),
    ]
}

#[track_caller]
fn assert_cancelled<T>(what: &str, outcome: io::Result<T>) {
    let error = outcome.map(drop).expect_err(what);
    assert!(Cancelled::is(&error), "{what}: {error}");
    assert_eq!(error.kind(), ErrorKind::Other, "{what}");
}

#[test]
fn cancellation_ends_every_wait() {
    everywhere(|runtime| {
        for (what, wait) in endless_waits() {
            let thread = blocked(runtime, wait);
            thread.cancel();
            assert_cancelled(what, finish(thread));
        }
    });
}

#[test]
fn a_cancelled_thread_starts_no_wait() {
    everywhere(|runtime| {
        let waits = endless_waits();
        finish(runtime.spawn(|| {
            pirn::current().cancel();
            for (what, wait) in waits {
                assert_cancelled(what, wait());
            }
            assert_cancelled("look-up", TcpListener::bind("localhost:0"));
        }));
    });
}

#[test]
fn shutting_the_runtime_down_ends_every_wait() {
    for mode in MODES {
        let runtime = mode.runtime(2);
        let start = |(what, wait)| (what, blocked(&runtime, wait));
        let threads: Vec<_> = endless_waits().into_iter().map(start).collect();
        runtime.shutdown(PATIENCE).unwrap();
        for (what, thread) in threads {
            assert_cancelled(what, finish(thread));
        }
    }
}

fn a_cancelled_read_takes_nothing<S: Stream>(runtime: &Runtime) {
    let (mut writer, mut reader) = S::pair();
    writer.write_all(&[7]).unwrap();
    let byte = finish(runtime.spawn(move || {
        pirn::current().cancel();
        assert_cancelled("read", read_byte(&mut reader));
        pirn::uncancellable(|| read_byte(reader))
    }));
    assert_eq!(byte.unwrap(), 7);
}
