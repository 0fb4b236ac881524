//! A look at the deployment that many callers may ask for, and that runs once for all of them.

use std::{sync::Arc, time::Duration};

use event_listener::Event;

use crate::{
    base::{clock::Moment, sync::Mutex},
    net::io::{Background, Failure},
};

/// The least time between two runs, so that an outage does not turn into a storm of questions.
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Lookup {
    /// Whether a run that succeeded may be followed by the next at once.
    is_eager: bool,
    state: Mutex<State>,
    ended: Event,
}

#[derive(Default)]
struct State {
    running: bool,
    next_start: Moment,
    failure: Option<Failure>,
}

impl Lookup {
    /// One that pauses only after a failure.
    pub(crate) fn eager() -> Arc<Self> {
        Arc::new(Self { is_eager: true, ..Self::default() })
    }

    /// Runs `look` in the background, unless a run is under way.
    pub(crate) fn start<F>(self: &Arc<Self>, background: &Arc<Background>, look: impl FnOnce() -> F)
    where
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.running, true) {
            return;
        }
        let (lookup, timers, start) = (self.clone(), background.clone(), state.next_start);
        drop(state);
        let look = look();
        background.spawn(async move {
            timers.sleep_until(start).await;
            let failure = look.await.err();
            let pause = if lookup.is_eager && failure.is_none() { Duration::ZERO } else { PAUSE };
            *lookup.state.lock() = State { running: false, next_start: Moment::now() + pause, failure };
            lookup.ended.notify(usize::MAX);
        });
    }

    /// How the run that is under way ends, or how the last one did.
    pub(crate) async fn outcome(&self) -> Result<(), Failure> {
        let ended = self.ended.listen();
        if self.state.lock().running {
            ended.await;
        }
        self.state.lock().failure.clone().map_or(Ok(()), Err)
    }
}
