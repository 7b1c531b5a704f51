//! Builds the shell scripts that kill an inspan command at a chosen step.

use crate::support::*;

/// Writes wrappers for git and tmux that kill `$TARGET_PID` after its call number `$KILL_STEP`.
pub fn install_killing_shims(env: &TestEnvironment) {
    for program in ["git", "tmux"] {
        let program_path = env.run_shell(&env.home, &format!("command -v {program}"));
        let body = format!(
            r#"{program_path} "$@"; status=$?
               if [ "$PPID" = "$TARGET_PID" ]; then
                 echo >> ~/calls-$TARGET_PID
                 [ "$(wc -l < ~/calls-$TARGET_PID)" -lt "$KILL_STEP" ] || kill -KILL "$TARGET_PID"
               fi
               exit $status"#
        );
        write_script(env.home.join("shims").join(program), &body);
    }
}

/// Builds a script that kills `inspan <line>` after its call number `step` of git or tmux.
pub fn build_shim_script(step: usize, line: &str) -> String {
    format!(": > ~/calls-$$; PATH=~/shims:$PATH TARGET_PID=$$ KILL_STEP={step} exec inspan {line}")
}

/// Builds a script that kills `inspan <line>` before call number `step` of a system call that matches `pattern`.
///
/// strace counts each matching system call separately.
pub fn build_strace_script(pattern: &str, step: usize, line: &str) -> String {
    format!("exec strace -o /dev/null -e 'trace={pattern}' -e 'inject={pattern}:signal=KILL:when={step}' inspan {line}")
}
