//! The threads that do a request's slow work. Each kind of work has its own places, so that a
//! flood of one kind never holds up another, and never takes all memory.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tracing::Instrument;

use super::sharing::{Computation, Computed, InFlight, Unsent};
use crate::{
    api::{Code, Problem},
    domain::{Name, VersionId, limits},
};

/// Enough to keep a disk busy.
const READS_AT_ONCE: usize = 16;
const LONG_WORK: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub(super) enum Work {
    /// What deploys wait for: archives, indexes and status. It is never refused.
    Reading,
    /// Unpacking and parsing one version, searching, and compressing.
    Describing,
    /// Work whose size the client chooses: comparing, validating and bundling.
    Computing,
}

/// What a request is about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Version(VersionId),
    Type(Name),
    /// The page of problems, whose cost grows with the registry.
    Problems,
}

/// A request's work, as far as it bears on that of others.
pub(super) struct Job {
    pub(super) kind: Work,
    /// Jobs with the same key have the same answer. One without shares nothing.
    pub(super) key: Option<String>,
    pub(super) subject: Option<Subject>,
}

pub(super) struct Lanes {
    reading: Lane,
    describing: Lane,
    computing: Lane,
    in_flight: Arc<InFlight>,
    pub(super) unsent: Unsent,
    threads: Option<Runtime>,
}

pub(super) struct Lane {
    threads: Handle,
    all: Places,
    /// A subject may have half of the places, so that a slow one leaves room for the others.
    by_subject: Mutex<HashMap<Subject, Weak<Places>>>,
}

struct Places {
    running: Arc<Semaphore>,
    /// Those that run, and those that wait.
    admitted: Arc<Semaphore>,
    at_once: usize,
    in_all: usize,
}

/// Each place is held until this is dropped.
type Held = [OwnedSemaphorePermit; 2];

impl Places {
    fn new(at_once: usize, in_all: usize) -> Self {
        Self {
            running: Arc::new(Semaphore::new(at_once)),
            admitted: Arc::new(Semaphore::new(in_all)),
            at_once,
            in_all,
        }
    }

    /// Refuses at once if too many wait.
    fn admit(&self) -> Result<OwnedSemaphorePermit, Problem> {
        self.admitted.clone().try_acquire_owned().map_err(|_| {
            let limit = self.in_all;
            let detail =
                format!("requests of this kind are over the limit of {limit} at a time; try again");
            Problem::new(Code::Busy, detail)
        })
    }

    async fn turn(&self, admitted: OwnedSemaphorePermit) -> Result<Held, Problem> {
        let turn = self.running.clone().acquire_owned().await;
        Ok([
            admitted,
            turn.map_err(|error| Problem::new(Code::Internal, error))?,
        ])
    }
}

impl Lanes {
    pub(super) fn new() -> io::Result<Self> {
        // The workers' own threads for such work have stacks too small for the parsers.
        let threads = Builder::new_current_thread()
            .thread_name("lane")
            .thread_stack_size(crate::STACK_BYTES)
            .build()?;
        let lane = |at_once, in_all| Lane {
            threads: threads.handle().clone(),
            all: Places::new(at_once, in_all),
            by_subject: Mutex::default(),
        };
        Ok(Self {
            reading: lane(READS_AT_ONCE, Semaphore::MAX_PERMITS),
            describing: lane(limits::DESCRIBING_AT_ONCE, limits::DESCRIBING_IN_ALL),
            computing: lane(limits::COMPUTING_AT_ONCE, limits::COMPUTING_IN_ALL),
            in_flight: Arc::default(),
            unsent: Unsent::default(),
            threads: Some(threads),
        })
    }

    pub(super) fn of(&self, work: Work) -> &Lane {
        match work {
            Work::Reading => &self.reading,
            Work::Describing => &self.describing,
            Work::Computing => &self.computing,
        }
    }

    /// Runs `work`, unless an equal job waits or runs already: then its answer is this one's too.
    pub(super) async fn share(
        self: &Arc<Self>,
        Job { kind, key, subject }: Job,
        work: impl FnOnce() -> Result<Computed, Problem> + Send + 'static,
    ) -> Result<Computed, Problem> {
        let lanes = self.clone();
        let compute = async move |computation: Computation| {
            let lane = lanes.of(kind);
            let own = subject.map(|it| lane.places_of(it));
            let held = match lane.wait(own.as_deref()).await {
                Ok(held) => held,
                Err(busy) => return computation.finish(Err(busy)),
            };
            if let Some(computation) = computation.unless_abandoned() {
                let computed = lane.run_holding(held, work).await;
                computation.finish(computed.and_then(|Computed { status, body }| {
                    let body = lanes.unsent.count(body)?;
                    Ok(Computed { status, body })
                }));
            }
        };
        // It is a task of its own, since the client that came first may leave before the others.
        let start = |it| drop(actix_web::rt::spawn(compute(it).in_current_span()));
        self.in_flight.join(key, start).await
    }
}

impl Drop for Lanes {
    /// A server that stops doesn't wait for work that nobody will read.
    fn drop(&mut self) {
        if let Some(threads) = self.threads.take() {
            threads.shutdown_background();
        }
    }
}

