//! Thread pools for the slow part of a request. Each workload has its own concurrency limits, so
//! that a flood of one kind of request can't block the others or use up all memory.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use charthouse_core::{Name, VersionId, limits};
use parking_lot::Mutex;
use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tracing::Instrument;

use super::single_flight::{Computation, InFlight, ResponseBudget, SharedResponse};
use crate::api::{Problem, ProblemCode};

/// This many concurrent reads keep a disk busy.
const MAX_CONCURRENT_READS: usize = 16;
/// After work that takes longer than this, freed memory is returned to the operating system.
const LONG_WORK: Duration = Duration::from_millis(20);

/// The kind of work that a request needs, which selects its pool.
#[derive(Clone, Copy)]
pub(super) enum Workload {
    /// Reading what deployments wait for: archives, indexes and status. It is never rejected.
    Reading,
    /// Unpacking and parsing one version, searching, and compressing.
    Describing,
    /// Work whose cost the client controls: comparing, validating and bundling.
    Computing,
}

/// The resource that a request is for. One subject may use at most half of a pool.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Version(VersionId),
    Type(Name),
    /// The problems page, whose cost grows with the size of the registry.
    Problems,
}

/// A subject, with the name of its registry if the server has several.
type RegistrySubject = (Option<Name>, Subject);

/// Describes how a request's work is scheduled and shared.
pub(super) struct Job {
    pub(super) workload: Workload,
    /// Jobs with the same key have the same result. A job without a key is never shared.
    pub(super) key: Option<String>,
    pub(super) subject: Option<RegistrySubject>,
}

pub(super) struct Pools {
    reading: Pool,
    describing: Pool,
    computing: Pool,
    in_flight: Arc<InFlight>,
    pub(super) response_budget: ResponseBudget,
    runtime: Option<Runtime>,
}

pub(super) struct Pool {
    runtime: Handle,
    limiter: Limiter,
    /// Each subject may use half of the pool, so that a slow subject leaves room for the others.
    by_subject: Mutex<HashMap<RegistrySubject, Weak<Limiter>>>,
}

/// Limits how many jobs may run at once, and how many may be running or queued.
struct Limiter {
    running: Arc<Semaphore>,
    /// Counts both the running and the queued jobs.
    admitted: Arc<Semaphore>,
    max_running: usize,
    max_admitted: usize,
}

/// A job's two permits from one [`Limiter`]. Dropping them frees its slot.
type Permits = [OwnedSemaphorePermit; 2];

impl Limiter {
    fn new(max_running: usize, max_admitted: usize) -> Self {
        Self {
            running: Arc::new(Semaphore::new(max_running)),
            admitted: Arc::new(Semaphore::new(max_admitted)),
            max_running,
            max_admitted,
        }
    }

    /// Admits a job to the queue, or fails immediately if the queue is full.
    fn admit(&self) -> Result<OwnedSemaphorePermit, Problem> {
        self.admitted.clone().try_acquire_owned().map_err(|_| {
            let limit = self.max_admitted;
            let detail =
                format!("requests of this kind are over the limit of {limit} at a time; try again");
            Problem::new(ProblemCode::Busy, detail)
        })
    }

    /// Waits until an admitted job may run.
    async fn acquire(&self, admitted: OwnedSemaphorePermit) -> Result<Permits, Problem> {
        let running = self.running.clone().acquire_owned().await;
        Ok([
            admitted,
            running.map_err(|error| Problem::new(ProblemCode::Internal, error))?,
        ])
    }
}

impl Pools {
    pub(super) fn new() -> io::Result<Self> {
        // The blocking threads of the HTTP workers have stacks that are too small for the parsers.
        let runtime = Builder::new_current_thread()
            .thread_name("pool")
            .thread_stack_size(crate::STACK_BYTES)
            .build()?;
        let pool = |max_running, max_admitted| Pool {
            runtime: runtime.handle().clone(),
            limiter: Limiter::new(max_running, max_admitted),
            by_subject: Mutex::default(),
        };
        Ok(Self {
            reading: pool(MAX_CONCURRENT_READS, Semaphore::MAX_PERMITS),
            describing: pool(limits::DESCRIBING_AT_ONCE, limits::DESCRIBING_IN_ALL),
            computing: pool(limits::COMPUTING_AT_ONCE, limits::COMPUTING_IN_ALL),
            in_flight: Arc::default(),
            response_budget: ResponseBudget::default(),
            runtime: Some(runtime),
        })
    }

