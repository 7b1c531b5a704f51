// The HTTP layer of the local GitHub and GitLab servers.
//
// One process serves many tests. For each directory on a line of stdin, it starts a listener and prints its address.
// It exits at the end of stdin. A directory has these files:
//   state.json      The forge's data, which a test may replace between requests.
//   requests.jsonl  One line for each request.
//   OWNER/NAME.git  The bare repositories.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import readline from "node:readline";

export const VALID_TOKEN = "valid-token";

/**
 * @typedef {{ status: number, headers?: Record<string, string>, body?: unknown, closesConnection?: true }} Response
 * @typedef {{ method: string, url: URL, token: string, body: any, state: any, directory: string, record: any }} Request
 */

/**
 * Returns the commit of each branch of the repository `path`.
 * @param {string} directory
 * @param {string} path
 * @returns {Record<string, string>}
 */
export function readBranches(directory, path) {
  const format = "--format=%(refname:lstrip=2) %(objectname)";
  const output = execFileSync("git", [`--git-dir=${directory}/${path}.git`, "for-each-ref", format, "refs/heads"]);
  return Object.fromEntries(
    output
      .toString()
      .split("\n")
      .map((line) => line.split(" ")),
  );
}

/**
 * Responds to `request`, or injects the first of `state.faults` whose `pattern` is in the request.
 * A fault applies `count` times or always. It merges its `stateChange` into the state, and replaces the response if it
 * has a `status` or `closesConnection`. With `isAfterHandler`, the request takes effect nonetheless.
 * @param {Request} request
 * @param {(request: Request) => Response} handleRequest
 * @returns {Response}
 */
function handleWithFaults(request, handleRequest) {
  const text = `${request.method} ${request.url.pathname} ${request.body?.query ?? ""}`;
  const fault = request.state.faults?.find(
    (/** @type {any} */ fault) => text.includes(fault.pattern) && fault.count !== 0,
  );
  if (!fault) return handleRequest(request);
  if (fault.count) fault.count -= 1;
  Object.assign(request.state, fault.stateChange);
  if (fault.isAfterHandler) handleRequest(request);
  return fault.status || fault.closesConnection ? fault : handleRequest(request);
}

/**
 * @param {string} directory
 * @param {(request: Request) => Response} handleRequest
 */
function createServer(directory, handleRequest) {
  return http.createServer(async (incoming, outgoing) => {
    const text = Buffer.concat(await incoming.toArray()).toString();
    const statePath = `${directory}/state.json`;
    if (!fs.existsSync(statePath)) return outgoing.destroy(); // the test has ended
    const { method = "GET", url = "/", headers } = incoming;
    const state = JSON.parse(fs.readFileSync(statePath, "utf8"));
    const stateBefore = JSON.stringify(state);
    const body = headers["content-type"]?.includes("json") && text ? JSON.parse(text) : undefined;
    const token = String(headers.authorization ?? headers["private-token"]).replace(/^\w+ /, "");
    /** @type {any} */
    const record = { method, url, body };
    /** @type {Response} */
    let response;
    try {
      const request = { method, url: new URL(url, "http://localhost"), token, body, state, directory, record };
      response = handleWithFaults(request, handleRequest);
    } catch (error) {
      record.violation = String(error);
      response = { status: 400, body: { message: record.violation } };
    }
    try {
      if (JSON.stringify(state) !== stateBefore) {
        fs.writeFileSync(`${statePath}.server`, JSON.stringify(state));
        fs.renameSync(`${statePath}.server`, statePath);
      }
      fs.appendFileSync(`${directory}/requests.jsonl`, `${JSON.stringify(record)}\n`);
    } catch {
      return outgoing.destroy(); // the test has ended
    }
    if (response.closesConnection) return outgoing.destroy();
    const isText = typeof response.body === "string";
    outgoing.writeHead(response.status, {
      "content-type": isText ? "text/plain" : "application/json",
      ...response.headers,
    });
    outgoing.end(isText ? response.body : JSON.stringify(response.body ?? {}));
  });
}

/**
 * Serves each directory that stdin names, on the socket `socket` in it or on a loopback port.
 * @param {"unix" | "tcp"} transport
 * @param {(request: Request) => Response} handleRequest
 */
export async function serveDirectories(transport, handleRequest) {
  for await (const directory of readline.createInterface({ input: process.stdin })) {
    const server = createServer(directory, handleRequest);
    const options = transport === "unix" ? { path: `${directory}/socket` } : { host: "127.0.0.1", port: 0 };
    await new Promise((resolve) => server.listen(options, () => resolve(undefined)));
    const address = server.address();
    console.log(typeof address === "string" ? address : `127.0.0.1:${address?.port}`);
  }
  process.exit();
}
