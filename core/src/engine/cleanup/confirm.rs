//! Makes sure that a failover does not lose a release, without making the caller wait for replicas.
//!
//! Replication keeps its order. So once replicas acknowledge one later write, they have every release before it. If the
//! primary may have changed before that, the releases are sent again, which does no harm.

use std::{
    collections::HashMap,
    mem,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_lite::future;

use super::{Cleanups, Job, RETRY};
use crate::{
    base::{clock::Moment, sync::Mutex},
    protocol::ops,
};

/// How long releases gather for one confirmation.
const GATHER: Duration = Duration::from_millis(100);
/// How often a confirmation that is still unanswered looks for a change of primary.
const WATCH: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Unconfirmed(Mutex<Gathered>);

#[derive(Default)]
struct Gathered {
    /// Each with the store's epoch from before it was sent.
    jobs: Vec<(Arc<Job>, u64)>,
    /// Until then an exit is waiting, and nothing gathers.
    hurried: Moment,
}

impl Cleanups {
    pub(super) fn confirm_later(self: &Arc<Self>, job: Arc<Job>, epoch: u64) {
        job.left.store(true, Ordering::Relaxed);
        job.reached_a_primary.store(true, Ordering::Relaxed);
        let mut gathered = self.unconfirmed.0.lock();
        gathered.jobs.push((job, epoch));
        if gathered.jobs.len() == 1 {
            let now = Moment::now();
            self.confirm_at(if now < gathered.hurried { now } else { now + GATHER });
        }
    }

    pub(super) fn hurry(self: &Arc<Self>) {
        let now = Moment::now();
        self.unconfirmed.0.lock().hurried = now + GATHER * 10;
        self.confirm_at(now);
    }

    fn confirm_at(self: &Arc<Self>, at: Moment) {
        let cleanups = self.clone();
        self.background.spawn(async move {
            cleanups.background.sleep_until(at).await;
            let mut batches = HashMap::<_, Vec<_>>::new();
            let jobs = mem::take(&mut cleanups.unconfirmed.0.lock().jobs);
            for (job, epoch) in jobs {
                batches.entry((cleanups.store.primary_of(job.keys.slot), epoch)).or_default().push(job);
            }
            for ((_, epoch), jobs) in batches {
                cleanups.background.spawn(cleanups.clone().confirm(jobs, epoch));
            }
        });
    }

    /// `jobs` all went to one primary.
    async fn confirm(self: Arc<Self>, jobs: Vec<Arc<Job>>, epoch: u64) {
        let give_up = jobs.iter().map(|job| job.give_up).max().unwrap_or_default();
        let touch = ops::touch(&jobs[0].keys);
        let primary_changes = async {
            while self.store.epoch() == epoch {
                self.background.sleep(WATCH).await;
            }
        };
        let replicas_acknowledge = async {
            while self.store.query(&touch).await.is_err_and(|failure| failure.passes()) && Moment::now() < give_up {
                self.background.sleep(RETRY).await;
            }
        };
        future::or(primary_changes, replicas_acknowledge).await;
        let is_in_doubt = self.store.epoch() != epoch;
        for job in jobs {
            if is_in_doubt {
                job.left.store(false, Ordering::Relaxed);
                job.leave_to_background();
            } else {
                job.end();
            }
        }
    }
}
