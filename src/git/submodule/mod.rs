//! Checks out and inspects the submodules of a checkout, with the objects of the project's other checkouts.
//!
//! Each checkout has its own repository for a submodule, in `modules/NAME` of its git directory, where git expects it.
//! Its objects are hard links to those of the primary checkout's repository, so neither depends on the other afterwards.
//! A linked worktree of that repository would not do: `git submodule update` in it rewrites the shared `core.worktree`.

mod commit;
pub mod diff;
pub mod discovery;
mod gitlinks;
mod links;
mod objects;
mod orphans;
mod populate;
pub mod position;
mod publish;
mod push;
mod remote;
pub mod report;
mod repository;
mod reverts;
mod sources;
mod transition;
mod unique_commits;
mod update;
