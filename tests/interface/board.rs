use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::write_file;

#[test]
fn board_move_through_every_column_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    recorder.record_success("board add 'Write the parser' --status backlog");
    recorder.record_success("board todo CARD-1");
    recorder.record_success("board claim CARD-1");
    recorder.record_success("board backlog CARD-1");
    recorder.record_success("board doing CARD-1 --ack");
    recorder.record_success("board review CARD-1 --ack");
    recorder.record_success("board columns --add staging");
    recorder.record_success("board move CARD-1 staging --force");
    recorder.record_success("board done CARD-1 --ack");
    recorder.record_success("board done CARD-1");
    recorder.record_success("board clear-done");
    recorder.record_success("board unarchive CARD-1");
    environment.run_successfully("board add 'Write the manual'");
    recorder.record_success("board verified CARD-2 --force");
    environment.run_successfully("board add 'Write the installer'");
    recorder.record_success("board discarded CARD-3");

    assert_snapshot!(recorder);
}

#[test]
fn board_show_with_every_field_set_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    let workspace_path = environment.create_idle_agent("login", "hooked", "");
    recorder.record_success("board list");
    write_file(environment.repo.join("plan.md"), "- [ ] Ship the importer\n  - [ ] Write the parser\n");
    recorder.record_success("board import plan.md");
    recorder.record_success("board add 'Fix the login' --type ops --desc Details --owner login --reviewer human --depends-on CARD-1 --tag auth,needs:you --priority 1 --workspace login");
    environment.run_successfully("board claim LOGIN-1 --as login");
    environment.commit_file(&workspace_path, "login.txt", "fixed\n");
    recorder.record_success("board edit LOGIN-1 --title 'Fix the login form' --commit login");
    recorder.record_success("board gates");
    recorder.record_success("board gates --status done --type doc --item 'The links work' --item merged");
    recorder.record_success("board gates --status review --worker login --open");
    recorder.record_success("board gates --status verified --item 'check passed'");
    recorder.record_success("board gates LOGIN-1 --status done --item merged");
    recorder.record_success("board gates LOGIN-1");
    recorder.record_failure("board check LOGIN-1 --command 'echo broken; exit 7'", 1);
    recorder.record_success("board check LOGIN-1 --command 'echo passed'");
    recorder.record_command("board status-request LOGIN-1 'When?'", 0, &["body"]);
    recorder.record_success("board status-update LOGIN-1 Tomorrow");
    recorder.record_success("board show LOGIN-1");
    recorder.record_success("board log LOGIN-1");
    recorder.record_success("board");
    recorder.record_success("board list");
    recorder.record_success("board search login");
    recorder.record_success("board archive CARD-1 CARD-2");
    recorder.record_success("board list --archived");
    recorder.record_success("board export");

    // `work.upstream` is present only if the workspace's branch is its own merge target.
    environment.add_origin();
    environment.run_git("push -q origin main:release");
    environment.create_workspace("release", "--base origin/release");
    environment.run_successfully("board add 'Tag the release' --workspace release");
    let card = recorder.record_success("board edit CARD-3 --commit release");
    assert!(card["work"]["upstream"].is_string(), "{card}");

    assert_snapshot!(recorder);
}

#[test]
fn board_dispatch_with_merged_and_failed_jobs_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    recorder.record_success("board report");
    recorder.record_success("board dispatch --agent hooked --no-check --dry-run");
    environment.run_successfully("board add 'Write the parser' --desc 'RUN: touch parser'");
    environment.run_successfully("board add 'Change nothing' --desc 'SAY: Done' --depends-on CARD-1");
    environment.run_successfully("board add 'Sign the contract' --owner human");
    recorder.record_success("board dispatch --agent hooked --check true --merge --dry-run");
    environment.run_successfully("watchdog start");
    recorder.record_failure("board dispatch --agent hooked --check true --merge --until-empty --yes", 1);
    recorder.record_success("board report");
    recorder.record_success("agent usage --by card");
    environment.run_successfully("board edit CARD-2 --untag needs:you");
    environment.run_successfully("board todo CARD-2");
    recorder.record_success("board report CARD-2");
    environment.run_successfully("board discarded CARD-2");
    recorder.record_success("board report CARD-2");
    assert_snapshot!(recorder);
}
