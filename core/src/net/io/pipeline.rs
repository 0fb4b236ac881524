//! Matches replies to requests on one connection, and puts one WAIT behind each batch of writes.
//!
//! The `redis` crate encodes. Its own pipelining cannot serve here: it does not say whether a failed request
//! was sent, cannot share a WAIT between callers, and needs one fixed task to drive it.

use std::{
    collections::VecDeque,
    io::Write,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use arc_swap::ArcSwapOption;
use redis::{Arg, Cmd, RedisWrite, ToRedisArgs, Value, cmd};

use super::Failure;
use crate::base::{clock::millis, sync::Mutex};

/// WAIT blocks its connection, so more of them in flight would only queue up behind a stalled replica.
const MOST_WAITS: usize = 2;

pub(crate) struct Script {
    source: &'static str,
    /// Not a `OnceLock`, on which a child would wait for ever if it was forked while another thread filled it.
    hash: ArcSwapOption<String>,
}

impl Script {
    pub(crate) const fn new(source: &'static str) -> Self {
        Self { source, hash: ArcSwapOption::const_empty() }
    }

    /// A call with `keys` keys, to which the caller adds them and then the arguments.
    pub(crate) fn call(&'static self, keys: usize) -> Request {
        let Some(hash) = &*self.hash.load() else {
            self.hash.store(Some(Arc::new(redis::Script::new(self.source).get_hash().into())));
            return self.call(keys);
        };
        let mut command = Cmd::with_capacity(16, 512);
        command.arg("EVALSHA").arg(hash.as_str()).arg(keys);
        Request { command, script: Some(self) }
    }
}

pub(crate) struct Request {
    pub command: Cmd,
    script: Option<&'static Script>,
}

#[cfg(test)]
impl Request {
    pub(crate) fn source(&self) -> &'static str {
        self.script.expect("a script").source
    }
}

impl From<&mut Cmd> for Request {
    fn from(command: &mut Cmd) -> Self {
        Self { command: command.take(), script: None }
    }
}

/// One argument, written straight into a command from its parts.
pub(crate) struct Joined<'a, const N: usize>(pub [&'a str; N]);

impl<const N: usize> ToRedisArgs for Joined<'_, N> {
    fn write_redis_args<W: ?Sized + RedisWrite>(&self, out: &mut W) {
        let mut argument = out.writer_for_next_arg();
        for part in self.0 {
            argument.write_all(part.as_bytes()).expect("a command is written to memory");
        }
    }
}

/// The WAIT that a request needs behind it. The default is none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Acks {
    pub replicas: u32,
    pub within: Duration,
}

pub(crate) struct Reply {
    pub value: Value,
    /// The reply to the request that followed it, if one did.
    pub then: Option<Value>,
    /// The reply to the WAIT behind the request, if it asked for replicas.
    pub acknowledged: Option<Value>,
}

/// Where one request's reply is left.
#[derive(Default)]
pub(super) struct Slot(Mutex<Delivery>);

#[derive(Default)]
struct Delivery {
    reply: Option<Result<Reply, Failure>>,
    waker: Option<Waker>,
}

impl Slot {
    fn fill(&self, reply: Result<Reply, Failure>) -> Option<Waker> {
        let mut slot = self.0.lock();
        slot.reply = Some(reply);
        slot.waker.take()
    }

    pub(super) fn poll(&self, cx: &Context<'_>) -> Poll<Result<Reply, Failure>> {
        let mut slot = self.0.lock();
        slot.reply.take().map(Poll::Ready).unwrap_or_else(|| {
            slot.waker = Some(cx.waker().clone());
            Poll::Pending
        })
    }
}

enum Expected {
    /// The first of two requests that are answered together.
    First,
    Reply {
        slot: Arc<Slot>,
        replicated: bool,
    },
    Wait,
    Ignored,
}

