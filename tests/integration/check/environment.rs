//! Inherited variables that point into another checkout.

use std::collections::BTreeMap;
use std::path::Path;

use super::*;

/// Sets a variable of the caller. In `value`, `@` stands for the primary checkout and `~` for HOME.
fn set_variable(env: &mut TestEnvironment, name: &str, value: &str) {
    let value = value.replace('@', env.repo.to_str().unwrap()).replace('~', env.home.to_str().unwrap());
    env.variables.insert(name.into(), value);
}

fn prepend_to_path(env: &mut TestEnvironment, directory: &Path) {
    let search_path = format!("{}:{}", directory.display(), env.variables["PATH"]);
    env.variables.insert("PATH".into(), search_path);
}

fn parse_variables(output: &str) -> BTreeMap<String, String> {
    output.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

fn read_exec_variables(env: &TestEnvironment, workspace: &str) -> BTreeMap<String, String> {
    parse_variables(&env.run_successfully(&format!("workspace exec {workspace} -- env")).stdout)
}

/// Lists the variables whose value contains `path`.
fn list_names_containing<'a>(variables: &'a BTreeMap<String, String>, path: &Path) -> Vec<&'a str> {
    variables.iter().filter(|(_, value)| value.contains(path.to_str().unwrap())).map(|(name, _)| &**name).collect()
}

/// Creates a virtualenv at `directory` with an editable install of the primary checkout's `src`, and activates it.
fn activate_virtualenv(env: &mut TestEnvironment, directory: &Path) {
    let script = format!(
        "{} -m venv --without-pip {path}; cd {path}/lib/*/site-packages; echo ~/shop/src > shop.pth",
        *PYTHON_EXECUTABLE,
        path = directory.display()
    );
    env.run_shell(&env.home, &script);
    set_variable(env, "VIRTUAL_ENV", directory.to_str().unwrap());
    prepend_to_path(env, &directory.join("bin"));
}

#[test]
fn merge_check_with_editable_install_of_primary_checkout_tests_the_candidate() {
    for virtualenv in ["shop/.venv", "environments/shop"] {
        let mut env = TestEnvironment::new();
        env.commit_file(&env.repo, ".gitignore", ".venv/\n");
        env.commit_file(&env.repo, "src/shop.py", "TOTAL = 3\n");
        env.commit_file(
            &env.repo,
            "check.py",
            "import sys; sys.path.append('src'); import shop; assert shop.TOTAL == 3",
        );
        let directory = env.home.join(virtualenv);
        activate_virtualenv(&mut env, &directory);
        env.commit_file(&env.create_workspace("broken", ""), "src/shop.py", "TOTAL = 40\n");
        create_workspace_with_commit(&env, "correct");

        env.run_successfully("workspace merge correct --check 'python3 -B check.py' --yes");
        env.run_failing("workspace merge broken --check 'python3 -B check.py' --yes", 1, "MERGE_CHECK_FAILED")
            .assert_stdout_contains("were removed from PATH, VIRTUAL_ENV");
    }
}

#[test]
fn exec_with_paths_into_other_checkouts_removes_only_those() {
    let mut env = TestEnvironment::new();
    let own = env.create_workspace("own", "").display().to_string();
    let other = env.create_workspace("other", "").display().to_string();
    env.run_shell(
        &env.home,
        "ln -s shop alias; mkdir shop/src outside; ln -s shop/src source; ln -s ../outside shop/link",
    );
    let removed_variables = [
        ("ROOT", "@"),
        ("MISSING", "@/no such/file"),
        ("OTHER", &other),
        ("ALIAS", "~/alias/src"),
        ("SOURCE", "~/source"),
        ("LINK", "@/link"),
        ("DOTS", "~/outside/../shop/src"),
        ("NODE_OPTIONS", "--require @/hook.js --no-warnings"),
        ("CFLAGS", "-O2 -I@/include"),
        ("DATABASE_URL", "sqlite:///@/db"),
        ("NODE_PATH", "@/node_modules:"),
    ];
    let kept_variables = [("OWN", &*own), ("SIBLING", "@-docs"), ("PARENT", "@/.."), ("URL", "http://host/shop")];
    for (name, value) in removed_variables.iter().chain(&kept_variables) {
        set_variable(&mut env, name, value);
    }
    set_variable(&mut env, "PYTHONPATH", &format!("@/src:lib:{other}:/usr/lib"));

    let variables = read_exec_variables(&env, "own");
    for (name, _) in removed_variables {
        assert_eq!(variables.get(name), None, "{name}");
    }
    for (name, _) in kept_variables {
        assert_eq!(variables.get(name), env.variables.get(name), "{name}");
    }
    assert_eq!(variables["PYTHONPATH"], "lib:/usr/lib");
    let primary_variables = read_exec_variables(&env, "main");
    assert_eq!(primary_variables.get("ROOT"), env.variables.get("ROOT"));
    assert_eq!(primary_variables.get("OWN"), None);
}

