//! `inspan mail`, as far as it needs a process, git or tmux. The unit tests of `service::mail` cover its rules.

mod identity;
mod read;
mod sandbox;
mod send;
mod warnings;
