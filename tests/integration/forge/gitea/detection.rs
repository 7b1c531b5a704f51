//! The detection of the forge from the remote's URL, observed through `board import --issues`.

use crate::forge::gitea::helpers::write_tea_login;
use crate::support::*;

#[test]
fn detect_forge_with_each_url_form_reaches_repository() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    let (host, path) = (&GITEA_SERVER.host, &gitea.path);
    // ssh reads the config of the account's home directory, not that of HOME.
    let ssh = which::which("ssh").unwrap();
    write_file(env.home.join("ssh-config"), "Host work\n  HostName 127.0.0.1\n");
    write_script(env.home.join("tea-wrapper/ssh"), &format!(r#"exec {} -F "$HOME/ssh-config" "$@""#, ssh.display()));
    env.run_git(&format!("config --global url.http://{host}/.insteadOf short:"));
    env.run_git(&format!("config --global url./srv/mirror.insteadOf http://mirrored@{host}/{path}"));
    for url in [
        format!("http://me:secret@{host}/{path}.git/"),
        format!("ssh://git@127.0.0.1:2222/{path}.git"),
        format!("git@127.0.0.1:{path}"),
        format!("work:{path}.git"),
        format!("short:{path}"),
        format!("http://mirrored@{host}/{path}"),
    ] {
        env.run_git(&format!("remote set-url origin {url}"));
        gitea.create_issue(GiteaUser::Owner, &url, "", &[]);
        assert_eq!(list_field_values(&env, "board import --issues", "title"), [url]);
    }
}

#[test]
fn detect_forge_without_login_fails_and_hides_credentials() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    write_tea_login(&env, "http://other.invalid");
    env.run_git(&format!("remote set-url origin http://me:secret@{}/{}", GITEA_SERVER.host, gitea.path));

    let undetected = env.run_failing("board import --issues", 1, "FORGE_NOT_DETECTED");
    env.run_successfully("config set projects.shop.forge gitea");
    let logged_out = env.run_failing("board import --issues", 1, "FORGE_LOGIN_REQUIRED");
    for result in [undetected, logged_out] {
        assert!(!result.assert_stderr_contains("`tea login add`").stderr.contains("secret"));
    }
    assert!(!read_logs(&env).contains("secret"));
    assert_eq!(gitea.list_api_calls(), [""; 0]);
}

#[test]
fn detect_forge_with_local_remote_fails() {
    let env = TestEnvironment::new();
    env.add_origin();
    env.run_successfully("config set projects.shop.forge github");
    env.run_failing("board import --issues", 1, "FORGE_NOT_DETECTED").assert_stderr_contains("../origin.git");
}

#[test]
fn detect_forge_with_setting_uses_login_on_other_port() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    gitea.create_issue(GiteaUser::Owner, "Fix it", "", &[]);
    env.run_git(&format!("remote set-url origin https://127.0.0.1/{}.git", gitea.path));
    env.run_failing("board import --issues", 1, "FORGE_NOT_DETECTED");

    env.run_successfully("config set projects.shop.forge gitea");
    assert_eq!(list_field_values(&env, "board import --issues", "title"), ["Fix it"]);
}
