//! The seam between the engine and Redis: gets a request to the primary of its slot, and tries again until the timeout.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_lite::future;
use redis::{ServerError, Value};

use crate::{
    base::{address::Address, clock::Moment, config::Config, sync::Mutex},
    net::{
        io::{Background, Connection, Failure, Observer, Reactor, Request, Role, Trouble},
        pool::Pool,
        topology::Topology,
    },
};

/// How often a request that is still unanswered makes the client look for a failover.
const WATCH: Duration = Duration::from_millis(250);
const FIRST_BACKOFF: Duration = Duration::from_millis(5);
const LONGEST_BACKOFF: Duration = Duration::from_millis(200);
const MOST_REDIRECTS: usize = 5;

pub(crate) struct Transport {
    pub pool: Arc<Pool>,
    pub topology: Arc<Topology>,
}

/// What may have happened in Redis without the caller learning of it. It can be read after the call is dropped.
#[derive(Default)]
pub(crate) struct Doubt {
    unanswered: AtomicU32,
    unacknowledged: AtomicBool,
}

impl Doubt {
    /// A request was sent and has had no reply: it may have been applied, or may still arrive.
    pub(crate) fn unanswered(&self) -> bool {
        self.unanswered.load(Relaxed) > 0
    }

    /// Someone else sends the request too, so a reply may show the effect of that one.
    pub(crate) fn add_a_repeat(&self) {
        self.unanswered.fetch_add(1, Relaxed);
    }

    /// A write was applied, but replicas did not acknowledge it.
    pub(crate) fn unacknowledged(&self) -> bool {
        self.unacknowledged.load(Relaxed)
    }
}

/// One request, which must be safe to send twice.
pub(crate) struct Errand<'a> {
    pub slot: u16,
    pub request: &'a Request,
    /// For a write that may grant something: says of a reply whether it counts only once replicas have it.
    pub grants: Option<fn(&Value) -> bool>,
    /// How long one connection may stay silent. The errand gets twice that in all.
    pub patience: Duration,
    pub doubt: &'a Doubt,
}

pub(crate) struct Answer {
    pub value: Value,
    /// Just before the request that got this reply was sent.
    pub sent: Moment,
}

impl Transport {
    pub(crate) fn new(config: Arc<Config>, background: Arc<Background>, observer: Weak<dyn Observer>) -> Self {
        let pool = Pool::new(config, background, observer);
        Self { topology: Topology::new(pool.clone()), pool }
    }

    pub(crate) fn errand<'a>(&self, slot: u16, request: &'a Request, doubt: &'a Doubt) -> Errand<'a> {
        Errand { slot, request, grants: None, patience: self.pool.config.patience(), doubt }
    }

    /// Runs a request whose unknown outcome needs no clean-up.
    pub(crate) async fn query(&self, slot: u16, request: &Request) -> Result<Answer, Failure> {
        self.run(&self.errand(slot, request, &Doubt::default())).await
    }

