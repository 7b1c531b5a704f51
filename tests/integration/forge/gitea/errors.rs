//! The classification of failed requests, and their retries.

use std::io::Read;
use std::net::TcpListener;

use crate::forge::gitea::helpers::write_tea_login;
use crate::support::*;

#[test]
fn read_with_error_status_reports_its_code_and_retries_only_server_errors() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    for (status, error_code, attempt_count) in
        [(503, "FORGE_UNAVAILABLE", 3), (429, "FORGE_RATE_LIMITED", 1), (404, "FORGE_REQUEST_FAILED", 1)]
    {
        let earlier_count = gitea.list_api_calls().len();
        gitea.fail_api_calls("", status);
        env.run_failing("board import --issues", 1, error_code).assert_stderr_contains(&format!("HTTP {status}"));
        assert_eq!(gitea.list_api_calls().len() - earlier_count, attempt_count, "{status}");
    }
}

#[test]
fn read_with_unreadable_body_fails() {
    let mut env = TestEnvironment::new();
    GiteaRepository::create(&mut env).fail_api_calls("", 200);
    env.run_failing("board import --issues", 1, "FORGE_REQUEST_FAILED").assert_stderr_contains("unreadable body");
}

#[test]
fn write_with_server_error_is_not_retried() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    env.commit_file(&env.create_workspace("login", ""), "login", "one\n");
    gitea.fail_api_calls("--method POST", 502);
    env.run_failing("workspace push login --pr", 1, "FORGE_UNAVAILABLE");
    assert_eq!(gitea.list_api_calls().iter().filter(|call| call.contains("--method POST")).count(), 1);
}

#[test]
fn read_with_revoked_token_requires_login() {
    let mut env = TestEnvironment::new();
    GiteaRepository::create(&mut env);
    write_tea_login(&env, &format!("http://{}", GITEA_SERVER.host));
    env.run_failing("board import --issues", 1, "FORGE_LOGIN_REQUIRED").assert_stderr_contains("tea login add");
}

#[test]
fn read_with_dropped_connection_reports_unavailable_forge() {
    let mut env = TestEnvironment::new();
    GiteaRepository::create(&mut env);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().flatten().for_each(|mut stream| drop(stream.read(&mut [0; 4096]))));
    write_tea_login(&env, &url);
    env.run_git(&format!("remote set-url origin {url}/acme/shop.git"));
    env.run_failing("board import --issues", 1, "FORGE_UNAVAILABLE")
        .assert_stderr_contains("tea cannot reach 127.0.0.1");
}

#[test]
fn read_without_program_names_it() {
    let mut env = TestEnvironment::new();
    env.run_git("remote add origin https://gitea.invalid/acme/shop.git");
    env.run_successfully("config set projects.shop.forge gitea");
    env.run_shell(&env.home, r#"mkdir only && ln -s "$(command -v git)" "$(command -v tmux)" only/"#);
    env.variables.insert("PATH".into(), env.home.join("only").display().to_string());
    env.run_failing("board import --issues", 1, "PROGRAM_NOT_FOUND").assert_stderr_contains("tea is not on PATH");
}
