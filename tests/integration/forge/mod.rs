//! The clients of the forges.

mod gitea;
mod github;
mod gitlab;
mod local_server;
