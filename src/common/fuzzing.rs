//! Generates input for fuzz tests by mutating valid samples, with a fixed seed.
//!
//! The integration tests include this file by path, so it must not import from the crate.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const DEFAULT_CASE_COUNT: u32 = 1000;
const MAX_MUTATION_COUNT: usize = 7;
/// The maximum number of characters that one mutation removes.
const MAX_REPLACED_LENGTH: usize = 11;

/// Separators, escape sequences, wide characters and syntax that the parsers treat specially.
const REPLACEMENTS: &[&str] = &[
    "",
    "\n",
    "\r\n",
    "\t",
    " ",
    "\0",
    "\u{1b}[",
    "\u{1b}[7m",
    "\u{1b}]52;c;",
    "\u{9b}",
    "é",
    "漢",
    "🙂",
    "\u{301}",
    "\u{a0}",
    "❯ ",
    "> ",
    "› ",
    "│",
    "─",
    "1. ",
    "99999999999999999999. ",
    "- [ ] ",
    "  - ",
    "# ",
    "```",
    "\"",
    "\\",
    "{",
    "}",
    "null",
    "-1",
    "#(x)",
    "|",
    ".",
];

/// Returns a strategy that selects one of `samples`, and replaces random ranges of its characters.
pub fn mutate_samples(samples: &[impl AsRef<str>]) -> BoxedStrategy<String> {
    let samples: Vec<String> = samples.iter().map(|sample| sample.as_ref().to_owned()).collect();
    let mutation = (any::<Index>(), 0..=MAX_REPLACED_LENGTH, select(REPLACEMENTS));
    let mutations = prop::collection::vec(mutation, 0..=MAX_MUTATION_COUNT);
    let strategy = (select(samples), mutations).prop_map(|(sample, mutations)| {
        let mut characters: Vec<char> = sample.chars().collect();
        for (index, length, replacement) in mutations {
            let start = index.index(characters.len() + 1);
            let end = (start + length).min(characters.len());
            characters.splice(start..end, replacement.chars());
        }
        characters.into_iter().collect()
    });
    strategy.boxed()
}

/// Builds a seeded configuration that runs `FUZZ_CASES / cost_per_case` cases. `FUZZ_CASES` defaults to 1000.
///
/// `cost_per_case` is 1 for a pure function, and higher for a test that starts processes.
pub fn build_fuzz_config(cost_per_case: u32) -> ProptestConfig {
    let case_count = std::env::var("FUZZ_CASES")
        .map_or(DEFAULT_CASE_COUNT, |count| count.parse().expect("FUZZ_CASES must be a number"));
    ProptestConfig {
        cases: case_count.div_ceil(cost_per_case),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
