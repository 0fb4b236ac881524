//! Where waiters get their notices: one subscription for each event loop, and one for all blocked threads.

use std::sync::Arc;

use super::Store;
use crate::{
    net::io::{Connection, Failure, Reactor, Role, must_turn},
    protocol::ops::Listening,
};

#[derive(Clone)]
pub(crate) struct Inbox(Arc<Reactor>);

impl Inbox {
    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    /// Tells a blocked caller that what it waits for comes through here.
    pub(crate) fn attend(&self) {
        must_turn(&self.0, Role::Subscriber);
    }
}

impl Store {
    /// The inbox of whoever polls this future.
    pub(crate) async fn inbox(&self) -> Result<Inbox, Failure> {
        self.pool.reactor(Role::Subscriber).await.map(Inbox)
    }

    /// The name under which Redis knows `inbox`.
    pub(crate) fn name_of(&self, inbox: &Inbox) -> String {
        self.pool.inbox(inbox.id())
    }

    /// Whether `inbox` is subscribed on the primary of `slot` now.
    pub(crate) fn listening(&self, inbox: &Inbox, slot: u16) -> Listening {
        self.subscriber(inbox, slot).map_or(Listening::Polling, |_| Listening::Subscribed)
    }

    /// Starts that subscription if there is none. The watcher hears when it is open.
    pub(crate) fn subscribe(&self, inbox: &Inbox, slot: u16) {
        if let Some(primary) = self.primary_of(slot) {
            let _ = self.pool.get(inbox.0.clone(), Role::Subscriber, &primary);
        }
    }

    /// Drops a subscription whose notices do not come. It never writes, so it can be dead without our seeing it.
    pub(crate) fn unsubscribe(&self, inbox: &Inbox, slot: u16) {
        if let Some(subscriber) = self.subscriber(inbox, slot) {
            subscriber.fail(Failure::passing("the subscription has missed a notice"));
        }
    }

    fn subscriber(&self, inbox: &Inbox, slot: u16) -> Option<Arc<Connection>> {
        self.pool.peek(&inbox.0, Role::Subscriber, &self.primary_of(slot)?).filter(|connection| connection.is_open())
    }
}
