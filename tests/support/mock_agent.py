#!/usr/bin/env python3
"""A mock coding agent on a raw-mode terminal, for fault injection and load tests.

By default it shows a plain prompt. With `--settings`, which inspan passes to Claude Code, it draws Claude Code's input
box and runs the configured hooks. It appends to files in $MOCK_DIR that are named after $INSPAN_AGENT: `.bytes` (all
input), `.prompts` (one JSON string per submitted prompt) and `.launch` (its arguments and environment).

Prompt lines that start with a directive are executed in order:

    RUN: <command>   run <command> in a shell
    SLEEP: <seconds> show a progress indicator for <seconds>; Esc or Ctrl-C interrupts
    UNTIL: <file>    show a progress indicator until <file> exists in $MOCK_DIR
    THINK: <file>    print one line, then produce no output until <file> exists
    KEY: <question>  print <question>, read one key, and append it to `.answers`
    LINE: <question> like KEY, but read a line
    DIALOG:          show a permission dialog until Enter, and append the selected option's number to `.answers`
    ASK: <question>  like DIALOG, with <question> as the heading
    SAY: <text>      set the reply (default: "reply N"); \\n is a line break
    FAIL: <text>     end the turn with an API error (default: "500")
    SILENT:          end the turn without running a hook
    FREEZE:          stop reading input and writing output permanently
    EXIT: <status>   exit with <status>
"""

from __future__ import annotations

import argparse
import json
import os
import select
import signal
import subprocess
import sys
import time
import tty
import uuid
from collections.abc import Callable
from pathlib import Path

PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"
SEPARATOR = "─" * 40
DIALOGS = {
    "trust": ["Do you trust the files in this folder?", "Yes", "No", "enter to confirm · esc to cancel"],
    "permission": ["Do you want to proceed?", "Yes", "No", "esc to cancel"],
}


class TurnInterruptedError(Exception):
    """The user pressed Esc or Ctrl-C during a turn."""


