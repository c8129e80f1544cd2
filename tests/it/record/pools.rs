//! The wake graph of a real pool.

use super::build;
use crate::support::{Scratch, graphviz_arrows, run};

#[test]
#[ignore = "needs rustc, dot and root"]
fn live_picture_of_a_pool_has_the_whole_chain() {
    let scratch = Scratch::new();
    let program = build(&scratch, "task_pool.rs").remove(0);
    let trace = scratch.path("t");
    run(&["record", "-q", "-o", &trace, "--", &program]);
    let arrows = graphviz_arrows(&run(&["dot", &trace]).replace("task_pool::", ""));
    for arrow in [
        "timer → task_pool waits in await_tick",
        "task_pool wakes from submit_job → worker ×3 waits in take_job",
        "worker ×3 wakes from publish → writer waits in await_result",
    ] {
        assert!(
            arrows.iter().any(|drawn| drawn == arrow),
            "{arrow} in {arrows:#?}"
        );
    }
}
