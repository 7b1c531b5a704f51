use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;

#[test]
fn mail_between_user_and_agent_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    environment.create_idle_agent("login", "hooked", "");
    recorder.record_success("mail inbox");
    recorder.record_success("mail send login Question");
    recorder.record_success("mail reply 1 Answer --as login --kind handoff --urgent --base main --head main");
    recorder.record_success("mail inbox");
    recorder.record_success("mail read 1");
    recorder.record_success("mail read 2 --thread");
    recorder.record_success("mail archive 2");
    recorder.record_success("mail archive 2 --undo");
    recorder.record_success("mail inbox --archive");
    recorder.record_success("mail archive --all --inbox login");
    recorder.record_success("mail log");
    assert_snapshot!(recorder);
}
