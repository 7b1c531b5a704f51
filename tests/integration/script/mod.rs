//! Setup, run and hook scripts, and the layers that define scripts and variables.

mod hooks;
mod layers;
mod messages;
mod run;
mod setup;
