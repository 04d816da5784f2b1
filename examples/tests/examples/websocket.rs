//! A blocking library that knows nothing of pirn, over `pirn::net`.

use pirn::net::{SocketAddr, TcpListener, TcpStream};
use pirn_test_support::runtime::in_each_mode;
use tungstenite::{Error, Message};

const CLIENTS: usize = 20;

fn echo(stream: TcpStream) -> usize {
    let mut socket = tungstenite::accept(stream).unwrap();
    let mut echoed = 0;
    loop {
        match socket.read() {
            Ok(message @ (Message::Text(_) | Message::Binary(_))) => {
                socket.send(message).unwrap();
                echoed += 1;
            }
            Ok(_) => {}
            Err(Error::ConnectionClosed) => return echoed,
            Err(error) => panic!("{error}"),
        }
    }
}

fn talk(address: SocketAddr, number: usize) {
    let stream = TcpStream::connect(address).unwrap();
    let (mut socket, _) = tungstenite::client(format!("ws://{address}/"), stream).unwrap();
    let large = Message::binary(vec![number as u8; 200_000]);
    for message in [Message::text(format!("from {number}")), large] {
        socket.send(message.clone()).unwrap();
        assert!(socket.read().unwrap() == message);
    }
    socket.send(Message::Ping("there?".into())).unwrap();
    assert_eq!(socket.read().unwrap(), Message::Pong("there?".into()));
    socket.close(None).unwrap();
    assert_eq!(socket.read().unwrap(), Message::Close(None));
    assert!(matches!(socket.read(), Err(Error::ConnectionClosed)));
}

/// On one carrier, both ends get anywhere only if each of tungstenite's waits parks. That also keeps
/// its thread-local random numbers within the contract of `migrate`.
#[test]
fn tungstenite_runs_unmodified() {
    in_each_mode(1, |runtime, _| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let connect = |number| runtime.spawn(move || talk(address, number));
        let clients: Vec<_> = (0..CLIENTS).map(connect).collect();
        let streams = listener.incoming().take(CLIENTS).map(Result::unwrap);
        let servers: Vec<_> = streams.map(|it| runtime.spawn(|| echo(it))).collect();
        clients.into_iter().for_each(|it| it.join().unwrap());
        for server in servers {
            assert_eq!(server.join().unwrap(), 2);
        }
    });
}
