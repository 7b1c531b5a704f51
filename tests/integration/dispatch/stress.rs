//! Dispatch with many cards and agents.

use std::time::{Duration, Instant};

use super::helpers::*;
use crate::support::*;

const CARD_COUNT: usize = 200;

#[test]
fn dispatch_killed_repeatedly_with_twenty_jobs_lands_each_card_once() {
    let env = TestEnvironment::new();
    import_numbered_cards(&env, CARD_COUNT);
    let command = format!("{DISPATCH_COMMAND} --jobs 20 --check true");
    let deadline = Instant::now() + WAIT_TIMEOUT * 10;
    let mut random_state = 1u64;
    let mut kill_count = 0;
    let last_result = loop {
        let mut dispatch = env.spawn_inspan(&command);
        // A linear congruential generator chooses the time of the kill.
        random_state = random_state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        std::thread::sleep(Duration::from_millis((random_state >> 33) % 3000));
        if dispatch.has_exited() {
            break dispatch.wait_for_exit();
        }
        dispatch.child.kill().unwrap();
        dispatch.wait_for_exit();
        kill_count += 1;
        assert!(Instant::now() < deadline, "timed out with the job states {:?}", list_job_states(&env));
    };
    last_result.assert_exit_code(0);
    assert!(kill_count > 3);
    assert_each_card_landed_once(&env, CARD_COUNT);
}
