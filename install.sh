#!/bin/sh
# Installs inspan, its completions, man pages and tmux plugin under a prefix. It does not modify dotfiles.
set -eu

print_usage() {
  cat <<'TEXT'
Usage: ./install.sh [--prefix DIR] [--demo] [--yes]
       ./install.sh [--prefix DIR] --archive FILE (--key KEY | --checksum-only)
       ./install.sh [--prefix DIR] --uninstall

  --prefix DIR     install into DIR/bin and DIR/share (default: ~/.local)
  --demo           after installing, run the demo in a temporary repository with a scripted mock agent
  --yes            install a missing tmux, git, minisign or C compiler without confirmation
  --archive FILE   install a release archive; SHA256SUMS and SHA256SUMS.minisig must be in its directory
  --key KEY        the minisign public key of the release, or the path of its file
  --checksum-only  accept the archive without a signature
  --uninstall      remove the installed files; keep settings, databases and worktrees
TEXT
}

# Usage: exit_with_error MESSAGE [HINT]
exit_with_error() {
  echo "error: $1" >&2
  [ $# -lt 2 ] || echo "hint: $2" >&2
  exit 1
}

has_command() { command -v "$1" >/dev/null 2>&1; }

# Prints the command that installs package $1, or nothing if no supported package manager is found.
print_install_command() {
  sudo=
  [ "$(id -u)" = 0 ] || sudo="sudo "
  if has_command brew; then
    echo "brew install $1"
  elif has_command apt-get; then
    echo "${sudo}apt-get update && ${sudo}apt-get install -y $1"
  elif has_command dnf; then
    echo "${sudo}dnf install -y $1"
  elif has_command pacman; then
    echo "${sudo}pacman -S --noconfirm $1"
  elif has_command apk; then
    echo "${sudo}apk add $1"
  fi
}

# Usage: require_program PROGRAM PACKAGE
# If PROGRAM is not on PATH, installs PACKAGE after confirmation, or exits.
require_program() {
  has_command "$1" && return
  install_command=$(print_install_command "$2")
  [ -n "$install_command" ] || exit_with_error "$1 is not installed" "install $2 with your package manager"
  if [ -z "$assume_yes" ]; then
    [ -t 0 ] || exit_with_error "$1 is not installed" "run \`$install_command\`, or add --yes"
    printf "%s is not installed. Run \`%s\`? [y/N] " "$1" "$install_command" >&2
    read -r answer
    case $answer in [yY]*) ;; *) exit_with_error "$1 is required, and its installation was declined" ;; esac
  fi
  sh -c "$install_command" >&2
}

prefix=$HOME/.local
demo='' assume_yes='' archive_path='' public_key='' checksum_only='' uninstall=''
while [ $# -gt 0 ]; do
  case $1 in
    --prefix | --archive | --key)
      [ $# -ge 2 ] || exit_with_error "option $1 requires a value"
      case $1 in --prefix) prefix=$2 ;; --archive) archive_path=$2 ;; *) public_key=$2 ;; esac
      shift
      ;;
    --prefix=*) prefix=${1#*=} ;;
    --checksum-only) checksum_only=1 ;;
    --uninstall) uninstall=1 ;;
    --demo) demo=1 ;;
    -y | --yes) assume_yes=1 ;;
    -h | --help) print_usage && exit ;;
    *) print_usage >&2 && exit 2 ;;
  esac
  shift
done

source_directory=$(cd "$(dirname "$0")" && pwd)
share_directory=$prefix/share
bash_file=$share_directory/bash-completion/completions/inspan
zsh_file=$share_directory/zsh/site-functions/_inspan
fish_file=$share_directory/fish/vendor_completions.d/inspan.fish
plugin_file=$share_directory/inspan/inspan.tmux

remove_man_pages() { rm -f "$share_directory/man/man1/inspan.1" "$share_directory"/man/man1/inspan-*.1; }