    pub(super) fn get(&self, workload: Workload) -> &Pool {
        match workload {
            Workload::Reading => &self.reading,
            Workload::Describing => &self.describing,
            Workload::Computing => &self.computing,
        }
    }

    /// Runs `work`, or shares the result of an identical job that is already queued or running.
    pub(super) async fn run_shared(
        self: &Arc<Self>,
        Job {
            workload,
            key,
            subject,
        }: Job,
        work: impl FnOnce() -> Result<SharedResponse, Problem> + Send + 'static,
    ) -> Result<SharedResponse, Problem> {
        let pools = self.clone();
        let compute = async move |computation: Computation| {
            let pool = pools.get(workload);
            let subject_limiter = subject.map(|subject| pool.limiter_for(subject));
            let permits = match pool.acquire(subject_limiter.as_deref()).await {
                Ok(permits) => permits,
                Err(busy) => return computation.finish(Err(busy)),
            };
            if let Some(computation) = computation.unless_abandoned() {
                let computed = pool.run_with_permits(permits, work).await;
                computation.finish(computed.and_then(|SharedResponse { status, body }| {
                    let body = pools.response_budget.charge(body)?;
                    Ok(SharedResponse { status, body })
                }));
            }
        };
        // The work runs as a separate task, because the first client may disconnect before the
        // others.
        let start =
            |computation| drop(actix_web::rt::spawn(compute(computation).in_current_span()));
        self.in_flight.join(key, start).await
    }
}

