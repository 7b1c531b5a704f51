//! The examples and links in the README and the guides.

use std::path::{Path, PathBuf};

use clap::Parser;
use inspan::cli::Cli;
use regex::Regex;

use crate::support::*;

const PROJECT_ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Lists the Markdown files in the project's root and in `docs/`.
fn list_pages() -> Vec<PathBuf> {
    let entries =
        [".", "docs"].into_iter().flat_map(|name| std::fs::read_dir(Path::new(PROJECT_ROOT).join(name)).unwrap());
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

/// Returns the content of each fenced code block of `language` in `page`.
fn read_code_blocks(page: impl AsRef<Path>, language: &str) -> Vec<String> {
    let code_block = Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
    code_block
        .captures_iter(&read_file(Path::new(PROJECT_ROOT).join(page)))
        .map(|captures| captures[1].to_owned())
        .collect()
}

/// Returns the `command` setting of a mock assistant that first writes a file named after its agent.
fn format_mock_command() -> String {
    let script =
        format!("echo work > \"$INSPAN_AGENT.txt\"; exec {} -S {MOCK_AGENT_SCRIPT} \"$@\"", *PYTHON_EXECUTABLE);
    format!("command = [\"sh\", \"-c\", {script:?}, \"sh\"]")
}

/// Creates an environment in which `claude`, the assistant of the examples, is a mock.
fn create_example_environment() -> TestEnvironment {
    let mut env = TestEnvironment::new();
    env.append_config(&format!("[assistants.claude]\n{}", format_mock_command()));
    env.variables.insert("AGENT".into(), "claude".into());
    env
}

#[test]
fn readme_examples_with_mock_assistant_merge_workspace() {
    let env = create_example_environment();
    let example =
        read_code_blocks("README.md", "sh").into_iter().find(|block| block.contains("workspace new")).unwrap();
    let script = example.replace("codex", "claude").replace("merge login", "merge login --yes");
    write_file(env.repo.join("task.md"), "A task");
    env.run_shell(&env.repo, &script.replace("remove login", "remove login --yes"));
    assert_eq!(read_file(env.repo.join("login.txt")), "work\n");
    assert_eq!(env.list_branches(), ["docs", "main"]);
}

#[test]
fn scripting_guide_examples_in_shell_and_make_succeed() {
    let env = create_example_environment();
    let stdout = env.run_shell(&env.repo, &read_code_blocks("docs/scripting.md", "sh").concat());
    assert!(stdout.ends_with("docs-api\ndocs-cli\ndocs-web"), "{stdout}");
    env.commit_file(
        &env.repo,
        "Makefile",
        &(read_code_blocks("docs/scripting.md", "make").concat() + "test:\n\ttest -f typos.txt\n"),
    );
    for task in ["one", "two"] {
        env.commit_file(&env.repo, &format!("tasks/{task}.md"), "A task");
    }
    env.run_shell(&env.repo, "make -j task-one task-two; test -f one.txt; test -f two.txt");
}

/// Runs the shell examples of `docs/{page}.md` in order, with `--yes` where needed, and returns their stdout.
fn run_shell_examples(env: &TestEnvironment, page: &str) -> String {
    let confirming_command = Regex::new(r"inspan (workspace merge|trust allow|trust revoke)").unwrap();
    env.run_shell(
        &env.repo,
        &confirming_command.replace_all(&read_code_blocks(format!("docs/{page}.md"), "sh").concat(), "$0 --yes"),
    )
}

fn create_example_environment_with_agents(names: &[&str]) -> TestEnvironment {
    let env = create_example_environment();
    for name in names {
        env.create_idle_agent(name, "claude", "");
    }
    env
}

/// Puts `cargo` and `npm` scripts that always succeed first on `PATH`.
fn install_mock_build_tools(env: &mut TestEnvironment) {
    for tool in ["cargo", "npm"] {
        write_script(env.home.join("tools").join(tool), "");
    }
    env.variables.insert("PATH".into(), format!("{}/tools:{}", env.home.display(), env.variables["PATH"]));
}

#[test]
fn workspaces_guide_examples_with_remote_create_branches() {
    let env = create_example_environment();
    env.add_origin();
    env.run_git("push -q origin main:release main:fix-cart main:refs/pull/128/head");
    run_shell_examples(&env, "workspaces");
    assert_eq!(env.list_branches(), ["fix-cart", "hotfix", "login", "main", "pr-128"]);
}

#[test]
fn scripts_guide_config_after_security_guide_examples_runs_setup() {
    let mut env = create_example_environment();
    install_mock_build_tools(&mut env);
    write_script(env.repo.join("scripts/seed.sh"), "echo $NODE_ENV > seeded");
    env.run_git("add scripts");
    env.commit_file(&env.repo, ".inspan/config.toml", &read_code_blocks("docs/scripts.md", "toml")[0]);
    assert!(run_shell_examples(&env, "security").contains("npm ci"));
    env.run_successfully("trust allow --yes");
    let seeded_path = env.create_workspace("a", "").join("seeded");
    wait_until("the setup script", || std::fs::read(&seeded_path).is_ok_and(|text| text == b"development\n"));
}

#[test]
fn agents_guide_examples_with_idle_agents_deliver_prompts() {
    let env = create_example_environment_with_agents(&["login", "docs"]);
    write_file(env.repo.join("notice.md"), "A notice");
    write_file(
        env.repo.join("saved.txt"),
        read_file(Path::new(PROJECT_ROOT).join("tests/screens/codex/working-1.txt")),
    );
    run_shell_examples(&env, "agents");
    assert_eq!(env.get_received_prompts("docs"), ["Rebase on main", "A notice"]);
}

#[test]
fn tmux_guide_examples_with_waiting_agent_print_its_pane() {
    let env = create_example_environment_with_agents(&["login", "docs"]);
    env.run_successfully("agent send login DIALOG:");
    env.wait_for_badge("login", "waiting");
    assert_eq!(run_shell_examples(&env, "tmux"), format!("{} login", env.get_pane_id("login")));
}

#[test]
fn mail_guide_examples_with_unread_messages_send_reply() {
    let env = create_example_environment_with_agents(&["api", "web", "login"]);
    // The guide replies to message 12.
    for _ in 0..11 {
        env.run_successfully("--as api mail send human 'Which one?'");
    }
    env.run_successfully("--as web mail send human 'Which one?'");
    run_shell_examples(&env, "mail");
    env.run_successfully("mail log --to web").assert_stdout_contains("Use the second one");
}

#[test]
fn board_guide_examples_with_idle_agents_create_cards() {
    let env = create_example_environment_with_agents(&["api", "web", "login"]);
    assert!(run_shell_examples(&env, "board").contains("LOGIN-1"));
    write_file(env.repo.join("plan.md"), read_code_blocks("docs/board.md", "markdown").concat());
    env.run_successfully("board import plan.md");
    env.run_successfully("board list --status todo").assert_stdout_contains("Write the parser");
}

#[test]
fn teams_guide_examples_with_mock_team_reach_approval() {
    let env = create_example_environment();
    env.append_config(&format!(
        "[assistants.codex]\nextends = \"claude\"\ncommand = [{:?}, \"-S\", {MOCK_AGENT_SCRIPT:?}]",
        *PYTHON_EXECUTABLE
    ));
    env.append_config("[agent]\ndefault = \"hooked\"");
    let start_script = read_code_blocks("docs/teams.md", "sh").remove(0).replace("trust allow", "trust allow --yes");
    env.run_shell(&env.repo, &start_script.replace("inspan team stop", "# "));
    let mail_commands = read_code_blocks("docs/teams.md", "sh").remove(1);
    for (line, sender) in mail_commands.lines().zip(["lead", "builder", "lead", "reviewer"]) {
        if sender == "builder" {
            env.commit_file(
                env.run_successfully("workspace path team-builder").stdout.trim_end().as_ref(),
                "parser",
                "done",
            );
        }
        env.run_successfully("agent wait --all");
        env.run_shell(&env.repo, &line.replacen("inspan", &format!("inspan --as {sender}"), 1));
    }
    env.run_successfully("mail log --from reviewer").assert_stdout_contains("Approve");
    env.run_successfully("team stop");
}

#[test]
fn landing_guide_examples_with_committed_work_merge_it() {
    let mut env = create_example_environment();
    install_mock_build_tools(&mut env);
    for name in ["login", "cart", "docs"] {
        env.commit_file(&env.create_workspace(name, ""), name, name);
    }
    run_shell_examples(&env, "landing");
    env.append_config(&format!("[assistants.codex]\nextends = \"claude\"\n{}", format_mock_command()));
    let attempts_example = read_code_blocks("docs/landing.md", "console").pop().unwrap().replace("$ ", "");
    let (create_command, remaining_commands) = attempts_example.split_once('\n').unwrap();
    let remaining_commands = remaining_commands.replace(" pick ", " pick --yes ");
    env.run_shell(&env.repo, &format!("{create_command}; inspan agent wait --all\n{remaining_commands}"));
    assert_eq!(env.run_git("ls-files"), "README\ncart\ndocs\nlogin\nparser-codex-2.txt");
}

#[test]
fn overnight_guide_makefile_with_mock_assistant_merges_every_card() {
    let mut env = create_example_environment();
    install_mock_build_tools(&mut env);
    env.commit_file(&env.repo, "plan.md", &read_code_blocks("docs/overnight.md", "markdown")[0]);
    // The mock assistant cannot produce a review verdict.
    let makefile = read_code_blocks("docs/overnight.md", "make").concat().replace(" --reviewer codex", "");
    env.commit_file(&env.repo, "Makefile", &makefile);
    env.run_shell(&env.repo, "make cards plan night morning");
    assert_eq!(env.run_git("ls-files *.txt"), "card-1.txt\ncard-2.txt\ncard-3.txt");
}

#[test]
fn config_examples_on_every_page_load_without_warning() {
    let examples = list_pages()
        .into_iter()
        .filter(|page| !page.ends_with("reference.md"))
        .flat_map(|page| read_code_blocks(page, "toml"));
    for example in examples.filter(|example| !example.starts_with("[[")) {
        let env = TestEnvironment::new();
        let is_repository_config = example.starts_with("# .inspan/config.toml");
        write_file(
            if is_repository_config { env.repo.join(".inspan/config.toml") } else { env.get_config_path() },
            &example,
        );
        let stderr = env.run_successfully(if is_repository_config { "trust show" } else { "agent assistants" }).stderr;
        assert!(!stderr.contains("warning"), "{example}{stderr}");
    }
}

#[test]
fn shell_examples_on_every_page_have_valid_arguments() {
    let command_pattern = Regex::new(r"(?m)^\s*(inspan [^|&<>$]*?)(\s+#.*|\s+[|&<>].*)?$").unwrap();
    let examples: String = list_pages().iter().flat_map(|page| read_code_blocks(page, "sh")).collect();
    let lines: Vec<_> = command_pattern.captures_iter(&examples).map(|captures| captures[1].to_owned()).collect();
    assert!(lines.len() > 30);
    for line in lines {
        if let Err(error) = Cli::try_parse_from(shlex::split(&line).unwrap()) {
            panic!("{line}: {error}");
        }
    }
}

/// Returns whether `page` has a heading whose anchor is `anchor`.
fn has_anchor(page: &Path, anchor: &str) -> bool {
    let convert_to_anchor = |heading: &str| heading.trim_matches(['#', ' ']).replace('`', "").replace(' ', "-");
    read_file(page).lines().any(|line| line.starts_with('#') && convert_to_anchor(line).eq_ignore_ascii_case(anchor))
}

#[test]
fn relative_links_on_every_page_have_existing_targets() {
    let link_pattern = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let mut broken_links = Vec::new();
    for page in list_pages() {
        for link in link_pattern.captures_iter(&read_file(&page)) {
            let target = if link[1].is_empty() { page.clone() } else { page.with_file_name(&link[1]) };
            if !target.exists() || link.get(2).is_some_and(|anchor| !has_anchor(&target, anchor.as_str())) {
                broken_links.push(format!("{}: {}", page.display(), &link[0]));
            }
        }
    }
    assert_eq!(broken_links, [""; 0]);
}
