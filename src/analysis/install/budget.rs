//! Limits the work of an analysis that renders many times.
//!
//! Work is counted in steps and not in time, so the result is the same on every machine and with
//! any number of threads.

use std::cell::Cell;

use charthouse_core::limits;
use rayon::prelude::*;

/// Whether an analysis may use rayon's threads. The server's may not, because its pools are what
/// bounds its work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Threads {
    One,
    All,
}

pub(crate) struct Budget {
    threads: Threads,
    limit: usize,
    used: Cell<usize>,
    /// Whether some work was left undone.
    was_exceeded: Cell<bool>,
}

impl Budget {
    pub(crate) fn new(threads: Threads) -> Self {
        Self::share(threads, 1)
    }

    /// Returns the budget of one of `parts` analyses that have to share the limit.
    pub(crate) fn share(threads: Threads, parts: usize) -> Self {
        Self {
            threads,
            limit: limits::ANALYSIS_STEPS / parts.max(1),
            used: Cell::new(0),
            was_exceeded: Cell::new(false),
        }
    }

    /// Returns another budget of `1 / parts` of the limit, for the same threads.
    pub(crate) fn another(&self, parts: usize) -> Self {
        Self::share(self.threads, parts)
    }

    /// Returns whether more work may start, and otherwise records that it was left undone.
    pub(crate) fn allows_more(&self) -> bool {
        let allows = self.used.get() < self.limit;
        self.was_exceeded.update(|before| before || !allows);
        allows
    }

    pub(super) fn charge(&self, steps: usize) {
        self.used.update(|used| used.saturating_add(steps));
    }

    pub(crate) fn was_exceeded(&self) -> bool {
        self.was_exceeded.get()
    }

    /// Returns the results of as many of the first `jobs` as the budget allows. Each job has a
    /// budget of its own, so that what it finds doesn't depend on the jobs that run beside it.
    pub(crate) fn map<'j, J: Sync, R: Send>(
        &self,
        jobs: &'j [J],
        work: impl Fn(&'j J, &Self) -> R + Sync,
    ) -> Vec<R> {
        const JOBS_AT_ONCE: usize = 32;
        const SMALLEST_NUMBER_OF_JOBS: usize = 4;
        let run = |job| {
            let own = Self::share(Threads::One, SMALLEST_NUMBER_OF_JOBS);
            (work(job, &own), own)
        };
        let batch_size = match self.threads {
            Threads::One => 1,
            Threads::All => JOBS_AT_ONCE,
        };
        let mut results = Vec::new();
        for batch in jobs.chunks(batch_size).take_while(|_| self.allows_more()) {
            let done: Vec<_> = match batch {
                [only] => vec![run(only)],
                _ => batch.par_iter().with_max_len(1).map(run).collect(),
            };
            for (result, own) in done.into_iter().take_while(|_| self.allows_more()) {
                self.charge(own.used.get());
                self.was_exceeded
                    .update(|before| before || own.was_exceeded());
                results.push(result);
            }
        }
        results
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_jobs_are_done_with_any_number_of_threads() {
        let jobs: Vec<usize> = (0..100).collect();
        for threads in [Threads::One, Threads::All] {
            let budget = Budget::new(threads);
            let done = budget.map(&jobs, |job, own| {
                own.charge(limits::ANALYSIS_STEPS / 10);
                *job
            });
            assert_eq!(done, jobs[..10]);
            assert!(budget.was_exceeded());
        }
    }
}