impl Lane {
    /// Runs `work` when its turn comes, or refuses at once if too many wait.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.run_holding(self.wait(None).await?, work).await
    }

    fn places_of(&self, subject: Subject) -> Arc<Places> {
        let mut all = self.by_subject.lock();
        all.get(&subject)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                all.retain(|_, places| places.strong_count() > 0);
                let places = Arc::new(Places::new(self.all.at_once / 2, self.all.in_all / 2));
                all.insert(subject, Arc::downgrade(&places));
                places
            })
    }

    /// Waits for a turn among `own`, and only then takes one of those that all subjects need.
    async fn wait(&self, own: Option<&Places>) -> Result<Vec<Held>, Problem> {
        let places = || own.into_iter().chain([&self.all]);
        let admitted = places().map(Places::admit).collect::<Result<Vec<_>, _>>()?;
        let mut held = Vec::new();
        for (places, admitted) in places().zip(admitted) {
            held.push(places.turn(admitted).await?);
        }
        Ok(held)
    }

    async fn run_holding<T: Send + 'static>(
        &self,
        held: Vec<Held>,
        work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let span = tracing::Span::current();
        // The work goes on if the client leaves, so it is the work that holds the places.
        let done = self.threads.spawn_blocking(move || {
            let _held = held;
            let started = Instant::now();
            let done = span.in_scope(work);
            // Long work has parsed much, and the allocator would keep what that took.
            if started.elapsed() > LONG_WORK {
                mimalloc::collect(true);
            }
            done
        });
        (done.await).map_err(|error| Problem::new(Code::Internal, error))?
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Barrier, RwLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    };

    use actix_web::rt::{
        System, spawn,
        task::{JoinHandle, yield_now},
    };

    use super::*;

    #[test]
    fn a_full_lane_refuses_and_holds_up_no_other() {
        let lanes = Arc::new(Lanes::new().unwrap());
        let gate = Arc::new(Barrier::new(limits::COMPUTING_AT_ONCE + 1));
        System::new().block_on(async {
            let start = |index| {
                let (lanes, gate) = (lanes.clone(), gate.clone());
                let work = move || Ok((index < limits::COMPUTING_AT_ONCE).then(|| gate.wait()));
                spawn(async move { lanes.computing.run(work).await })
            };
            let held: Vec<_> = (0..limits::COMPUTING_IN_ALL).map(start).collect();
            while lanes.computing.all.admitted.available_permits() > 0 {
                yield_now().await;
            }
            let refused = lanes.computing.run(|| Ok(())).await.unwrap_err();
            assert_eq!((refused.status, &*refused.code), (503, "busy"));
            assert!(refused.detail.contains(&format!("limit of {}", held.len())));
            assert_eq!(lanes.reading.run(|| Ok(1)).await.unwrap(), 1);
            assert_eq!(lanes.describing.run(|| Ok(2)).await.unwrap(), 2);

            gate.wait();
            for request in held {
                request.await.unwrap().unwrap();
            }
            assert_eq!(lanes.computing.run(|| Ok(3)).await.unwrap(), 3);
        });
    }

    /// Work that counts its runs, and that does not end before the test lets it.
    #[derive(Default)]
    struct Slow {
        runs: AtomicUsize,
        gate: RwLock<()>,
    }

    fn ask(
        lanes: &Arc<Lanes>,
        slow: &Arc<Slow>,
        name: &str,
        key: usize,
    ) -> JoinHandle<Result<Computed, Problem>> {
        let job = Job {
            kind: Work::Describing,
            key: Some(format!("{name}/{key}")),
            subject: Some(Subject::Type(name.parse().unwrap())),
        };
        let (lanes, slow) = (lanes.clone(), slow.clone());
        let work = move || {
            slow.runs.fetch_add(1, Relaxed);
            drop(slow.gate.read());
            Ok(bytes::Bytes::from(key.to_string()).into())
        };
        spawn(async move { lanes.share(job, work).await })
    }

    async fn until(holds: impl Fn() -> bool) {
        while !holds() {
            yield_now().await;
        }
    }

    #[test]
    fn equal_requests_share_one_run_even_if_the_first_client_leaves() {
        let (lanes, slow) = (Arc::new(Lanes::new().unwrap()), Arc::<Slow>::default());
        let (system, closed) = (System::new(), slow.gate.write());
        let later = system.block_on(async {
            let first = ask(&lanes, &slow, "a", 7);
            until(|| slow.runs.load(Relaxed) == 1).await;
            first.abort();
            let later: Vec<_> = (0..2000).map(|_| ask(&lanes, &slow, "a", 7)).collect();
            // Tasks start in order, so the others wait by the time that this one ends.
            spawn(async {}).await.unwrap();
            later
        });
        drop(closed);
        system.block_on(async {
            for request in later {
                assert_eq!(request.await.unwrap().unwrap().body, "7");
            }
        });
        assert_eq!(slow.runs.load(Relaxed), 1);
    }

    #[test]
    fn one_subject_leaves_room_for_others_and_abandoned_work_is_not_started() {
        let (lanes, slow) = (Arc::new(Lanes::new().unwrap()), Arc::<Slow>::default());
        let (system, closed) = (System::new(), slow.gate.write());
        let half = limits::DESCRIBING_AT_ONCE / 2;
        system.block_on(async {
            let keys = 0..limits::DESCRIBING_IN_ALL / 2;
            let flood: Vec<_> = keys.map(|key| ask(&lanes, &slow, "a", key)).collect();
            until(|| slow.runs.load(Relaxed) == half).await;
            let refused = ask(&lanes, &slow, "a", usize::MAX).await.unwrap();
            assert_eq!(refused.err().unwrap().status, 503);
            let other = ask(&lanes, &Arc::default(), "b", 1).await.unwrap();
            assert_eq!(other.unwrap().body, "1");
            for request in flood {
                request.abort();
                assert!(request.await.is_err());
            }
        });
        drop(closed);
        let admitted = &lanes.describing.all.admitted;
        system.block_on(until(|| {
            admitted.available_permits() == limits::DESCRIBING_IN_ALL
        }));
        assert_eq!(slow.runs.load(Relaxed), half);
    }
}
