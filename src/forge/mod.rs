//! Talks to GitHub, GitLab and Gitea or Forgejo through the user's `gh`, `glab` or `tea`. inspan stores no token.

pub mod api;
pub mod detect;
mod gitea;
mod github;
mod gitlab;
pub mod interface;
mod login;
mod remote_url;
pub mod types;
