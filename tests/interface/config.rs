use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::write_file;

#[test]
fn config_with_defaults_and_overrides_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    write_file(environment.get_config_path(), "");
    recorder.record_success("config path");
    recorder.record_success("config show");
    recorder.record_success("config get ports");
    recorder.record_success("config get notify.command");
    recorder.record_success("config set ports.base 7000");
    recorder.record_success(r#"config set workspace.copy '[".env"]'"#);
    recorder.record_success("config set notify.command true");
    recorder.record_success(r#"config set assistants.custom.command '["custom"]'"#);
    environment.run_successfully("script set setup true");
    recorder.record_success("config get assistants");
    recorder.record_success("config get projects");
    recorder.record_success("config unset ports.base");
    assert_snapshot!(recorder);
}
