// Executes queries on GitHub's published schema, with its limits on connections and its formula for their cost.
import fs from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url); // unlike `import`, it searches NODE_PATH
/** @type {typeof import("graphql")} */
const graphql = require("graphql");
const schemaPath = `${process.env.NODE_PATH}/@octokit/graphql-schema/schema.graphql`;
const schema = graphql.buildSchema(fs.readFileSync(schemaPath, "utf8"), { assumeValid: true, assumeValidSDL: true });

const MAX_PAGE_SIZE = 100;
const MAX_NODE_COUNT = 500_000;
const REQUESTS_PER_POINT = 100;

/** An error that GitHub returns beside the data. */
export class GitHubError extends Error {
  /**
   * @param {string} type
   * @param {string} message
   */
  constructor(type, message) {
    super(message);
    this.type = type;
  }
}

/** @param {import("graphql").GraphQLType} type */
function isConnectionType(type) {
  return graphql.getNamedType(type).name.endsWith("Connection");
}

/**
 * Computes the points of `document`: the requests that its connections need if every page is full, divided by 100.
 * https://docs.github.com/graphql/overview/rate-limits-and-query-limits-for-the-graphql-api
 * @param {import("graphql").DocumentNode} document
 */
function computeCost(document) {
  let requestCount = 0;
  let nodeCount = 0;
  /**
   * @param {any} selectionSet
   * @param {any} parentType
   * @param {number} parentCount
   */
  function visitSelections(selectionSet, parentType, parentCount) {
    for (const selection of selectionSet?.selections ?? []) {
      if (selection.kind !== "Field") {
        const isDefinition = (/** @type {any} */ definition) => definition.name?.value === selection.name.value;
        const fragment = selection.kind === "FragmentSpread" ? document.definitions.find(isDefinition) : selection;
        visitSelections(fragment.selectionSet, schema.getType(fragment.typeCondition.name.value), parentCount);
      } else if (selection.selectionSet) {
        const { type } = parentType.getFields()[selection.name.value];
        let count = parentCount;
        if (isConnectionType(type)) {
          const limit = selection.arguments?.find((/** @type {any} */ { name }) => /^(first|last)$/.test(name.value));
          const pageSize = Number(limit?.value.value);
          if (!(pageSize >= 1 && pageSize <= MAX_PAGE_SIZE))
            throw Error(`${selection.name.value} has no valid page size`);
          count *= pageSize;
          requestCount += parentCount;
          nodeCount += count;
        }
        visitSelections(selection.selectionSet, graphql.getNamedType(type), count);
      }
    }
  }
  const operation = graphql.getOperationAST(document);
  visitSelections(operation?.selectionSet, operation && schema.getRootType(operation.operation), 1);
  if (nodeCount > MAX_NODE_COUNT) throw Error(`the query requests ${nodeCount} nodes`);
  return Math.max(1, Math.round(requestCount / REQUESTS_PER_POINT));
}

/**
 * Resolves a field. An array becomes one page of a connection, and `{ error: TYPE }` becomes an error.
 * @type {import("graphql").GraphQLFieldResolver<any, any>}
 */
function resolveField(source, args, context, info) {
  /** @type {any} */
  const value = graphql.defaultFieldResolver(source, args, context, info);
  if (value?.error) throw new GitHubError(value.error, `${info.fieldName} is not accessible`);
  if (!isConnectionType(info.returnType)) return value;
  const nodes = value ?? [];
  const start = args.last ? Math.max(0, nodes.length - args.last) : Number(args.after ?? 0);
  const end = start + (args.first ?? args.last);
  return { nodes: nodes.slice(start, end), pageInfo: { hasNextPage: end < nodes.length, endCursor: String(end) } };
}

/**
 * Executes a request on `rootValue`, and returns its cost and the response. It throws if the request is invalid.
 * @param {{ query: string, variables: any }} request
 * @param {unknown} rootValue
 */
export function executeRequest({ query, variables }, rootValue) {
  const document = graphql.parse(query);
  const [validationError] = graphql.validate(schema, document);
  if (validationError) throw validationError;
  const cost = computeCost(document);
  const result = graphql.executeSync({
    schema,
    document,
    rootValue,
    variableValues: variables,
    fieldResolver: resolveField,
  });
  const errors = result.errors?.map((error) => {
    if (!(error.originalError instanceof GitHubError)) throw error;
    return { type: error.originalError.type, path: error.path, message: error.message };
  });
  return { cost, response: { data: result.data, errors } };
}