impl Drop for Pools {
    /// Shuts down without waiting for work whose result nobody will read.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Pool {
    /// Runs `work` when a slot is free, or fails immediately if the queue is full.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.run_with_permits(self.acquire(None).await?, work).await
    }

    fn limiter_for(&self, subject: RegistrySubject) -> Arc<Limiter> {
        let mut limiters = self.by_subject.lock();
        limiters
            .get(&subject)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                limiters.retain(|_, limiter| limiter.strong_count() > 0);
                let limiter = Arc::new(Limiter::new(
                    self.limiter.max_running / 2,
                    self.limiter.max_admitted / 2,
                ));
                limiters.insert(subject, Arc::downgrade(&limiter));
                limiter
            })
    }

    /// Waits for a slot of the subject's limiter first, so that a job that is waiting for its
    /// subject doesn't occupy one of the slots that all subjects share.
    async fn acquire(&self, subject_limiter: Option<&Limiter>) -> Result<Vec<Permits>, Problem> {
        let limiters = || subject_limiter.into_iter().chain([&self.limiter]);
        let admitted = limiters()
            .map(Limiter::admit)
            .collect::<Result<Vec<_>, _>>()?;
        let mut permits = Vec::new();
        for (limiter, admitted) in limiters().zip(admitted) {
            permits.push(limiter.acquire(admitted).await?);
        }
        Ok(permits)
    }

    async fn run_with_permits<T: Send + 'static>(
        &self,
        permits: Vec<Permits>,
        work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let span = tracing::Span::current();
        // The work continues if the client disconnects, so the closure must own the permits.
        let result = self.runtime.spawn_blocking(move || {
            let _permits = permits;
            let started = Instant::now();
            let result = span.in_scope(work);
            // Long work has usually parsed a lot, and the allocator would keep that memory.
            if started.elapsed() > LONG_WORK {
                mimalloc::collect(true);
            }
            result
        });
        (result.await).map_err(|error| Problem::new(ProblemCode::Internal, error))?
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
    fn a_full_pool_rejects_jobs_and_does_not_block_other_pools() {
        let pools = Arc::new(Pools::new().unwrap());
        let barrier = Arc::new(Barrier::new(limits::COMPUTING_AT_ONCE + 1));
        System::new().block_on(async {
            let start = |index| {
                let (pools, barrier) = (pools.clone(), barrier.clone());
                let work = move || Ok((index < limits::COMPUTING_AT_ONCE).then(|| barrier.wait()));
                spawn(async move { pools.computing.run(work).await })
            };
            let requests: Vec<_> = (0..limits::COMPUTING_IN_ALL).map(start).collect();
            while pools.computing.limiter.admitted.available_permits() > 0 {
                yield_now().await;
            }
            let rejected = pools.computing.run(|| Ok(())).await.unwrap_err();
            assert_eq!((rejected.status, rejected.code), (503, ProblemCode::Busy));
            assert!(
                rejected
                    .detail
                    .contains(&format!("limit of {}", requests.len()))
            );
            assert_eq!(pools.reading.run(|| Ok(1)).await.unwrap(), 1);
            assert_eq!(pools.describing.run(|| Ok(2)).await.unwrap(), 2);

            barrier.wait();
            for request in requests {
                request.await.unwrap().unwrap();
            }
            assert_eq!(pools.computing.run(|| Ok(3)).await.unwrap(), 3);
        });
    }

    /// A job that counts its runs, and blocks until the test releases its lock.
    #[derive(Default)]
    struct BlockedJob {
        runs: AtomicUsize,
        lock: RwLock<()>,
    }

    fn spawn_request(
        pools: &Arc<Pools>,
        blocked: &Arc<BlockedJob>,
        name: &str,
        key: usize,
    ) -> JoinHandle<Result<SharedResponse, Problem>> {
        let job = Job {
            workload: Workload::Describing,
            key: Some(format!("{name}/{key}")),
            subject: Some((None, Subject::Type(name.parse().unwrap()))),
        };
        let (pools, blocked) = (pools.clone(), blocked.clone());
        let work = move || {
            blocked.runs.fetch_add(1, Relaxed);
            drop(blocked.lock.read());
            Ok(bytes::Bytes::from(key.to_string()).into())
        };
        spawn(async move { pools.run_shared(job, work).await })
    }

    async fn wait_until(condition: impl Fn() -> bool) {
        while !condition() {
            yield_now().await;
        }
    }

    #[test]
    fn identical_requests_share_one_run_even_if_the_first_client_disconnects() {
        let (pools, blocked) = (
            Arc::new(Pools::new().unwrap()),
            Arc::<BlockedJob>::default(),
        );
        let (system, guard) = (System::new(), blocked.lock.write());
        let later = system.block_on(async {
            let first = spawn_request(&pools, &blocked, "a", 7);
            wait_until(|| blocked.runs.load(Relaxed) == 1).await;
            first.abort();
            let later: Vec<_> = (0..2000)
                .map(|_| spawn_request(&pools, &blocked, "a", 7))
                .collect();
            // Tasks start in order, so all the requests are waiting by the time this task ends.
            spawn(async {}).await.unwrap();
            later
        });
        drop(guard);
        system.block_on(async {
            for request in later {
                assert_eq!(request.await.unwrap().unwrap().body, "7");
            }
        });
        assert_eq!(blocked.runs.load(Relaxed), 1);
    }

    #[test]
    fn one_subject_leaves_room_for_others_and_abandoned_work_is_not_started() {
        let (pools, blocked) = (
            Arc::new(Pools::new().unwrap()),
            Arc::<BlockedJob>::default(),
        );
        let (system, guard) = (System::new(), blocked.lock.write());
        let half = limits::DESCRIBING_AT_ONCE / 2;
        system.block_on(async {
            let keys = 0..limits::DESCRIBING_IN_ALL / 2;
            let flood: Vec<_> = keys
                .map(|key| spawn_request(&pools, &blocked, "a", key))
                .collect();
            wait_until(|| blocked.runs.load(Relaxed) == half).await;
            let rejected = spawn_request(&pools, &blocked, "a", usize::MAX)
                .await
                .unwrap();
            assert_eq!(rejected.err().unwrap().status, 503);
            let other = spawn_request(&pools, &Arc::default(), "b", 1)
                .await
                .unwrap();
            assert_eq!(other.unwrap().body, "1");
            for request in flood {
                request.abort();
                assert!(request.await.is_err());
            }
        });
        drop(guard);
        let admitted = &pools.describing.limiter.admitted;
        system.block_on(wait_until(|| {
            admitted.available_permits() == limits::DESCRIBING_IN_ALL
        }));
        assert_eq!(blocked.runs.load(Relaxed), half);
    }
}
