#!/usr/bin/env python3
"""Generates docs/picture.svg from a real tmux client with the plugin, on a temporary server with mock agents.

Usage: docs/picture.py    (with `inspan` on PATH)
"""

from __future__ import annotations

import html
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parent.parent
COLUMN_COUNT, ROW_COUNT = 112, 38
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 10
DEFAULT_FOREGROUND, DEFAULT_BACKGROUND = "#d8dee9", "#1d2128"
PALETTE = [DEFAULT_BACKGROUND, "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", DEFAULT_FOREGROUND]
SCREEN_TIMEOUT_SECONDS = 30
AGENT_PROMPTS = {
    "login": "SLEEP: 600",
    "review": "DIALOG:",
    "tests": "Add a regression test",
}


def capture_screen(home: Path) -> str:
    """Starts the agents under `home`, opens the plugin menu, and returns the screen with its escape sequences."""
    env = {name: os.environ[name] for name in ["PATH"]}
    env |= {"HOME": str(home), "TMUX_TMPDIR": str(home), "MOCK_DIR": str(home), "LANG": "C.UTF-8", "SHELL": "/bin/sh"}

    def run_command(*command: str) -> str:
        return subprocess.run(command, env=env, cwd=home / "shop", check=True, capture_output=True, text=True).stdout

    def wait_for_screen(expected_text: str) -> str:
        deadline = time.monotonic() + SCREEN_TIMEOUT_SECONDS
        while expected_text not in run_command("tmux", "-L", "outer", "capture-pane", "-p"):
            assert time.monotonic() < deadline, f"timed out waiting for {expected_text!r} on the screen"
            time.sleep(0.1)
        return run_command("tmux", "-L", "outer", "capture-pane", "-peN")

    (home / "shop").mkdir()
    (home / ".config/inspan").mkdir(parents=True)
    mock_command = [sys.executable, str(PROJECT_ROOT / "tests/support/mock_agent.py")]
    settings = f"[notify]\nvia = []\n[assistants.claude]\ncommand = {mock_command!r}\n"
    (home / ".config/inspan/config.toml").write_text(settings)
    (home / ".tmux.conf").write_text(f"set -g status-right '%H:%M '\nrun-shell {PROJECT_ROOT}/inspan.tmux\n")
    run_command("git", "init", "-q", "-b", "main")
    run_command(
        "git", "-c", "user.name=Demo", "-c", "user.email=demo@example.invalid", "commit", "--allow-empty", "-m", "Start"
    )
    try:
        run_command("inspan", "workspace", "new", "login")
        for name, prompt in AGENT_PROMPTS.items():
            run_command("inspan", "agent", "start", "login", "--name", name, "--prompt", prompt)
        run_command("inspan", "workspace", "new", "docs", "--prompt", "SLEEP: 600")
        outer_tmux_command = shlex.split("tmux -u -L outer -f /dev/null start ; set -g status off ;")
        client_command = ["env", "-u", "TMUX", "TERM=xterm-256color", "inspan", "workspace", "open", "login"]
        run_command(*outer_tmux_command, "new", "-d", "-x", str(COLUMN_COUNT), "-y", str(ROW_COUNT), *client_command)
        wait_for_screen("1 waiting 1 done 2 working")
        run_command("tmux", "-L", "outer", "send-keys", "C-b", "a")
        wait_for_screen("for the menu")
        run_command("tmux", "-L", "outer", "send-keys", "?")
        wait_for_screen("Settings")
        return wait_for_screen("1 waiting")
    finally:
        for command in ["inspan watchdog stop", "tmux -L outer kill-server", "tmux kill-server"]:
            subprocess.run(command.split(), env=env, check=False, capture_output=True)


def render_svg(screen: str) -> str:
    """Converts `screen`, the output of `tmux capture-pane -e`, to SVG."""
    elements: list[str] = []
    foreground, background, bold, reverse, line_drawing = DEFAULT_FOREGROUND, DEFAULT_BACKGROUND, False, False, False
    for row, line in enumerate(screen.split("\n")[:ROW_COUNT]):
        column = 0
        for codes, charset_shift, text in re.findall(r"\x1b\[([\d;]*)m|([\x0e\x0f])|([^\x1b\x0e\x0f]+)", line):
            line_drawing = charset_shift == "\x0e" if charset_shift else line_drawing
            for code in [] if text or charset_shift else [int(code or 0) for code in codes.split(";")]:
                if code == 0:
                    foreground, background, bold, reverse = DEFAULT_FOREGROUND, DEFAULT_BACKGROUND, False, False
                bold, reverse = bold or code == 1, reverse or code == 7
                foreground = PALETTE[code - 30] if 30 <= code < 38 else DEFAULT_FOREGROUND if code == 39 else foreground
                background = PALETTE[code - 40] if 40 <= code < 48 else DEFAULT_BACKGROUND if code == 49 else background
            text = text.translate(str.maketrans("lqkxmj", "┌─┐│└┘")) if line_drawing else text
            text_color, cell_color = (background, foreground) if reverse else (foreground, background)
            top = MARGIN + row * CELL_HEIGHT
            if text and cell_color != DEFAULT_BACKGROUND:
                bounds = f'x="{MARGIN + column * CELL_WIDTH:.1f}" y="{top}" width="{len(text) * CELL_WIDTH + 0.5:.1f}"'
                elements.append(f'<rect {bounds} height="{CELL_HEIGHT}" fill="{cell_color}"/>')
            for word in re.finditer(r"\S+", text):
                left, width = MARGIN + (column + word.start()) * CELL_WIDTH, len(word[0]) * CELL_WIDTH
                style = f'fill="{text_color}"' + (' font-weight="bold"' if bold else "")
                position = f'x="{left:.1f}" y="{top + 14}" textLength="{width:.1f}"'
                elements.append(f"<text {position} {style}>{html.escape(word[0])}</text>")
            column += len(text)
    size = f'width="{COLUMN_COUNT * CELL_WIDTH + 2 * MARGIN:.0f}" height="{ROW_COUNT * CELL_HEIGHT + 2 * MARGIN}"'
    opening_tag = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="DejaVu Sans Mono, monospace" font-size="14">'
    )
    return "\n".join([opening_tag, f'<rect {size} rx="6" fill="{DEFAULT_BACKGROUND}"/>', *elements, "</svg>\n"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary_directory:
        (PROJECT_ROOT / "docs/picture.svg").write_text(render_svg(capture_screen(Path(temporary_directory))))
