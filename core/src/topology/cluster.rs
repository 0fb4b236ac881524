//! Tells a Cluster from a single server, and reads its slots and replicas.

use std::time::Duration;

use futures_util::future::select_ok;
use redis::{InfoDict, Value, cmd, from_redis_value, from_redis_value_ref};

use super::Layout;
use crate::{
    address::Address,
    io::{Failure, Role, Trouble},
    transport::Pool,
};

/// How long one node is given before the next is asked as well.
const STAGGER: Duration = Duration::from_millis(50);

/// Asks the known `members` and the seeds, starting anywhere, so that one node's stale view cannot last.
pub(super) async fn discover(pool: &Pool, mut members: Vec<Address>) -> Result<Layout, Failure> {
    let known_cluster = !members.is_empty();
    let seeds = &pool.config.location.seeds;
    members.extend(seeds.iter().filter(|seed| !members.contains(seed)).cloned().collect::<Vec<_>>());
    let start = uuid::Uuid::new_v4().as_u128() as usize % members.len();
    members.rotate_left(start);
    let asks = members.iter().zip(0..).map(|(address, place)| {
        Box::pin(async move {
            pool.background.sleep(STAGGER * place).await;
            match slots(pool, address, known_cluster).await? {
                Some(layout) => Ok(layout),
                None if seeds.len() == 1 => Ok(Layout::single(address.clone())),
                None => Err(Failure::new(
                    Trouble::Invalid,
                    format_args!("the URL lists several hosts, but {address} is no Cluster node; for Sentinel use redis+sentinel://"),
                )),
            }
        })
    });
    Ok(select_ok(asks).await?.0)
}

/// The layout as `address` sees it, or `None` if it is a single server.
async fn slots(pool: &Pool, address: &Address, known_cluster: bool) -> Result<Option<Layout>, Failure> {
    let patience = pool.config.patience();
    let mut certain = known_cluster;
    if !certain {
        match pool.ask(Role::Probe, address, cmd("INFO").arg("cluster"), patience).await {
            Ok(info) if from_redis_value_ref::<InfoDict>(&info)?.get("cluster_enabled") == Some(1) => certain = true,
            Ok(_) => return Ok(None),
            Err(failure) if failure.trouble == Trouble::Refused => {}
            Err(failure) => return Err(failure),
        }
    }
    let reply = match pool.ask(Role::Probe, address, cmd("CLUSTER").arg("SLOTS"), patience).await {
        Err(failure) if failure.trouble == Trouble::Refused && !certain => return Ok(None),
        reply => reply.map_err(advise)?,
    };
    let mut layout = Layout { ranges: Vec::new(), members: vec![address.clone()] };
    for range in from_redis_value::<Vec<Vec<Value>>>(reply)? {
        let [first, last, nodes @ ..] = range.as_slice() else { return Err(Failure::garbled("CLUSTER SLOTS")) };
        for (place, node) in nodes.iter().enumerate() {
            let Some([host, port, ..]) = node.as_sequence() else { return Err(Failure::garbled("CLUSTER SLOTS")) };
            let host = from_redis_value_ref::<Option<String>>(host)?.unwrap_or_default();
            let member = Address::reported(&host, from_redis_value_ref(port)?, address);
            if place == 0 {
                layout.ranges.push((from_redis_value_ref(first)?, from_redis_value_ref(last)?, member.clone()));
            }
            if !layout.members.contains(&member) {
                layout.members.push(member);
            }
        }
    }
    if layout.ranges.is_empty() {
        return Err(Failure::passing(format_args!("the Cluster node at {address} knows of no slots")));
    }
    Ok(Some(layout))
}

/// How many replicas of `primary` the Cluster could promote. One that is only suspected ("fail?") counts, because that
/// is how a primary that is itself cut off sees all the others.
pub(super) async fn promotable(pool: &Pool, primary: &Address) -> Result<u32, Failure> {
    let nodes = pool.ask(Role::Probe, primary, cmd("CLUSTER").arg("NODES"), pool.config.patience()).await;
    let nodes: String = from_redis_value(nodes.map_err(advise)?)?;
    let rows: Vec<Vec<&str>> =
        nodes.lines().map(|line| line.split(' ').collect::<Vec<_>>()).filter(|row| row.len() > 3).collect();
    let flagged = |row: &[&str], flags: &[&str]| row[2].split(',').any(|flag| flags.contains(&flag));
    let own = rows.iter().find(|row| flagged(row, &["myself"])).ok_or_else(|| Failure::garbled("CLUSTER NODES"))?;
    Ok(rows.iter().filter(|row| row[3] == own[0] && !flagged(row, &["fail", "nofailover", "noaddr"])).count() as u32)
}

fn advise(failure: Failure) -> Failure {
    if !failure.message.contains("NOPERM") {
        return failure;
    }
    Failure::new(failure.trouble, format_args!("{}; allow +cluster|slots and +cluster|nodes", failure.message))
}
