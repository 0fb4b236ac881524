//! Which server is the primary for a slot, and how many of its replicas must have a grant.
//!
//! The `redis` crate's Sentinel and Cluster clients are not used: they resend on their own, hide which connection a
//! WAIT would cover, and cannot be driven from the caller's thread.

mod cluster;
mod flight;
mod replicas;
mod sentinel;

use std::{mem, sync::Arc, time::Duration};

use rustc_hash::FxHashMap;

use self::{flight::Flight, sentinel::Sentinels};
use crate::{
    base::{address::Address, clock::Moment, sync::Mutex},
    net::{
        io::{Failure, Trouble},
        pool::Pool,
    },
};

/// A view of the replicas this old is refreshed in the background, by the next call that uses it.
const AGING: Duration = Duration::from_secs(1);
/// One this old is refreshed before it is used. So an idle client asks nothing.
const STALE: Duration = Duration::from_secs(3);

pub(crate) struct Topology {
    pool: Arc<Pool>,
    state: Mutex<State>,
    discovery: Arc<Flight>,
    sentinels: Option<Sentinels>,
}

#[derive(Default)]
struct State {
    /// The last slot of each range and its primary, if it has one, in order. Empty until the first discovery.
    ranges: Vec<(u16, Option<Arc<Node>>)>,
    nodes: FxHashMap<Address, Arc<Node>>,
    /// For a Cluster, every node that can be asked, replicas included.
    members: Vec<Address>,
}

/// A primary.
pub(crate) struct Node {
    pub address: Address,
    /// How many replicas must acknowledge, and when that was found.
    view: Mutex<Option<(u32, Moment)>>,
    survey: Arc<Flight>,
}

/// What a discovery found.
struct Layout {
    /// The first and last slot of each range, and its primary.
    ranges: Vec<(u16, u16, Address)>,
    members: Vec<Address>,
}

impl Layout {
    fn single(primary: Address) -> Self {
        Self { ranges: vec![(0, super::SLOTS - 1, primary)], members: Vec::new() }
    }
}

impl Topology {
    pub(crate) fn new(pool: Arc<Pool>) -> Arc<Self> {
        let sentinels = pool.config.location.service.clone().map(|service| Sentinels::new(service, &pool));
        Arc::new(Self { pool, state: Mutex::default(), discovery: Arc::default(), sentinels })
    }

    /// The primary for `slot` as last seen.
    pub(crate) fn known(&self, slot: u16) -> Option<Arc<Node>> {
        let state = self.state.lock();
        state.ranges.get(state.ranges.partition_point(|range| range.0 < slot))?.1.clone()
    }

    pub(crate) async fn primary(self: &Arc<Self>, slot: u16) -> Result<Arc<Node>, Failure> {
        if let Some(node) = self.known(slot) {
            return Ok(node);
        }
        self.discover().await?;
        self.known(slot).ok_or_else(|| Failure::passing(format_args!("no node of the Cluster serves slot {slot}")))
    }

    /// Every primary, from a fresh discovery.
    pub(crate) async fn primaries(self: &Arc<Self>) -> Result<Vec<Arc<Node>>, Failure> {
        self.discover().await?;
        Ok(self.state.lock().nodes.values().cloned().collect())
    }

    /// For a message: the primary of `slot`, or else the first address that the user gave.
    pub(crate) fn whereabouts(&self, slot: u16) -> Address {
        self.known(slot).map_or_else(|| self.pool.config.location.seeds[0].clone(), |node| node.address.clone())
    }

    /// Whether the server at `address` is a primary, as last seen.
    pub(crate) fn serves(&self, address: &Address) -> bool {
        self.state.lock().nodes.contains_key(address)
    }

    pub(crate) fn is_cluster(&self) -> bool {
        !self.state.lock().members.is_empty()
    }

    pub(crate) fn fails_over(&self) -> bool {
        self.sentinels.is_some() || self.is_cluster()
    }

    /// Something failed or is slow, which may mean that another server has taken over.
    pub(crate) fn suspect(self: &Arc<Self>) {
        if self.fails_over() {
            self.start_discovery();
        }
    }

    pub(crate) fn node(&self, address: Address) -> Arc<Node> {
        self.state.lock().node(address)
    }

    /// A MOVED reply: the whole layout is read again, and the caller goes to `address` meanwhile.
    pub(crate) fn moved(self: &Arc<Self>, address: Address) -> Arc<Node> {
        self.start_discovery();
        self.node(address)
    }

