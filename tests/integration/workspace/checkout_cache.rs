//! The cached checkout, called a spare in the settings, that speeds up `workspace new`.

use std::path::{Path, PathBuf};

use crate::support::*;

const CREATE_FILES_SCRIPT: &str = "mkdir -p src/deep docs gone/deeper; for f in src/a.txt src/deep/b docs/c gone/deeper/d tool swap 'sp ace'; do
    printf 'one\\ntwo $Id$\\n' > \"$f\"; done; chmod +x tool; ln -s src/a.txt link; echo '*.log' > .gitignore
    git add .; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; mkdir module; git commit -qm Files";
const RESTRUCTURE_FILES_SCRIPT: &str = "git rm -qr gone swap link module; mkdir swap; echo in > swap/file; ln -s swap gone; echo plain > link
    chmod -x tool; chmod +x docs/c; echo three >> src/a.txt; mkdir new; echo new > new/e; git add .; git commit -qm Move";
/// Prints each path with its type, mode, link target and checksum, then the index and the status.
const DESCRIBE_CHECKOUT_SCRIPT: &str = "find . -path ./.git -o -printf '%p %y %m %l\\n' | sort
    find . -path ./.git -o -type f -exec cksum {} + | sort; git ls-files -v --stage; git status --porcelain --ignored";

/// Returns an environment that caches checkouts. `script` runs in the repository after its files are committed.
fn create_environment(script: &str) -> TestEnvironment {
    let env = TestEnvironment::new();
    env.append_config("[spare]\nmin-files = 1\nmin-free-mib = 1");
    env.run_shell(&env.repo, &format!("{CREATE_FILES_SCRIPT}\n{script}"));
    env
}

