//! Parses the URL of a remote or of a forge's web interface. The credentials in a URL are never kept.

/// A URL that names a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteUrl {
    /// Whether the scheme is `http` or `https`, so that the port and the path are those of the web interface.
    pub is_http: bool,
    /// The host without its port, in lower case unless it can be an ssh alias.
    pub hostname: String,
    /// `None` for the default port of `http` and `https`.
    pub port: Option<u16>,
    /// The path without the slashes at its ends and without `.git`.
    pub path: String,
}

impl RemoteUrl {
    /// Parses `SCHEME://[USER@]HOST[:PORT]/PATH` or `[USER@]HOST:PATH`. It returns `None` for a local path.
    pub fn parse_remote(url: &str) -> Option<Self> {
        let (scheme, authority, path) = match url.split_once("://") {
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                (scheme.to_ascii_lowercase(), authority, path)
            }
            None => {
                let separator = url.find("]:").map(|index| index + 1).or_else(|| url.find(':'))?;
                ("ssh".into(), &url[..separator], &url[separator + 1..])
            }
        };
        let default_port = match scheme.as_str() {
            "http" => Some(80),
            "https" => Some(443),
            "ssh" | "git" | "git+ssh" | "ssh+git" => None,
            _ => return None,
        };
        if authority.contains('/') {
            return None;
        }
        let host = authority.rsplit('@').next()?;
        let (hostname, port) = match host.rsplit_once(':').filter(|_| !host.ends_with(']')) {
            Some((hostname, "")) => (hostname, None),
            Some((hostname, port)) => (hostname, Some(port.parse().ok()?)),
            None => (host, None),
        };
        let is_hostname_character = |c: char| c.is_alphanumeric() || "-._[]:".contains(c);
        if hostname.is_empty() || hostname.starts_with('-') || !hostname.chars().all(is_hostname_character) {
            return None;
        }
        let is_http = default_port.is_some();
        let path = path.split(['?', '#']).next()?.trim_matches('/');
        Some(Self {
            is_http,
            hostname: if is_http { hostname.to_lowercase() } else { hostname.into() },
            port: port.filter(|&port| Some(port) != default_port),
            path: path.strip_suffix(".git").unwrap_or(path).into(),
        })
    }

    /// Parses the address of a web interface, whose scheme is optional.
    pub fn parse_web_address(address: &str) -> Option<Self> {
        let scheme = if address.contains("://") { "" } else { "https://" };
        Self::parse_remote(&format!("{scheme}{address}"))
    }

    /// Returns the host of the web interface: with the port of an `http` or `https` URL, and without that of any other.
    pub fn format_web_host(&self) -> String {
        match self.port.filter(|_| self.is_http) {
            Some(port) => format!("{}:{port}", self.hostname),
            None => self.hostname.to_lowercase(),
        }
    }
}

/// Returns `url` without its user name, its password and its query, for messages.
pub fn redact_url(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    // A password may contain an unescaped slash, so the credentials end at the last `@`.
    let address = rest.rsplit('@').next().unwrap_or(rest);
    format!("{scheme}://{}", address.split('?').next().unwrap_or(address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_remote_network_url_returns_web_host_and_path() {
        for (url, web_host, path) in [
            ("https://GitHub.com/acme/shop.git", "github.com", "acme/shop"),
            ("https://me:p@ss@example.invalid:443/acme/shop/", "example.invalid", "acme/shop"),
            ("http://127.0.0.1:3000/git/acme/shop.git?token=1", "127.0.0.1:3000", "git/acme/shop"),
            ("http://[::1]:3000/acme/shop", "[::1]:3000", "acme/shop"),
            ("ssh://git@example.invalid:2222/group/team/shop.git", "example.invalid", "group/team/shop"),
            ("git@example.invalid:acme/shop.git", "example.invalid", "acme/shop"),
            ("git@[::1]:acme/shop.git", "[::1]", "acme/shop"),
            ("work:/acme/shop", "work", "acme/shop"),
        ] {
            let parsed = RemoteUrl::parse_remote(url).unwrap();
            assert_eq!((parsed.format_web_host().as_str(), parsed.path.as_str()), (web_host, path), "{url}");
        }
    }

    #[test]
    fn parse_remote_local_path_or_invalid_host_returns_none() {
        for url in ["/srv/shop.git", "../a:b/shop", "file:///srv/shop", "ssh://-option/a/b", "https://a:port/b/c", ""] {
            assert_eq!(RemoteUrl::parse_remote(url), None, "{url}");
        }
    }

    #[test]
    fn redact_url_credentials_are_removed() {
        assert_eq!(redact_url("https://me:se/cr@et@example.invalid/a/b?token=1"), "https://example.invalid/a/b");
        assert_eq!(redact_url("git@example.invalid:a/b"), "git@example.invalid:a/b");
    }
}
