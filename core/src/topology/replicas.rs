//! The default rule: wait for every replica that INFO shows current, and for at least one while there is a replica
//! that could be promoted. INFO alone cannot tell a dead replica from a live one that is cut off.

use redis::{InfoDict, cmd, from_redis_value};

use crate::{
    address::Address,
    clock::millis,
    io::{Failure, Role, Trouble},
    transport::Pool,
};

/// `promotable` is how many replicas the Sentinels or the Cluster would consider in a failover.
pub(super) async fn needed(pool: &Pool, primary: &Address, promotable: u32) -> Result<u32, Failure> {
    let info = match pool.ask(Role::Probe, primary, cmd("INFO").arg("replication"), pool.config.patience()).await {
        Ok(info) => from_redis_value::<InfoDict>(info)?,
        Err(failure) if failure.trouble == Trouble::Refused => {
            return Ok(count_by_waiting(pool, primary).await?.max(promotable.min(1)));
        }
        Err(failure) => return Err(failure),
    };
    if info.get::<String>("role").is_some_and(|role| role == "slave") {
        pool.abandon(primary);
        return Err(Failure::new(Trouble::ReadOnly, format_args!("Redis at {primary} is a read-only replica")));
    }
    Ok(rule(&info, promotable))
}

fn rule(info: &InfoDict, promotable: u32) -> u32 {
    let written = info.get::<u64>("master_repl_offset").is_some_and(|offset| offset > 0);
    let (mut current, mut syncing) = (0, 0);
    for line in (0..).map_while(|index| info.get::<String>(&format!("slave{index}"))) {
        let field = |name: &str| line.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        // A replica that is loading its snapshot shows as online, but has acknowledged nothing.
        if field("state") != Some("online") || (written && field("offset") == Some("0")) {
            syncing += 1;
        } else if matches!(field("lag"), Some("0" | "1")) {
            current += 1;
        }
    }
    current.max(u32::from(promotable > syncing))
}

/// Where INFO is denied: a WAIT that cannot be met answers, at its timeout, with the replicas that are current.
async fn count_by_waiting(pool: &Pool, primary: &Address) -> Result<u32, Failure> {
    let mut wait = cmd("WAIT");
    wait.arg(i32::MAX).arg(millis(pool.config.wait_slice() / 4));
    match pool.ask(Role::Probe, primary, &mut wait, pool.config.patience()).await {
        Ok(count) => Ok(from_redis_value(count)?),
        Err(Failure { trouble: Trouble::Refused, message })
            if !message.contains("AUTH") && !message.contains("login") =>
        {
            let advice = "allow +info and +wait so that grants reach replicas, or set replicas=0";
            Err(Failure::new(Trouble::Refused, format_args!("{message}; {advice}")))
        }
        Err(failure) => Err(failure),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CURRENT: &str = "state=online,offset=90,lag=1";
    const LAGGING: &str = "state=online,offset=50,lag=2";
    const LOADING: &str = "state=online,offset=0,lag=0";
    const SYNCING: &str = "state=wait_bgsave,offset=0,lag=0";

    #[test]
    fn the_rule_counts_current_replicas_and_one_that_could_be_promoted() {
        for (replicas, promotable, expected) in [
            (&[][..], 0, 0),
            (&[], 1, 1),
            (&[CURRENT, CURRENT], 0, 2),
            (&[CURRENT, LAGGING], 2, 1),
            (&[LAGGING], 1, 1),
            (&[LAGGING], 0, 0),
            (&[SYNCING], 1, 0),
            (&[LOADING], 1, 0),
            (&[SYNCING], 2, 1),
        ] {
            let lines: String =
                replicas.iter().enumerate().map(|(n, line)| format!("slave{n}:ip=a,port=1,{line}\n")).collect();
            let info = InfoDict::new(&format!("{lines}master_repl_offset:90\n"));
            assert_eq!(rule(&info, promotable), expected, "{replicas:?} with {promotable} promotable");
        }
    }
}
