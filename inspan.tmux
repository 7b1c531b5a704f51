#!/bin/sh
# The tmux plugin: status badges and key bindings. Load it with TPM, or with `run-shell /path/to/inspan.tmux` in tmux.conf.
script_directory=$(cd "$(dirname "$0")" && pwd)

# The tmux server's PATH may lack directories that the user's shell adds, so also try the default install paths.
for program in "$(tmux show -gqv @inspan_program)" "$(command -v inspan)" "$script_directory/../../bin/inspan" \
  "$HOME/.local/bin/inspan" "$HOME/.cargo/bin/inspan" "$script_directory/target/release/inspan"; do
  [ -x "$program" ] && exec "$program" plugin load
done
echo "inspan is not installed: run install.sh in $script_directory, or set @inspan_program to its path"
exit 1
