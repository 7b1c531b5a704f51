PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = OFF;
BEGIN;
PRAGMA user_version = 8;
CREATE TABLE runs (
    agent TEXT PRIMARY KEY COLLATE NOCASE,
    launch TEXT NOT NULL,
    phase TEXT NOT NULL,
    phase_at INTEGER NOT NULL,
    conversation TEXT,
    transcript TEXT,
    restarts_quietly INTEGER NOT NULL -- it reports a new conversation just as it reports its own start
, has_history INTEGER NOT NULL DEFAULT 0, wake_at_stop INTEGER NOT NULL DEFAULT 0) STRICT, WITHOUT ROWID;
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL COLLATE NOCASE,
    launch TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    prompt TEXT NOT NULL, -- its start
    outcome TEXT, -- NULL while it runs
    reply TEXT
) STRICT;
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
) STRICT;
CREATE TABLE roster (
    agent TEXT PRIMARY KEY COLLATE NOCASE,
    workspace TEXT NOT NULL,
    workspace_name TEXT NOT NULL,
    in_primary_checkout INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE check_ins (
    agent TEXT PRIMARY KEY COLLATE NOCASE,
    state TEXT NOT NULL,
    summary TEXT NOT NULL,
    at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, -- none is ever deleted, so no id is used twice
    thread INTEGER REFERENCES messages, -- its first message; NULL in that one
    sender TEXT NOT NULL COLLATE NOCASE,
    sender_workspace TEXT,
    kind TEXT NOT NULL,
    urgent INTEGER NOT NULL,
    base TEXT,
    head TEXT,
    sent_at INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE TABLE deliveries (
    message INTEGER NOT NULL REFERENCES messages,
    recipient TEXT NOT NULL COLLATE NOCASE,
    workspace TEXT,
    announced_at INTEGER, -- when the recipient was told that it waits
    archived_at INTEGER, -- NULL while it is unread
    PRIMARY KEY (message, recipient)
) STRICT, WITHOUT ROWID;
CREATE TABLE cards (
    number INTEGER PRIMARY KEY, -- the order of creation
    id TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    type TEXT NOT NULL,
    owner TEXT COLLATE NOCASE,
    owner_type TEXT NOT NULL,
    reviewer TEXT,
    author TEXT,
    workspace TEXT,
    priority INTEGER,
    tags TEXT NOT NULL, -- JSON, as are the next two
    gates TEXT NOT NULL,
    work TEXT,
    captured INTEGER NOT NULL,
    touched INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    started_at INTEGER,
    claimed_at INTEGER,
    archived_at INTEGER,
    deleted_at INTEGER,
    description TEXT NOT NULL
) STRICT;
CREATE TABLE card_counters (prefix TEXT PRIMARY KEY, last INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE dependencies (
    card TEXT NOT NULL,
    needs TEXT NOT NULL,
    PRIMARY KEY (card, needs)
) STRICT, WITHOUT ROWID;
CREATE TABLE card_log (
    card TEXT NOT NULL,
    line INTEGER NOT NULL,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (card, line)
) STRICT, WITHOUT ROWID;
CREATE TABLE custom_columns (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE gates (
    status TEXT NOT NULL,
    scope TEXT NOT NULL,
    items TEXT NOT NULL, -- JSON
    PRIMARY KEY (status, scope)
) STRICT, WITHOUT ROWID;
CREATE TABLE exempt_prompts (agent TEXT NOT NULL COLLATE NOCASE, digest TEXT NOT NULL, at INTEGER NOT NULL) STRICT;
CREATE TABLE team_roster (
    agent TEXT PRIMARY KEY COLLATE NOCASE,
    workspace TEXT NOT NULL,
    role TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    launch TEXT NOT NULL,
    request TEXT NOT NULL, -- JSON
    asked_at INTEGER NOT NULL,
    stage TEXT NOT NULL, -- waiting, dispatched, running, answered
    answer TEXT -- JSON
) STRICT;
INSERT INTO sqlite_sequence VALUES ('events', 54);
INSERT INTO sqlite_sequence VALUES ('turns', 6);
INSERT INTO card_counters VALUES ('CARD', 6);
INSERT INTO card_log VALUES ('CARD-1', 1, 1799268749309, 'human', 'created in todo');
INSERT INTO card_log VALUES ('CARD-1', 2, 1799268749537, 'watchdog', 'dispatched to card-1: todo -> doing, with no gate');
INSERT INTO card_log VALUES ('CARD-1', 3, 1799268750390, 'watchdog', 'commit 401c51d5d7 in workspace card-1');
INSERT INTO card_log VALUES ('CARD-1', 4, 1799268750552, 'watchdog', 'check passed at 401c51d5d7: ~/check');
INSERT INTO card_log VALUES ('CARD-1', 5, 1799268750938, 'watchdog', 'doing -> done; merged into main as c0307d84ad; check passed at 401c51d5d7');
INSERT INTO card_log VALUES ('CARD-2', 1, 1799268749358, 'human', 'created in todo');
INSERT INTO card_log VALUES ('CARD-2', 2, 1799268750037, 'watchdog', 'dispatched to card-2: todo -> doing, with no gate');
INSERT INTO card_log VALUES ('CARD-2', 3, 1799268751180, 'watchdog', 'commit 0dc2031650 in workspace card-2');
INSERT INTO card_log VALUES ('CARD-3', 1, 1799268749382, 'human', 'created in todo');
INSERT INTO card_log VALUES ('CARD-3', 2, 1799268751415, 'watchdog', 'dispatched to card-3: todo -> doing, with no gate');
INSERT INTO card_log VALUES ('CARD-3', 3, 1799268752383, 'watchdog', 'commit cfd6c366f4 in workspace card-3');
INSERT INTO card_log VALUES ('CARD-3', 4, 1799268752516, 'watchdog', 'check passed at cfd6c366f4: ~/check');
INSERT INTO card_log VALUES ('CARD-4', 1, 1799268749408, 'human', 'created in todo');
INSERT INTO card_log VALUES ('CARD-4', 2, 1799268750035, 'watchdog', 'dispatched to card-4: todo -> doing, with no gate');
INSERT INTO card_log VALUES ('CARD-5', 1, 1799268749436, 'human', 'created in todo');
INSERT INTO card_log VALUES ('CARD-6', 1, 1799268752771, 'human', 'created in todo');
INSERT INTO card_log VALUES ('CARD-6', 2, 1799268752978, 'watchdog', 'dispatched to card-6: todo -> doing, with no gate');
INSERT INTO card_log VALUES ('CARD-6', 3, 1799268753798, 'watchdog', 'commit 9e534f43ff in workspace card-6');
INSERT INTO card_log VALUES ('CARD-6', 4, 1799268753899, 'watchdog', 'check failed with status 1 at 9e534f43ff: ~/check');
INSERT INTO card_log VALUES ('CARD-6', 5, 1799268753995, 'watchdog', 'the check failed with exit status 1; sent back (1 of 2)');
INSERT INTO cards VALUES (1, 'CARD-1', 'Task 1', 'done', 'code', 'card-1', 'agent', NULL, 'card-1', 'card-1', NULL, '[]', '{}', '{"commit":"401c51d5d792989f03a8fe3aefc3640033ec731b","own":true,"workspace":"card-1","target":"main"}', 0, 1, 1799268749309, 1799268750938, 1799268749537, 1799268749537, NULL, NULL, 'RUN: echo ran >> file-1
');
INSERT INTO cards VALUES (2, 'CARD-2', 'Task 2', 'doing', 'code', 'card-2', 'agent', NULL, 'card-2', 'card-2', NULL, '["dispatched"]', '{}', '{"commit":"0dc2031650b183375bb6f516160f7b7ecb5d972d","own":true,"workspace":"card-2","target":"main"}', 0, 1, 1799268749358, 1799268751180, 1799268750037, 1799268750037, NULL, NULL, 'RUN: echo ran >> file-2
');
INSERT INTO cards VALUES (3, 'CARD-3', 'Task 3', 'doing', 'code', 'card-3', 'agent', NULL, 'card-3', 'card-3', NULL, '["dispatched"]', '{}', '{"commit":"cfd6c366f42a7843d40caa357746c0722eaab895","own":true,"workspace":"card-3","target":"main"}', 0, 1, 1799268749382, 1799268752383, 1799268751415, 1799268751415, NULL, NULL, 'RUN: echo ran >> file-3
');
INSERT INTO cards VALUES (4, 'CARD-4', 'Task 4', 'doing', 'code', 'card-4', 'agent', NULL, 'card-4', 'card-4', NULL, '["dispatched"]', '{}', NULL, 0, 1, 1799268749408, 1799268750035, 1799268750035, 1799268750035, NULL, NULL, 'RUN: echo ran >> file-4
RUN: touch ~/blocked-4
UNTIL: never');
INSERT INTO cards VALUES (5, 'CARD-5', 'Task 5', 'todo', 'code', NULL, 'agent', NULL, NULL, NULL, NULL, '[]', '{}', NULL, 0, 1, 1799268749436, 1799268749436, NULL, NULL, NULL, NULL, 'RUN: echo ran >> file-5
');
INSERT INTO cards VALUES (6, 'CARD-6', 'Task 6', 'doing', 'code', 'card-6', 'agent', NULL, 'card-6', 'card-6', NULL, '["dispatched"]', '{}', '{"commit":"9e534f43ff45f24a6d8fd43d0a98d8a5dda43fc4","own":true,"workspace":"card-6","target":"main"}', 0, 1, 1799268752771, 1799268753798, 1799268752978, 1799268752978, NULL, NULL, 'RUN: echo ran >> file-6
RUN: touch broken');
INSERT INTO dependencies VALUES ('CARD-3', 'CARD-1');
INSERT INTO dependencies VALUES ('CARD-5', 'CARD-4');
INSERT INTO events VALUES (1, 1799268749309, 'card.created', 'CARD-1', 'human: created in todo');
INSERT INTO events VALUES (2, 1799268749362, 'card.created', 'CARD-2', 'human: created in todo');
INSERT INTO events VALUES (3, 1799268749387, 'card.created', 'CARD-3', 'human: created in todo');
INSERT INTO events VALUES (4, 1799268749408, 'card.created', 'CARD-4', 'human: created in todo');
INSERT INTO events VALUES (5, 1799268749436, 'card.created', 'CARD-5', 'human: created in todo');
INSERT INTO events VALUES (6, 1799268749537, 'card.dispatched', 'CARD-1', 'watchdog: dispatched to card-1: todo -> doing, with no gate');
INSERT INTO events VALUES (7, 1799268749659, 'workspace.created', 'card-1', 'on card-1 at b45073f5bfdae1ed0883f116d7ae3a96fc1c7693');
INSERT INTO events VALUES (8, 1799268749754, 'agent.started', 'card-1', 'hooked in card-1');
INSERT INTO events VALUES (9, 1799268749947, 'agent.working', 'card-1', '');
INSERT INTO events VALUES (10, 1799268749997, 'agent.done', 'card-1', '');
INSERT INTO events VALUES (11, 1799268750035, 'card.dispatched', 'CARD-4', 'watchdog: dispatched to card-4: todo -> doing, with no gate');
INSERT INTO events VALUES (12, 1799268750047, 'card.dispatched', 'CARD-2', 'watchdog: dispatched to card-2: todo -> doing, with no gate');
INSERT INTO events VALUES (13, 1799268750124, 'workspace.created', 'card-4', 'on card-4 at b45073f5bfdae1ed0883f116d7ae3a96fc1c7693');
INSERT INTO events VALUES (14, 1799268750180, 'agent.started', 'card-4', 'hooked in card-4');
INSERT INTO events VALUES (15, 1799268750357, 'workspace.committed', 'card-1', '401c51d5d792989f03a8fe3aefc3640033ec731b');
INSERT INTO events VALUES (16, 1799268750361, 'workspace.created', 'card-2', 'on card-2 at b45073f5bfdae1ed0883f116d7ae3a96fc1c7693');
INSERT INTO events VALUES (17, 1799268750415, 'agent.working', 'card-4', '');
INSERT INTO events VALUES (18, 1799268750437, 'agent.started', 'card-2', 'hooked in card-2');
INSERT INTO events VALUES (19, 1799268750496, 'card.committed', 'CARD-1', 'watchdog: commit 401c51d5d7 in workspace card-1');
INSERT INTO events VALUES (20, 1799268750528, 'workspace.script-succeeded', 'card-1', 'check succeeded');
INSERT INTO events VALUES (21, 1799268750552, 'card.checked', 'CARD-1', 'watchdog: check passed at 401c51d5d7: ~/check');
INSERT INTO events VALUES (22, 1799268750695, 'agent.working', 'card-2', '');
INSERT INTO events VALUES (23, 1799268750785, 'agent.done', 'card-2', '');
INSERT INTO events VALUES (24, 1799268750819, 'workspace.script-succeeded', 'card-1', 'check succeeded');
INSERT INTO events VALUES (25, 1799268750910, 'workspace.merged', 'card-1', 'into main as c0307d84ada115a6e79ce46290f4e647140fcf25');
INSERT INTO events VALUES (26, 1799268750939, 'card.moved', 'CARD-1', 'watchdog: doing -> done; merged into main as c0307d84ad; check passed at 401c51d5d7');
INSERT INTO events VALUES (27, 1799268751026, 'agent.stopped', 'card-1', '');
INSERT INTO events VALUES (28, 1799268751081, 'workspace.committed', 'card-2', '0dc2031650b183375bb6f516160f7b7ecb5d972d');
INSERT INTO events VALUES (29, 1799268751107, 'agent.exited', 'card-1', 'stopped');
INSERT INTO events VALUES (30, 1799268751171, 'workspace.removed', 'card-1', '401c51d5d792989f03a8fe3aefc3640033ec731b');
INSERT INTO events VALUES (31, 1799268751322, 'card.committed', 'CARD-2', 'watchdog: commit 0dc2031650 in workspace card-2');
INSERT INTO events VALUES (32, 1799268751418, 'card.dispatched', 'CARD-3', 'watchdog: dispatched to card-3: todo -> doing, with no gate');
INSERT INTO events VALUES (33, 1799268751536, 'workspace.created', 'card-3', 'on card-3 at c0307d84ada115a6e79ce46290f4e647140fcf25');
INSERT INTO events VALUES (34, 1799268751612, 'agent.started', 'card-3', 'hooked in card-3');
INSERT INTO events VALUES (35, 1799268751825, 'agent.working', 'card-3', '');
INSERT INTO events VALUES (36, 1799268752075, 'agent.done', 'card-3', '');
INSERT INTO events VALUES (37, 1799268752360, 'workspace.committed', 'card-3', 'cfd6c366f42a7843d40caa357746c0722eaab895');
INSERT INTO events VALUES (38, 1799268752466, 'card.committed', 'CARD-3', 'watchdog: commit cfd6c366f4 in workspace card-3');
INSERT INTO events VALUES (39, 1799268752497, 'workspace.script-succeeded', 'card-3', 'check succeeded');
INSERT INTO events VALUES (40, 1799268752516, 'card.checked', 'CARD-3', 'watchdog: check passed at cfd6c366f4: ~/check');
INSERT INTO events VALUES (41, 1799268752771, 'card.created', 'CARD-6', 'human: created in todo');
INSERT INTO events VALUES (42, 1799268752978, 'card.dispatched', 'CARD-6', 'watchdog: dispatched to card-6: todo -> doing, with no gate');
INSERT INTO events VALUES (43, 1799268753076, 'workspace.created', 'card-6', 'on card-6 at c0307d84ada115a6e79ce46290f4e647140fcf25');
INSERT INTO events VALUES (44, 1799268753120, 'agent.started', 'card-6', 'hooked in card-6');
INSERT INTO events VALUES (45, 1799268753326, 'agent.working', 'card-6', '');
INSERT INTO events VALUES (46, 1799268753471, 'agent.done', 'card-6', '');
INSERT INTO events VALUES (47, 1799268753765, 'workspace.committed', 'card-6', '9e534f43ff45f24a6d8fd43d0a98d8a5dda43fc4');
INSERT INTO events VALUES (48, 1799268753849, 'card.committed', 'CARD-6', 'watchdog: commit 9e534f43ff in workspace card-6');
INSERT INTO events VALUES (49, 1799268753884, 'workspace.script-failed', 'card-6', 'check failed with status 1');
INSERT INTO events VALUES (50, 1799268753899, 'card.checked', 'CARD-6', 'watchdog: check failed with status 1 at 9e534f43ff: ~/check');
INSERT INTO events VALUES (51, 1799268753995, 'card.prompted', 'CARD-6', 'watchdog: the check failed with exit status 1; sent back (1 of 2)');
INSERT INTO events VALUES (52, 1799268754187, 'prompt.delivered', 'card-6', '201 bytes');
INSERT INTO events VALUES (53, 1799268754198, 'agent.working', 'card-6', '');
INSERT INTO events VALUES (54, 1799268754321, 'agent.error', 'card-6', 'error');
INSERT INTO roster VALUES ('card-2', 't7f9f11d71bdb635', 'card-2', 0);
INSERT INTO roster VALUES ('card-3', 'taba1fb930ce3e23', 'card-3', 0);
INSERT INTO roster VALUES ('card-4', 't0e5e2dafb4ea4d0', 'card-4', 0);
INSERT INTO roster VALUES ('card-6', 'td0f34ac34015bf4', 'card-6', 0);
INSERT INTO runs VALUES ('card-1', 'tf165829688f8a2d', 'finished', 1799268749978, '94deb887-2090-44af-bd20-1bf1f703c51f', NULL, 0, 1, 0);
INSERT INTO runs VALUES ('card-2', 't6a857f7de4bb371', 'finished', 1799268750763, 'f56d540e-4de0-4f62-876c-15557a714e0b', NULL, 0, 1, 0);
INSERT INTO runs VALUES ('card-3', 't2d26bf06c249f2d', 'finished', 1799268752061, 'f4e6100a-591d-4ee9-b835-5a216b8e8017', NULL, 0, 1, 0);
INSERT INTO runs VALUES ('card-4', 't7a39a294510def9', 'working', 1799268750482, 'cc41ecfe-51d1-4252-9f0e-f4adccf8a835', NULL, 0, 1, 0);
INSERT INTO runs VALUES ('card-6', 'tacf013561065fe9', 'error', 1799268754255, 'c4fbde21-c781-47e4-bc90-2144bb259292', NULL, 0, 1, 0);
INSERT INTO turns VALUES (1, 'card-1', 'tf165829688f8a2d', 1799268749911, '[no-board] Your card is CARD-1: Task 1

RUN: echo ran >> file-1

Do it in this directory, which is a git worktree of your own. Nobody is there to answer questions. When you end your turn, inspan commits your changes, checks them and moves the card, so leave the branch and the card as they are. If you cannot do it, say why with `inspan board status-update CARD-1 "TEXT"` and run `inspan board edit CARD-1 --tag needs:you`.', 'finished', 'reply 1');
INSERT INTO turns VALUES (2, 'card-4', 't7a39a294510def9', 1799268750372, '[no-board] Your card is CARD-4: Task 4

RUN: echo ran >> file-4
RUN: touch ~/blocked-4
UNTIL: never

Do it in this directory, which is a git worktree of your own. Nobody is there to answer questions. When you end your turn, inspan commits your changes, checks them and moves the card, so leave the branch and the card as they are. If you cannot do it, say why with `inspan board status-update CARD-4 "TEXT"` and run `inspan board edit CARD-4 --tag needs:you`.', NULL, NULL);
INSERT INTO turns VALUES (3, 'card-2', 't6a857f7de4bb371', 1799268750642, '[no-board] Your card is CARD-2: Task 2

RUN: echo ran >> file-2

Do it in this directory, which is a git worktree of your own. Nobody is there to answer questions. When you end your turn, inspan commits your changes, checks them and moves the card, so leave the branch and the card as they are. If you cannot do it, say why with `inspan board status-update CARD-2 "TEXT"` and run `inspan board edit CARD-2 --tag needs:you`.', 'finished', 'reply 1');
INSERT INTO turns VALUES (4, 'card-3', 't2d26bf06c249f2d', 1799268751800, '[no-board] Your card is CARD-3: Task 3

RUN: echo ran >> file-3

Do it in this directory, which is a git worktree of your own. Nobody is there to answer questions. When you end your turn, inspan commits your changes, checks them and moves the card, so leave the branch and the card as they are. If you cannot do it, say why with `inspan board status-update CARD-3 "TEXT"` and run `inspan board edit CARD-3 --tag needs:you`.', 'finished', 'reply 1');
INSERT INTO turns VALUES (5, 'card-6', 'tacf013561065fe9', 1799268753311, '[no-board] Your card is CARD-6: Task 6

RUN: echo ran >> file-6
RUN: touch broken

Do it in this directory, which is a git worktree of your own. Nobody is there to answer questions. When you end your turn, inspan commits your changes, checks them and moves the card, so leave the branch and the card as they are. If you cannot do it, say why with `inspan board status-update CARD-6 "TEXT"` and run `inspan board edit CARD-6 --tag needs:you`.', 'finished', 'reply 1');
INSERT INTO turns VALUES (6, 'card-6', 'tacf013561065fe9', 1799268754185, '[no-board] The check `~/check` failed on your work, with exit status 1. Its output ends:

RUN: rm broken
FAIL: 500

Fix the cause. Then end your turn; inspan commits your changes and checks them again.', 'error', 'API Error: 500');
CREATE INDEX turns_by_agent ON turns (agent, id);
CREATE INDEX prompts_delivered ON events (subject, id) WHERE kind = 'prompt.delivered';
CREATE INDEX messages_by_sender ON messages (sender, sent_at);
CREATE INDEX messages_by_thread ON messages (thread) WHERE thread IS NOT NULL;
CREATE INDEX unread ON deliveries (recipient, workspace) WHERE archived_at IS NULL;
CREATE INDEX cards_on_board ON cards (status, owner) WHERE archived_at IS NULL AND deleted_at IS NULL;
CREATE INDEX cards_by_commit ON cards (work ->> 'commit') WHERE work IS NOT NULL;
CREATE TRIGGER card_log_stays BEFORE DELETE ON card_log BEGIN SELECT raise(ABORT, 'the log is append-only'); END;
CREATE TRIGGER card_log_holds BEFORE UPDATE ON card_log BEGIN SELECT raise(ABORT, 'the log is append-only'); END;
CREATE INDEX archived ON deliveries (recipient) WHERE archived_at IS NOT NULL;
CREATE INDEX cards_flagged ON cards (status)
    WHERE (captured OR tags LIKE '%needs:you%' OR reviewer LIKE 'human') AND archived_at IS NULL AND deleted_at IS NULL;
CREATE INDEX unannounced ON deliveries (recipient, workspace) WHERE archived_at IS NULL AND announced_at IS NULL;
COMMIT;
