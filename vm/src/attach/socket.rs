//! The socket that tools connect to, which only the process's own user may use.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::Duration;
use std::{io, mem, process};

use parking_lot::Mutex;

use super::protocol;
use crate::{boot, os, thread};

/// Tools look here, whatever `TMPDIR` and `java.io.tmpdir` say.
const FOLDER: &str = "/tmp";

/// Of a listener that has run out of descriptors or threads.
const RETRY_AFTER: Duration = Duration::from_millis(100);

enum Socket {
    Unopened,
    Open(Arc<UnixListener>),
    /// The process is ending.
    Removed,
}

static SOCKET: Mutex<Socket> = Mutex::new(Socket::Unopened);

fn path() -> PathBuf {
    Path::new(FOLDER).join(format!(".java_pid{}", process::id()))
}

fn is_asked() -> bool {
    let name = format!(".attach_pid{}", process::id());
    [".", FOLDER].into_iter().any(|folder| {
        fs::symlink_metadata(Path::new(folder).join(&name))
            .is_ok_and(|request| request.uid() == os::user())
    })
}

/// Acts on a `SIGQUIT` if it is from a tool that waits for the socket, and returns whether it is.
pub(crate) fn open_if_asked() -> bool {
    if !is_asked() {
        return false;
    }
    if boot::options().attach_disabled {
        complain!("pirn-java: a tool may not attach, because of -XX:+DisableAttachMechanism");
        return true;
    }
    static AT_EXIT: Once = Once::new();
    AT_EXIT.call_once(|| os::at_exit(remove));
    let mut socket = SOCKET.lock();
    match &*socket {
        Socket::Unopened => {}
        // A tool that was killed has left its request behind.
        Socket::Open(_) if path().exists() => return false,
        // Something has cleaned the folder.
        Socket::Open(unreachable) => os::stop_listening(unreachable),
        Socket::Removed => return true,
    }
    *socket = open().map(Socket::Open).unwrap_or_else(|error| {
        complain!(
            "pirn-java: a tool cannot attach at {}: {error}",
            path().display()
        );
        Socket::Unopened
    });
    true
}

/// The socket gets its name last, since a tool uses it as soon as it sees it.
fn open() -> io::Result<Arc<UnixListener>> {
    let draft = path().with_added_extension("tmp");
    _ = fs::remove_file(&draft);
    let listener = Arc::new(UnixListener::bind(&draft)?);
    let publish = || {
        fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
        // Tools check the group, which the folder may have chosen.
        lchown(&draft, None, Some(os::group()))?;
        let listener = Arc::clone(&listener);
        thread::spawn_os_thread("Attach Listener", 0, move || listen(&listener))?;
        fs::rename(&draft, path())
    };
    publish().inspect_err(|_| {
        os::stop_listening(&listener);
        _ = fs::remove_file(&draft);
    })?;
    Ok(listener)
}

/// Each request has a thread, so a tool that stalls holds up no other.
fn listen(listener: &UnixListener) {
    loop {
        let served = listener.accept().and_then(|(tool, _)| {
            thread::spawn_os_thread("Attach Request", 0, move || protocol::serve(&tool))
        });
        match served {
            Ok(()) => {}
            // `stop_listening` has been called.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
            Err(_) => std::thread::sleep(RETRY_AFTER),
        }
    }
}

/// A killed process with the same id may have left its socket, and then no tool would signal.
pub(super) fn remove_stale() {
    let socket = SOCKET.lock();
    if matches!(*socket, Socket::Unopened) {
        _ = fs::remove_file(path());
    }
}

extern "C" fn remove() {
    if let Socket::Open(_) = mem::replace(&mut *SOCKET.lock(), Socket::Removed) {
        _ = fs::remove_file(path());
    }
}
