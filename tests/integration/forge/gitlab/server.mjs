// A local GitLab with the project acme/web/shop and its fork me/shop, for `glab`.
//
// state.json has these keys, each of which is optional. Fields have their names in the REST API.
//   project             Fields of the project. `pipelines` lists those of other branches.
//   pullRequests        Fields of each merge request, and its `approved_by`, `reviewers` and `discussions`.
//                       Its `head_pipeline` has `jobs`.
//   issues              Fields of each issue.
//   accessLevels, logs  The access level of each user id, and the log of each job id.
import { VALID_TOKEN, readBranches, serveDirectories } from "../local_server/http.mjs";
import { executeRequest } from "./schema.mjs";

/**
 * @typedef {import("../local_server/http.mjs").Request} Request
 * @typedef {import("../local_server/http.mjs").Response} Response
 */

const PROJECT_ID = 1;
/** @type {Record<number, string>} */
const PROJECT_PATHS = { [PROJECT_ID]: "acme/web/shop", 2: "me/shop" };
const NOT_FOUND = { status: 404, body: { message: "404 Not found" } };

/**
 * Returns a function that builds the REST resource of a record.
 * @param {Request} request
 */
function createResourceBuilder({ directory }) {
  /** @type {Record<number, Record<string, string>>} */
  const branchesById = {};
  return (/** @type {any} */ record) => {
    const projectId = record.source_project_id;
    const sha =
      record.sha ??
      (branchesById[projectId] ??= readBranches(directory, PROJECT_PATHS[projectId]))[record.source_branch];
    return {
      web_url: `https://gitlab.test/${PROJECT_PATHS[PROJECT_ID]}/-/merge_requests/${record.iid}`,
      target_project_id: PROJECT_ID,
      draft: record.title.startsWith("Draft:"),
      has_conflicts: false,
      detailed_merge_status: "mergeable",
      merge_when_pipeline_succeeds: false,
      updated_at: "2026-01-01T00:00:00Z",
      user_notes_count: record.discussions?.length ?? 0,
      user: { can_merge: true },
      approved_by: [],
      reviewers: [],
      ...record,
      sha: record.isPreparing ? null : sha,
      head_pipeline: record.head_pipeline && { id: 7, project_id: projectId, sha, jobs: [], ...record.head_pipeline },
    };
  };
}

/** @param {any} resource */
function buildGraphqlNode(resource) {
  const pipeline = resource.head_pipeline;
  const buildJob = (/** @type {any} */ job) => {
    const id = `gid://gitlab/Ci::Build/${job.id}`;
    return { id, name: job.name, allowFailure: job.allow_failure ?? false, failureMessage: job.failure_reason };
  };
  const buildReviewer = (/** @type {any} */ { state }) => ({
    mergeRequestInteraction: { reviewState: state.toUpperCase() },
  });
  return {
    iid: String(resource.iid),
    webUrl: resource.web_url,
    state: resource.state,
    draft: resource.draft,
    sourceBranch: resource.source_branch,
    targetBranch: resource.target_branch,
    sourceProjectId: resource.source_project_id,
    targetProjectId: PROJECT_ID,
    diffHeadSha: resource.sha,
    detailedMergeStatus: resource.detailed_merge_status.toUpperCase(),
    conflicts: resource.has_conflicts,
    autoMergeEnabled: resource.merge_when_pipeline_succeeds,
    updatedAt: resource.updated_at,
    userNotesCount: resource.user_notes_count,
    hasCi: Boolean(pipeline),
    approved: !resource.approvals_left,
    approvedBy: { nodes: resource.approved_by },
    reviewers: { nodes: resource.reviewers.map(buildReviewer) },
    headPipeline:
      pipeline?.sha === resource.sha && pipeline
        ? {
            id: `gid://gitlab/Ci::Pipeline/${pipeline.id}`,
            sha: pipeline.sha,
            status: pipeline.status.toUpperCase(),
            project: { id: `gid://gitlab/Project/${pipeline.project_id}` },
            jobs: { nodes: pipeline.jobs.filter((/** @type {any} */ job) => job.status === "failed").map(buildJob) },
          }
        : null,
  };
}

/**
 * @param {Request} request
 * @returns {Response}
 */
function handleGraphqlRequest(request) {
  const { pullRequests = [], project = {} } = request.state;
  const rootValue = {
    project: {
      onlyAllowMergeIfPipelineSucceeds: project.only_allow_merge_if_pipeline_succeeds,
      pipelines: { nodes: project.pipelines ?? [] },
      repository: { blobs: { nodes: [] } },
      mergeRequests(/** @type {any} */ { iids, first }) {
        const records = pullRequests.filter((/** @type {any} */ record) => iids.includes(String(record.iid)));
        return { nodes: records.slice(0, first).map(createResourceBuilder(request)).map(buildGraphqlNode) };
      },
    },
  };
  const { cost, response } = executeRequest(request.body, rootValue);
  request.record.cost = cost;
  return { status: 200, body: response };
}

/**
 * @param {unknown[]} items
 * @param {URL} url
 * @returns {Response}
 */
function buildPage(items, url) {
  const page = Number(url.searchParams.get("page") ?? 1);
  const pageSize = Math.min(Number(url.searchParams.get("per_page") ?? 20), 100);
  const headers = { "x-next-page": page * pageSize < items.length ? String(page + 1) : "" };
  return { status: 200, headers, body: items.slice((page - 1) * pageSize, page * pageSize) };
}

/**
 * @param {Request} request
 * @param {any} record
 * @param {boolean} usesTrain
 * @returns {Response}
 */
