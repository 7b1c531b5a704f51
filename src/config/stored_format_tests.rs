//! Pins the formats of the configuration files and of a workspace's scripts in `state.db`, as of version 0.2.0.

use crate::config::Config;
use crate::config::repository::RepositorySettings;
use crate::config::scripts::{RunMode, Script};
use crate::db::format_assertions::{assert_json_round_trip, assert_text_round_trip};

#[test]
fn user_config_every_key_round_trips() {
    assert_json_round_trip::<Config>(
        r#"{
            "workspace": {
                "root": "/workspaces",
                "branch-prefix": "team/",
                "copy": [".env"],
                "max-setups": 7,
                "max-checks": 8,
                "mail-conflicts": true
            },
            "trash": {"max-days": 3, "max-mib": 512},
            "spare": {"enabled": false, "min-files": 11, "min-free-mib": 12, "max-days": 13},
            "ports": {"base": 7000, "width": 20},
            "agent": {"default": "codex", "path": ["/opt/bin"]},
            "board": {"auto-task": false, "auto-pickup": true, "check-on-review": true},
            "git": {"hook-timeout-seconds": 60},
            "forge": {"poll-seconds": 5, "feedback-from": "anyone"},
            "tmux": {"socket": "agents"},
            "notify": {
                "via": ["tmux", "bell", "desktop"],
                "on": ["waiting", "crashed", "error", "bell", "done", "alert"],
                "command": "notify-send"
            },
            "watchdog": {
                "max-restarts": 21,
                "restart-delay-seconds": 22,
                "max-wakes": 23,
                "interrupt-grace-seconds": 24,
                "stuck-after-seconds": 25
            },
            "log": {"level": "debug", "retention-days": 5, "trace-input": true},
            "update": {"location": "/releases", "public-key": "key"},
            "assistants": {"custom": {"extends": "claude"}},
            "projects": {
                "shop": {
                    "base": "develop",
                    "forge": "gitea",
                    "scripts": {
                        "setup": "make setup",
                        "run": ["make api", "make web"],
                        "archive": "make clean",
                        "on-done": "make notify",
                        "check": "make test",
                        "run-mode": "concurrent"
                    }
                }
            }
        }"#,
    );
}

#[test]
fn repository_config_every_key_round_trips() {
    assert_json_round_trip::<RepositorySettings>(
        r#"{
            "scripts": {
                "setup": "make setup",
                "run": ["make api", "make web"],
                "archive": "make clean",
                "on-done": "make notify",
                "check": "make test",
                "run-mode": "concurrent"
            },
            "env": {"MODE": "test"},
            "copy": [".env"],
            "team": {"members": {"lead": {"role": "lead"}}}
        }"#,
    );
}

#[test]
fn script_every_variant_round_trips() {
    assert_text_round_trip::<Script>(&["setup", "run", "archive", "on-done", "check"]);
    assert_json_round_trip::<Vec<RunMode>>(r#"["nonconcurrent", "concurrent"]"#);
}
