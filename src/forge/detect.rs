//! Determines the forge and the repository of a remote, without network access, and opens the forge's client.

use std::time::Duration;

use serde::Serialize;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::forge::api::ApiClient;
use crate::forge::gitea::GiteaClient;
use crate::forge::github::GitHubClient;
use crate::forge::gitlab::GitLabClient;
use crate::forge::interface::Forge;
use crate::forge::login::{ForgeLogin, list_logins};
use crate::forge::remote_url::RemoteUrl;
pub use crate::forge::remote_url::redact_url;
use crate::forge::types::{ForgeKind, ForgeRepository};
use crate::process::Command;

define_error_codes! {
    /// A remote's URL names no repository on a forge that `gh`, `glab` or `tea` is logged in to.
    FORGE_NOT_DETECTED: Failed,
}

/// The public forges, each with the host that serves its repositories over ssh on port 443.
const PUBLIC_FORGES: [(ForgeKind, &str, Option<&str>); 4] = [
    (ForgeKind::GitHub, "github.com", Some("ssh.github.com")),
    (ForgeKind::GitLab, "gitlab.com", Some("altssh.gitlab.com")),
    (ForgeKind::Gitea, "gitea.com", None),
    (ForgeKind::Gitea, "codeberg.org", None),
];
const SSH_CONFIG_TIMEOUT: Duration = Duration::from_secs(10);

/// A repository and the kind of its forge.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ForgeLocation {
    pub kind: ForgeKind,
    pub repository: ForgeRepository,
}

/// Determines the forge of a remote. `configured_kind` is the project's setting, and overrides the detected kind.
///
/// `remote_urls` are the remote's URL after and before `insteadOf`. The first that names a known forge is used.
pub fn detect_forge(remote_urls: &[String], configured_kind: Option<ForgeKind>) -> Result<ForgeLocation> {
    let urls: Vec<_> = remote_urls.iter().filter_map(|url| RemoteUrl::parse_remote(url)).collect();
    let kinds = [ForgeKind::GitHub, ForgeKind::GitLab, ForgeKind::Gitea];
    let kinds = kinds.into_iter().filter(|&kind| configured_kind.is_none_or(|configured| configured == kind));
    let public_logins = PUBLIC_FORGES.iter().filter(|forge| configured_kind.is_none_or(|kind| kind == forge.0));
    let mut logins: Vec<_> = public_logins
        .filter_map(|&(kind, host, ssh_host)| {
            Some(ForgeLogin { ssh_hostname: ssh_host.map(Into::into), ..ForgeLogin::from_address(kind, host)? })
        })
        .collect();
    // A public forge is recognized without reading a config or starting a process.
    if let Some(location) = urls.first().and_then(|url| find_location(url, &logins)) {
        return Ok(location);
    }
    if !urls.is_empty() {
        logins.extend(kinds.flat_map(list_logins));
    }
    let mut unmatched_urls = Vec::new();
    for url in urls {
        if let Some(location) = find_location(&url, &logins) {
            return Ok(location);
        }
        let url = resolve_ssh_alias(url);
        if let Some(location) = find_location(&url, &logins) {
            return Ok(location);
        }
        unmatched_urls.push(url);
    }
    configured_kind
        .and_then(|kind| unmatched_urls.iter().find_map(|url| build_configured_location(url, kind, &logins)))
        .ok_or_else(|| build_detection_error(remote_urls, &unmatched_urls).into())
}

/// Opens the client of `repository`. It sends no request.
pub fn open_forge(kind: ForgeKind, repository: &ForgeRepository) -> Result<Box<dyn Forge>> {
    let api = ApiClient::open(kind, &repository.host)?;
    Ok(match kind {
        ForgeKind::GitHub => Box::new(GitHubClient::new(api, repository.clone())),
        ForgeKind::GitLab => Box::new(GitLabClient::new(api, repository.clone())),
        ForgeKind::Gitea => Box::new(GiteaClient::new(api, repository.clone())),
    })
}

/// Returns the location of `url` on the first of `logins` that serves it.
fn find_location(url: &RemoteUrl, logins: &[ForgeLogin]) -> Option<ForgeLocation> {
    let web_host = url.format_web_host();
    let serves_url = |login: &&ForgeLogin| match url.is_http {
        true => {
            login.web_url.format_web_host() == web_host.trim_start_matches("www.")
                || login.web_url.format_web_host() == web_host
        }
        false => login.web_url.hostname == web_host || login.ssh_hostname.as_ref() == Some(&web_host),
    };
    logins.iter().filter(serves_url).find_map(|login| build_location(url, login))
}

/// Returns the location of a URL that no login serves. A login on another port of the same host is used if there is one.
fn build_configured_location(url: &RemoteUrl, kind: ForgeKind, logins: &[ForgeLogin]) -> Option<ForgeLocation> {
    match logins.iter().find(|login| login.web_url.hostname == url.hostname) {
        Some(login) => build_location(url, login),
        None => build_location(url, &ForgeLogin::from_address(kind, &url.format_web_host())?),
    }
}

