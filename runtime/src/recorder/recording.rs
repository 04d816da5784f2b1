//! Starting, copying and stopping a recording.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use super::writer::{self, Message, Queue, Writer};
use super::{EventKind, Options, feed, sampler};

/// A recording that has been started. Dropping it stops it.
///
/// If its file cannot be written, as on a full disk, it keeps the finished chunks, says why on
/// standard error and stops. The program goes on.
#[must_use = "dropping a recording stops it"]
pub struct Recording {
    queue: Arc<Queue>,
    file: Arc<File>,
    writer: Option<JoinHandle<io::Result<Summary>>>,
}

/// What a recording has come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many events were written.
    pub events: u64,
    /// How many found the buffer full. The file has the count too, in `jdk.DataLoss` events.
    pub dropped: u64,
    /// The size of the file.
    pub bytes: u64,
}

impl Recording {
    /// Starts to record every thread of the process.
    ///
    /// # Errors
    ///
    /// If a file cannot be written, or another recording is writing it. The message names the file.
    pub fn start(options: Options) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let writer = Writer::open(&options)?;
        let (file, queue) = (writer.file(), Arc::new(Queue::new(options, sender)));
        let (own, (go, started)) = (Arc::clone(&queue), mpsc::channel());
        let writer = spawn("pirn-recorder", move || {
            // Its last step takes the queue off the list, so it must be on it by then.
            _ = started.recv();
            writer.run(&own, &receiver)
        })?;
        queue.set_writer(writer.thread());
        feed::change(|queues| queues.push(Arc::clone(&queue)));
        _ = go.send(());
        let recording = Self {
            queue: Arc::clone(&queue),
            file,
            writer: Some(writer),
        };
        if queue.threshold(EventKind::ExecutionSample).is_some() {
            // It is never joined: it may be waiting for the very thread that stops the recording.
            spawn("pirn-sampler", move || sampler::run(&queue))?;
        }
        Ok(recording)
    }

    /// The name given to [`Options::name`].
    pub fn name(&self) -> Option<&str> {
        self.queue.options.name.as_deref()
    }

    /// The path given to [`Options::file`].
    pub fn path(&self) -> Option<&Path> {
        self.queue.options.path()
    }

    /// Whether it has neither failed nor reached its [`duration`](Options::duration).
    pub fn is_running(&self) -> bool {
        self.queue.is_open()
    }

    /// Finishes a chunk with all that has happened so far, and returns the size of the file. It
    /// blocks the calling OS thread meanwhile.
    ///
    /// # Errors
    ///
    /// If the file cannot be examined.
    pub fn flush(&self) -> io::Result<u64> {
        let (reply, written) = mpsc::channel();
        self.queue.send(Message::Flush(reply));
        // A writer that has stopped drops the message, and has left only whole chunks.
        written.recv().or_else(|_| Ok(self.file.metadata()?.len()))
    }

    /// Copies all that has been recorded so far to `path`, and returns its size. The recording goes
    /// on. It blocks the calling OS thread meanwhile.
    ///
    /// # Errors
    ///
    /// If `path` cannot be written. The message names it.
    pub fn dump(&self, path: impl AsRef<Path>) -> io::Result<u64> {
        let (path, bytes) = (path.as_ref(), self.flush()?);
        let identity = |file: std::fs::Metadata| (file.dev(), file.ino());
        if path.metadata().map(identity).ok() == Some(identity(self.file.metadata()?)) {
            return Ok(bytes);
        }
        let mut copy = writer::create(path)?;
        let mut chunks = ReadAt(&self.file, 0).take(bytes);
        let copied = io::copy(&mut chunks, &mut copy);
        copied.map_err(|error| writer::cannot_write(path, &error))
    }

    /// Stops, and returns once the files are complete. It blocks the calling OS thread meanwhile.
    ///
    /// # Errors
    ///
    /// If a file could not be written, now or earlier.
    pub fn stop(mut self) -> io::Result<Summary> {
        self.finish()
    }

    fn finish(&mut self) -> io::Result<Summary> {
        let Some(writer) = self.writer.take() else {
            return Ok(Summary::default());
        };
        self.queue.send(Message::Stop);
        let panicked = |_| Err(io::Error::other("the recorder's thread panicked"));
        writer.join().unwrap_or_else(panicked)
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        // The writer has reported any failure.
        _ = self.finish();
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path();
        formatter.debug_tuple("Recording").field(&path).finish()
    }
}

fn spawn<T: Send + 'static>(
    name: &str,
    body: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    std::thread::Builder::new().name(name.into()).spawn(body)
}

/// Reads a file from an offset of its own, since the writer is using the file's.
struct ReadAt<'a>(&'a File, u64);

impl Read for ReadAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read_at(buffer, self.1)?;
        self.1 += read as u64;
        Ok(read)
    }
}
