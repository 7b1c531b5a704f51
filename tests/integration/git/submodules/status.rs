//! Work inside submodules in `list`, `diff`, `files` and `conflicts`.

use super::{commit_in_library, create_environment, is_dirty};
use crate::support::{collect_field_values, list_field_values, write_file};

#[test]
fn list_after_each_kind_of_change_in_submodule_is_dirty() {
    let env = create_environment();
    let library = env.create_workspace("a", "").join("vendor/lib");
    env.run_shell(&library, "echo x > local.txt; echo local.txt >> $(git rev-parse --git-path info/exclude)");
    for (change, reversal) in [
        ("printf 2 > version", "printf 1 > version"),
        ("echo x > inner/new", "rm inner/new"),
        ("git rm -q --cached version", "git reset -q"),
        ("git commit -q --allow-empty -m Empty", "git reset -q --soft HEAD~"),
        ("git -C inner commit -q --allow-empty -m Empty", "git -C inner reset -q --soft HEAD~"),
        ("git switch -qc topic/x; git reset -q --soft HEAD~", "git reset -q --soft HEAD@{1}"),
        ("git update-ref refs/heads/topic/x HEAD~", "git reset -q --soft HEAD@{1}"),
        (": > $(git rev-parse --git-path info/exclude)", "rm local.txt"),
    ] {
        assert!(!is_dirty(&env, "a"), "before `{change}`");
        env.run_shell(&library, change);
        assert!(is_dirty(&env, "a"), "after `{change}`");
        env.run_shell(&library, reversal);
    }
}

#[test]
fn list_with_ignore_all_setting_shows_work_in_submodule() {
    let env = create_environment();
    env.run_git("config submodule.library.ignore all");
    env.commit_file(&env.create_workspace("a", "").join("vendor/lib"), "version", "2");
    assert!(is_dirty(&env, "a"));
}

#[test]
fn list_and_diff_with_stale_submodule_show_no_change() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    commit_in_library(&env, &env.repo, "version", "2");
    env.run_shell(&directory, "git merge -q main");
    assert!(!is_dirty(&env, "a"));
    assert_eq!(env.run_json("workspace diff a")["patch"], "");
}

#[test]
fn diff_with_work_in_submodules_shows_their_files() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    commit_in_library(&env, &directory, "committed", "one\n");
    write_file(directory.join("vendor/lib/inner/draft"), "two\n");
    let list_paths = |options: &str| list_field_values(&env, &format!("workspace files a {options}"), "path");
    assert_eq!(list_paths(""), ["vendor/lib", "vendor/lib/committed", "vendor/lib/inner/draft"]);
    let committed_files = &env.run_json("workspace diff a --committed")["files"];
    assert_eq!(collect_field_values(committed_files, "path"), ["vendor/lib", "vendor/lib/committed"]);
    assert_eq!(list_paths("--uncommitted"), ["vendor/lib/inner/draft"]);
    assert!(list_paths("--tree").contains(&"vendor/lib/inner/version".to_owned()));
    let patch = env.run_successfully("workspace diff a -- vendor/lib/inner/draft").stdout;
    assert!(patch.contains("+++ b/vendor/lib/inner/draft\n@@ -0,0 +1 @@\n+two"), "{patch}");
    assert!(!patch.contains("committed"), "{patch}");
    env.run_successfully("workspace diff a --stat").assert_stdout_contains("In submodule vendor/lib/inner:\n draft |");
}

#[test]
fn conflicts_with_edits_of_different_files_in_one_submodule_reports_it() {
    let env = create_environment();
    for name in ["a", "b"] {
        write_file(env.create_workspace(name, "").join("vendor/lib").join(name), "work");
    }
    let output = env.run_inspan("workspace conflicts --json").stdout;
    assert!(output.contains(r#""vendor/lib""#), "{output}");
}

#[test]
fn conflicts_with_fast_forward_of_submodule_reports_none() {
    let env = create_environment();
    let (first, second) = (env.create_workspace("a", ""), env.create_workspace("b", ""));
    commit_in_library(&env, &first, "version", "2");
    env.run_shell(&second, &format!("git -C vendor/lib pull -q --ff-only {}/vendor/lib HEAD", first.display()));
    commit_in_library(&env, &second, "version", "3");
    let output = env.run_successfully("workspace conflicts --json").stdout;
    assert!(!output.contains("vendor/lib"), "{output}");
}