class MockAgent:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.record_directory = Path(os.environ["MOCK_DIR"])
        self.name = os.environ["INSPAN_AGENT"]
        self.hooks = json.loads(options.settings)["hooks"] if options.settings else None
        self.session_id = options.resume or str(uuid.uuid4())
        self.history: list[str] = []
        self.draft = b""
        self.input_buffer = b""
        self.turn_count = 0

    def append_record(self, extension: str, data: bytes) -> None:
        with (self.record_directory / f"{self.name}.{extension}").open("ab") as file:
            file.write(data)

    def write_output(self, text: str) -> None:
        sys.stdout.write(text.replace("\n", "\r\n"))
        sys.stdout.flush()

    def run_hook(self, event: str, **fields: object) -> str:
        """Runs the hook for `event`, if there is one, with `fields` in its payload. Returns its stdout."""
        if not self.hooks or event not in self.hooks:
            return ""
        payload = json.dumps({"hook_event_name": event, "session_id": self.session_id, **fields})
        command = self.hooks[event][0]["hooks"][0]["command"]
        return subprocess.run(command, shell=True, input=payload, text=True, capture_output=True, check=False).stdout

    def read_input(self, timeout: float | None) -> bytes:
        """Reads and records available input. Returns `b""` after `timeout` seconds, and exits at end of file."""
        if not select.select([0], [], [], timeout)[0]:
            return b""
        data = os.read(0, 1 << 16)
        if not data:
            sys.exit(0)
        self.append_record("bytes", data)
        return data

    def draw_screen(self, status: str = "") -> None:
        """Redraws the history, `status` and the input box. Used only with `--settings`."""
        text = self.draft.decode(errors="replace")
        visible_draft = f"[Pasted text #1 +{text.count(chr(10))} lines]" if "\n" in text or len(text) > 100 else text
        rows = [*self.history[-20:], status, SEPARATOR, f"❯ {visible_draft}", SEPARATOR, "  ? for shortcuts"]
        self.write_output("\x1b[H\x1b[2J" + "\n".join(rows) + f"\x1b[2A\r\x1b[{2 + len(visible_draft)}C")

    def print_message(self, marker: str, text: str) -> None:
        if self.hooks:
            self.history += (f"{marker} " + text.replace("\n", "\n  ")).split("\n")
        else:
            self.write_output(f"\r\x1b[K{text}\n")

    def simulate_work(self, is_done: Callable[[], bool]) -> None:
        """Shows a progress indicator until `is_done` returns true or the turn is interrupted."""
        start_time = time.monotonic()
        while not is_done():
            seconds = f"{time.monotonic() - start_time:.1f}s"
            if self.hooks:
                self.draw_screen(f"✻ Working… ({seconds})")
            else:
                self.write_output(f"\r\x1b[Kworking {seconds}")
            data = self.read_input(0.1)
            if data in (b"\x1b", b"\x03"):
                raise TurnInterruptedError
            self.input_buffer += data

    def show_dialog(self, kind: str, question: str = "") -> None:
        heading, accept_label, reject_label, hint = DIALOGS[kind]
        self.write_output("\x1b[H\x1b[2J" if self.hooks else "\r\x1b[K")
        open_time = time.monotonic()
        selected_option = 1
        while True:
            options = [
                f"{'❯' if number == selected_option else ' '} {number}. {label}"
                for number, label in ((1, accept_label), (2, reject_label))
            ]
            self.write_output("\n".join([SEPARATOR, question or heading, *options, hint]) + "\n")
            data = self.read_input(None)
            if time.monotonic() - open_time < self.options.deaf_dialog:
                data = b""
            if b"\r" in data:
                break
            if data == b"\x1b":
                raise TurnInterruptedError
            selected_option = {b"\x1b[A": 1, b"\x1b[B": 2}.get(data, selected_option)
            self.write_output("\x1b[5A\x1b[J")
        self.append_record("answers", f"{selected_option}\n".encode())
        self.write_output("\x1b[H\x1b[2J")

    def ask_question(self, text: str, whole_line: bool) -> None:
        self.write_output(text.replace("\\n", "\n") + " ")
        answer = self.read_input(None)
        while whole_line and not answer.endswith(b"\r"):
            self.write_output(answer[-1:].decode())
            answer += self.read_input(None)
        self.append_record("answers", answer.strip() + b"\n")
        self.write_output("\n")

    def execute_directives(self, prompt: str) -> tuple[str | None, str]:
        """Executes the directives in `prompt`. Returns the hook event that ends the turn, if any, and the reply."""
        end_event: str | None = "Stop"
        reply = f"reply {self.turn_count}"
        if self.options.on_wake and prompt.startswith("[inspan]"):
            prompt = f"RUN: {self.options.on_wake}"
        for line in [*prompt.splitlines(), *self.options.each_turn]:
            directive, _, argument = line.strip().partition(":")
            argument = argument.strip()
            if directive == "RUN":
                self.run_hook("PreToolUse")
                subprocess.run(argument, shell=True, stdin=subprocess.DEVNULL, capture_output=True, check=False)
                self.run_hook("PostToolUse")
            elif directive == "SLEEP":
                self.simulate_work(create_timer(float(argument)))
            elif directive == "UNTIL":
                self.simulate_work((self.record_directory / argument).exists)
            elif directive == "THINK":
                self.write_output("Thinking\n")
                while not (self.record_directory / argument).exists():
                    time.sleep(0.05)
            elif directive in ("KEY", "LINE"):
                self.ask_question(argument, whole_line=directive == "LINE")
            elif directive in ("DIALOG", "ASK"):
                self.run_hook("PermissionRequest")
                self.show_dialog("permission", argument)
            elif directive == "SAY":
                reply = argument.replace("\\n", "\n")
            elif directive == "FAIL":
                end_event, reply = "StopFailure", f"API Error: {argument or 500}"
            elif directive == "SILENT":
                end_event = None
            elif directive == "FREEZE":
                signal.pause()
            elif directive == "EXIT":
                sys.exit(int(argument))
        return end_event, reply

    def run_turn(self, prompt: str) -> None:
        self.turn_count += 1
        self.append_record("prompts", json.dumps(prompt).encode() + b"\n")
        if self.hooks:
            self.print_message("❯", prompt[:60])
            self.draw_screen("✻ Working… (0s)")
        else:
            self.write_output("\n")
        self.run_hook("UserPromptSubmit", prompt=prompt)
        time.sleep(self.options.react_after)
        try:
            end_event, reply = self.execute_directives(prompt)
        except TurnInterruptedError:
            return self.print_message("∷", "Interrupted")
        self.print_message("∷" if end_event == "StopFailure" else "●", reply)
        if end_event:
            self.run_hook(end_event, last_assistant_message=reply)

    def show_prompt(self) -> None:
        if self.hooks:
            self.draw_screen()
        else:
            self.write_output("> ")

    def append_to_draft(self, data: bytes) -> None:
        self.draft += data
        if self.hooks:
            self.draw_screen()
        elif not self.options.no_echo:
            self.write_output(data.decode(errors="replace"))

    def run_input_loop(self) -> None:
        last_paste_time = 0.0
        remaining_enter_drops = self.options.drop_enters
        while True:
            self.input_buffer = self.input_buffer or self.read_input(None)
            if self.input_buffer.startswith(PASTE_START):
                while PASTE_END not in self.input_buffer:
                    self.input_buffer += self.read_input(None)
                text, _, self.input_buffer = self.input_buffer.removeprefix(PASTE_START).partition(PASTE_END)
                self.append_to_draft(text)
                if self.options.woken_by_paste:
                    self.options.woken_by_paste = False
                    self.run_turn("[inspan] wake up\nSLEEP: 1\nSAY: woken")
                    self.show_prompt()
                last_paste_time = time.monotonic()
                continue
            key, self.input_buffer = self.input_buffer[:1], self.input_buffer[1:]
            if key == b"\n" and self.options.no_bracketed_paste:
                key = b"\r"
            if key == b"\x03":
                self.draft = b""
                self.write_output("\n")
                self.show_prompt()
            elif key != b"\r":
                self.append_to_draft(key)
            elif remaining_enter_drops:
                remaining_enter_drops -= 1
            elif self.draft and time.monotonic() - last_paste_time >= self.options.deaf_after_paste:
                prompt, self.draft = self.draft.decode(), b""
                self.run_turn(prompt)
                self.show_prompt()

    def run_session(self) -> None:
        launch = {"argv": sys.argv[1:], "env": dict(os.environ), "pid": os.getpid(), "session": self.session_id}
        self.append_record("launch", json.dumps(launch).encode() + b"\n")
        time.sleep(self.options.ready_after)
        tty.setraw(0)
        self.write_output(("" if self.options.no_bracketed_paste else "\x1b[?2004h") + "\x1b[0;1mmock agent\x1b[0m\n")
        if self.options.discard_first_input:
            self.read_input(None)
        if self.options.trust_dialog:
            self.show_dialog("trust")
        self.write_output(f"\x1b]2;{self.options.title}\x07")
        self.run_hook("SessionStart", source="resume" if self.options.resume else "startup")
        if self.options.prompt:
            self.run_turn(self.options.prompt)
        self.show_prompt()
        self.run_input_loop()


