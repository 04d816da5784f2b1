//! pirn and tokio in one process: a thousand virtual threads call reqwest's async client, and a
//! tokio task awaits the thread that leads them.

use std::future::poll_fn;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use pirn::net::TcpListener;
use pirn::sync::Barrier;
use pirn_examples::http::{self, Limits, Response};

const CLIENTS: usize = 1000;
const TIMEOUT: Duration = Duration::from_secs(60);

/// Parks the calling thread on a future that needs tokio's timers, sockets or tasks.
///
/// tokio's `enter` guard sets a thread-local, and a virtual thread shares those with its carrier's
/// other threads. Held across a park, the guard would leak into them, and tokio would panic when
/// their guards were dropped out of order. So it is held for each poll, which never parks.
fn block_on_tokio<F: Future>(tokio: &tokio::runtime::Handle, future: F) -> F::Output {
    let mut future = pin!(future);
    pirn::block_on(poll_fn(|context| {
        let _entered = tokio.enter();
        future.as_mut().poll(context)
    }))
}

/// Makes a request from each of [`CLIENTS`] threads, and counts the right answers.
fn fetch_all(tokio: &tokio::runtime::Handle, origin: &str) -> Result<usize> {
    let client = reqwest::Client::builder().no_proxy().timeout(TIMEOUT);
    let client = &client.build()?;
    let fetch = move |number: usize| -> Result<()> {
        // `send` starts a tokio timer, so even the call belongs inside the future.
        let reply = block_on_tokio(tokio, async {
            let response = client.get(format!("{origin}/{number}")).send().await?;
            response.error_for_status()?.text().await
        })?;
        ensure!(reply == format!("/{number}"), "{number} was told {reply}");
        Ok(())
    };
    pirn::scope(|scope| {
        let start = |number| scope.spawn(move || fetch(number));
        let threads: Vec<_> = (0..CLIENTS).map(start).collect();
        threads.into_iter().try_fold(0, |answers, thread| {
            thread.join().map_err(|_| anyhow!("a client panicked"))??;
            Ok(answers + 1)
        })
    })
}

fn main() -> Result<()> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    let pirn = pirn::Runtime::builder().build()?;
    let tokio = tokio::runtime::Runtime::new()?;

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let origin = format!("http://{}", listener.local_addr()?);
    pirn.spawn(|| {
        // Nobody is answered until all have asked, so every client must be parked at once.
        let everyone = Barrier::new(CLIENTS);
        http::serve(listener, Limits::default(), |request| {
            everyone.wait();
            Response::text(request.path)
        });
    });

    let (threads, tasks) = (pirn.handle(), tokio.handle().clone());
    let task = tokio.spawn(async move { threads.spawn(move || fetch_all(&tasks, &origin)).await });
    let answers = tokio.block_on(task)?;
    let answers = answers.map_err(|_| anyhow!("the leading thread panicked"))??;
    println!("a tokio task awaited a pirn thread, whose {answers} children each called reqwest");
    Ok(pirn.shutdown(TIMEOUT)?)
}