    pub(crate) async fn run(&self, errand: &Errand<'_>) -> Result<Answer, Failure> {
        let mut budget = errand.patience * 2;
        let mut backoff = Duration::ZERO;
        let mut cause = None;
        loop {
            let (started, patience, line) = (Moment::now(), errand.patience.min(budget), Mutex::new(None));
            let exchange = async { Some(self.exchange(errand, &line).await) };
            match future::or(exchange, self.watch(started, patience, &line)).await {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(failure)) if !failure.passes() => return Err(failure),
                // Where a failover is to be expected, a replica in the primary's place is an outage and no refusal.
                Some(Err(failure)) if self.topology.fails_over() => cause = Some(Failure::passing(failure.message)),
                Some(Err(failure)) => cause = Some(failure),
                None => {}
            }
            self.topology.suspect();
            // One try is charged no more than its patience: if the host itself stood still, Redis gets another.
            budget = budget.saturating_sub((Moment::now() - started).min(patience) + backoff);
            if budget <= FIRST_BACKOFF {
                let silence = errand.patience * 2;
                let at = self.topology.whereabouts(errand.slot);
                return Err(cause.unwrap_or_else(|| {
                    Failure::passing(format_args!("Redis at {at} did not answer for {silence:?}"))
                }));
            }
            self.pool.background.sleep(backoff).await;
            backoff = (backoff * 2).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        }
    }

    /// Ends once the connection in `line` has been silent for `patience`, and closes it: it may be half open.
    async fn watch<T>(&self, started: Moment, patience: Duration, line: &Mutex<Option<Arc<Connection>>>) -> Option<T> {
        let (mut now, mut limit) = (started, started + patience);
        loop {
            self.pool.background.sleep_until(limit.min(now + WATCH)).await;
            let connection = line.lock().clone();
            limit = connection.as_ref().map_or(limit, |connection| limit.max(connection.heard() + patience));
            now = Moment::now();
            if now >= limit {
                // What is left of a budget can be too short to judge a connection that others share.
                if let Some(connection) = connection.filter(|_| patience >= WATCH.min(self.pool.config.patience() / 2))
                {
                    connection.fail(Failure::passing(format_args!("Redis at {} fell silent", connection.address)));
                }
                return None;
            }
            self.topology.suspect();
        }
    }

    async fn exchange(&self, errand: &Errand<'_>, line: &Mutex<Option<Arc<Connection>>>) -> Result<Answer, Failure> {
        let mut node = self.topology.primary(errand.slot).await?;
        let mut asking = false;
        for _ in 0..MOST_REDIRECTS {
            // The dial starts first, so that it overlaps with the look at the replicas.
            let connection = self.pool.get(self.pool.reactor(Role::Calls).await?, Role::Calls, &node.address)?;
            let replicas = if errand.grants.is_some() { self.topology.replicas(&node).await? } else { 0 };
            connection.dialed().await;
            *line.lock() = Some(connection.clone());

            let sent = Moment::now();
            connection.freshen(sent);
            let reply = connection.send(errand.request, replicas, asking)?;
            errand.doubt.unanswered.fetch_add(1, Relaxed);
            let reply = reply.await?;
            errand.doubt.unanswered.fetch_sub(1, Relaxed);

            let Value::ServerError(error) = &reply.value else {
                let granted = errand.grants.is_some_and(|grants| grants(&reply.value));
                if let Some(failure) = shortfall(&node.address, replicas, reply.acknowledged.filter(|_| granted)) {
                    errand.doubt.unacknowledged.store(true, Relaxed);
                    *line.lock() = None;
                    let _ = Box::pin(self.topology.survey(&node)).await;
                    return Err(failure);
                }
                return Ok(Answer { value: reply.value, sent });
            };
            if let Some(address) = redirect(error, &node.address) {
                asking = error.code() == "ASK";
                node = if asking { self.topology.node(address) } else { self.topology.moved(address) };
            } else if error.code() != "NOSCRIPT" {
                let failure = Failure::reply(&node.address, error);
                if failure.trouble == Trouble::ReadOnly {
                    // Its name may by now lead to the new primary, which only a new connection finds out.
                    self.pool.abandon(&node.address);
                }
                return Err(failure);
            }
        }
        Err(Failure::passing("the Cluster's nodes keep redirecting to one another"))
    }

    /// The subscriber on `reactor` for the primary of `slot`, if it is subscribed now.
    pub(crate) fn subscriber(&self, reactor: &Reactor, slot: u16) -> Option<Arc<Connection>> {
        let node = self.topology.known(slot)?;
        self.pool.peek(reactor, Role::Subscriber, &node.address).filter(|connection| connection.is_open())
    }

    /// Starts that subscriber if there is none. The observer hears when it is open.
    pub(crate) fn subscribe(&self, reactor: &Arc<Reactor>, slot: u16) {
        if let Some(node) = self.topology.known(slot) {
            let _ = self.pool.get(reactor.clone(), Role::Subscriber, &node.address);
        }
    }
}

fn redirect(error: &ServerError, from: &Address) -> Option<Address> {
    let details = error.details().filter(|_| matches!(error.code(), "MOVED" | "ASK"))?;
    let (host, port) = details.split_once(' ')?.1.rsplit_once(':')?;
    Some(Address::reported(host, port.parse().ok()?, from))
}

/// What is wrong with the reply to a WAIT, if anything.
fn shortfall(primary: &Address, needed: u32, acknowledged: Option<Value>) -> Option<Failure> {
    Some(match acknowledged? {
        Value::Int(count) if count >= needed.into() => return None,
        Value::Int(count) => Failure::passing(format_args!(
            "only {count} of {needed} replicas of Redis at {primary} acknowledged in time"
        )),
        Value::ServerError(error) => match Failure::reply(primary, &error) {
            failure if failure.passes() => failure,
            Failure { message, .. } if message.contains("replica instances") => {
                Failure::new(Trouble::ReadOnly, message)
            }
            Failure { trouble, message } => Failure::new(
                trouble,
                format_args!("{message}; allow +wait so that grants reach replicas, or set replicas=0"),
            ),
        },
        _ => Failure::garbled("WAIT gave no number"),
    })
}
