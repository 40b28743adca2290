//! The threads that do a request's slow work. Each kind of work has its own places, so that a
//! flood of one kind never holds up another, and never takes all memory.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::Semaphore,
};

use crate::{
    api::{Code, Problem},
    domain::limits,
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

pub(super) struct Lanes {
    reading: Lane,
    describing: Lane,
    computing: Lane,
    threads: Option<Runtime>,
}

pub(super) struct Lane {
    threads: Handle,
    running: Arc<Semaphore>,
    /// Those that run, and those that wait.
    admitted: Arc<Semaphore>,
    limit: usize,
}

impl Lanes {
    pub(super) fn new() -> io::Result<Self> {
        // The workers' own threads for such work have stacks too small for the parsers.
        let threads = Builder::new_current_thread()
            .thread_name("lane")
            .thread_stack_size(crate::STACK_BYTES)
            .build()?;
        let lane = |running, limit| Lane {
            threads: threads.handle().clone(),
            running: Arc::new(Semaphore::new(running)),
            admitted: Arc::new(Semaphore::new(limit)),
            limit,
        };
        Ok(Self {
            reading: lane(READS_AT_ONCE, Semaphore::MAX_PERMITS),
            describing: lane(limits::DESCRIBING_AT_ONCE, limits::DESCRIBING_IN_ALL),
            computing: lane(limits::COMPUTING_AT_ONCE, limits::COMPUTING_IN_ALL),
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
        let place = self.admitted.clone().try_acquire_owned().map_err(|_| {
            let limit = self.limit;
            let detail =
                format!("requests of this kind are over the limit of {limit} at a time; try again");
            Problem::new(Code::Busy, detail)
        })?;
        let turn = self.running.clone().acquire_owned().await;
        let span = tracing::Span::current();
        // The work goes on if the client leaves, so it is the work that holds the places.
        let done = self.threads.spawn_blocking(move || {
            let _held = (place, turn);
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
    use std::sync::Barrier;

    use actix_web::rt::{System, spawn, task::yield_now};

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
            while lanes.computing.admitted.available_permits() > 0 {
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
}