    /// How many replicas of `node` must acknowledge a grant, if that is known without asking.
    pub(crate) fn replicas_now(self: &Arc<Self>, node: &Arc<Node>) -> Option<u32> {
        let fixed = self.pool.config.replicas;
        if fixed.is_some() && self.sentinels.is_none() {
            return fixed;
        }
        let view = node.view.lock().map(|(replicas, at)| (replicas, Moment::now() - at));
        if view.is_none_or(|(_, age)| age >= AGING) {
            self.start_survey(node);
        }
        view.filter(|&(_, age)| age < STALE).map(|(replicas, _)| replicas)
    }

    pub(crate) async fn replicas(self: &Arc<Self>, node: &Arc<Node>) -> Result<u32, Failure> {
        loop {
            match self.replicas_now(node) {
                Some(replicas) => return Ok(replicas),
                None => node.survey.outcome().await?,
            }
        }
    }

    /// Looks at the replicas of `node` again, after too few acknowledged.
    pub(crate) async fn survey(self: &Arc<Self>, node: &Arc<Node>) -> Result<(), Failure> {
        self.start_survey(node);
        node.survey.outcome().await
    }

    fn start_survey(self: &Arc<Self>, node: &Arc<Node>) {
        node.survey.start(&self.pool.background, || {
            let (topology, node) = (self.clone(), node.clone());
            async move {
                let replicas = topology.count_replicas(&node.address).await;
                // After a failed look the next grant waits for a good one: this may no longer be the primary.
                *node.view.lock() = replicas.as_ref().ok().map(|&replicas| (replicas, Moment::now()));
                replicas.map(drop)
            }
        });
    }

    async fn count_replicas(self: &Arc<Self>, primary: &Address) -> Result<u32, Failure> {
        let mut reported = Vec::new();
        if let Some(sentinels) = &self.sentinels {
            let report = sentinels.ask(&self.pool).await?;
            if report.primary != *primary {
                self.adopt(Layout::single(report.primary));
                return Err(Failure::passing(format_args!("the Sentinels no longer name {primary} as the primary")));
            }
            reported = report.candidates;
        }
        let candidates = async {
            if !self.is_cluster() {
                return Ok(reported);
            }
            let voters = self.state.lock().nodes.keys().cloned().collect();
            cluster::candidates(&self.pool, primary, voters).await
        };
        match self.pool.config.replicas {
            Some(fixed) => Ok(fixed),
            None => replicas::needed(&self.pool, primary, candidates).await,
        }
    }

    async fn discover(self: &Arc<Self>) -> Result<(), Failure> {
        self.start_discovery();
        self.discovery.outcome().await
    }

    fn start_discovery(self: &Arc<Self>) {
        self.discovery.start(&self.pool.background, || {
            let topology = self.clone();
            async move {
                let members = topology.state.lock().members.clone();
                let layout = match &topology.sentinels {
                    Some(sentinels) => Layout::single(sentinels.ask(&topology.pool).await?.primary),
                    None => cluster::discover(&topology.pool, members).await?,
                };
                topology.adopt(layout);
                Ok(())
            }
        });
    }

    fn adopt(&self, mut layout: Layout) {
        layout.ranges.sort_by_key(|range| range.0);
        let mut state = self.state.lock();
        let (kept, deposed) = mem::take(&mut state.nodes)
            .into_iter()
            .partition(|(address, _)| layout.ranges.iter().any(|range| range.2 == *address));
        *state = State { ranges: Vec::new(), nodes: kept, members: layout.members };
        for (first, last, address) in layout.ranges {
            if first > state.ranges.last().map_or(0, |range| range.0 + 1) {
                state.ranges.push((first - 1, None));
            }
            let node = state.node(address);
            state.ranges.push((last, Some(node)));
        }
        drop(state);
        deposed.keys().for_each(|address| self.pool.abandon(address));
    }
}

/// Whether a server turned down the one command, which leaves other ways open, and not the login or the connection.
fn is_denial(failure: &Failure) -> bool {
    let says = |words: &str| failure.message.contains(words);
    failure.trouble == Trouble::Refused
        && says(" refused: ")
        && !["NOAUTH", "DB index", "SELECT", "'select'"].into_iter().any(says)
}

impl State {
    fn node(&mut self, address: Address) -> Arc<Node> {
        let make =
            |address: &Address| Node { address: address.clone(), view: Mutex::default(), survey: Arc::default() };
        self.nodes.entry(address).or_insert_with_key(|address| make(address).into()).clone()
    }
}