fn build_location(url: &RemoteUrl, login: &ForgeLogin) -> Option<ForgeLocation> {
    let sub_path = format!("{}/", login.web_url.path);
    let path = url.path.strip_prefix(&sub_path).filter(|_| url.is_http).unwrap_or(&url.path);
    let segments: Vec<&str> = path.split('/').collect();
    let last_two_index = segments.len().checked_sub(2)?;
    // Only GitLab has subgroups. On the other forges, the segments before the owner are a sub-path.
    let segments = if login.kind == ForgeKind::GitLab { &segments } else { &segments[last_two_index..] };
    let is_valid_segment = |segment: &&str| {
        !["", ".", ".."].contains(segment) && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
    };
    let repository = ForgeRepository { host: login.web_url.format_web_host(), path: segments.join("/") };
    segments.iter().all(is_valid_segment).then_some(ForgeLocation { kind: login.kind, repository })
}

/// Replaces the host of an ssh URL by its `HostName` in the user's ssh config. `ssh -G` opens no connection.
fn resolve_ssh_alias(url: RemoteUrl) -> RemoteUrl {
    if url.is_http {
        return url;
    }
    let command = Command::new("ssh").with_args(["-G", "--", &url.hostname]).with_timeout(SSH_CONFIG_TIMEOUT);
    let config = command.capture_text().unwrap_or_default();
    match config.lines().find_map(|line| line.strip_prefix("hostname ")) {
        Some(hostname) => RemoteUrl { hostname: hostname.into(), ..url },
        None => url,
    }
}

fn build_detection_error(remote_urls: &[String], parsed_urls: &[RemoteUrl]) -> Diagnostic {
    let Some(url) = parsed_urls.iter().find(|url| url.path.contains('/')) else {
        let url = remote_urls.first().map(|url| redact_url(url)).unwrap_or_default();
        return Diagnostic::new(FORGE_NOT_DETECTED, format!("the remote's URL `{url}` names no repository on a forge"))
            .with_hint("see the remotes with `git remote -v`");
    };
    let host = url.format_web_host();
    Diagnostic::new(FORGE_NOT_DETECTED, format!("none of gh, glab and tea is logged in to {host}")).with_hint(format!(
        "log in with `gh auth login --hostname {host}`, `glab auth login --hostname {host}` or `tea login add`"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_repository(url: &str, logins: &[ForgeLogin]) -> Option<String> {
        let location = find_location(&RemoteUrl::parse_remote(url).unwrap(), logins)?;
        Some(format!("{} {} {}", location.kind, location.repository.host, location.repository.path))
    }

    #[test]
    fn detect_forge_public_host_needs_no_login() {
        for (url, kind, host, path) in [
            ("git@github.com:acme/shop.git", ForgeKind::GitHub, "github.com", "acme/shop"),
            ("ssh://git@ssh.github.com:443/acme/shop", ForgeKind::GitHub, "github.com", "acme/shop"),
            ("https://me:secret@gitlab.com/acme/web/shop.git", ForgeKind::GitLab, "gitlab.com", "acme/web/shop"),
            ("https://codeberg.org/acme/shop", ForgeKind::Gitea, "codeberg.org", "acme/shop"),
        ] {
            let expected = ForgeLocation { kind, repository: ForgeRepository { host: host.into(), path: path.into() } };
            assert_eq!(detect_forge(&[url.into()], None).unwrap(), expected);
        }
    }

    #[test]
    fn find_location_self_hosted_url_matches_host_port_and_sub_path() {
        let gitea_login = ForgeLogin::from_address(ForgeKind::Gitea, "http://a.invalid:3000/git").unwrap();
        let logins = [
            ForgeLogin { ssh_hostname: Some("ssh.a.invalid".into()), ..gitea_login },
            ForgeLogin::from_address(ForgeKind::GitLab, "b.invalid/lab").unwrap(),
        ];
        for (url, expected) in [
            ("http://a.invalid:3000/git/acme/shop.git", Some("gitea a.invalid:3000 acme/shop")),
            ("ssh://git@ssh.a.invalid:2222/acme/shop.git", Some("gitea a.invalid:3000 acme/shop")),
            ("http://a.invalid:4000/acme/shop.git", None),
            ("https://b.invalid/lab/acme/web/shop", Some("gitlab b.invalid acme/web/shop")),
            ("git@b.invalid:lab/shop", Some("gitlab b.invalid lab/shop")),
            ("git@b.invalid:acme/../shop", None),
            ("git@b.invalid:shop", None),
        ] {
            assert_eq!(find_repository(url, &logins).as_deref(), expected, "{url}");
        }
    }
}
