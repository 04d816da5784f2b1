//! UDP and Unix datagrams.

use std::io::ErrorKind;
use std::{env, fs};

use pirn::net::{UdpSocket, UnixDatagram};

use crate::{ANY_PORT, blocked, everywhere, finish, kind, udp_pair, unique_name, unix_address};

#[test]
fn udp_answers_the_sender() {
    everywhere(|runtime| {
        let [client, server] = [(); 2].map(|()| UdpSocket::bind(ANY_PORT).unwrap());
        let address = server.local_addr().unwrap();
        let server = blocked(runtime, move || {
            let mut buffer = [0; 16];
            let peeked = server.peek_from(&mut buffer).unwrap();
            let (length, sender) = server.recv_from(&mut buffer).unwrap();
            assert_eq!(peeked, (length, sender));
            server.send_to(&buffer[..length], sender).unwrap()
        });
        client.send_to(b"ping", address).unwrap();
        let mut reply = [0; 4];
        assert_eq!(client.recv_from(&mut reply).unwrap(), (4, address));
        assert_eq!((&reply, finish(server)), (b"ping", 4));
    });
}

#[test]
fn short_and_empty_datagrams_hide_no_others() {
    everywhere(|runtime| {
        let (sender, receiver) = udp_pair();
        let receiver = blocked(runtime, move || {
            [(); 4].map(|()| receiver.recv(&mut [0; 4]).unwrap())
        });
        finish(runtime.spawn(move || {
            for length in [1, 0, 9, 2] {
                sender.send(&vec![0; length]).unwrap();
            }
        }));
        assert_eq!(finish(receiver), [1, 0, 4, 2]);
    });
}

/// epoll reports this as an error, and not as data.
#[test]
fn a_refused_datagram_wakes_the_receiver() {
    everywhere(|runtime| {
        let (socket, peer) = udp_pair();
        // The peer keeps its port, but takes datagrams only from itself.
        peer.connect(peer.local_addr().unwrap()).unwrap();
        let receiver = socket.try_clone().unwrap();
        let receiver = blocked(runtime, move || receiver.recv(&mut [0]));
        socket.send(b"anyone?").unwrap();
        assert_eq!(kind(finish(receiver)), ErrorKind::ConnectionRefused);
    });
}

#[test]
fn udp_options_reach_the_kernel() {
    let (socket, peer) = udp_pair();
    assert_eq!(socket.peer_addr().unwrap(), peer.local_addr().unwrap());
    socket.set_broadcast(true).unwrap();
    socket.set_multicast_loop_v4(false).unwrap();
    socket.set_multicast_ttl_v4(3).unwrap();
    assert!(socket.broadcast().unwrap());
    assert!(!socket.multicast_loop_v4().unwrap());
    assert_eq!(socket.multicast_ttl_v4().unwrap(), 3);
}

#[test]
fn unix_senders_wait_for_room_in_a_queue_that_others_have_filled() {
    everywhere(|runtime| {
        let address = unix_address();
        let receiver = UnixDatagram::bind_addr(&address).unwrap();
        let mut queued = 0;
        // A sender's own buffer may fill before the queue does.
        while let Ok(filler) = UnixDatagram::unbound()
            && filler.set_nonblocking(true).is_ok()
            && filler.send_to_addr(&[0], &address).is_ok()
        {
            queued += 1;
        }
        let [connected, unconnected] = [(); 2].map(|()| UnixDatagram::unbound().unwrap());
        connected.connect_addr(&address).unwrap();
        let senders = [
            blocked(runtime, move || connected.send(&[0; 2])),
            blocked(runtime, move || unconnected.send_to_addr(&[0; 2], &address)),
        ];
        let receive = move |_| receiver.recv(&mut [0; 2]).unwrap();
        let bytes: usize = finish(runtime.spawn(move || (0..queued + 2).map(receive).sum()));
        assert_eq!(bytes, queued + 4);
        assert_eq!(senders.map(|sender| finish(sender).unwrap()), [2, 2]);
    });
}

#[test]
fn a_unix_datagram_names_its_sender() {
    let paths = [(); 2].map(|()| env::temp_dir().join(unique_name()));
    let [one, other] = paths.each_ref().map(|it| UnixDatagram::bind(it).unwrap());
    one.send_to(b"hi", &paths[1]).unwrap();
    let (length, sender) = other.recv_from(&mut [0; 8]).unwrap();
    assert_eq!((length, sender.as_pathname()), (2, Some(&*paths[0])));
    other.connect(&paths[0]).unwrap();
    other.send(b"bye").unwrap();
    assert_eq!(one.recv(&mut [0; 8]).unwrap(), 3);
    paths.iter().for_each(|it| fs::remove_file(it).unwrap());
}
