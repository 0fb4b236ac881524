//! Takes a lock: in one try, in a fixed number of them, or through the queue.

use std::sync::Arc;

use redis::{Value, from_redis_value};

use crate::{
    base::{Error, Holder, Result, clock::Moment, terms::Patience},
    engine::{
        Lease,
        attempt::Attempt,
        lease::Granted,
        waiters::{Place, Standing, Wake},
    },
    net::io::{Failure, Joined, Reactor, Role},
    protocol::scripts,
};

/// How an acquire ended, short of an error.
pub(crate) enum Acquired {
    Lease(Lease),
    /// `holder` is its id, or the value that it stored.
    Busy {
        holder: Vec<u8>,
        attempts: u32,
    },
}

impl Acquired {
    pub(crate) fn or_busy(self, name: &str, patience: Patience) -> Result<Lease> {
        let (holder, attempts) = match self {
            Self::Lease(lease) => return Ok(lease),
            Self::Busy { holder, attempts } => (Holder::read(&holder, &holder), attempts),
        };
        let after = match patience {
            Patience::Queue { wait } if !wait.is_zero() => Some(format!("{wait:?}")),
            _ => (attempts > 1).then(|| format!("{attempts} attempts")),
        };
        Err(Error::busy(name, holder, after))
    }
}

enum Reply {
    Granted { fence: u64, sent: Moment },
    Taken(Standing),
}

pub(crate) async fn acquire(attempt: &mut Attempt, patience: &Patience) -> Result<Acquired> {
    let (limit, inbox) = match *patience {
        Patience::Queue { wait } if !wait.is_zero() => {
            let inbox = attempt.engine.transport.pool.reactor(Role::Subscriber).await?;
            attempt.claim.inbox.get_or_init(|| inbox.id);
            (attempt.started + wait, Some(inbox))
        }
        _ => (attempt.started, None),
    };
    let mut place: Option<Place> = None;
    let mut made = 0;
    loop {
        // The try at the end of a wait leaves the queue, and shows that Redis is there: an outage is never Busy.
        let joining = inbox.as_ref().filter(|_| made == 0 || Moment::now() < limit);
        made += 1;
        match ask(attempt, joining).await {
            Ok(Reply::Granted { fence, sent }) => match attempt.take(fence, sent, None)? {
                Some(lease) => return Ok(Acquired::Lease(lease)),
                None => continue,
            },
            Ok(Reply::Taken(standing)) => {
                attempt.present = standing.number != 0;
                match joining.filter(|_| attempt.present) {
                    Some(inbox) => place.get_or_insert_with(|| Place::new(attempt, inbox)).stand(standing),
                    None if attempt.pause(*patience, made).await => continue,
                    None => {
                        attempt.engine.hub.counters.busy.add();
                        return Ok(Acquired::Busy { holder: standing.holder, attempts: made });
                    }
                }
            }
            // A waiter outlasts an outage. Its recheck wakes it when Redis is back.
            Err(failure) if failure.passes() && joining.is_some() && place.is_some() => {
                place.iter().for_each(|place| place.interrupted(failure.clone()));
            }
            Err(failure) => return Err(attempt.fail(failure).await),
        }
        let Some(place) = &place else { continue };
        match attempt.engine.background.until(limit, place.wake()).await {
            Some(Wake::Handed { fence, seen }) => {
                if let Some(granted) = usable_hand_over(attempt, fence, seen) {
                    return Ok(Acquired::Lease(attempt.settle(granted)));
                }
            }
            Some(Wake::AskAgain) => {}
            Some(Wake::Withdrawn) => return Err(Error::closed()),
            None => place.outage().map_or(Ok(()), Err)?,
        }
    }
}

/// One request. With an inbox it joins the queue if the lock is taken; without, it leaves the queue.
async fn ask(attempt: &Attempt, inbox: Option<&Arc<Reactor>>) -> Result<Reply, Failure> {
    let claim = &attempt.claim;
    let subscribed = inbox.is_some_and(|inbox| attempt.engine.transport.subscriber(inbox, claim.keys.slot).is_some());
    let listening = match inbox {
        None => "no",
        Some(_) if subscribed => "sub",
        Some(_) => "poll",
    };
    let request =
        claim.asking(&scripts::ACQUIRE, Joined([listening, " ", &claim.seat(&attempt.engine.transport.pool)]));
    let grants = |reply: &Value| matches!(reply, Value::BulkString(text) if !text.contains(&b' '));
    let answer = attempt.ask(&request, grants).await?;
    Ok(if grants(&answer.value) {
        Reply::Granted { fence: from_redis_value(answer.value)?, sent: answer.sent }
    } else {
        Reply::Taken(Standing::read(answer, subscribed)?)
    })
}

/// A hand-over that the waiter may use on the notice alone. It happened after `seen`, when a request was sent whose
/// reply showed the entry still queued. Otherwise the waiter repeats the acquire, which finds its own id.
fn usable_hand_over(attempt: &Attempt, fence: u64, seen: Moment) -> Option<Granted> {
    let (claim, topology) = (&attempt.claim, &attempt.engine.transport.topology);
    let (now, until) = (Moment::now(), seen.trusted_for(claim.terms.hand_over()));
    let usable = until - now >= claim.terms.hand_over() / 2
        && claim.terms.renew
        && claim.is_plain()
        && topology.known(claim.keys.slot).is_some_and(|node| topology.replicas_now(&node) == Some(0));
    usable.then_some(Granted { fence, tick: None, at: now, until, now, in_full: false })
}