#[test]
fn new_with_paths_into_primary_checkout_passes_only_documented_and_set_variables() {
    let mut env = TestEnvironment::new();
    set_variable(&mut env, "NODE_PATH", "@/node_modules");
    set_variable(&mut env, "npm_config_local_prefix", "@");
    set_variable(&mut env, "PWD", "@");
    let tools_directory = env.repo.join("node_modules/.bin");
    prepend_to_path(&mut env, &tools_directory);
    env.run_successfully(&format!("env set CACHE={}/cache", env.repo.display()));
    env.run_successfully("script set setup 'env > ~/setup.env'");
    env.create_idle_agent("a", "hooked", "--wait-setup");
    env.run_successfully("tab new a -- sh -c 'env > ~/tab.tmp; mv ~/tab.tmp ~/tab.env; sleep 600'");

    let agent_variables = serde_json::from_value(env.wait_for_mock_launch("a")["env"].clone()).unwrap();
    let [setup_variables, tab_variables] =
        ["setup.env", "tab.env"].map(|file| parse_variables(&wait_for_line(&env, file)));
    for variables in [agent_variables, setup_variables, tab_variables] {
        assert_eq!(list_names_containing(&variables, &env.repo), ["CACHE", "INSPAN_PROJECT_ROOT"]);
    }
}

#[test]
fn merge_check_started_inside_workspace_inherits_no_path_into_it() {
    let env = TestEnvironment::new();
    let directory = create_workspace_with_commit(&env, "a");
    env.run_successfully(
        r#"workspace exec a -- sh -c 'PYTHONPATH=$PWD inspan workspace merge a --check "env > ~/env" --yes'"#,
    );
    assert_eq!(list_names_containing(&parse_variables(&read_file(env.home.join("env"))), &directory), [""; 0]);
}

#[test]
fn merge_check_with_editable_install_in_user_site_tests_the_candidate() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "src/shop.py", "TOTAL = 3\n");
    env.commit_file(&env.repo, "check.py", "import sys; sys.path.append('src'); import shop; assert shop.TOTAL == 3");
    let python = &*PYTHON_EXECUTABLE;
    env.run_shell(
        &env.home,
        &format!("site=$({python} -m site --user-site || true); mkdir -p $site; echo ~/shop/src > $site/shop.pth"),
    );
    env.commit_file(&env.create_workspace("a", ""), "src/shop.py", "TOTAL = 40\n");
    env.run_failing(&format!("workspace merge a --check '{python} -B check.py' --yes"), 1, "MERGE_CHECK_FAILED")
        .assert_stderr_contains("PYTHONNOUSERSITE");
}

#[test]
fn agent_start_with_program_only_in_primary_checkout_starts_it() {
    let mut env = TestEnvironment::new();
    let tools_directory = env.repo.join("node_modules/.bin");
    write_script(tools_directory.join("local"), &format!("exec {} -S {MOCK_AGENT_SCRIPT}", *PYTHON_EXECUTABLE));
    prepend_to_path(&mut env, &tools_directory);
    env.append_config("[assistants.local]\ncommand = ['local']");
    env.create_workspace("a", "--agent local --no-wait");
    assert!(!env.wait_for_mock_launch("a")["env"]["PATH"].as_str().unwrap().contains("shop/node_modules"));
}

#[test]
fn exec_with_workspace_root_inside_primary_checkout_keeps_own_paths() {
    let mut env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", ".worktrees/\n");
    env.append_config(&format!("[workspace]\nroot = '{}/.worktrees'", env.repo.display()));
    let own = env.create_workspace("own", "").display().to_string();
    let other = env.create_workspace("other", "").display().to_string();
    set_variable(&mut env, "PYTHONPATH", &format!("@/src:{own}/src:{other}/src"));
    assert_eq!(read_exec_variables(&env, "own")["PYTHONPATH"], format!("{own}/src"));
}

#[test]
fn merge_check_with_home_as_repository_keeps_user_paths_and_runs_outside_it() {
    let mut env = TestEnvironment::new();
    env.repo = env.home.clone();
    env.init_repo(&env.repo);
    env.commit_file(&env.repo, ".gitignore", "/*\n!/*.txt\n");
    env.commit_file(&env.repo, "src/code", "");
    set_variable(&mut env, "PYTHONPATH", "~/src:~/node_modules:~/.local/lib:~/tools");
    create_workspace_with_commit(&env, "a");
    env.run_successfully("workspace merge a --check 'env > ~/env' --yes");

    let variables = parse_variables(&read_file(env.home.join("env")));
    assert_eq!(variables["PYTHONPATH"], format!("{0}/.local/lib:{0}/tools", env.home.display()));
    assert_eq!(variables["HOME"], env.variables["HOME"]);
    let scratch_path = Path::new(&variables["PWD"]);
    assert!(!scratch_path.starts_with(&env.home) && !scratch_path.exists(), "{}", scratch_path.display());
    let queue_directory = scratch_path.ancestors().nth(2).unwrap();
    for directory in [queue_directory, queue_directory.parent().unwrap()] {
        std::fs::remove_dir(directory).unwrap();
    }
}
