//! Each way in which a program can run the engine's futures, on a thread that a test can block.

use std::pin::Pin;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread;
use std::time::Duration;

use onelock::host::{Driver, block_on};

use crate::PATIENCE;

type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// How long a loop runs before it looks for new tasks.
const TURN: Duration = Duration::from_millis(10);

/// What polls the futures. The engine picks its connections by that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runner {
    /// A blocked thread for each call.
    Threads,
    /// A Tokio runtime with one thread.
    Tokio,
    /// A loop that watches the engine's descriptor, as asyncio and Node do.
    Driver,
    /// A loop that leaves the sockets to the engine's thread.
    Notified,
}

impl Runner {
    /// Every runner.
    pub const ALL: [Self; 4] = [Self::Threads, Self::Tokio, Self::Driver, Self::Notified];
    /// Those that run all their futures on one thread.
    pub const LOOPS: [Self; 3] = [Self::Tokio, Self::Driver, Self::Notified];
}

/// A running loop. It ends when it is dropped.
pub struct EventLoop(Sender<Task>);

impl EventLoop {
    /// Starts its thread.
    pub fn start(runner: Runner) -> Self {
        let (send, tasks) = mpsc::channel::<Task>();
        thread::spawn(move || match runner {
            Runner::Threads => tasks.iter().for_each(|task| drop(thread::spawn(|| block_on(task)))),
            Runner::Tokio => {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
                let turn = || runtime.block_on(async { tokio::time::sleep(TURN).await });
                serve(&tasks, |task| drop(runtime.spawn(task)), turn);
            }
            Runner::Driver => drive(&tasks, &Driver::new().expect("a driver")),
            Runner::Notified => drive(&tasks, &Driver::with_notifier(|| ()).expect("a driver")),
        });
        Self(send)
    }

    /// Starts a future. Its output comes through the receiver.
    pub fn spawn<T: Send + 'static>(&self, future: impl Future<Output = T> + Send + 'static) -> Receiver<T> {
        let (send, output) = mpsc::channel();
        self.0.send(Box::pin(async move { drop(send.send(future.await)) })).expect("the loop should be running");
        output
    }

    /// Runs a future to its end.
    #[track_caller]
    pub fn run<T: Send + 'static>(&self, future: impl Future<Output = T> + Send + 'static) -> T {
        self.spawn(future).recv_timeout(PATIENCE).expect("the future should end")
    }

    /// Blocks the loop's thread until the result is dropped.
    #[must_use]
    pub fn block(&self) -> Sender<()> {
        let ((unblock, blocked), (enter, entered)) = (mpsc::channel(), mpsc::channel());
        self.spawn(async move { (enter.send(()), blocked.recv()) });
        entered.recv_timeout(PATIENCE).expect("the loop should take the task");
        unblock
    }
}

fn drive(tasks: &Receiver<Task>, driver: &Driver<()>) {
    let mut id = 0;
    let start = |task| {
        id += 1;
        driver.start(id, task);
    };
    serve(tasks, start, || driver.wait(Some(TURN), &mut Vec::new()));
}

fn serve(tasks: &Receiver<Task>, mut start: impl FnMut(Task), turn: impl Fn()) {
    loop {
        match tasks.try_recv() {
            Ok(task) => start(task),
            Err(TryRecvError::Empty) => turn(),
            Err(TryRecvError::Disconnected) => return,
        }
    }
}
