//! Parses script names and run modes in arguments, and lists their values for help and completion.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::config::scripts::{RunMode, Script};

pub fn build_script_parser() -> impl TypedValueParser<Value = Script> {
    PossibleValuesParser::new(Script::VARIANTS).try_map(|name| name.parse::<Script>())
}

pub fn build_run_mode_parser() -> impl TypedValueParser<Value = RunMode> {
    let values = [(RunMode::Nonconcurrent, "A new run stops the one before"), (RunMode::Concurrent, "Runs overlap")]
        .map(|(mode, help)| PossibleValue::new(<&str>::from(mode)).help(help));
    PossibleValuesParser::new(values).try_map(|name| name.parse::<RunMode>())
}
