//! `tab transcript`.

use super::helpers::start_server;
use crate::support::*;

/// Starts the `server` tab, and waits until `tab transcript` prints all of its output. Returns that output.
fn wait_for_server_transcript(env: &TestEnvironment) -> String {
    env.create_workspace("a", "");
    start_server(env);
    let expected: String = (1..=300).map(|number| format!("{number}\n")).collect();
    wait_until("the output", || env.run_successfully("tab transcript -w a server").stdout == expected);
    expected
}

#[test]
fn transcript_with_copy_fills_tmux_buffer() {
    let env = TestEnvironment::new();
    let expected = wait_for_server_transcript(&env);
    env.run_successfully("tab transcript -w a server --copy");
    assert_eq!(env.run_tmux("show-buffer") + "\n", expected);
}

#[test]
fn transcript_saved_twice_creates_two_files() {
    let env = TestEnvironment::new();
    let expected = wait_for_server_transcript(&env);
    let save_transcript = || env.run_successfully("tab transcript -w a server --save").stdout.trim().to_owned();
    let first_path = save_transcript();
    let second_path = save_transcript();
    assert_ne!(first_path, second_path);
    assert_eq!(read_file(first_path), expected);
    assert_eq!(env.run_json("tab transcript --list").as_array().unwrap().len(), 2);
}

#[test]
fn transcript_saved_to_existing_file_is_refused() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_failing("tab transcript -w a shell --save README", 3, "TAB_TRANSCRIPT_FILE_EXISTS");
    assert_eq!(read_file(env.repo.join("README")), "hello\n");
}
