//! Shares each wakeup among the stacks that were seen in the run that followed it.

use foldhash::HashMap;

use super::pairs::{Pair, Weights};
use crate::trace::{SeenBy, StackId};
use crate::wakeups::scheduler::facts::Fact;
use crate::wakeups::stats::per_thread::UntilGap;
use crate::wakeups::window::Window;

/// A part of some wakeups: of their count, and of their wait, ready and run times.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share(pub [f64; 4]);

#[derive(Clone, Debug, Default)]
struct OpenRun {
    /// `None` if the run does not follow a wakeup that counts.
    wakeup: Option<(Pair, Weights)>,
    samples: HashMap<StackId, u64>,
    /// The thread's loop has announced a callback, which says more than any sample.
    is_announced: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RanStacks {
    /// What is missing from a pair's weights here was not sampled.
    pub shares: HashMap<Pair, HashMap<StackId, Share>>,
    runs: UntilGap<OpenRun>,
}

impl RanStacks {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        match fact {
            Fact::Wakeup(start) | Fact::Resumption(start) => {
                let run = self.runs.entry(start.thread);
                run.wakeup = window
                    .wakeup(fact)
                    .map(|start| (Pair::of_wakeup(start), Weights::of_wakeup(start)));
                run.samples.clear();
                run.is_announced = false;
            }
            Fact::CpuSample(sample)
                if sample.seen_by.is_some() && sample.stack != StackId::default() =>
            {
                let run = self.runs.entry(sample.thread);
                let is_announcement = sample.seen_by == Some(SeenBy::Announcement);
                if is_announcement && !std::mem::replace(&mut run.is_announced, true) {
                    run.samples.clear();
                }
                if run.wakeup.is_some() && is_announcement == run.is_announced {
                    *run.samples.entry(sample.stack).or_default() += 1;
                }
            }
            Fact::Run(ended) => {
                let run = self.runs.entry(ended.thread);
                if !run.samples.is_empty()
                    && let Some((pair, weights)) = run.wakeup.take()
                {
                    let whole = Weights {
                        run_ns: ended.duration_ns(),
                        ..weights
                    };
                    share_out(
                        whole,
                        &std::mem::take(&mut run.samples),
                        self.shares.entry(pair).or_default(),
                    );
                }
            }
            Fact::Gap(thread) => self.runs.forget(*thread),
            _ => {}
        }
    }
}

fn share_out(
    whole: Weights,
    samples: &HashMap<StackId, u64>,
    shares: &mut HashMap<StackId, Share>,
) {
    let all: u64 = samples.values().sum();
    for (&stack, &count) in samples {
        let Share(sums) = shares.entry(stack).or_default();
        for (sum, amount) in sums.iter_mut().zip(whole.amounts()) {
            *sum += amount as f64 * count as f64 / all as f64;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    #[test]
    fn a_wakeup_is_shared_among_the_samples_of_its_own_run() {
        let [often, once, late] = [7, 8, 9].map(StackId);
        let script = Script::default()
            .wake(10, A)
            .sample(11, A, often)
            .sample(12, A, once)
            .sample(13, A, often)
            .sample(14, A, often)
            .sleep(18, A)
            .sample(19, A, late)
            .tick(20, A);
        let shares: Vec<_> = script.run(RanStacks::add).shares.into_values().collect();
        let expected = [
            (often, Share([0.75, 0.0, 0.0, 6.0])),
            (once, Share([0.25, 0.0, 0.0, 2.0])),
        ];
        assert_eq!(shares, [HashMap::from_iter(expected)]);
    }
}
