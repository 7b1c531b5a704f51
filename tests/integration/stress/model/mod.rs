//! Runs seeded random commands, some concurrently and some killed, and checks invariants after each step.
//!
//! The repository has a remote that a colleague pushes to, a submodule, hooks and SSH signing. `MODEL_SEEDS` sets the
//! number of seeds, `MODEL_FIRST_SEED` the first one, and `MODEL_STEPS` the number of steps for each.

mod invariants;
mod kill_sweep;
mod repository;
mod runner;
mod steps;
mod violations;

use self::repository::ConfigScope;
use self::runner::Model;

fn read_number_variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn run_seeds(scope: ConfigScope) {
    let first_seed = read_number_variable("MODEL_FIRST_SEED", 0);
    for index in first_seed..first_seed + read_number_variable("MODEL_SEEDS", 1) {
        let seed = 2 * index + scope as u64;
        let mut model = Model::new(scope);
        for step in steps::generate_steps(seed, read_number_variable("MODEL_STEPS", 30) as usize) {
            if let Err(violation) = model.run_step(&step) {
                panic!(
                    "{}\nseed {index} with {scope:?} config in {}: {violation:?}",
                    model.transcript,
                    model.env.home.display()
                );
            }
        }
        model.assert_prompts_match_exit_codes();
        eprintln!("{}", model.transcript);
    }
}

#[test]
fn commands_in_random_order_with_global_hooks_and_signing_preserve_invariants() {
    run_seeds(ConfigScope::Global);
}

#[test]
fn commands_in_random_order_with_approved_hooks_and_signing_preserve_invariants() {
    run_seeds(ConfigScope::Repository);
}
