// inspan loads this plugin into each OpenCode process that it starts. It reports the agent's turns as Claude Code hook
// payloads, and adds the agent's role and its allowed commands to the in-memory copy of the user's settings.
import { spawnSync } from "node:child_process";

/** @type {Record<string, string | undefined>} */
const { INSPAN_HOOK_PROGRAM, INSPAN_ROLE_FILE, INSPAN_ALLOWED_COMMANDS } = process.env;

/**
 * Runs the hook synchronously, so that reports arrive in order.
 * @param {string} event
 * @param {string} sessionId
 * @param {Record<string, string>} [fields]
 * @returns {void}
 */
function reportEvent(event, sessionId, fields) {
  if (!INSPAN_HOOK_PROGRAM) return;
  const input = JSON.stringify({ hook_event_name: event, session_id: sessionId, ...fields });
  spawnSync(INSPAN_HOOK_PROGRAM, ["internal", "hook"], { input, timeout: 10000 });
}

/**
 * Returns `rules` as an object keyed by pattern. A string is one action for all patterns.
 * @param {string | Record<string, any> | undefined} rules
 * @returns {Record<string, any>}
 */
function normalizeRules(rules) {
  return typeof rules === "string" ? { "*": rules } : { ...rules };
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Inspan = async () => {
  /** @type {Set<string>} */
  const subagentIds = new Set();
  /** @type {Map<string, {endEvent: string, reply: string, promptId: string}>} The open turn of each session. */
  const turns = new Map();
  return {
    config: async (config) => {
      if (INSPAN_ROLE_FILE) config.instructions = [...(config.instructions ?? []), INSPAN_ROLE_FILE];
      if (!INSPAN_ALLOWED_COMMANDS) return;
      const permission = normalizeRules(config.permission);
      const bash = normalizeRules(permission.bash);
      for (const command of JSON.parse(INSPAN_ALLOWED_COMMANDS)) bash[`${command} *`] = "allow";
      config.permission = { ...permission, bash };
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (subagentIds.has(sessionID)) return;
      turns.set(sessionID, { endEvent: "Stop", reply: "", promptId: message.id });
      reportEvent("SessionStart", sessionID);
      reportEvent("UserPromptSubmit", sessionID, { prompt: parts.map((part) => (part.type === "text" ? part.text : "")).join("\n") });
    },
    event: async ({ event: { type, properties } }) => {
      /** @type {Record<string, any>} The available fields depend on `type`. */
      const { sessionID, info, part, error } = properties ?? {};
      if (type === "session.created" && info.parentID) subagentIds.add(info.id);
      const turn = turns.get(sessionID);
      if (!turn) return;
      if (type === "message.part.updated" && part.type === "text" && part.messageID !== turn.promptId) {
        turn.reply = part.text;
        if (turn.endEvent === "StopFailure") turn.endEvent = "Stop"; // The turn recovered from the error.
      } else if (type === "session.error") {
        turn.endEvent = error?.name === "MessageAbortedError" ? "Interrupt" : "StopFailure";
        turn.reply = error?.data?.message ?? "";
      } else if (/^(permission|question)\.asked$/.test(type)) {
        reportEvent("PermissionRequest", sessionID);
      } else if (/^(permission|question)\.(replied|rejected)$/.test(type)) {
        reportEvent("PostToolUse", sessionID);
      } else if (type === "session.idle") {
        turns.delete(sessionID);
        reportEvent(turn.endEvent, sessionID, { last_assistant_message: turn.reply });
      }
    },
  };
};
