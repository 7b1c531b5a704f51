PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = OFF;
BEGIN;
PRAGMA user_version = 12;
CREATE TABLE checked_programs (
    path BLOB PRIMARY KEY,
    stamp TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    common_dir BLOB NOT NULL UNIQUE,
    root BLOB NOT NULL, -- the primary checkout, or the git directory where there is none
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL COLLATE NOCASE,
    path BLOB NOT NULL,
    phase TEXT NOT NULL,
    branch TEXT, -- this and the next two are NULL for the primary checkout
    base TEXT, -- a full ref name or a commit id
    target TEXT, -- the local branch that the work merges into
    owns_branch INTEGER NOT NULL,
    created_at INTEGER NOT NULL
, scripts TEXT NOT NULL DEFAULT '{}', start TEXT) STRICT, WITHOUT ROWID;
CREATE TABLE trash (
    workspace TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    files BLOB NOT NULL,
    git_dir BLOB, -- where the worktree's own git directory was
    head TEXT,
    tip TEXT, -- of the branch
    unsaved INTEGER NOT NULL, -- it held work that no commit has
    removed_at INTEGER NOT NULL
, changed_files INTEGER NOT NULL DEFAULT 0, bytes INTEGER, has_repository INTEGER, emptied INTEGER NOT NULL DEFAULT 0, first_port INTEGER, last_port INTEGER, checked_out TEXT) STRICT, WITHOUT ROWID;
CREATE TABLE tabs (
    token TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    socket BLOB NOT NULL,
    pane TEXT NOT NULL,
    pid INTEGER NOT NULL,
    started_at INTEGER NOT NULL
, birth TEXT) STRICT, WITHOUT ROWID;
CREATE TABLE agents (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name TEXT NOT NULL COLLATE NOCASE,
    assistant TEXT NOT NULL,
    args TEXT NOT NULL, -- JSON: the user's own arguments
    launch TEXT NOT NULL, -- the token of its latest tab
    stopped INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL, role TEXT, role_due INTEGER NOT NULL DEFAULT 0, listed_dialog TEXT,
    UNIQUE (project, name)
) STRICT, WITHOUT ROWID;
CREATE TABLE prompts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    text TEXT NOT NULL,
    raw INTEGER NOT NULL,
    status TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE TABLE teardowns (
    workspace TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    goal TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE ports (
    workspace TEXT PRIMARY KEY,
    first INTEGER NOT NULL UNIQUE,
    last INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE trust (
    project TEXT PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    file TEXT NOT NULL,
    text TEXT NOT NULL,
    approved_at INTEGER NOT NULL
) STRICT;
CREATE TABLE trusted_files (
    project TEXT NOT NULL REFERENCES trust ON DELETE CASCADE,
    path TEXT NOT NULL,
    digest TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (project, path, digest)
) STRICT;
CREATE TABLE project_variables (
    owner TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT;
CREATE TABLE workspace_variables (
    owner TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT;
CREATE TABLE script_runs (
    id TEXT NOT NULL UNIQUE, -- also the token of its tab, if it has one
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    script TEXT NOT NULL,
    state TEXT NOT NULL,
    status INTEGER,
    pid INTEGER NOT NULL, -- the process that answers for it, and a time at which it lived
    pid_at INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    released INTEGER NOT NULL DEFAULT 0 -- a setup that no longer holds prompts
, birth TEXT) STRICT;
CREATE TABLE merges (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    workspace TEXT NOT NULL, -- its name then
    target TEXT NOT NULL,
    old_tip TEXT NOT NULL,
    new_tip TEXT NOT NULL
, pending INTEGER NOT NULL DEFAULT 0, workspace_id TEXT) STRICT;
CREATE TABLE transcripts (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    path BLOB NOT NULL,
    digest TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;
CREATE TABLE watchdog (
    stopped INTEGER NOT NULL, -- by a person, so nothing starts it but `watchdog start`
    paused INTEGER NOT NULL
) STRICT;
CREATE TABLE sightings (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    sighting TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;
CREATE TABLE looks (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE tab_commands (
    tab TEXT PRIMARY KEY REFERENCES tabs ON DELETE CASCADE,
    argv TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;
CREATE TABLE duties (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    duty TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;
CREATE TABLE journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    phase TEXT NOT NULL,
    project TEXT NOT NULL, -- this and the agent are empty in a summary
    agent TEXT NOT NULL,
    message TEXT NOT NULL
) STRICT;
CREATE TABLE checks (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    commit_id TEXT NOT NULL,
    command TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    exit_status INTEGER, -- NULL while it runs, and if it gave no result
    output TEXT NOT NULL DEFAULT '' -- the tail
) STRICT;
CREATE TABLE team_members (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    role TEXT NOT NULL,
    placed_at TEXT -- the commit that a review assignment last checked out
) STRICT, WITHOUT ROWID;
CREATE TABLE attempts (
    workspace TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    contest TEXT NOT NULL, -- an id, as the name can be used again
    name TEXT NOT NULL COLLATE NOCASE,
    assistant TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE conflicts (
    a TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    b TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE, -- the same as `a` for a conflict with its base
    files TEXT NOT NULL, -- JSON
    first_seen INTEGER NOT NULL,
    announced INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (a, b)
) STRICT, WITHOUT ROWID;
CREATE TABLE spares (
    project TEXT PRIMARY KEY REFERENCES projects (id) ON DELETE CASCADE,
    folder BLOB NOT NULL,
    made_at INTEGER NOT NULL,
    -- What it was made from, as JSON. NULL while it is being made, and once it was tried.
    content TEXT
) STRICT;
CREATE TABLE dispatchers (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    settings TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;
CREATE TABLE dispatch_jobs (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    card TEXT NOT NULL,
    dispatcher TEXT REFERENCES dispatchers ON DELETE SET NULL,
    ended INTEGER NOT NULL,
    job TEXT NOT NULL, -- JSON
    UNIQUE (project, card)
) STRICT;
CREATE TABLE receipts (
    prompt INTEGER PRIMARY KEY,
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    waiter INTEGER NOT NULL, -- the sender's process id
    receipt TEXT -- JSON, once it has arrived
) STRICT;
INSERT INTO sqlite_sequence VALUES ('prompts', 6);
INSERT INTO sqlite_sequence VALUES ('journal', 13);
INSERT INTO agents VALUES ('t264ae436788cea7', 'tabd40f50fb395b7', 'tcd541d02ea25088', 'card-1', 'hooked', '[]', 'tf165829688f8a2d', 1, 1799268749722, NULL, 0, NULL);
INSERT INTO agents VALUES ('t3f115b48f6f6f6d', 'tabd40f50fb395b7', 'td0f34ac34015bf4', 'card-6', 'hooked', '[]', 'tacf013561065fe9', 0, 1799268753116, NULL, 0, NULL);
INSERT INTO agents VALUES ('t4329c635ba12f85', 'tabd40f50fb395b7', 't0e5e2dafb4ea4d0', 'card-4', 'hooked', '[]', 't7a39a294510def9', 0, 1799268750171, NULL, 0, NULL);
INSERT INTO agents VALUES ('t5673ea8e29c484a', 'tabd40f50fb395b7', 'taba1fb930ce3e23', 'card-3', 'hooked', '[]', 't2d26bf06c249f2d', 0, 1799268751589, NULL, 0, NULL);
INSERT INTO agents VALUES ('tdaf2801170979a8', 'tabd40f50fb395b7', 't7f9f11d71bdb635', 'card-2', 'hooked', '[]', 't6a857f7de4bb371', 0, 1799268750417, NULL, 0, NULL);
INSERT INTO checks VALUES (1, 'tabd40f50fb395b7', '401c51d5d792989f03a8fe3aefc3640033ec731b', '~/check', 1799268750390, 0, '');
INSERT INTO checks VALUES (2, 'tabd40f50fb395b7', '0dc2031650b183375bb6f516160f7b7ecb5d972d', '~/check', 1799268751180, NULL, '');
INSERT INTO checks VALUES (3, 'tabd40f50fb395b7', 'cfd6c366f42a7843d40caa357746c0722eaab895', '~/check', 1799268752383, 0, '');
INSERT INTO checks VALUES (4, 'tabd40f50fb395b7', '9e534f43ff45f24a6d8fd43d0a98d8a5dda43fc4', '~/check', 1799268753798, 1, 'RUN: rm broken
FAIL: 500');
INSERT INTO dispatch_jobs VALUES (1, 'tabd40f50fb395b7', 'CARD-1', 'tc35712175cb02fb', 1, '{"card":"CARD-1","title":"Task 1","name":"card-1","renamed":null,"stage":{"ended":"landed"},"since":"2027-01-06T20:52:31.182Z","taken_at":"2027-01-06T20:52:29.508Z","detail":"merged into main as c0307d84ad","errand":{"note":null,"heard":true,"starting":false,"after_turn":0,"arrived_at":"2027-01-06T20:52:29.951Z","at_trust_dialog":false,"stuck_since":null,"at_usage_limit":false,"errors":0,"limit_waits":0,"crashes":0},"launches":{"card-1":"tf165829688f8a2d"},"review":null,"merging":null,"commit":"401c51d5d792989f03a8fe3aefc3640033ec731b","evidence":["check passed at 401c51d5d7"],"returns":0,"sent_back":[],"faults":0,"last_fault":null,"check_begun":false,"task":"0c8577f6023e611572c1b0e42cf38edb60bde651827cb608bd976c957ecc67a5","finished":true,"unsent":null,"earlier":null,"worked":{"secs":0,"nanos":247000000},"tokens":{},"spent_before":0}');
INSERT INTO dispatch_jobs VALUES (2, 'tabd40f50fb395b7', 'CARD-2', 'tc35712175cb02fb', 0, '{"card":"CARD-2","title":"Task 2","name":"card-2","renamed":null,"stage":"checking","since":"2027-01-06T20:52:30.9Z","taken_at":"2027-01-06T20:52:29.969Z","detail":"","errand":{"note":null,"heard":true,"starting":false,"after_turn":0,"arrived_at":"2027-01-06T20:52:30.679Z","at_trust_dialog":false,"stuck_since":null,"at_usage_limit":false,"errors":0,"limit_waits":0,"crashes":0},"launches":{"card-2":"t6a857f7de4bb371"},"review":null,"merging":null,"commit":null,"evidence":[],"returns":0,"sent_back":[],"faults":0,"last_fault":null,"check_begun":true,"task":"51f4a7d861b859696af13961030e48b6a09abed86e30b7ac6a1757a0e9b3be64","finished":true,"unsent":null,"earlier":null,"worked":{"secs":0,"nanos":462000000},"tokens":{},"spent_before":0}');
INSERT INTO dispatch_jobs VALUES (3, 'tabd40f50fb395b7', 'CARD-4', 'tc35712175cb02fb', 0, '{"card":"CARD-4","title":"Task 4","name":"card-4","renamed":null,"stage":"working","since":"2027-01-06T20:52:30.181Z","taken_at":"2027-01-06T20:52:29.994Z","detail":"","errand":{"note":null,"heard":true,"starting":false,"after_turn":0,"arrived_at":"2027-01-06T20:52:30.444Z","at_trust_dialog":false,"stuck_since":null,"at_usage_limit":false,"errors":0,"limit_waits":0,"crashes":0},"launches":{"card-4":"t7a39a294510def9"},"review":null,"merging":null,"commit":null,"evidence":[],"returns":0,"sent_back":[],"faults":0,"last_fault":null,"check_begun":false,"task":"8850ab3e96f84830b0534431b1df78cd458a665b5e66c633410f1ef9650474b4","finished":false,"unsent":null,"earlier":null,"worked":{"secs":0,"nanos":0},"tokens":{},"spent_before":0}');
INSERT INTO dispatch_jobs VALUES (4, 'tabd40f50fb395b7', 'CARD-3', 'tc35712175cb02fb', 0, '{"card":"CARD-3","title":"Task 3","name":"card-3","renamed":null,"stage":"landing","since":"2027-01-06T20:52:32.533Z","taken_at":"2027-01-06T20:52:31.367Z","detail":"","errand":{"note":null,"heard":true,"starting":false,"after_turn":0,"arrived_at":"2027-01-06T20:52:31.819Z","at_trust_dialog":false,"stuck_since":null,"at_usage_limit":false,"errors":0,"limit_waits":0,"crashes":0},"launches":{"card-3":"t2d26bf06c249f2d"},"review":null,"merging":null,"commit":"cfd6c366f42a7843d40caa357746c0722eaab895","evidence":["check passed at cfd6c366f4"],"returns":0,"sent_back":[],"faults":0,"last_fault":null,"check_begun":false,"task":"1359b38e02d6d2d7e853da6896a3114a909aec898ecf63c543d2f7a795649527","finished":true,"unsent":null,"earlier":null,"worked":{"secs":0,"nanos":643000000},"tokens":{},"spent_before":0}');
INSERT INTO dispatch_jobs VALUES (5, 'tabd40f50fb395b7', 'CARD-6', 'tc35712175cb02fb', 0, '{"card":"CARD-6","title":"Task 6","name":"card-6","renamed":null,"stage":{"resting":"2027-01-06T20:52:37.317Z"},"since":"2027-01-06T20:52:34.317Z","taken_at":"2027-01-06T20:52:32.941Z","detail":"an API error; it goes on in 3s","errand":{"note":"The check `~/check` failed on your work, with exit status 1. Its output ends:\n\nRUN: rm broken\nFAIL: 500\n\nFix the cause. Then end your turn; inspan commits your changes and checks them again.","heard":true,"starting":false,"after_turn":5,"arrived_at":"2027-01-06T20:52:34.317Z","at_trust_dialog":false,"stuck_since":null,"at_usage_limit":false,"errors":1,"limit_waits":0,"crashes":0},"launches":{"card-6":"tacf013561065fe9"},"review":null,"merging":null,"commit":null,"evidence":[],"returns":1,"sent_back":["the check failed with exit status 1; sent back (1 of 2)"],"faults":0,"last_fault":null,"check_begun":false,"task":"29dd6917069860ce35cb64f9ca674ceda4d36271f45a344a1bb1a6f7c54ad0c4","finished":false,"unsent":null,"earlier":null,"worked":{"secs":0,"nanos":825000000},"tokens":{},"spent_before":0}');
INSERT INTO dispatchers VALUES ('tc35712175cb02fb', 'tabd40f50fb395b7', '{"jobs":6,"assistant":"hooked","agent_args":[],"reviewer":null,"base":"refs/heads/main","check_command":"~/check","checks":true,"merge":true,"until_empty":true,"limits":{"time":{"secs":7200,"nanos":0},"patience":{"secs":300,"nanos":0},"retry_delay":{"secs":3,"nanos":0},"tokens":null}}');
INSERT INTO duties VALUES ('t264ae436788cea7', '{"launched":"2027-01-06T20:52:29.722Z","nudge":null,"retry_at":"1970-01-01T00:00:00Z","listener_failed":false,"recent_nudges":[],"flag":null,"holding":"","judged_turn":1,"owes_handoff":false,"reminded":false,"pickup_held":false,"urgent_told":0,"reported":"2027-01-06T20:52:31.107Z","last_alive":"idle","restarts":0,"restarted_at":"1970-01-01T00:00:00Z","gave_up":false,"owes_continue":false}');
INSERT INTO duties VALUES ('t3f115b48f6f6f6d', '{"launched":"2027-01-06T20:52:33.116Z","nudge":null,"retry_at":"1970-01-01T00:00:00Z","listener_failed":false,"recent_nudges":[],"flag":null,"holding":"","judged_turn":6,"owes_handoff":false,"reminded":false,"pickup_held":true,"urgent_told":0,"reported":"1970-01-01T00:00:00Z","last_alive":"idle","restarts":0,"restarted_at":"1970-01-01T00:00:00Z","gave_up":false,"owes_continue":false}');
INSERT INTO duties VALUES ('t4329c635ba12f85', '{"launched":"2027-01-06T20:52:30.171Z","nudge":null,"retry_at":"1970-01-01T00:00:00Z","listener_failed":false,"recent_nudges":[],"flag":null,"holding":"","judged_turn":0,"owes_handoff":false,"reminded":false,"pickup_held":false,"urgent_told":0,"reported":"1970-01-01T00:00:00Z","last_alive":"working","restarts":0,"restarted_at":"1970-01-01T00:00:00Z","gave_up":false,"owes_continue":false}');
INSERT INTO duties VALUES ('t5673ea8e29c484a', '{"launched":"2027-01-06T20:52:31.589Z","nudge":null,"retry_at":"1970-01-01T00:00:00Z","listener_failed":false,"recent_nudges":[],"flag":null,"holding":"","judged_turn":4,"owes_handoff":false,"reminded":false,"pickup_held":false,"urgent_told":0,"reported":"1970-01-01T00:00:00Z","last_alive":"idle","restarts":0,"restarted_at":"1970-01-01T00:00:00Z","gave_up":false,"owes_continue":false}');
INSERT INTO duties VALUES ('tdaf2801170979a8', '{"launched":"2027-01-06T20:52:30.417Z","nudge":null,"retry_at":"1970-01-01T00:00:00Z","listener_failed":false,"recent_nudges":[],"flag":null,"holding":"","judged_turn":3,"owes_handoff":false,"reminded":false,"pickup_held":false,"urgent_told":0,"reported":"1970-01-01T00:00:00Z","last_alive":"idle","restarts":0,"restarted_at":"1970-01-01T00:00:00Z","gave_up":false,"owes_continue":false}');
INSERT INTO journal VALUES (1, 1799268749947, 'OBSERVE', 'shop', 'card-1', 'it is working');
INSERT INTO journal VALUES (2, 1799268750006, 'STOP', 'shop', 'card-1', 'its turn ended: finished');
INSERT INTO journal VALUES (3, 1799268750415, 'OBSERVE', 'shop', 'card-4', 'it is working');
INSERT INTO journal VALUES (4, 1799268750696, 'OBSERVE', 'shop', 'card-2', 'it is working');
INSERT INTO journal VALUES (5, 1799268750785, 'STOP', 'shop', 'card-2', 'its turn ended: finished');
INSERT INTO journal VALUES (6, 1799268751107, 'OBSERVE', 'shop', 'card-1', 'it is exited (stopped)');
INSERT INTO journal VALUES (7, 1799268751108, 'DECIDE', 'shop', 'card-1', 'leave it closed, because it was stopped');
INSERT INTO journal VALUES (8, 1799268751826, 'OBSERVE', 'shop', 'card-3', 'it is working');
INSERT INTO journal VALUES (9, 1799268752081, 'STOP', 'shop', 'card-3', 'its turn ended: finished');
INSERT INTO journal VALUES (10, 1799268753326, 'OBSERVE', 'shop', 'card-6', 'it is working');
INSERT INTO journal VALUES (11, 1799268753474, 'STOP', 'shop', 'card-6', 'its turn ended: finished');
INSERT INTO journal VALUES (12, 1799268754198, 'OBSERVE', 'shop', 'card-6', 'it is working');
INSERT INTO journal VALUES (13, 1799268754330, 'STOP', 'shop', 'card-6', 'its turn ended: error');
INSERT INTO merges VALUES (1, 'tabd40f50fb395b7', 'card-1', 'main', 'b45073f5bfdae1ed0883f116d7ae3a96fc1c7693', 'c0307d84ada115a6e79ce46290f4e647140fcf25', 0, 'tcd541d02ea25088');
INSERT INTO ports VALUES ('t0e5e2dafb4ea4d0', 6210, 6219);
INSERT INTO ports VALUES ('t7f9f11d71bdb635', 6220, 6229);
INSERT INTO ports VALUES ('taba1fb930ce3e23', 6200, 6209);
INSERT INTO ports VALUES ('td0f34ac34015bf4', 6230, 6239);
INSERT INTO projects VALUES ('tabd40f50fb395b7', 'shop', CAST('{{HOME}}/shop/.git' AS BLOB), CAST('{{HOME}}/shop' AS BLOB), 1799268749278);
INSERT INTO script_runs VALUES ('t7a73264ae926762', 'tcd541d02ea25088', 'check', 'succeeded', 0, 10897, 1799268750506, 1799268750506, 1799268750525, 0, '00000000-0000-0000-0000-000000000000 108743');
INSERT INTO script_runs VALUES ('t5c650f617b87370', 'tcd541d02ea25088', 'check', 'succeeded', 0, 10897, 1799268750789, 1799268750789, 1799268750812, 0, '00000000-0000-0000-0000-000000000000 108743');
INSERT INTO script_runs VALUES ('t421336ea6121a43', 't7f9f11d71bdb635', 'check', 'running', NULL, 11075, 1799268751334, 1799268751334, NULL, 0, '00000000-0000-0000-0000-000000000000 108810');
INSERT INTO script_runs VALUES ('t2804ed4865cca4a', 'taba1fb930ce3e23', 'check', 'succeeded', 0, 11395, 1799268752481, 1799268752481, 1799268752496, 0, '00000000-0000-0000-0000-000000000000 108946');
INSERT INTO script_runs VALUES ('te925fdea9a097bd', 'taba1fb930ce3e23', 'check', 'running', NULL, 11395, 1799268752702, 1799268752702, NULL, 0, '00000000-0000-0000-0000-000000000000 108946');
INSERT INTO script_runs VALUES ('t5acb15758cf90a2', 'td0f34ac34015bf4', 'check', 'failed', 1, 11705, 1799268753863, 1799268753863, 1799268753881, 0, '00000000-0000-0000-0000-000000000000 109084');
INSERT INTO sightings VALUES ('t264ae436788cea7', '{"launch":"tf165829688f8a2d","state":"exited","reason":"stopped","why":"other","since":"2027-01-06T20:52:31.107Z","crashed":false,"turn":1,"ended":null,"bell":false,"failed_prompts":0}');
INSERT INTO sightings VALUES ('t3f115b48f6f6f6d', '{"launch":"tacf013561065fe9","state":"idle","reason":"error","why":"error","since":"2027-01-06T20:52:34.255Z","crashed":false,"turn":6,"ended":["2027-01-06T20:52:34.255Z",true],"bell":false,"failed_prompts":0}');
INSERT INTO sightings VALUES ('t4329c635ba12f85', '{"launch":"t7a39a294510def9","state":"working","reason":"","why":"other","since":"2027-01-06T20:52:30.372Z","crashed":false,"turn":0,"ended":null,"bell":false,"failed_prompts":0}');
INSERT INTO sightings VALUES ('t5673ea8e29c484a', '{"launch":"t2d26bf06c249f2d","state":"idle","reason":"","why":"other","since":"2027-01-06T20:52:32.061Z","crashed":false,"turn":4,"ended":["2027-01-06T20:52:32.061Z",false],"bell":false,"failed_prompts":0}');
INSERT INTO sightings VALUES ('tdaf2801170979a8', '{"launch":"t6a857f7de4bb371","state":"idle","reason":"","why":"other","since":"2027-01-06T20:52:30.763Z","crashed":false,"turn":3,"ended":["2027-01-06T20:52:30.763Z",false],"bell":false,"failed_prompts":0}');
INSERT INTO tabs VALUES ('t2d26bf06c249f2d', 'taba1fb930ce3e23', 'agent', 'card-3', CAST('{{HOME}}/sockets/tmux-0/default' AS BLOB), '%3', 11249, 1799268751588, '00000000-0000-0000-0000-000000000000 108877');
INSERT INTO tabs VALUES ('t6a857f7de4bb371', 't7f9f11d71bdb635', 'agent', 'card-2', CAST('{{HOME}}/sockets/tmux-0/default' AS BLOB), '%2', 10948, 1799268750416, '00000000-0000-0000-0000-000000000000 108760');
INSERT INTO tabs VALUES ('t7a39a294510def9', 't0e5e2dafb4ea4d0', 'agent', 'card-4', CAST('{{HOME}}/sockets/tmux-0/default' AS BLOB), '%1', 10885, 1799268750171, '00000000-0000-0000-0000-000000000000 108735');
INSERT INTO tabs VALUES ('tacf013561065fe9', 'td0f34ac34015bf4', 'agent', 'card-6', CAST('{{HOME}}/sockets/tmux-0/default' AS BLOB), '%4', 11596, 1799268753114, '00000000-0000-0000-0000-000000000000 109030');
INSERT INTO trash VALUES ('tcd541d02ea25088', CAST('{{HOME}}/.local/share/inspan/workspaces/shop/.trash/card-1-t02da50d54aee14a' AS BLOB), CAST('{{HOME}}/shop/.git/worktrees/card-1' AS BLOB), '401c51d5d792989f03a8fe3aefc3640033ec731b', '401c51d5d792989f03a8fe3aefc3640033ec731b', 0, 1799268751144, 0, 57344, 0, 0, 6200, 6209, 'card-1');
INSERT INTO watchdog VALUES (0, 0);
INSERT INTO workspaces VALUES ('t0e5e2dafb4ea4d0', 'tabd40f50fb395b7', 'card-4', CAST('{{HOME}}/.local/share/inspan/workspaces/shop/card-4' AS BLOB), 'live', 'card-4', 'refs/heads/main', 'main', 1, 1799268750076, '{}', 'b45073f5bfdae1ed0883f116d7ae3a96fc1c7693');
INSERT INTO workspaces VALUES ('t7f9f11d71bdb635', 'tabd40f50fb395b7', 'card-2', CAST('{{HOME}}/.local/share/inspan/workspaces/shop/card-2' AS BLOB), 'live', 'card-2', 'refs/heads/main', 'main', 1, 1799268750094, '{}', 'b45073f5bfdae1ed0883f116d7ae3a96fc1c7693');
INSERT INTO workspaces VALUES ('taba1fb930ce3e23', 'tabd40f50fb395b7', 'card-3', CAST('{{HOME}}/.local/share/inspan/workspaces/shop/card-3' AS BLOB), 'live', 'card-3', 'refs/heads/main', 'main', 1, 1799268751476, '{}', 'c0307d84ada115a6e79ce46290f4e647140fcf25');
INSERT INTO workspaces VALUES ('tabd40f50fb395b7', 'tabd40f50fb395b7', 'main', CAST('{{HOME}}/shop' AS BLOB), 'live', NULL, NULL, NULL, 0, 1799268749278, '{}', NULL);
INSERT INTO workspaces VALUES ('tcd541d02ea25088', 'tabd40f50fb395b7', 'card-1', CAST('{{HOME}}/.local/share/inspan/workspaces/shop/card-1' AS BLOB), 'removed', 'card-1', 'refs/heads/main', 'main', 1, 1799268749623, '{}', 'b45073f5bfdae1ed0883f116d7ae3a96fc1c7693');
INSERT INTO workspaces VALUES ('td0f34ac34015bf4', 'tabd40f50fb395b7', 'card-6', CAST('{{HOME}}/.local/share/inspan/workspaces/shop/card-6' AS BLOB), 'live', 'card-6', 'refs/heads/main', 'main', 1, 1799268753029, '{}', 'c0307d84ada115a6e79ce46290f4e647140fcf25');
CREATE UNIQUE INDEX workspace_names ON workspaces (project, name) WHERE phase != 'removed';
CREATE INDEX tabs_by_workspace ON tabs (workspace);
CREATE INDEX prompts_by_agent ON prompts (agent);
CREATE INDEX script_runs_by_workspace ON script_runs (workspace, script);
CREATE INDEX checks_by_commit ON checks (project, commit_id);
CREATE INDEX conflicts_by_b ON conflicts (b);
CREATE INDEX open_dispatch_jobs ON dispatch_jobs (project) WHERE NOT ended;
CREATE INDEX dispatch_jobs_by_dispatcher ON dispatch_jobs (dispatcher);
COMMIT;
