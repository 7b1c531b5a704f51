// A local GitHub with the repository acme/shop, for `gh`. Its user is an administrator, who may bypass every rule.
//
// state.json has these keys, each of which is optional:
//   repository, baseRef   Fields of the repository and of every base branch, with their names in the schema.
//   pullRequests          Fields of each pull request. `checks` lists the check runs and statuses of its head.
//   issues                Fields of each issue.
//   permissions, logs     The permission of each login, and the log of each job id.
import { VALID_TOKEN, readBranches, serveDirectories } from "../local_server/http.mjs";
import { GitHubError, executeRequest } from "./schema.mjs";

/** @typedef {import("../local_server/http.mjs").Request} Request */

const REPOSITORY_PATH = "acme/shop";
const TIMESTAMP = "2026-01-01T00:00:00Z";

/** @param {any[] | undefined} checks */
function buildRollup(checks) {
  if (!checks?.length) return null;
  const contexts = checks.map((check, index) => ({
    __typename: check.context ? "StatusContext" : "CheckRun",
    id: `check-${index}`,
    status: check.conclusion ? "COMPLETED" : "IN_PROGRESS",
    ...check,
    checkSuite: { status: "COMPLETED", ...check.checkSuite },
  }));
  const states = checks.map((check) => check.conclusion ?? check.state ?? "PENDING");
  const hasFailure = states.some((state) => !/SUCCESS|NEUTRAL|SKIPPED|PENDING/.test(state));
  return { contexts, state: hasFailure ? "FAILURE" : states.includes("PENDING") ? "PENDING" : "SUCCESS" };
}

/** @param {any} comment */
function buildComment({ login, ...fields }) {
  const author = { __typename: "User", login };
  const defaults = { createdAt: TIMESTAMP, isMinimized: false, authorCanPushToRepository: false };
  return { id: fields.body, author, authorAssociation: "MEMBER", ...defaults, ...fields };
}

/** @param {any} thread */
function buildThread(thread) {
  const comments = thread.comments.map((/** @type {any} */ comment) => buildComment({ path: thread.path, ...comment }));
  return { __typename: "PullRequestReviewThread", isResolved: false, ...thread, comments };
}

