// The server's own description of its options, from which the console's forms are made.

import { get } from "./api.js";
import { words } from "./format.js";

let description = null;

/** A copy of a schema with what its references point to in their place. A recursive one is left open. */
function resolved(schema, seen = []) {
  if (Array.isArray(schema)) return schema.map((each) => resolved(each, seen));
  if (schema?.constructor !== Object) return schema;
  const { $ref, ...own } = schema;
  if (!$ref)
    return Object.fromEntries(Object.entries(own).map(([key, value]) => [key, resolved(value, seen)]));
  if (seen.includes($ref)) return own;
  return resolved({ ...description.components.schemas[$ref.split("/").at(-1)], ...own }, [...seen, $ref]);
}

async function posting(route) {
  description ??= await get("openapi.json");
  return description.paths[route].post;
}

/** The schema of each field of a POST route's JSON body, by name. */
export async function bodyOptions(route) {
  const { requestBody } = await posting(route);
  return resolved(requestBody.content["application/json"].schema).properties;
}

/** The schema of each query parameter of a POST route, by name. */
export async function queryOptions(route) {
  const { parameters } = await posting(route);
  return Object.fromEntries(
    parameters.filter((each) => each.in === "query").map(({ name, schema }) => [name, resolved(schema)]),
  );
}

/** The forms that a value may take, other than null. */
export function alternatives(schema) {
  const listed = schema.anyOf ?? schema.oneOf;
  if (listed) return listed.flatMap(alternatives);
  return schema.type === "null" ? [] : [schema];
}

/** The fixed values among a schema's alternatives. */
export const constants = (schema) => alternatives(schema).flatMap((each) => each.enum ?? each.const ?? []);

/** A schema's title as a label: "Max Depth" reads "Max depth". */
export function labelOf({ title }, name) {
  return (
    title?.replace(/ Id$/, "").replace(/ [A-Z](?=[a-z])/g, (start) => start.toLowerCase()) ?? words(name)
  );
}

/** Whether null is a choice of its own, as for a limit that has a default but can be lifted. */
export const offersNone = (schema) =>
  typeof schema.default === "number" && schema.anyOf?.some(({ type }) => type === "null");

/** A schema's description, with the API's null and its fixed values put as the form shows them. */
export function helpOf(schema) {
  if (offersNone(schema)) return schema.description?.replace(/\bnull\b/gi, "None");
  return schema.description
    ?.replace(/[;,] false for none/, "")
    .replace("With null", "If empty")
    .replace("null for", "by default")
    .replace("null rises", "by default it rises")
    .replace(/\bnull\b/gi, "empty")
    .replace(/\w+_\w+/g, (name) => (constants(schema).includes(name) ? name.replaceAll("_", " ") : name));
}

/** The schema of an algorithm's parameters, among a job's `options`. That of random_forest is titled RandomForest. */
export const learnerOf = (options, algorithm) =>
  alternatives(options.params).find(({ title }) => title?.toLowerCase() === algorithm.replaceAll("_", ""));

/**
 * Resolves to a function that gives the label of a training option or parameter, if there is one of that name.
 * Given an algorithm too, it prefers that algorithm's label.
 */
export async function trainingLabels() {
  const options = await bodyOptions("/jobs");
  // The form has no field for `features`: the table of columns stands for it.
  const all = [
    { ...options, features: { title: "Columns" } },
    ...alternatives(options.params).map((learner) => learner.properties),
  ];
  return (name, algorithm) => {
    const preferred = algorithm && learnerOf(options, algorithm)?.properties;
    const owner = [preferred, ...all].find((schemas) => schemas && Object.hasOwn(schemas, name));
    return owner && labelOf(owner[name], name);
  };
}
