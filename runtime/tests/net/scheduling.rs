//! Sockets among busy carriers, and across runtimes.

use std::io::Write;
use std::thread;

use pirn::inspect::{State, WaitReason};
use pirn::net::UdpSocket;
use pirn_test_support::runtime::{Flag, MODES, PATIENCE, eventually, in_each_mode};

use crate::{ANY_PORT, Stream, blocked, finish, flood, read_byte, tcp_pair};

#[test]
fn a_waiting_thread_says_what_for() {
    in_each_mode(1, |runtime, _| {
        let (stream, _peer) = tcp_pair();
        let (reader, writer) = (stream.share(), stream.share());
        let reader = runtime.spawn(move || read_byte(reader).map(drop));
        let writer = runtime.spawn(move || flood(writer));
        for (thread, reason) in [(reader, WaitReason::Read), (writer, WaitReason::Write)] {
            let timed = false;
            let state = || runtime.inspector().status(thread.thread()).state;
            eventually(|| state() == State::Waiting { reason, timed });
            thread.cancel();
            finish(thread).unwrap_err();
        }
    });
}

/// A socket wakes a thread that goes on to spin. Another thread then waits, on a new socket or on
/// that same one.
#[test]
fn sockets_fire_while_another_carrier_spins() {
    // With one run stack, the spinner may hold the very stack that the reader needs.
    let modes = MODES.into_iter().filter(|mode| mode.run_stacks != Some(1));
    for (mode, same_socket) in modes.flat_map(|mode| [(mode, false), (mode, true)]) {
        let runtime = mode.runtime(2);
        let (spinning, served) = (Flag::default(), Flag::default());
        let (reader, mut writer) = tcp_pair();
        let (first, announce, until) = (reader.share(), spinning.clone(), served.clone());
        let spinner = blocked(&runtime, move || {
            read_byte(first).unwrap();
            announce.raise();
            until.spin_until_raised();
        });
        writer.write_all(&[0]).unwrap();
        spinning.spin_until_raised();

        let (reader, mut writer) = if same_socket {
            (reader, writer)
        } else {
            tcp_pair()
        };
        let reader = blocked(&runtime, move || read_byte(reader).map(|_| served.raise()));
        writer.write_all(&[0]).unwrap();
        finish(reader).unwrap();
        finish(spinner);
    }
}

#[test]
fn sockets_fire_on_a_carrier_that_is_never_idle() {
    type Busy = fn(&UdpSocket);
    let yields: Busy = |_| pirn::yield_now();
    let never_waits: Busy = |own| {
        own.send(&[0]).unwrap();
        own.recv(&mut [0]).unwrap();
    };
    for busy in [yields, never_waits] {
        in_each_mode(1, |runtime, _| {
            let (reader, mut writer) = tcp_pair();
            let (started, served) = (Flag::default(), Flag::default());
            let (announce, until) = (started.clone(), served.clone());
            let reader = blocked(runtime, move || read_byte(reader).map(|_| served.raise()));
            let hog = runtime.spawn(move || {
                let own = UdpSocket::bind(ANY_PORT).unwrap();
                own.connect(own.local_addr().unwrap()).unwrap();
                announce.raise();
                while !until.is_raised() {
                    busy(&own);
                }
            });
            started.spin_until_raised();
            writer.write_all(&[0]).unwrap();
            finish(reader).unwrap();
            finish(hog);
        });
    }
}

#[test]
fn a_socket_outlives_its_runtimes() {
    let (reader, mut writer) = tcp_pair();
    for (serial, mode) in (0..).zip(MODES) {
        let (runtime, share) = (mode.runtime(2), reader.share());
        let thread = blocked(&runtime, move || read_byte(share));
        writer.write_all(&[serial]).unwrap();
        assert_eq!(finish(thread).unwrap(), serial);
        runtime.shutdown(PATIENCE).unwrap();

        let inspector = pirn::Handle::current().inspector();
        let (found, handed) = pirn::channel::bounded(1);
        thread::scope(|scope| {
            let os_thread = scope.spawn(|| (found.send(pirn::current()), read_byte(&reader)).1);
            let thread = handed.recv().unwrap();
            eventually(|| matches!(inspector.status(&thread).state, State::Waiting { .. }));
            writer.write_all(&[serial]).unwrap();
            assert_eq!(os_thread.join().unwrap().unwrap(), serial);
        });
    }
}

#[test]
fn a_wait_survives_the_end_of_another_runtime_that_used_the_socket() {
    in_each_mode(2, |runtime, mode| {
        for other_waits_first in [true, false] {
            let other = mode.runtime(1);
            let (reader, mut writer) = tcp_pair();
            let wait_on = |runtime| {
                let share = reader.share();
                blocked(runtime, move || read_byte(share))
            };
            let (cancelled, survivor) = if other_waits_first {
                (wait_on(&other), wait_on(runtime))
            } else {
                let survivor = wait_on(runtime);
                (wait_on(&other), survivor)
            };
            other.shutdown(PATIENCE).unwrap();
            finish(cancelled).unwrap_err();
            writer.write_all(&[7]).unwrap();
            assert_eq!(finish(survivor).unwrap(), 7);
        }
    });
}

#[test]
fn many_connections_take_turns() {
    in_each_mode(2, |runtime, _| {
        let count_on = |mut stream: pirn::net::TcpStream, first: u8| {
            runtime.spawn(move || {
                for expected in (first..200).step_by(2) {
                    assert_eq!(read_byte(&stream).unwrap(), expected);
                    stream.write_all(&[expected + 1]).unwrap();
                }
                stream
            })
        };
        let start = |_| {
            let (mut one, other) = tcp_pair();
            one.write_all(&[0]).unwrap();
            [count_on(other, 0), count_on(one, 1)]
        };
        let threads: Vec<_> = (0..50).flat_map(start).collect();
        let _open: Vec<_> = threads.into_iter().map(finish).collect();
    });
}
