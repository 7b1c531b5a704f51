//! `workspace conflicts` and the background refresh of the forecast.

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::*;

/// Generates 30 lines, of which those at `changed_indexes` end in `suffix`.
fn generate_lines(changed_indexes: &[usize], suffix: &str) -> String {
    (0..30)
        .map(|index| format!("line {index}{}\n", if changed_indexes.contains(&index) { suffix } else { "" }))
        .collect()
}

/// Lists each conflict as `WORKSPACE OTHER [FILES]`.
fn list_conflicts(env: &TestEnvironment) -> Vec<String> {
    let format_row = |row: &Value| format!("{} {} {}", row["a"], row["b"], row["files"]).replace('"', "");
    env.run_json("workspace conflicts").as_array().unwrap().iter().map(format_row).collect()
}

/// Runs three forecast workers at once, and waits for all of them.
fn run_concurrent_refreshes(env: &TestEnvironment) {
    let project_id: String = env.open_state_db().query_row("SELECT id FROM projects", [], |row| row.get(0)).unwrap();
    let workers = [(); 3].map(|()| env.spawn_inspan(&format!("workspace-job forecast {project_id}")));
    for worker in workers {
        worker.wait_for_exit().assert_exit_code(0);
    }
}

fn count_announcements(env: &TestEnvironment, workspace: &str) -> usize {
    env.list_event_kinds(workspace).iter().filter(|kind| *kind == "workspace.conflict").count()
}

#[test]
fn conflicts_with_uncommitted_changes_lists_them_without_modifying_files() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "shared", &generate_lines(&[], ""));
    let [hub, left, right, apart, _idle] =
        ["hub", "left", "right", "apart", "idle"].map(|name| env.create_workspace(name, ""));
    env.commit_file(&hub, "shared", &generate_lines(&[0], " hub"));
    write_file(hub.join("new/é b"), "hub");
    write_file(left.join("shared"), generate_lines(&[0], " left"));
    env.run_shell(&right, "mkdir new; echo right > 'new/é b'; git add new; git init -q nested");
    write_file(apart.join("shared"), generate_lines(&[20], " apart"));
    let checksum_script =
        "find . -path ./.local/state -prune -o -type f ! -name inspan-status -exec md5sum {} + | sort";
    let expected_checksums = env.run_shell(&env.home, checksum_script);
    assert_snapshot!(env.run_inspan("workspace conflicts"), @r"
    WORKSPACE  CONFLICTS WITH  FILES
    hub        left            shared
    hub        right           new/é b

    Suggested order: apart, left, right, hub
    ");
    assert_eq!(env.run_shell(&env.home, checksum_script), expected_checksums);
    assert_eq!(list_conflicts(&env), ["hub left [shared]", "hub right [new/é b]"]);
    assert_eq!(env.run_successfully("workspace conflicts --order").stdout, "apart\nleft\nright\nhub\n");
}

#[test]
fn conflicts_with_edits_on_target_attributes_them_to_the_target() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "shared", &generate_lines(&[], ""));
    write_file(env.create_workspace("old", "").join("shared"), generate_lines(&[0], " old"));
    env.commit_file(&env.repo, "shared", &generate_lines(&[0], " x"));
    write_file(env.create_workspace("young", "").join("shared"), generate_lines(&[0, 20], " x"));
    assert_eq!(list_conflicts(&env), ["old main [shared]"]);
    write_file(env.repo.join("shared"), generate_lines(&[0, 21], " x"));
    assert_eq!(list_conflicts(&env), ["old main [shared]", "young main [shared]"]);
}

