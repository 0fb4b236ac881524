//! Maps each request to one call on the engine.

use std::iter;
use std::pin::Pin;

use onelock::host::{Call, HostLease};
use onelock::{Client, Error, ErrorKind, EventFilter, Events, LeaseHandle, Outcome, Result};

use crate::answer::Answer;
use crate::handles::{self, Object, Shared};
use crate::options;
use crate::wire::Reader;

/// The most events in one reply.
const BATCH: usize = 1024;

/// The ordinals of `Op.java`.
mod op {
    pub const FREE: i64 = 0;
    pub const RESUME: i64 = 1;
    pub const CHECK_OPTIONS: i64 = 2;
    pub const CHECK_SCHEDULE: i64 = 3;
    pub const OPEN: i64 = 4;
    pub const NEXT_EVENTS: i64 = 5;
    pub const CLOSE_EVENTS: i64 = 6;
    pub const CLOSE: i64 = 7;
    pub const SET_CREDENTIALS: i64 = 8;
    pub const STATS: i64 = 9;
    pub const EVENTS: i64 = 10;
    pub const ACQUIRE: i64 = 11;
    pub const TRY_ACQUIRE: i64 = 12;
    pub const CLAIM_TICK: i64 = 13;
    pub const IS_HELD: i64 = 14;
    pub const EXTEND_TOKEN: i64 = 15;
    pub const RELEASE_TOKEN: i64 = 16;
    pub const INSPECT: i64 = 17;
    pub const REVOKE: i64 = 18;
    pub const REVOKE_NOW: i64 = 19;
    pub const REENTER: i64 = 20;
    pub const ENTER: i64 = 21;
    pub const LEAVE: i64 = 22;
    pub const DEPTH: i64 = 23;
    pub const HELD: i64 = 24;
    pub const REMAINING: i64 = 25;
    pub const CHECK: i64 = 26;
    pub const LOST: i64 = 27;
    pub const EXTEND: i64 = 28;
    pub const FINISH: i64 = 29;
    pub const UNDO: i64 = 30;
}

pub enum Step {
    Done(Answer),
    Future(Pin<Box<dyn Future<Output = Result<Answer>> + Send>>),
    Resume(Call<Result<Answer>>),
}

const NOTHING: Step = Step::Done(Answer::Nothing);

fn later(future: impl Future<Output = Result<Answer>> + Send + 'static) -> Step {
    Step::Future(Box::pin(future))
}

fn handle(object: Object) -> Step {
    Step::Done(Answer::Integer(handles::insert(object)))
}

pub fn begin(request: &[u8]) -> Result<Step> {
    let args = &mut Reader(request);
    let (op, id) = (args.integer(), args.integer() as u64);
    match op {
        op::OPEN => {
            crate::driver()?;
            Ok(handle(Object::Client(Client::with_options(args.text(), options::client(args)?)?)))
        }
        op::CHECK_OPTIONS => {
            let name = args.text();
            options::lock(args)?.check(name).map(|()| NOTHING)
        }
        op::CHECK_SCHEDULE => options::schedule(args).map(|_| NOTHING),
        op::FREE | op::RESUME | op::FINISH | op::UNDO => Ok(match (op, handles::remove(id)) {
            (op::RESUME, Some(Object::Call(call))) => Step::Resume(call),
            (op::FINISH, Some(Object::Lease(lease))) => finish(&lease, args.text()),
            (op::UNDO, Some(Object::Lease(lease))) => {
                lease.undo();
                NOTHING
            }
            _ => NOTHING,
        }),
        _ => match handles::get(id) {
            Some(Shared::Client(client)) => on_client(op, client, args),
            Some(Shared::Lease(lease)) => on_lease(op, lease, args),
            Some(Shared::Events(events)) => Ok(on_events(op, events)),
            None => Ok(Step::Done(Answer::Freed)),
        },
    }
}

fn on_client(op: i64, client: Client, args: &mut Reader) -> Result<Step> {
    match op {
        op::CLOSE => client.close(),
        op::SET_CREDENTIALS => client.set_credentials(args.optional(Reader::text), args.text()),
        op::STATS => return Ok(Step::Done(Answer::Stats(Box::new(client.stats())))),
        op::EVENTS => {
            let filter = if args.flag() { EventFilter::All } else { EventFilter::Warnings };
            return Ok(handle(Object::Events(client.events(filter))));
        }
        op::REENTER..=op::DEPTH => return on_reentry(op, &client, args).map(Step::Done),
        _ => return on_name(op, client, args),
    }
    Ok(NOTHING)
}

