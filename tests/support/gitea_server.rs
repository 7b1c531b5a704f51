//! A real Gitea on loopback, which the tests of one process share. It ends with that process.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

const START_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/start-gitea");

pub static GITEA_SERVER: LazyLock<GiteaServer> = LazyLock::new(GiteaServer::start_server);

/// The users of the server, by their access to each test's repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum GiteaUser {
    /// Owns and administers the repository.
    Owner,
    /// Has write access. git and tea are logged in as this user by default.
    Author,
    /// Has write access.
    Reviewer,
    /// Can only read and comment.
    Outsider,
}

pub struct GiteaServer {
    /// `127.0.0.1:PORT`
    pub host: String,
    tokens: BTreeMap<GiteaUser, String>,
    /// The script stops the server when this process closes its stdin.
    script: Child,
}

/// Returns the path of a program that `tests/run` installs.
pub fn find_test_program(name: &str) -> PathBuf {
    let get_path = |variable| std::env::var_os(variable).map(PathBuf::from);
    let cache_directory = get_path("XDG_CACHE_HOME").unwrap_or_else(|| get_path("HOME").unwrap().join(".cache"));
    let tools_directory = get_path("INSPAN_TEST_TOOLS").unwrap_or(cache_directory.join("inspan-tests"));
    let installed_program = Some(tools_directory.join("bin").join(name)).filter(|path| path.exists());
    installed_program.or_else(|| which::which(name).ok()).unwrap_or_else(|| panic!("{name} is missing: run tests/run"))
}

impl GiteaServer {
    fn start_server() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut log = tempfile::tempfile().unwrap();
        // In its own process group, the script survives Ctrl-C, and cleans up.
        let mut script = Command::new(START_SCRIPT)
            .arg(find_test_program("gitea"))
            .arg(address.port().to_string())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone().unwrap())
            .spawn()
            .unwrap();
        let Some(Ok(admin_token)) = BufReader::new(script.stdout.take().unwrap()).lines().next() else {
            log.rewind().unwrap();
            panic!("Gitea did not start: {}", std::io::read_to_string(log).unwrap());
        };
        let mut server = Self { host: address.to_string(), tokens: BTreeMap::new(), script };
        for user in [GiteaUser::Owner, GiteaUser::Author, GiteaUser::Reviewer, GiteaUser::Outsider] {
            let account = json!({
                "username": user.to_string(),
                "email": format!("{user}@example.invalid"),
                "password": "test-password-1",
                "must_change_password": false,
            });
            let authorization = format!("Authorization: token {admin_token}");
            let (status, body) = server.send_http("POST", "/api/v1/admin/users", &authorization, &account);
            assert_eq!(status, 201, "{body}");
            // Only basic authentication may create a token. This is `site-admin:test-password-1`.
            let authorization = "Authorization: Basic c2l0ZS1hZG1pbjp0ZXN0LXBhc3N3b3JkLTE=";
            let token_request = json!({"name": "tests", "scopes": ["all"]});
            let (_, token) =
                server.send_http("POST", &format!("/api/v1/users/{user}/tokens"), authorization, &token_request);
            server.tokens.insert(user, token["sha1"].as_str().unwrap_or_else(|| panic!("{token}")).into());
        }
        server
    }

    pub fn get_token(&self, user: GiteaUser) -> &str {
        &self.tokens[&user]
    }

    /// Sends an API request as `user`, and returns its status and its body. `path` follows `/api/v1/`.
    pub fn try_call_api(&self, user: GiteaUser, method: &str, path: &str, body: Value) -> (u16, Value) {
        let authorization = format!("Authorization: token {}", self.get_token(user));
        self.send_http(method, &format!("/api/v1/{path}"), &authorization, &body)
    }

    /// Sends an API request as [`Self::try_call_api`] does, and asserts that it succeeds.
    #[track_caller]
    pub fn call_api(&self, user: GiteaUser, method: &str, path: &str, body: Value) -> Value {
        let (status, response) = self.try_call_api(user, method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {response}");
        response
    }

    /// Sends a request with the CRLF-separated `headers`. A response body that is not JSON is returned as a string.
    pub fn send_http(&self, method: &str, path: &str, headers: &str, body: &Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        // With HTTP/1.0, the response is not chunked, and ends with the connection.
        let request = format!(
            "{method} {path} HTTP/1.0\r\nHost: {}\r\n{headers}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            self.host,
            body.len()
        );
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(super::WAIT_TIMEOUT)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let response = std::io::read_to_string(stream).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap_or_else(|_| body.into()))
    }
}
