//! Tests that a server that follows a random history, through outages and restarts, ends up in the
//! same state as a new replica.

use crate::support::*;

const SEEDS: u64 = 12;
const STEPS: usize = 24;
/// Each type may depend on the types before it.
const NAMES: [&str; 3] = ["base", "lib", "app"];

struct History {
    repo: Repo,
    random: SeededRandom,
    /// The highest minor version of each of [`NAMES`].
    minors: [usize; 3],
}

impl History {
    fn publish(&mut self, index: usize, minor: usize) {
        let (name, version) = (NAMES[index], format!("1.{minor}.0"));
        let mut extra = format!("keywords: [k{}]\n", self.random.below(1000));
        if index > 0 {
            let range = ["^1", "^1", "~1.0", "1.1.0"][self.random.below(4)];
            let needed = NAMES[self.random.below(index)];
            extra += &format!("dependencies: [{{name: {needed}, version: \"{range}\"}}]\n");
        }
        let folder = match self.random.below(4) {
            0 => format!("types/{name}/{version}"),
            _ => format!("charts/{name}"),
        };
        self.repo.chart_at(&folder, name, &version, &extra);
        let values = format!("greeting: {}\n", self.random.below(1000));
        self.repo.write(&format!("{folder}/values.yaml"), values);
    }

    fn yank_or_remove(&mut self, index: usize) {
        let section = ["yanked", "yanked", "removed"][self.random.below(3)];
        // The number may not have been committed yet.
        let version = format!("1.{}.0", self.random.below(self.minors[index] + 2));
        let text = match self.random.below(6) {
            0 => format!("owner: [a]\n{section}: {{{version}: Bad.}}\n"),
            1 => format!("{section}:\n  {version}: Bad: very.\n"),
            2 => format!("{section}: {{{version}: }}\n"),
            3 => String::new(),
            _ => format!("{section}: {{{version}: Bad.}}\n"),
        };
        self.repo
            .write(&format!("types/{}/type.yaml", NAMES[index]), text);
    }

    fn change(&mut self) {
        let index = self.random.below(NAMES.len());
        match self.random.below(10) {
            0 => {
                let settings = ["sources: [", "sources: [charts/*]\n", "source: []\n"];
                self.repo
                    .write("charthouse.yaml", settings[self.random.below(3)]);
            }
            1 => {
                let minor = self.random.below(self.minors[index] + 1);
                self.publish(index, minor);
            }
            2 | 3 => self.yank_or_remove(index),
            _ => {
                self.minors[index] += 1;
                self.publish(index, self.minors[index]);
            }
        }
    }

    /// Returns a random one of the git objects that the last commit added.
    fn new_object(&mut self) -> Option<String> {
        let listed = self.repo.git(&["rev-list", "--objects", "HEAD~..HEAD"]);
        let named = listed.lines().filter_map(|line| line.split_once(' '));
        let ids: Vec<_> = named
            .filter(|object| !object.1.is_empty())
            .map(|object| object.0)
            .collect();
        (!ids.is_empty()).then(|| ids[self.random.below(ids.len())].to_owned())
    }
}

#[test]
fn a_running_server_and_a_new_replica_agree_on_every_digest() {
    let (mut states, mut failures) = (String::new(), String::new());
    for seed in 0..SEEDS {
        let mut history = History {
            repo: Repo::new(),
            random: SeededRandom(seed << 32),
            minors: [0; 3],
        };
        history
            .repo
            .write("charthouse.yaml", "sources: [charts/*]\n");
        (0..NAMES.len()).for_each(|index| history.publish(index, 0));
        history.repo.commit("Start");
        // The follower has its own repository, so that objects can be hidden from it without
        // affecting the original.
        let copy = history.repo.cloned(&["--bare"]);
        let mut follower = Server::start(&copy);
        let mut objects_to_hide = Vec::new();
        for _ in 0..STEPS {
            for _ in 0..=history.random.below(2) {
                history.change();
            }
            history.repo.commit("Change");
            if history.random.below(3) == 0 {
                objects_to_hide.extend(history.new_object());
            }
            if history.random.below(3) == 0 {
                continue;
            }
            copy.git(&["fetch", "--quiet", history.repo.arg(), "main:next"]);
            let hidden: Vec<_> = objects_to_hide
                .drain(..)
                .filter_map(|id| copy.try_hide(&id))
                .collect();
            copy.git(&["update-ref", "refs/heads/main", "next"]);
            if history.random.below(4) == 0 {
                follower.relaunch();
            }
            follower.await_sync();
            failures += &follower.json("/api/v1/status")["syncError"].to_string();
            drop(hidden);
        }
        copy.git(&["fetch", "--quiet", history.repo.arg(), "main:main"]);
        follower.await_sync();
        let replica = Server::start(&history.repo);
        let expected = replica.inventory();
        assert_eq!(follower.inventory(), expected, "seed {seed}");
        for path in ["/api/v1/problems?limit=1000", "/index.yaml"] {
            assert_eq!(
                follower.json(path),
                replica.json(path),
                "seed {seed}: {path}"
            );
        }
        let status = follower.json("/api/v1/status");
        assert_eq!(status["ledger"], replica.json("/api/v1/status")["ledger"]);
        assert!(
            status["syncError"].is_null() && status["rewritten"] == false,
            "{status}"
        );
        states.extend(expected.into_values());
    }
    assert_contains(states, &["published", "yanked", "removed", "withheld"]);
    assert_contains(failures, &["an unreadable manifest"]);
}