fn on_name(op: i64, client: Client, args: &mut Reader) -> Result<Step> {
    let name = args.text().to_owned();
    Ok(match op {
        op::ACQUIRE => {
            let options = options::lock(args)?;
            later(async move { client.acquire(&name, &options).await.map(Some).map(Answer::grant) })
        }
        op::TRY_ACQUIRE => {
            let options = options::lock(args)?;
            later(async move { client.try_acquire(&name, &options).await.map(Answer::grant) })
        }
        op::CLAIM_TICK => {
            let (options, schedule) = (options::lock(args)?, options::schedule(args)?);
            later(async move { client.claim_tick(&name, &schedule, &options).await.map(Answer::grant) })
        }
        op::IS_HELD => {
            let token = args.text().to_owned();
            later(async move { client.is_held(&name, &token).await.map(Answer::flag) })
        }
        op::EXTEND_TOKEN => {
            let (token, duration) = (args.text().to_owned(), args.duration("duration")?);
            later(async move { client.extend(&name, &token, duration).await.map(Answer::flag) })
        }
        op::RELEASE_TOKEN => {
            let token = args.text().to_owned();
            later(async move { client.release(&name, &token).await.map(Answer::flag) })
        }
        op::INSPECT => later(async move { client.inspect(&name).await.map(Box::new).map(Answer::Info) }),
        op::REVOKE => later(async move { client.revoke(&name).await.map(Answer::flag) }),
        op::REVOKE_NOW => later(async move { client.revoke_now(&name).await.map(Answer::flag) }),
        _ => unreachable!("{op} is not a request to a client"),
    })
}

fn on_reentry(op: i64, client: &Client, args: &mut Reader) -> Result<Answer> {
    let (reentry, name, thread) = (client.reentry(), args.text(), args.integer() as u64);
    Ok(match op {
        op::REENTER => Answer::flag(reentry.reenter(name, thread)),
        op::ENTER => {
            if let Some(Shared::Lease(lease)) = handles::get(args.integer() as u64) {
                reentry.enter(thread, lease);
            }
            Answer::Nothing
        }
        op::LEAVE => Answer::flag(reentry.leave(name, thread)?.is_some()),
        _ => Answer::Integer(reentry.depth(name, thread).into()),
    })
}

fn on_lease(op: i64, lease: LeaseHandle, args: &mut Reader) -> Result<Step> {
    Ok(match op {
        op::HELD => Step::Done(Answer::flag(lease.held())),
        op::REMAINING => Step::Done(Answer::Duration(lease.remaining())),
        op::CHECK => lease.check().map(|()| NOTHING)?,
        op::LOST => {
            let lost = lease.lost();
            later(async move { Ok(lost.await.map_or(Answer::Nothing, Answer::Loss)) })
        }
        op::EXTEND => {
            let duration = args.duration("duration")?;
            later(async move { lease.extend(duration).await.map(|()| Answer::Nothing) })
        }
        _ => unreachable!("{op} is not a request to a lease"),
    })
}

fn finish(lease: &HostLease, outcome: &str) -> Step {
    let outcomes = [Outcome::Running, Outcome::Succeeded, Outcome::Failed, Outcome::Lost];
    let release = lease.finish(outcomes.into_iter().find(|known| known.as_str() == outcome).expect("an outcome"));
    let loss = |error: Error| if error.kind() == ErrorKind::Lost { Ok(Answer::Loss(error)) } else { Err(error) };
    later(async move { release.await.map(|()| Answer::Nothing).or_else(loss) })
}

fn on_events(op: i64, events: Events) -> Step {
    match op {
        op::NEXT_EVENTS => later(async move {
            let first = events.next().await;
            let rest = iter::from_fn(|| events.try_next());
            Ok(Answer::Events(first.into_iter().chain(rest).take(BATCH).collect()))
        }),
        op::CLOSE_EVENTS => {
            events.close();
            NOTHING
        }
        _ => unreachable!("{op} is not a request to a stream of events"),
    }
}