#[derive(Default)]
pub(super) struct Pipeline {
    pub unsent: Vec<u8>,
    expected: VecDeque<Expected>,
    /// Replies that are handed out only with the reply to the next WAIT.
    unacknowledged: Vec<(Arc<Slot>, Reply)>,
    /// The reply to the first of two requests, until that to the second comes.
    first: Option<Value>,
    /// The most that any request since the last WAIT has asked for.
    owed: Acks,
    /// The timeouts of the WAITs in flight.
    waits: VecDeque<Duration>,
    /// The scripts that were sent in full here, so that the first call of each needs no second round trip.
    scripts: Vec<&'static Script>,
}

impl Pipeline {
    pub(super) fn is_idle(&self) -> bool {
        self.expected.is_empty()
    }

    /// How long Redis may rightly be silent, because of a WAIT.
    pub(super) fn blocked_for(&self) -> Duration {
        self.waits.front().copied().unwrap_or_default()
    }

    /// `then` goes right behind `request`. `asking` follows a Cluster's ASK redirect.
    pub(super) fn push(&mut self, request: &Request, then: Option<&Request>, acks: Acks, asking: bool) -> Arc<Slot> {
        if asking {
            cmd("ASKING").write_packed_command(&mut self.unsent);
            self.expected.push_back(Expected::Ignored);
        }
        self.write(request);
        if let Some(then) = then {
            self.expected.push_back(Expected::First);
            self.write(then);
        }
        self.owed = Acks { replicas: self.owed.replicas.max(acks.replicas), within: self.owed.within.max(acks.within) };
        let slot = Arc::<Slot>::default();
        self.expected.push_back(Expected::Reply { slot: slot.clone(), replicated: acks.replicas > 0 });
        slot
    }

    fn write(&mut self, request: &Request) {
        match request.script {
            Some(script) if !self.scripts.iter().any(|&known| std::ptr::eq(known, script)) => {
                self.scripts.push(script);
                let mut eval = cmd("EVAL");
                eval.arg(script.source);
                for argument in request.command.args_iter().skip(2) {
                    if let Arg::Simple(bytes) = argument {
                        eval.arg(bytes);
                    }
                }
                eval.write_packed_command(&mut self.unsent);
            }
            _ => request.command.write_packed_command(&mut self.unsent),
        }
    }

    /// Ends a batch with its WAIT, if one is owed and there is room for it.
    pub(super) fn seal(&mut self) {
        if self.owed.replicas > 0 && self.waits.len() < MOST_WAITS {
            let Acks { replicas, within } = std::mem::take(&mut self.owed);
            cmd("WAIT").arg(replicas).arg(millis(within)).write_packed_command(&mut self.unsent);
            self.expected.push_back(Expected::Wait);
            self.waits.push_back(within);
        }
    }

    /// Takes the next reply. It gives back one that nobody asked for.
    pub(super) fn receive(&mut self, value: Value, wakers: &mut Vec<Waker>) -> Result<(), Value> {
        if matches!(&value, Value::ServerError(error) if error.code() == "NOSCRIPT") {
            self.scripts.clear();
        }
        match self.expected.pop_front() {
            None => return Err(value),
            Some(Expected::Ignored) => {}
            Some(Expected::First) => self.first = Some(value),
            Some(Expected::Reply { slot, replicated }) => {
                let reply = match self.first.take() {
                    Some(first) => Reply { value: first, then: Some(value), acknowledged: None },
                    None => Reply { value, then: None, acknowledged: None },
                };
                if replicated {
                    self.unacknowledged.push((slot, reply));
                } else {
                    wakers.extend(slot.fill(Ok(reply)));
                }
            }
            Some(Expected::Wait) => {
                self.waits.pop_front();
                for (slot, reply) in self.unacknowledged.drain(..) {
                    wakers.extend(slot.fill(Ok(Reply { acknowledged: Some(value.clone()), ..reply })));
                }
            }
        }
        Ok(())
    }

    pub(super) fn fail(self, failure: &Failure) {
        let unanswered = self.expected.into_iter().filter_map(|expected| match expected {
            Expected::Reply { slot, .. } => Some(slot),
            _ => None,
        });
        let slots = self.unacknowledged.into_iter().map(|(slot, _)| slot).chain(unanswered);
        slots.filter_map(|slot| slot.fill(Err(failure.clone()))).for_each(Waker::wake);
    }
}