function mergeRecord(request, record, usesTrain) {
  const { body, state } = request;
  const buildResource = createResourceBuilder(request);
  if (state.concurrentHead) record.sha = state.concurrentHead;
  const resource = buildResource(record);
  const isMergeable = resource.detailed_merge_status === "mergeable";
  if (!body.sha) throw Error("the request has no sha");
  if (!resource.user.can_merge) return { status: 401, body: { message: "401 Unauthorized" } };
  if (!isMergeable && !body.auto_merge) return { status: 405, body: { message: "405 Method Not Allowed" } };
  if (body.sha !== resource.sha) return { status: 409, body: { message: "SHA does not match HEAD of source branch" } };
  const changes =
    usesTrain || !isMergeable ? { merge_when_pipeline_succeeds: true } : { state: "merged", sha: body.sha };
  Object.assign(record, changes, { squash: body.squash ?? false, isOnTrain: usesTrain });
  return usesTrain ? { status: 201, body: [] } : { status: 200, body: buildResource(record) };
}

/**
 * Handles a request to the merge request `record`, or to its `subresource`.
 * @param {Request} request
 * @param {any} record
 * @param {string} subresource
 * @returns {Response | undefined}
 */
function handleMergeRequestRoute(request, record, subresource) {
  const getResource = () => createResourceBuilder(request)(record);
  switch (`${request.method} ${subresource}`) {
    case "PUT ":
      Object.assign(record, request.body);
      return { status: 200, body: getResource() };
    case "GET ":
      return { status: 200, body: getResource() };
    case "GET /approvals":
      return { status: 200, body: { approved: !record.approvals_left, approved_by: record.approved_by ?? [] } };
    case "GET /reviewers":
      return buildPage(record.reviewers ?? [], request.url);
    case "GET /discussions":
      return buildPage(record.discussions ?? [], request.url);
    case "PUT /merge":
      return mergeRecord(request, record, false);
  }
}

/**
 * @param {Request} request
 * @param {number} projectId
 * @param {string} path The path below the project.
 * @returns {Response | undefined}
 */
function handleProjectRoute(request, projectId, path) {
  const { url, state, body } = request;
  /** @type {any[]} */
  const records = state.pullRequests ?? [];
  const buildResource = createResourceBuilder(request);
  const route = `${request.method} ${path}`;
  const getParameter = (/** @type {string} */ name) => url.searchParams.get(name);
  let match;
  if (route === "GET ") return { status: 200, body: { id: projectId, merge_method: "merge", ...state.project } };
  if (route === "GET /pipelines") return buildPage(state.project?.pipelines ?? [], url);
  if (route === "GET /repository/files/.gitlab-ci.yml") return NOT_FOUND;
  if (route === "GET /issues") {
    const issues = (state.issues ?? [])
      .map((/** @type {any} */ issue) => ({
        state: "opened",
        labels: [],
        web_url: `https://gitlab.test/${issue.iid}`,
        ...issue,
      }))
      .filter((/** @type {any} */ issue) => issue.state === getParameter("state"))
      .filter((/** @type {any} */ issue) => !getParameter("labels") || issue.labels.includes(getParameter("labels")));
    return buildPage(issues, url);
  }
  if (route === "GET /merge_requests") {
    return buildPage(
      records.filter((record) => record.source_branch === getParameter("source_branch")).map(buildResource),
      url,
    );
  }
  if (route === "POST /merge_requests") {
    if ((body.target_project_id ?? projectId) !== PROJECT_ID) throw Error("the target project is the fork");
    const identity = { source_project_id: projectId, source_branch: body.source_branch, state: "opened" };
    if (records.some((record) => Object.entries(identity).every(([key, value]) => record[key] === value))) {
      return { status: 409, body: { message: ["Another open merge request already exists for this source branch"] } };
    }
    const record = { iid: records.length + 1, ...body, ...identity };
    state.pullRequests = [...records, record];
    return { status: 201, body: buildResource(record) };
  }
  if ((match = path.match(/^(\/merge_trains)?\/merge_requests\/(\d+)(.*)$/))) {
    const record = records[Number(match[2]) - 1];
    if (!record) return NOT_FOUND;
    return match[1] ? mergeRecord(request, record, true) : handleMergeRequestRoute(request, record, match[3]);
  }
  if (/^GET \/pipelines\/\d+\/jobs$/.test(route)) {
    return buildPage(
      records.flatMap((record) => record.head_pipeline?.jobs ?? []),
      url,
    );
  }
  if ((match = route.match(/^GET \/repository\/branches\/(.+)$/))) {
    const id = readBranches(request.directory, PROJECT_PATHS[projectId])[decodeURIComponent(match[1])];
    return { status: 200, body: { commit: { id } } };
  }
  if ((match = route.match(/^GET \/members\/all\/(\d+)$/))) {
    const level = state.accessLevels?.[match[1]];
    return level ? { status: 200, body: { access_level: level } } : NOT_FOUND;
  }
  if ((match = route.match(/^GET \/jobs\/(\d+)\/trace$/))) {
    return state.logs?.[match[1]] ? { status: 200, body: state.logs[match[1]] } : NOT_FOUND;
  }
}

/**
 * @param {Request} request
 * @returns {Response}
 */
function handleRequest(request) {
  if (request.token !== VALID_TOKEN) return { status: 401, body: { message: "401 Unauthorized" } };
  if (request.url.pathname === "/api/graphql") return handleGraphqlRequest(request);
  const [, project = "", path = ""] = request.url.pathname.match(/^\/api\/v4\/projects\/([^/]+)(.*)$/) ?? [];
  const entry = Object.entries(PROJECT_PATHS).find((entry) => entry.includes(decodeURIComponent(project)));
  const response = entry && handleProjectRoute(request, Number(entry[0]), path);
  if (!response) throw Error(`there is no route for ${request.method} ${request.url.pathname}`);
  return response;
}

await serveDirectories("tcp", handleRequest);
