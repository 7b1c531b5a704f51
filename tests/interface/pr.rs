use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::GiteaRepository;

#[test]
fn pr_from_push_to_merge_matches_json_snapshot() {
    let mut environment = create_environment();
    let gitea = GiteaRepository::create_protected(&mut environment, &["ci"], 0);
    let mut recorder = Recorder::new(&environment);
    recorder.record_success("pr list");
    environment.commit_file(&environment.create_workspace("login", ""), "login.txt", "one\n");
    recorder.record_success("workspace push login");
    recorder.record_command("workspace push login --pr", 0, &["url"]);
    recorder.record_command("pr wait login --until checks --timeout 0", 4, &["url"]);
    gitea.pass_check(1, "ci");
    recorder.record_command("pr list", 0, &["url"]);
    recorder.record_command("workspace list login", 0, &["url"]);
    recorder.record_command("pr merge login --squash --yes", 0, &["url"]);

    assert_snapshot!(recorder);
}