/** @param {Request} request */
function buildRootValue({ state, directory }) {
  /** @type {any[]} */
  const records = state.pullRequests ?? [];
  /** @type {Record<string, Record<string, string>>} */
  const branchesByPath = {};
  const getBranches = (/** @type {string} */ path) => (branchesByPath[path] ??= readBranches(directory, path));
  const getHead = (/** @type {any} */ record) => record.headRefOid ?? getBranches(record.headPath)[record.headRefName];

  /** @param {any} record */
  function buildPullRequest(record) {
    const { number, comments = [], reviews = [], reviewThreads = [] } = record;
    const file = record.workflowDirectory ?? { error: "NOT_FOUND" };
    const getCommit = () => ({
      oid: record.lastCommit ?? getHead(record),
      file,
      statusCheckRollup: buildRollup(record.checks),
    });
    return {
      id: String(number),
      url: `https://github.test/${REPOSITORY_PATH}/pull/${number}`,
      isDraft: false,
      mergeable: "MERGEABLE",
      mergeStateStatus: "CLEAN",
      isMergeQueueEnabled: false,
      isInMergeQueue: false,
      updatedAt: TIMESTAMP,
      totalCommentsCount: comments.length + reviews.length + reviewThreads.length,
      isCrossRepository: record.headPath !== REPOSITORY_PATH,
      headRepository: { nameWithOwner: record.headPath },
      baseRef: state.baseRef ?? {},
      commits: [{ commit: getCommit }],
      ...record,
      headRefOid: () => getHead(record),
      comments: comments.map(buildComment),
      reviews: reviews.map(buildComment),
      reviewThreads: reviewThreads.map(buildThread),
    };
  }

  /** @param {number} number */
  function findRecord(number) {
    const record = records.find((record) => record.number === number);
    if (!record) throw new GitHubError("NOT_FOUND", `Could not resolve to a PullRequest with the number of ${number}.`);
    return record;
  }

  /**
   * Builds the resolver of a mutation that applies the fields that `getChanges` returns, if the head is as expected.
   * @param {(record: any, input: any) => object} getChanges
   */
  function buildMergeMutation(getChanges) {
    return (/** @type {any} */ { input }) => {
      const record = findRecord(Number(input.pullRequestId));
      if (!input.expectedHeadOid) throw Error("the mutation has no expectedHeadOid");
      if (
        input.expectedHeadOid !== (state.concurrentHead ? (record.headRefOid = state.concurrentHead) : getHead(record))
      ) {
        throw new GitHubError("UNPROCESSABLE", "Head branch was modified. Review and try the merge again.");
      }
      return Object.assign(record, getChanges(record, input));
    };
  }

  /** @param {any} args */
  function listPullRequests({ headRefName, states, orderBy }) {
    const matches = records.filter(
      (record) => (!headRefName || record.headRefName === headRefName) && (!states || states.includes(record.state)),
    );
    return (orderBy?.direction === "DESC" ? matches.toReversed() : matches).map(buildPullRequest);
  }

  /** @param {any} args */
  function listIssues({ labels, states }) {
    return (state.issues ?? [])
      .map((/** @type {any} */ issue) => ({
        url: `https://github.test/${REPOSITORY_PATH}/issues/${issue.number}`,
        body: "",
        state: "OPEN",
        labels: [],
        ...issue,
      }))
      .filter((/** @type {any} */ issue) => !states || states.includes(issue.state))
      .filter(
        (/** @type {any} */ issue) =>
          !labels || issue.labels.some((/** @type {any} */ { name }) => labels.includes(name)),
      );
  }

  return {
    repository: (/** @type {any} */ { owner, name }) => ({
      id: `${owner}/${name}`,
      nameWithOwner: `${owner}/${name}`,
      isInOrganization: true,
      mergeCommitAllowed: true,
      squashMergeAllowed: true,
      rebaseMergeAllowed: true,
      pullRequest: (/** @type {any} */ { number }) => buildPullRequest(findRecord(number)),
      pullRequests: listPullRequests,
      issues: listIssues,
      ...state.repository,
    }),
    node: (/** @type {any} */ { id }) =>
      buildThread(records.flatMap((record) => record.reviewThreads ?? []).find((thread) => thread.id === id)),
    createPullRequest(/** @type {any} */ { input }) {
      const { baseRefName, title, body, draft: isDraft, headRepositoryId: headPath = REPOSITORY_PATH } = input;
      const headRefName = input.headRefName.replace(`${headPath.split("/")[0]}:`, "");
      if (!getBranches(headPath)[headRefName]) throw new GitHubError("UNPROCESSABLE", "Head ref must be a branch");
      const identity = { headPath, headRefName, baseRefName, state: "OPEN" };
      if (records.some((record) => Object.entries(identity).every(([key, value]) => record[key] === value))) {
        throw new GitHubError("UNPROCESSABLE", `A pull request already exists for ${input.headRefName}.`);
      }
      const record = { number: records.length + 1, ...identity, title, body, isDraft };
      state.pullRequests = [...records, record];
      return { pullRequest: buildPullRequest(record) };
    },
    updatePullRequest: (/** @type {any} */ { input: { pullRequestId, ...changes } }) =>
      Object.assign(findRecord(Number(pullRequestId)), changes),
    mergePullRequest: buildMergeMutation((record, input) => {
      return { state: "MERGED", headRefOid: getHead(record), mergeMethod: input.mergeMethod };
    }),
    enqueuePullRequest: buildMergeMutation((record) => {
      if (record.mergeStateStatus === "BLOCKED") throw new GitHubError("UNPROCESSABLE", "Required reviews are missing");
      return { isInMergeQueue: true };
    }),
  };
}

/**
 * @param {Request} request
 * @returns {import("../local_server/http.mjs").Response}
 */
function handleRequest(request) {
  const { url, state } = request;
  const notFound = { status: 404, body: { message: "Not Found" } };
  if (request.token !== VALID_TOKEN) return { status: 401, body: { message: "Bad credentials" } };
  if (url.pathname === "/api/graphql") {
    const { cost, response } = executeRequest(request.body, buildRootValue(request));
    request.record.cost = cost;
    return { status: 200, body: response };
  }
  const path = url.pathname.replace(`/api/v3/repos/${REPOSITORY_PATH}/`, "");
  let match;
  if ((match = path.match(/^collaborators\/(.+)\/permission$/))) {
    return { status: 200, body: { permission: state.permissions?.[match[1]] ?? "none" } };
  }
  if ((match = path.match(/^actions\/jobs\/(\d+)\/logs$/))) {
    return state.logs?.[match[1]] ? { status: 302, headers: { location: `/downloads/${match[1]}` } } : notFound;
  }
  if ((match = path.match(/^\/downloads\/(\d+)$/))) return { status: 200, body: state.logs[match[1]] };
  throw Error(`there is no route for ${request.method} ${url.pathname}`);
}

await serveDirectories("unix", handleRequest);
