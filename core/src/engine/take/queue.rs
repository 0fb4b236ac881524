//! Takes a lock: in one try, in a fixed number of them, or through the queue.

use super::Attempt;
use crate::{
    base::{Error, Holder, Result, clock::Moment, terms::Waiting},
    engine::{
        Grant,
        lease::{Granted, Validity},
        waiters::{Place, Proof, Wake},
    },
    protocol::{Asked, ops},
};

/// The lock was still taken at the end of the wait.
pub(super) struct Busy {
    /// Its id, or the value that it stored.
    holder: Vec<u8>,
    attempts: u32,
}

impl Busy {
    pub(super) fn into_error(self, name: &str, waiting: Waiting) -> Error {
        let after = match waiting {
            Waiting::Queue { wait } if !wait.is_zero() => Some(format!("{wait:?}")),
            _ => (self.attempts > 1).then(|| format!("{} attempts", self.attempts)),
        };
        Error::busy(name, Holder::read(&self.holder, &self.holder), after)
    }
}

impl Attempt<'_> {
    pub(super) async fn acquire(&mut self, waiting: Waiting) -> Result<Result<Grant, Busy>> {
        let (taker, store) = (self.taker, &*self.taker.store);
        let (limit, inbox) = match waiting {
            Waiting::Queue { wait } if !wait.is_zero() => (self.started + wait, Some(store.inbox().await?)),
            _ => (self.started, None),
        };
        inbox.iter().for_each(|inbox| self.who.listen_on(&store.name_of(inbox)));
        let mut place: Option<Place> = None;
        let mut made = 0;
        loop {
            // The try at the end of a wait leaves the queue, and shows that Redis is there: an outage is never Busy.
            let joining = inbox.as_ref().filter(|_| made == 0 || Moment::now() < limit);
            let (listening, epoch) = (joining.map(|inbox| store.listening(inbox, self.who.keys.slot)), store.epoch());
            made += 1;
            let answer = store.run(&ops::acquire(&self.who, listening), &self.who.doubt).await;
            match answer.map(|answer| (answer.reply, answer.sent)) {
                Ok((Asked::Granted { fence }, sent)) => match self.granted(fence, None, sent)? {
                    Some(grant) => return Ok(Ok(grant)),
                    None => continue,
                },
                Ok((Asked::Taken(standing), sent)) => {
                    self.present = standing.number != 0;
                    match joining.zip(listening).filter(|_| self.present) {
                        Some((inbox, listening)) => {
                            let place = place.get_or_insert_with(|| taker.waiters.place(&self.who, inbox));
                            place.stand(&standing, listening, Proof { sent, epoch });
                        }
                        None if self.pause(waiting, made).await => continue,
                        None => {
                            taker.hub.counters.busy.add();
                            return Ok(Err(Busy { holder: standing.holder, attempts: made }));
                        }
                    }
                }
                // A waiter outlasts an outage. Its recheck wakes it when Redis is back.
                Err(failure) if failure.passes() && joining.is_some() && place.is_some() => {
                    place.iter().for_each(|place| place.interrupted(failure.clone()));
                }
                Err(failure) => return Err(self.fail(failure).await),
            }
            let Some(place) = &place else { continue };
            match taker.background.until(limit, place.wake()).await {
                Some(Wake::Handed { fence, proof }) => {
                    if let Some(granted) = self.usable_hand_over(fence, proof) {
                        return Ok(Ok(self.settle(granted)));
                    }
                }
                Some(Wake::AskAgain) => {}
                Some(Wake::Withdrawn) => return Err(Error::closed()),
                None => place.outage().map_or(Ok(()), Err)?,
            }
        }
    }

    /// A hand-over that the waiter may use on the notice alone. Otherwise it repeats the acquire, which finds its own id.
    fn usable_hand_over(&self, fence: u64, proof: Proof) -> Option<Granted> {
        let (store, now) = (&self.taker.store, Moment::now());
        let validity = Validity::handed_over(&self.who.terms, proof.sent, now)?;
        // No replica has acknowledged a hand-over, so it counts only on the very server that made it.
        let usable = self.who.is_plain() && store.needs_no_replica(self.who.keys.slot) && store.epoch() == proof.epoch;
        usable.then_some(Granted { fence, tick: None, validity, waited: now - self.started })
    }
}