if [ -n "$uninstall" ]; then
  rm -f "$prefix/bin/inspan" "$prefix/bin/inspan.previous" "$bash_file" "$zsh_file" "$fish_file" "$plugin_file"
  remove_man_pages
  rmdir "$share_directory/inspan" 2>/dev/null || true # under ~/.local this directory also contains the worktrees
  echo "Removed inspan from $prefix" >&2
  exit
fi

# Verifies and extracts a copy of $archive_path in $staging_directory, so that it cannot change between verification and extraction.
extract_verified_archive() {
  archive_directory=$(dirname "$archive_path")
  archive_name=$(basename "$archive_path")
  cp "$archive_path" "$archive_directory/SHA256SUMS" "$staging_directory" || exit_with_error "cannot copy $archive_path and $archive_directory/SHA256SUMS; both files are required"
  if [ -z "$checksum_only" ]; then
    [ -n "$public_key" ] || exit_with_error "--key is required to verify the signature of $archive_name" "add --key KEY, or --checksum-only"
    require_program minisign minisign
    [ ! -f "$public_key" ] || public_key=$(tail -n 1 "$public_key")
    minisign -V -q -P "$public_key" -m "$staging_directory/SHA256SUMS" -x "$archive_directory/SHA256SUMS.minisig" ||
      exit_with_error "the signature does not hold for $archive_directory/SHA256SUMS with the given --key; nothing was installed"
  fi
  checksum=$(if has_command sha256sum; then sha256sum; else shasum -a 256; fi <"$staging_directory/$archive_name" | cut -d' ' -f1)
  grep -qxF "$checksum  $archive_name" "$staging_directory/SHA256SUMS" || exit_with_error "$archive_name does not match its checksum in SHA256SUMS; nothing was installed"
  tar -xzf "$staging_directory/$archive_name" -C "$staging_directory" --no-same-owner --strip-components=1
}

require_program git git
require_program tmux tmux
staging_directory=$(mktemp -d)
trap 'rm -rf "$staging_directory"' EXIT
if [ -n "$archive_path" ]; then
  extract_verified_archive
  source_directory=$staging_directory
fi
binary_path=$source_directory/bin/inspan
if [ -f "$source_directory/Cargo.toml" ]; then
  has_command cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  has_command cargo || exit_with_error "cargo is not on PATH; building inspan requires Rust 1.100 or later" "install it from https://rustup.rs"
  require_program cc gcc
  target_directory=${CARGO_TARGET_DIR:-$source_directory/target}
  CARGO_TARGET_DIR=$target_directory "$source_directory/scripts/build"
  binary_path=$target_directory/release/inspan
fi

mkdir -p "$prefix/bin" "${bash_file%/*}" "${zsh_file%/*}" "${fish_file%/*}" "${plugin_file%/*}"
bin_directory=$(cd "$prefix/bin" && pwd)
# The rename is atomic, so running agents' hooks never execute a partially written binary.
cp "$binary_path" "$bin_directory/.inspan.new"
mv -f "$bin_directory/.inspan.new" "$bin_directory/inspan"
remove_man_pages
"$bin_directory/inspan" man --dir "$share_directory/man/man1"
"$bin_directory/inspan" completions bash >"$bash_file"
"$bin_directory/inspan" completions zsh >"$zsh_file"
"$bin_directory/inspan" completions fish >"$fish_file"
"$bin_directory/inspan" plugin script >"$plugin_file"
chmod +x "$plugin_file"
echo "Installed $bin_directory/inspan" >&2

[ -z "$demo" ] || PATH=$bin_directory:$PATH "$source_directory/docs/demo/run.sh"
echo "hint: for badges and keys, add \`run-shell $plugin_file\` to tmux.conf" >&2
case :$PATH: in
  *":$bin_directory:"*) ;;
  *) echo "hint: $bin_directory is not on your PATH; add \`export PATH=\"$bin_directory:\$PATH\"\` to your shell's profile" >&2 ;;
esac
