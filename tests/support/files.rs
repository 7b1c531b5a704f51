//! Reads and writes files, and panics on failure.

use std::fs;
use std::path::Path;
use std::process::Command;

pub fn is_process_running(pid: impl std::fmt::Display) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn write_file(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[track_caller]
pub fn read_file(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

pub fn write_script(path: impl AsRef<Path>, body: &str) {
    // A child writes the file. If this process had it open while another thread forked, executing it would fail.
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    let script = r#"printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
    assert!(Command::new("sh").args(["-c", script, "sh"]).arg(path.as_ref()).arg(body).status().unwrap().success());
}