fn list_cached_checkouts(env: &TestEnvironment) -> Vec<PathBuf> {
    let entries = env.home.join(".local/share/inspan/workspaces/shop/.spare").read_dir().into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

fn wait_for_cache_worker(env: &TestEnvironment) {
    let file_contains = |path: PathBuf, text: &str| {
        std::fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    };
    let home_variable = format!("HOME={}\0", env.home.display());
    wait_until("the cache worker to exit", || {
        let mut processes = Path::new("/proc").read_dir().unwrap().flatten().map(|entry| entry.path());
        // A process that is still starting has no command line yet.
        !processes.any(|directory| {
            let is_starting = || {
                file_contains(directory.join("stat"), "(inspan) R")
                    && !file_contains(directory.join("cmdline"), "inspan")
            };
            is_starting()
                || file_contains(directory.join("cmdline"), "workspace-job\0spare")
                    && file_contains(directory.join("environ"), &home_variable)
        })
    });
}

/// Creates the workspace `name`, and waits until a checkout like it is cached.
#[track_caller]
fn fill_cache(env: &TestEnvironment, name: &str) {
    env.create_workspace(name, "");
    wait_for_cache_worker(env);
    assert_eq!(list_cached_checkouts(env).len(), 1, "{}", read_logs(env));
}

/// Creates the workspace `name`, and asserts that it equals a `git worktree add`. Returns whether it used the cache.
#[track_caller]
fn create_and_verify_workspace(env: &TestEnvironment, name: &str) -> bool {
    let actual_directory = env.create_workspace(name, "");
    let expected_directory = env.home.join(format!("expected-{name}"));
    env.run_git(&format!("-c core.hooksPath=/dev/null worktree add -q --detach {} main", expected_directory.display()));
    assert_eq!(
        env.run_shell(&actual_directory, DESCRIBE_CHECKOUT_SCRIPT),
        env.run_shell(&expected_directory, DESCRIBE_CHECKOUT_SCRIPT),
        "{name}"
    );
    assert_eq!(env.run_git_in(&actual_directory, ["branch", "--show-current"]), name);
    wait_for_cache_worker(env);
    read_logs(env).contains(&format!("workspace {name} used the cached checkout"))
}

#[test]
fn new_after_base_moved_uses_the_cache() {
    for settings in
        ["", "git config core.splitIndex true; git config core.untrackedCache true; git config index.version 4"]
    {
        let env = create_environment(settings);
        fill_cache(&env, "first");
        assert!(create_and_verify_workspace(&env, "same"), "{}", read_logs(&env));
        env.run_shell(&env.repo, RESTRUCTURE_FILES_SCRIPT);
        assert!(create_and_verify_workspace(&env, "moved"));
        env.run_git("reset -q --hard HEAD~2");
        assert!(create_and_verify_workspace(&env, "back"));
        assert_eq!(list_cached_checkouts(&env).len(), 1);
    }
}

#[test]
fn list_immediately_after_cached_creation_detects_an_edit() {
    let env = create_environment("");
    for (name, should_move_base) in [("a", false), ("b", true)] {
        fill_cache(&env, &format!("before-{name}"));
        if should_move_base {
            env.commit_file(&env.repo, "other", "x");
        }
        let directory = env.create_workspace(name, "");
        write_file(directory.join("README"), "HELLO\n");
        assert_eq!(env.get_list_row("workspace list", name)["changed_files"], 1);
        let get_mtime = |path: PathBuf| path.metadata().unwrap().modified().unwrap();
        assert!(
            get_mtime(env.repo.join(format!(".git/worktrees/{name}/index"))) <= get_mtime(directory.join("README"))
        );
        wait_for_cache_worker(&env);
    }
}

#[test]
fn new_with_sparse_checkout_uses_the_cache_only_for_equal_patterns() {
    for option in ["--cone", "--no-cone", "--sparse-index"] {
        let env = create_environment(&format!("git sparse-checkout set {option} src"));
        fill_cache(&env, "first");
        assert!(create_and_verify_workspace(&env, "same"), "{}", read_logs(&env));
        env.commit_file(&env.repo, "src/more", "more\n");
        assert!(create_and_verify_workspace(&env, "moved"));
        env.run_git("sparse-checkout add docs");
        assert!(!create_and_verify_workspace(&env, "wider"));
        env.run_git("sparse-checkout disable");
        assert!(!create_and_verify_workspace(&env, "whole"));
    }
}

#[test]
fn new_after_attributes_or_settings_changed_skips_the_cache() {
    let env = create_environment("");
    fill_cache(&env, "first");
    let changes = [
        "echo '*.txt eol=crlf' > .gitattributes; git add .gitattributes; git commit -qm x",
        "echo 'b ident' > src/deep/.gitattributes; git add src/deep; git commit -qm x",
        "echo 'c eol=crlf' > .git/info/attributes",
        "mkdir -p ~/.config/git; echo 'd ident' > ~/.config/git/attributes",
        "git config core.autocrlf true",
        "git config --global core.symlinks false",
    ];
    for (index, change) in changes.iter().enumerate() {
        env.run_shell(&env.repo, change);
        assert!(!create_and_verify_workspace(&env, &format!("w{index}")), "{change}");
    }
    env.run_shell(
        &env.repo,
        "printf '[core]\\nsymlinks = true' > ~/extra; git config includeIf.onbranch:odd.path ~/extra",
    );
    fill_cache(&env, "plain");
    assert!(env.create_workspace("odd", "").join("link").is_symlink());
    wait_for_cache_worker(&env);
    assert!(create_and_verify_workspace(&env, "again"));
}

#[test]
fn new_with_other_umask_applies_it_despite_the_cache() {
    let env = create_environment("");
    fill_cache(&env, "first");
    env.run_shell(&env.repo, "umask 077; inspan workspace new private");
    let path = env.get_list_row("workspace list", "private")["path"].as_str().unwrap().to_owned();
    assert_eq!(env.run_shell(path.as_ref(), "stat -c %a README"), "600");
}

#[test]
fn new_with_smudge_filter_runs_it_only_when_the_cache_is_used() {
    let env =
        create_environment("printf 'b filter=mine\\nd filter=mine\\n' > .gitattributes; git add .; git commit -qm x");
    env.run_git("config --global filter.mine.smudge 'echo %f >> ~/filtered; cat ~/word -'");
    env.run_git("config --global filter.mine.clean 'tail -n +2'");
    write_file(env.home.join("word"), "early\n");
    fill_cache(&env, "first");
    assert_eq!(read_file(env.home.join("filtered")), "gone/deeper/d\nsrc/deep/b\n");
    write_file(env.home.join("word"), "late\n");
    assert!(create_and_verify_workspace(&env, "same"), "{}", read_logs(&env));
    env.run_shell(
        &env.repo,
        &format!(
            "git reset -q --hard\n{}",
            RESTRUCTURE_FILES_SCRIPT.replace("git add .", "git add swap gone link new")
        ),
    );
    assert!(create_and_verify_workspace(&env, "moved"));
}

#[test]
fn new_with_cache_runs_no_additional_repository_hooks() {
    let env = create_environment("git config core.fsmonitor ~/shop/.git/hooks/monitor");
    for hook in ["post-checkout", "post-index-change", "reference-transaction", "monitor"] {
        write_script(
            env.repo.join(".git/hooks").join(hook),
            &format!("echo {hook} $PWD >> ~/ran; test {hook} != monitor"),
        );
    }
    fill_cache(&env, "first");
    fill_cache(&env, "second");
    assert!(read_logs(&env).contains("second used the cached checkout") && !env.home.join("ran").exists());

    env.run_successfully("trust allow --yes");
    fill_cache(&env, "third");
    fill_cache(&env, "fourth");
    let hook_log = read_file(env.home.join("ran"));
    assert!(read_logs(&env).contains("fourth used the cached checkout") && !hook_log.contains(".spare"), "{hook_log}");
    assert_eq!(hook_log.matches("post-checkout").count(), 2);
}

#[test]
fn new_with_corrupt_cache_replaces_it() {
    let env = create_environment("");
    fill_cache(&env, "first");
    let corruptions = [
        "cp -p files/README ~/times; echo HELLO > files/README; touch -r ~/times files/README",
        "echo > files/src/deep/stray",
        "echo > files/ignored.log",
        "mkdir files/module/empty",
        "chmod 600 files/docs/c",
        "rm files/src/deep/b",
        "truncate -s 20 index",
        "rm index",
        "mv files ~/elsewhere; ln -s ~/elsewhere files",
        "rm -r $PWD",
    ];
    for (index, corruption) in corruptions.iter().enumerate() {
        env.run_shell(&list_cached_checkouts(&env)[0], corruption);
        assert!(!create_and_verify_workspace(&env, &format!("w{index}")), "{corruption}");
    }
    assert!(env.home.join("elsewhere/README").exists());
}

#[test]
fn new_with_cached_commit_pruned_replaces_the_cache() {
    let env = create_environment("");
    fill_cache(&env, "first");
    env.run_shell(&env.repo, "git commit -q --allow-empty -m Unreachable; inspan workspace new unreachable");
    wait_for_cache_worker(&env);
    env.run_shell(
        &env.repo,
        "rm .git/objects/$(git rev-parse HEAD | sed 's,..,&/,'); git worktree remove -f unreachable",
    );
    env.run_git(&format!("update-ref refs/heads/main {}", env.run_git("rev-parse first")));
    std::fs::remove_file(env.repo.join(".git/refs/heads/unreachable")).unwrap();
    assert!(!create_and_verify_workspace(&env, "pruned"));
    assert!(create_and_verify_workspace(&env, "last"));
}

#[test]
fn new_killed_at_any_git_call_leaves_consistent_state() {
    let mut env = create_environment("");
    // The wrapper counts down with each git call, and at zero it kills its parent: the command or the cache worker.
    let decrement_script = "n=$(flock ~/lock sh -c 'n=$(($(cat ~/countdown) - 1)); echo $n | tee ~/countdown')";
    let git_path = which::which("git").unwrap();
    let wrapper = format!(
        "{decrement_script}\nif [ $n = 0 ]; then kill -KILL $PPID; else exec {} \"$@\"; fi",
        git_path.display()
    );
    write_script(env.home.join("bin/git"), &wrapper);
    env.variables.insert("PATH".into(), format!("{}/bin:{}", env.home.display(), env.variables["PATH"]));
    let countdown = env.home.join("countdown");
    write_file(&countdown, "-1");
    fill_cache(&env, "first");
    for step in 1.. {
        env.commit_file(&env.repo, "src/a.txt", &step.to_string());
        write_file(&countdown, step.to_string());
        let was_created = env.run_inspan(&format!("workspace new killed{step}")).stderr.contains("Created");
        wait_for_cache_worker(&env);
        let was_never_killed = wait_for("the count", || read_file(&countdown).trim().parse::<i32>().ok()) > 0;
        write_file(&countdown, "-1");
        let rows = env.run_json("workspace list");
        let row = rows.as_array().unwrap().iter().find(|row| row["name"] == format!("killed{step}"));
        assert_eq!(row.map(|row| &row["changed_files"]), was_created.then_some(&0.into()), "step {step}");
        assert_eq!(env.list_branches().contains(&format!("killed{step}")), was_created);
        wait_for_cache_worker(&env);
        create_and_verify_workspace(&env, &format!("next{step}"));
        assert_eq!(list_cached_checkouts(&env).len(), 1, "step {step}");
        if was_never_killed {
            assert!(step > 8, "only {step} steps");
            break;
        }
    }
}

#[test]
fn list_with_cached_checkout_does_not_show_it() {
    let env = create_environment("");
    fill_cache(&env, "first");
    assert_eq!(env.run_git("worktree list").lines().count(), 2);
    assert_eq!(env.run_git("for-each-ref").lines().count(), 2);
    assert_eq!(env.run_json("workspace list").as_array().unwrap().len(), 2);
}

#[test]
fn project_remove_with_cached_checkout_deletes_it() {
    let env = create_environment("");
    fill_cache(&env, "first");
    env.run_successfully("project remove shop --yes");
    assert_eq!(list_cached_checkouts(&env), [] as [PathBuf; 0]);
}

#[test]
fn list_with_cache_limit_exceeded_deletes_and_disables_the_cache() {
    for setting in ["enabled false", "max-days 0", "min-free-mib 4000000000"] {
        let env = create_environment("");
        fill_cache(&env, "first");
        env.run_successfully(&format!("config set spare.{setting}"));
        env.run_successfully("workspace list");
        wait_until("the cached checkout to be deleted", || list_cached_checkouts(&env).is_empty());
        assert!(!create_and_verify_workspace(&env, "second") && list_cached_checkouts(&env).is_empty(), "{setting}");
    }
}

#[test]
fn new_in_small_repository_starts_no_cache_worker() {
    let env = TestEnvironment::new();
    env.append_config("[log]\nlevel = \"debug\"");
    env.create_workspace("a", "");
    assert!(!read_logs(&env).contains("detached") && list_cached_checkouts(&env).is_empty());
}
