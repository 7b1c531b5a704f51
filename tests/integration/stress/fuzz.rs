//! Fuzzes the commands that read a user's file. The parsers of program output have their fuzz tests in `src/`.

use proptest::prelude::*;

use super::fuzzing::{build_fuzz_config, mutate_samples};
use crate::support::*;

const PLANS: &[&str] = &[
    "# Plan\n\n- [ ] One\n  - [x] Two\n    more\n\n```\n- [ ] quoted\n```\n1. Three\n",
    "{\"id\":\"A-1\",\"title\":\"One\",\"tags\":[\"x\"]}\n{\"title\":\"Two\",\"status\":\"doing\",\"after\":[\"A-1\"]}\n",
];

#[test]
fn board_import_with_mutated_plan_is_atomic_and_prints_no_control_character() {
    let env = TestEnvironment::new();
    proptest!(build_fuzz_config(10), |(plan in mutate_samples(PLANS))| {
        write_file(env.home.join("plan"), plan);
        let list_before = env.run_successfully("board list").stdout;
        let result = env.run_inspan("board import ../plan");
        let list_after = env.run_successfully("board list").stdout;
        let is_rejected_without_changes = matches!(result.exit_code, 1..=3) && list_after == list_before;
        prop_assert!(result.exit_code == 0 || is_rejected_without_changes, "{result}");
        let output = format!("{result}{list_after}");
        prop_assert!(!output.contains(['\u{1b}', '\u{9b}', '\0']), "{output:?}");
    });
}