def create_timer(seconds: float) -> Callable[[], bool]:
    """Returns a predicate that becomes true after `seconds`."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() >= deadline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt", nargs="?")
    parser.add_argument("--settings", help="JSON with hooks, in Claude Code's settings format")
    parser.add_argument("--resume", metavar="SESSION")
    parser.add_argument("--append-system-prompt", metavar="ROLE")
    parser.add_argument("--allowedTools", action="append", metavar="RULE")
    parser.add_argument("--session-id", metavar="SESSION")
    parser.add_argument("--title", default="✳ mock")
    parser.add_argument("--ready-after", type=float, default=0, metavar="SECONDS")
    parser.add_argument(
        "--react-after", type=float, default=0, metavar="SECONDS", help="delay before executing each prompt"
    )
    parser.add_argument(
        "--deaf-after-paste", type=float, default=0, metavar="SECONDS", help="ignore Enter for SECONDS after a paste"
    )
    parser.add_argument("--drop-enters", type=int, default=0, metavar="COUNT")
    parser.add_argument(
        "--deaf-dialog", type=float, default=0, metavar="SECONDS", help="ignore keys for SECONDS after a dialog opens"
    )
    parser.add_argument("--on-wake", metavar="COMMAND", help="run COMMAND for each prompt that starts with [inspan]")
    parser.add_argument(
        "--each-turn", action="append", default=[], metavar="DIRECTIVE", help="append DIRECTIVE to each prompt"
    )
    parser.add_argument("--trust-dialog", action="store_true")
    parser.add_argument("--no-echo", action="store_true")
    parser.add_argument("--no-bracketed-paste", action="store_true")
    parser.add_argument(
        "--discard-first-input", action="store_true", help="discard the first input before showing the prompt marker"
    )
    parser.add_argument("--woken-by-paste", action="store_true", help="start an unprompted turn on the first paste")
    parser.add_argument("--stubborn", action="store_true", help="ignore SIGHUP and SIGTERM")
    options, _ = parser.parse_known_args()
    if options.stubborn:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    MockAgent(options).run_session()


if __name__ == "__main__":
    main()
