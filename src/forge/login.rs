//! The hosts that `gh`, `glab` and `tea` are set up for. Listing them needs no network, and keeps no token.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::common::text::read_text_file;
use crate::forge::remote_url::RemoteUrl;
use crate::forge::types::ForgeKind;
use crate::process::Command;

const MAX_CONFIG_BYTES: usize = 1 << 20;

/// One host that the program of a forge is set up for.
#[derive(Clone, Debug)]
pub struct ForgeLogin {
    pub kind: ForgeKind,
    /// The value that selects this login in the program.
    pub name: String,
    /// The address of the web interface. Its path is empty unless the forge is served under a sub-path.
    pub web_url: RemoteUrl,
    /// The host that serves the repositories over ssh, if the login names one.
    pub ssh_hostname: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HostEntry {
    subfolder: Option<String>,
    ssh_host: Option<String>,
}

type HostTable = BTreeMap<String, Option<HostEntry>>;

#[derive(Deserialize)]
struct GlabConfig {
    hosts: HostTable,
}

#[derive(Deserialize)]
struct TeaLogin {
    name: String,
    url: String,
    ssh_host: Option<String>,
    #[serde(default)]
    default: serde_json::Value,
}

impl ForgeLogin {
    /// Creates the login of `address`, which is a host or a URL.
    pub fn from_address(kind: ForgeKind, address: &str) -> Option<Self> {
        Some(Self { kind, name: address.into(), web_url: RemoteUrl::parse_web_address(address)?, ssh_hostname: None })
    }

    fn with_ssh_host(self, ssh_host: Option<&str>) -> Self {
        Self { ssh_hostname: ssh_host.and_then(RemoteUrl::parse_web_address).map(|url| url.hostname), ..self }
    }
}

/// Lists the logins of the program of `kind`, with the preferred one of a host first. An unreadable config has none.
pub fn list_logins(kind: ForgeKind) -> Vec<ForgeLogin> {
    let (host_table, host_variable) = match kind {
        ForgeKind::GitHub => (read_config("GH_CONFIG_DIR", "gh", "hosts.yml"), "GH_HOST"),
        ForgeKind::GitLab => {
            let config = read_config::<GlabConfig>("GLAB_CONFIG_DIR", "glab-cli", "config.yml");
            (config.map(|config| config.hosts), "GITLAB_HOST")
        }
        ForgeKind::Gitea => return list_tea_logins(),
    };
    let configured_logins = host_table.into_iter().flatten().filter_map(|(address, entry)| {
        let entry = entry.unwrap_or_default();
        let mut login = ForgeLogin::from_address(kind, &address)?.with_ssh_host(entry.ssh_host.as_deref());
        if let Some(subfolder) = entry.subfolder.filter(|subfolder| !subfolder.is_empty()) {
            login.web_url.path = subfolder.trim_matches('/').into();
        }
        Some(login)
    });
    let variable_login = std::env::var(host_variable).ok().and_then(|host| ForgeLogin::from_address(kind, &host));
    configured_logins.chain(variable_login).collect()
}

fn list_tea_logins() -> Vec<ForgeLogin> {
    let output = Command::new("tea").with_args(["login", "list", "--output", "json"]).capture_bytes();
    let mut entries: Vec<TeaLogin> =
        output.ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    entries.sort_by_key(|entry| entry.default != "true" && entry.default != true);
    let to_login = |entry: TeaLogin| {
        let login = ForgeLogin::from_address(ForgeKind::Gitea, &entry.url)?.with_ssh_host(entry.ssh_host.as_deref());
        Some(ForgeLogin { name: entry.name, ..login })
    };
    entries.into_iter().filter_map(to_login).collect()
}

/// Reads a program's YAML config. A parse error is discarded, because it can quote a line that has a token.
fn read_config<T: DeserializeOwned>(directory_variable: &str, directory_name: &str, file_name: &str) -> Option<T> {
    let get_path = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let directories = match get_path(directory_variable) {
        Some(directory) => vec![directory],
        None => {
            let home = get_path("HOME")?;
            let parents = [home.join(".config"), home.join("Library/Application Support")];
            get_path("XDG_CONFIG_HOME").into_iter().chain(parents).map(|parent| parent.join(directory_name)).collect()
        }
    };
    let text =
        directories.iter().find_map(|directory| read_text_file(&directory.join(file_name), MAX_CONFIG_BYTES).ok());
    serde_saphyr::from_str(&text?).ok()
}