#[test]
fn conflicts_with_renames_deletions_and_directories_detects_each() {
    let env = TestEnvironment::new();
    for file in ["before", "dir/one", "deleted"] {
        env.commit_file(&env.repo, file, &generate_lines(&[1, 5, 9, 13], file));
    }
    env.run_shell(&env.create_workspace("a", ""), "sed -i 1s/$/a/ before; mv dir moved; rm deleted; echo a > spot");
    env.run_shell(&env.repo, "git mv before after; git commit -qm Rename");
    env.run_shell(&env.create_workspace("b", ""), "sed -i 1s/$/b/ after");
    env.run_shell(&env.create_workspace("c", ""), "echo c > dir/two");
    env.run_shell(&env.create_workspace("d", ""), "echo d >> deleted");
    env.run_shell(&env.create_workspace("e", ""), "mkdir spot; echo e > spot/file");
    assert_eq!(list_conflicts(&env), ["a b [after]", "a c [moved/two]", "a d [deleted]", "a e [spot]"]);
}

#[test]
fn conflicts_with_missing_workspace_directory_warns_and_lists_the_others() {
    let env = TestEnvironment::new();
    for name in ["a", "b"] {
        write_file(env.create_workspace(name, "").join("README"), name);
    }
    std::fs::remove_dir_all(env.create_workspace("missing", "")).unwrap();
    assert_eq!(list_conflicts(&env), ["a b [README]"]);
    env.run_successfully("workspace conflicts").assert_stderr_contains("no forecast for `missing`");
}

#[test]
fn forecast_refresh_with_new_conflict_announces_it_once_and_mails_only_if_enabled() {
    let env = TestEnvironment::new();
    let names = ["a", "b", "c"];
    let [a_path, b_path, c_path] = names.map(|name| env.create_workspace(name, "--agent plain --no-wait"));
    let count_messages = || names.map(|name| env.run_json(&format!("mail inbox {name}")).as_array().unwrap().len());
    env.commit_file(&a_path, "README", "a");
    write_file(b_path.join("README"), "b");
    let first_seen = env.run_json("workspace conflicts")[0]["first_seen"].clone();
    run_concurrent_refreshes(&env);
    assert_eq!(count_announcements(&env, "a"), 1);
    assert_eq!(count_messages(), [0, 0, 0]);

    env.append_config("[workspace]\nmail-conflicts = true");
    write_file(b_path.join("new"), "b");
    write_file(c_path.join("new"), "c");
    run_concurrent_refreshes(&env);
    run_concurrent_refreshes(&env);
    assert_eq!([count_announcements(&env, "a"), count_announcements(&env, "b")], [1, 1]);
    assert_eq!(count_messages(), [0, 1, 1]);
    assert_eq!(env.run_json("workspace conflicts")[0]["first_seen"], first_seen);
}

#[test]
fn merge_with_stored_conflict_clears_it_and_starts_a_refresh() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "README", "a");
    write_file(env.create_workspace("b", "").join("README"), "b");
    assert_eq!(list_conflicts(&env), ["a b [README]"]);
    env.run_successfully("workspace merge a --yes");
    let sql = "SELECT count(*) FROM conflicts JOIN workspaces ON id IN (a, b) WHERE name = 'a'";
    assert_eq!(env.open_state_db().query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap(), 0);
    // The refresh finds that `b` conflicts with the target instead.
    wait_until("the refresh", || count_announcements(&env, "b") == 1);
    assert_eq!(list_conflicts(&env), ["b main [README]"]);
}

#[test]
fn conflicts_with_shelved_workspace_omits_it() {
    let env = TestEnvironment::new();
    for name in ["a", "b"] {
        write_file(env.create_workspace(name, "").join("README"), name);
    }
    assert_eq!(list_conflicts(&env), ["a b [README]"]);
    env.run_successfully("workspace shelve b --yes");
    assert_eq!(list_conflicts(&env), [""; 0]);
}

#[test]
fn conflicts_with_squashed_work_edited_on_target_lists_none() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "README", "a");
    env.run_successfully("workspace merge a --squash -m Squashed --yes");
    env.commit_file(&env.repo, "README", "later");
    assert_eq!(list_conflicts(&env), [""; 0]);
}

#[test]
fn workspace_job_with_unknown_project_fails() {
    let env = TestEnvironment::new();
    for job in ["sweep", "forecast"] {
        env.run_failing(&format!("workspace-job {job} t00000000"), 1, "PROJECT_NOT_FOUND")
            .assert_stderr_contains("t00000000");
    }
}
