#!/bin/sh
# A mock coding agent. It uses no model: it matches a keyword in the prompt and edits a file.
set -eu

simulate_work() {
  for _ in 1 2 3 4; do
    printf .
    sleep 0.5
  done
  printf '\r\033[K'
}

stty -icanon # inspan sends prompts only to a terminal in noncanonical mode
echo "Stand-in agent: scripted, no model."
while printf '> ' && read -r prompt; do
  simulate_work
  case $prompt in
    *regression*)
      mkdir -p tests
      echo './login.sh && ./login.sh' >tests/regression.sh
      echo "Added tests/regression.sh, which logs in twice."
      ;;
    *login*)
      printf '%s\n' 'wait_for_session' 'check_password' >login.sh
      echo "login.sh now waits for the session."
      ;;
    *)
      echo "Run ./login.sh to log in." >>README.md
      echo "Updated README.md."
      ;;
  esac
done
