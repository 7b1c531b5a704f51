//! `inspan tab`.

mod clean;
mod close;
mod create;
mod detach;
mod helpers;
mod messages;
mod restart;
mod selection;
mod transcript;
