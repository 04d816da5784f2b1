//! Other descriptors, conversions, and what the process as a whole sees of a socket.

use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Command, Stdio};
use std::{fs, net};

use pirn::net::{Fd, Shutdown, TcpListener, TcpStream, UnixDatagram, UnixStream};
use pirn_test_support::in_child_process;
use pirn_test_support::runtime::{eventually, in_each_mode};
use socket2::SockRef;

use crate::{
    ANY_PORT, SHORT, Stream, blocked, everywhere, finish, kind, pattern, read_byte, tcp_pair,
};

fn is_nonblocking(fd: &impl AsFd) -> bool {
    SockRef::from(fd).nonblocking().unwrap()
}

#[test]
fn a_child_process_is_fed_and_read_through_pipes() {
    in_each_mode(1, |runtime, _| {
        let mut command = Command::new("cat");
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut cat = command.spawn().unwrap();
        let mut input = Fd::new(cat.stdin.take().unwrap()).unwrap();
        let mut output = Fd::new(cat.stdout.take().unwrap()).unwrap();
        let writer = blocked(runtime, move || input.write_all(&pattern(1 << 20)));
        let reader = runtime.spawn(move || {
            let mut bytes = Vec::new();
            io::copy(&mut output, &mut bytes).map(|_| bytes)
        });
        assert!(finish(reader).unwrap() == pattern(1 << 20));
        finish(writer).unwrap();
        assert!(cat.wait().unwrap().success());
    });
}

#[test]
fn any_operation_can_wait_on_a_descriptor() {
    everywhere(|runtime| {
        let (one, other) = std::os::unix::net::UnixDatagram::pair().unwrap();
        let one = Fd::new(one).unwrap();
        assert!(is_nonblocking(&one));
        let receiver = blocked(runtime, move || {
            (one.read_with(|socket| socket.recv(&mut [0; 8])), one)
        });
        other.send(b"abc").unwrap();
        let (length, one) = finish(receiver);
        assert_eq!(length.unwrap(), 3);
        let one = one.into_inner().unwrap();
        assert!(!is_nonblocking(&one));

        // The reactor has let go of the descriptor, and so can take it again.
        let one = Fd::new(OwnedFd::from(one)).unwrap();
        let receiver = blocked(runtime, move || read_byte(one));
        other.send(&[7]).unwrap();
        assert_eq!(finish(receiver).unwrap(), 7);
    });
}

#[test]
fn conversions_keep_timeouts_and_the_blocking_mode() {
    let (stream, mut peer) = tcp_pair();
    stream.set_read_timeout(Some(SHORT * 2)).unwrap();
    let shared = stream.share().into_std();
    assert_eq!(kind(shared), ErrorKind::ResourceBusy);

    let stream = net::TcpStream::try_from(stream).unwrap();
    assert!(!is_nonblocking(&stream));
    assert_eq!(stream.read_timeout().unwrap(), Some(SHORT * 2));
    assert_eq!(stream.write_timeout().unwrap(), None);

    let stream = TcpStream::try_from(stream).unwrap();
    assert_eq!(kind(read_byte(&stream)), ErrorKind::TimedOut);
    stream.set_read_timeout(None).unwrap();
    peer.write_all(&[7]).unwrap();
    assert_eq!(read_byte(&stream).unwrap(), 7);
}

#[test]
fn a_nonblocking_socket_does_not_wait() {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    listener.set_nonblocking(true).unwrap();
    assert_eq!(kind(listener.accept()), ErrorKind::WouldBlock);

    let (stream, mut peer) = tcp_pair();
    stream.set_nonblocking(true).unwrap();
    assert_eq!(kind(read_byte(&stream)), ErrorKind::WouldBlock);
    peer.write_all(&[7, 8]).unwrap();
    eventually(|| read_byte(&stream).is_ok());
    stream.set_nonblocking(false).unwrap();
    assert_eq!(read_byte(&stream).unwrap(), 8);
}

#[test]
fn no_socket_raises_sigpipe() {
    fn check(mut writer: impl Write) {
        assert_eq!(kind(writer.write(b"x")), ErrorKind::BrokenPipe);
        let vectored = writer.write_vectored(&[IoSlice::new(b"x")]);
        assert_eq!(kind(vectored), ErrorKind::BrokenPipe);
    }
    in_child_process(&[], || {
        // SAFETY: the default action needs no handler. A program with a C `main` has it.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let (tcp, _peer) = tcp_pair();
        tcp.end(Shutdown::Write);
        check(tcp);
        let (unix, _) = UnixStream::pair().unwrap();
        check(&unix);
        check(Fd::new(unix.into_std().unwrap()).unwrap());
        let (datagram, _peer) = UnixDatagram::pair().unwrap();
        datagram.shutdown(Shutdown::Write).unwrap();
        assert_eq!(kind(datagram.send(b"x")), ErrorKind::BrokenPipe);
    })
    .assert_success();
}

#[test]
fn sockets_and_runtimes_leave_no_descriptor_behind() {
    let open = || fs::read_dir("/proc/self/fd").unwrap().count();
    let churn = || {
        in_each_mode(2, |runtime, _| {
            for _ in 0..10 {
                let (reader, mut writer) = tcp_pair();
                let cancelled = reader.share();
                let cancelled = blocked(runtime, move || read_byte(cancelled));
                cancelled.cancel();
                finish(cancelled).unwrap_err();
                let reader = blocked(runtime, move || read_byte(reader));
                writer.write_all(&[0]).unwrap();
                finish(reader).unwrap();
                TcpStream::connect(writer.local_addr().unwrap()).unwrap_err();
            }
        });
    };
    in_child_process(&[], || {
        // The first wait of an OS thread starts a reactor that stays.
        let (stream, _peer) = tcp_pair();
        stream.set_timeouts(Some(SHORT));
        read_byte(&stream).unwrap_err();
        let before = open();
        churn();
        assert_eq!(open(), before);
    })
    .assert_success();
}
