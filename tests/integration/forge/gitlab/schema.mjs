// Executes queries on the part of GitLab's GraphQL schema that inspan uses. GitLab publishes no package with its
// schema, so this one is written from the GraphQL reference and from `app/graphql/types` in GitLab's source.
import { createRequire } from "node:module";

/** @type {typeof import("graphql")} */
const graphql = createRequire(import.meta.url)("graphql"); // unlike `import`, it searches NODE_PATH

const CONNECTION_TYPES = ["Pipeline", "MergeRequest", "Blob", "User", "Job"];
const schema = graphql.buildSchema(`
  type Query { project(fullPath: ID!): Project }
  type Project {
    id: ID!
    onlyAllowMergeIfPipelineSucceeds: Boolean
    pipelines(first: Int): PipelineConnection
    repository: Repository
    mergeRequests(iids: [String!], first: Int): MergeRequestConnection
  }
  type Repository { blobs(paths: [String!]!): BlobConnection }
  type Blob { path: String! }
  type MergeRequest {
    iid: String! webUrl: String state: String! draft: Boolean! sourceBranch: String! targetBranch: String!
    sourceProjectId: Int targetProjectId: Int! diffHeadSha: String detailedMergeStatus: String conflicts: Boolean!
    autoMergeEnabled: Boolean! updatedAt: String! userNotesCount: Int hasCi: Boolean! approved: Boolean!
    approvedBy: UserConnection reviewers: UserConnection headPipeline: Pipeline
  }
  type User { id: ID! mergeRequestInteraction: Interaction }
  type Interaction { reviewState: String }
  type Pipeline {
    id: ID! sha: String ref: String status: String! project: Project
    jobs(statuses: [JobStatus!], retried: Boolean, first: Int): JobConnection
  }
  enum JobStatus { FAILED SUCCESS }
  type Job { id: ID name: String allowFailure: Boolean! failureMessage: String }
  ${CONNECTION_TYPES.map((name) => `type ${name}Connection { nodes: [${name}] }`).join("\n")}
`);

const MAX_COMPLEXITY = 250;
const MAX_PAGE_SIZE = 100;
/** @type {Record<string, number>} The fields whose own complexity is not 1. */
const FIELD_COMPLEXITIES = {
  diffHeadSha: 2,
  detailedMergeStatus: 2,
  approved: 2,
  reviewers: 5,
  mergeRequests: 2,
  blobs: 2,
};
/** @type {Record<string, number>} The share of its complexity that a connection adds for each node. */
const NODE_MULTIPLIERS = { mergeRequests: 0.05, pipelines: 0.01, jobs: 0.01, blobs: 0.01 };

/**
 * Computes the complexity as GitLab's `BaseField` and `BaseResolver` do.
 * @param {any} selectionSet
 * @param {any} variables
 * @returns {number}
 */
function computeComplexity(selectionSet, variables) {
  let total = 0;
  for (const field of selectionSet?.selections ?? []) {
    const first = field.arguments?.find((/** @type {any} */ { name }) => name.value === "first");
    const pageSize = first ? Number(graphql.valueFromASTUntyped(first.value, variables)) : MAX_PAGE_SIZE;
    const complexity = (FIELD_COMPLEXITIES[field.name.value] ?? 1) + computeComplexity(field.selectionSet, variables);
    total += Math.floor(complexity * (1 + pageSize * (NODE_MULTIPLIERS[field.name.value] ?? 0)));
  }
  return total;
}

/**
 * Executes a request on `rootValue`, and returns its complexity and the response. It throws if the request is invalid.
 * @param {{ query: string, variables: any }} request
 * @param {unknown} rootValue
 */
export function executeRequest({ query, variables }, rootValue) {
  const cost = computeComplexity(graphql.getOperationAST(graphql.parse(query))?.selectionSet, variables);
  if (cost > MAX_COMPLEXITY) throw Error(`the query has the complexity ${cost}`);
  const response = graphql.graphqlSync({ schema, source: query, rootValue, variableValues: variables });
  if (response.errors) throw response.errors[0];
  return { cost, response };
}
