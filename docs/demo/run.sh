#!/bin/sh
# Demonstrates the main workflow in a temporary repository, with its own settings and tmux server.
set -eu

script_directory=$(cd "$(dirname "$0")" && pwd)
temporary_directory=$(mktemp -d "${TMPDIR:-/tmp}/inspan.XXXXXX")
unset TMUX XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export HOME="$temporary_directory" TMPDIR="$temporary_directory" GIT_PAGER=cat GIT_CONFIG_GLOBAL="$temporary_directory/.gitconfig"

remove_demo_environment() {
  inspan watchdog stop 2>/dev/null || true
  tmux -S "$temporary_directory/tmux" kill-server 2>/dev/null || true
  # Wait for background jobs, which would recreate the directory. The path of the copied binary identifies them.
  while pgrep -f "${temporary_directory##*/}/bin/inspan" >/dev/null 2>&1; do sleep 0.1; done
  rm -rf "$temporary_directory"
}
trap remove_demo_environment EXIT
trap 'exit 130' INT TERM

mkdir -p "$HOME/.config/inspan" "$HOME/shop" "$HOME/bin"
cp "$script_directory/stand-in.sh" "$HOME"
cp "$(command -v inspan)" "$HOME/bin"
PATH=$HOME/bin:$PATH
cat >"$HOME/.config/inspan/config.toml" <<'TOML'
[tmux]
socket = "~/tmux"

[assistants.stand-in]
command = ["~/stand-in.sh"]
TOML

cd "$HOME/shop"
git config --global user.name Demo
git config --global user.email demo@example.invalid
git init -q -b main
printf '%s\n' 'sleep 1' 'check_password' >login.sh
echo "# Shop" >README.md
git add .
git commit -qm "Start the shop"
echo "Explain in the README how to sign in." >../task.md

print_and_run() {
  printf '\n$ %s\n' "$1"
  eval "$1"
}

echo "The agent in this demo (stand-in) is a scripted mock, and requires no account."
echo "With Claude Code or Codex installed, pass --agent claude or --agent codex instead."
print_and_run 'inspan workspace new login --agent stand-in --prompt "Fix the flaky login test"'
print_and_run 'inspan workspace new docs --agent stand-in --prompt-file ../task.md'
print_and_run 'inspan agent send login "Add a regression test" --wait'
print_and_run 'inspan agent list'
print_and_run 'inspan workspace diff login'
print_and_run 'inspan workspace commit login -m "Fix the login race"'
print_and_run 'inspan workspace list'
print_and_run 'inspan workspace merge login --yes && inspan workspace remove login --yes'
print_and_run 'git log --oneline --graph'
printf '\nDemo complete. The temporary repository and its tmux server are removed on exit.\n'
