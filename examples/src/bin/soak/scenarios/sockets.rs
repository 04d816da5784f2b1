//! Streams whose reader and writer may stop at any byte.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pirn::Cancelled;
use pirn::net::{Shutdown, TcpListener, TcpStream, UnixStream};
use socket2::SockRef;

use crate::chaos::{Crew, Dice};

const BUFFER_BYTES: usize = 4096;

pub(super) fn tcp(dice: &mut Dice) {
    let connect = |dice: &mut Dice| -> io::Result<(TcpStream, TcpStream)> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let address = listener.local_addr()?;
        let acceptor = pirn::spawn(move || listener.accept());
        dice.dawdle();
        let writer = TcpStream::connect(address)?;
        let (reader, _) = acceptor.join().expect("it never panics")?;
        // Ending with a reset keeps millions of connections from filling the port range.
        SockRef::from(&reader).set_linger(Some(Duration::ZERO))?;
        writer.set_nodelay(true)?;
        reader.set_read_timeout(dice.one_in(2).then(|| dice.moment()))?;
        Ok((writer, reader))
    };
    let (writer, reader) = connect(dice).expect("loopback works");
    transfer(dice, writer, reader);
}

pub(super) fn unix(dice: &mut Dice) {
    let (writer, reader) = UnixStream::pair().expect("there are descriptors");
    let timeout = dice.one_in(2).then(|| dice.moment());
    writer.set_write_timeout(timeout).expect("it is not zero");
    let small = SockRef::from(&writer).set_send_buffer_size(BUFFER_BYTES);
    small.expect("any size is allowed");
    transfer(dice, writer, reader);
}

/// One end of a stream, and how many bytes have passed it.
struct End<S> {
    stream: S,
    position: AtomicUsize,
}

fn byte_at(position: usize) -> u8 {
    (position % 251) as u8
}

impl<S> End<S>
where
    for<'a> &'a S: Read + Write,
{
    /// Returns at the end of the stream, or when cancelled.
    fn read_all(&self, mut between: impl FnMut()) {
        let mut buffer = [0; BUFFER_BYTES];
        while let Some(count @ 1..) = patiently(|| (&self.stream).read(&mut buffer)) {
            let start = self.position.fetch_add(count, Relaxed);
            let expected = (start..start + count).map(byte_at);
            assert!(expected.eq(buffer[..count].iter().copied()), "wrong bytes");
            between();
        }
    }

    fn write_some(&self, dice: &mut Dice) -> Option<()> {
        let (start, length) = (self.position.load(Relaxed), 1 + dice.below(BUFFER_BYTES));
        let bytes: Vec<u8> = (start..start + length).map(byte_at).collect();
        let count = patiently(|| (&self.stream).write(&bytes))?;
        self.position.fetch_add(count, Relaxed);
        Some(())
    }
}

/// Repeats `call` while it times out, and gives `None` if it is cancelled.
fn patiently(mut call: impl FnMut() -> io::Result<usize>) -> Option<usize> {
    loop {
        match call() {
            Ok(count) => return Some(count),
            Err(error) if error.kind() == ErrorKind::TimedOut => {}
            Err(error) if Cancelled::is(&error) => return None,
            Err(error) => panic!("a transfer failed: {error}"),
        }
    }
}

fn transfer<S: AsFd + Send + Sync + 'static>(dice: &mut Dice, writer: S, reader: S)
where
    for<'a> &'a S: Read + Write,
{
    let [writer, reader] = [writer, reader].map(|stream| {
        let position = AtomicUsize::new(0);
        Arc::new(End { stream, position })
    });
    let (mut writers, end) = (Crew::new(dice), Arc::clone(&writer));
    writers.spawn(1, move |dice| {
        for _ in 0..dice.below(30) {
            dice.dawdle();
            dice.maybe_panic();
            if end.write_some(dice).is_none() {
                break;
            }
        }
    });
    let (mut readers, end) = (Crew::new(dice), Arc::clone(&reader));
    readers.spawn(1, move |dice| {
        end.read_all(|| {
            dice.dawdle();
            dice.maybe_panic();
        });
    });

    let end = Arc::clone(&writer);
    let closer = pirn::spawn(move || {
        writers.cancel_one_in(4);
        writers.join();
        SockRef::from(&end.stream).shutdown(Shutdown::Write)
    });
    readers.cancel_one_in(3);
    readers.join();
    // The socket passes to this thread, often on another carrier.
    reader.read_all(|| {});
    let closed = closer.join().expect("it never panics");
    closed.expect("the socket is connected");
    let [written, read] = [&writer, &reader].map(|end| end.position.load(Relaxed));
    assert_eq!(written, read, "bytes were lost");
}
