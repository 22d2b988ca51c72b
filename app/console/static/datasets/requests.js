// Between the training form's flat values and the body of POST /jobs.

import { path, send } from "../parts/api.js";
import { asRange } from "../parts/controls.js";

/** Whatever is not one of the job's `options` is a parameter. Any with a list or a range makes a search. */
export function toRequest(values, dataset, options) {
  const pick = (test) => Object.fromEntries(Object.entries(values).filter(([name]) => test(name)));
  const { algorithm, features, ...request } = pick((name) => name in options);
  const params = pick((name) => !(name in options));
  const roles = Object.values(pick((name) => ["target", "weight_column", "group_column"].includes(name)));
  Object.assign(request, {
    dataset_id: dataset.id,
    features: features?.filter((name) => !roles.includes(name)),
  });
  const isSearch = Object.values(params).some((value) => Array.isArray(value) || asRange(value));
  if (!isSearch) return { ...request, algorithm, params };
  const tried = Object.entries(params).map(([name, value]) => [name, asRange(value) ?? [value].flat()]);
  return { ...request, search: { space: [{ algorithm, params: Object.fromEntries(tried) }] } };
}

/** The values that a region of a search tries for each parameter, as they are typed in the form. */
export function triedValues({ params }) {
  function typed(tried) {
    if (Array.isArray(tried)) return tried.length === 1 ? tried[0] : tried;
    return tried?.low == null ? tried : `${tried.low} to ${tried.high}`;
  }
  return Object.fromEntries(Object.entries(params).map(([name, tried]) => [name, typed(tried)]));
}

export function fromRequest({ params, search, features, exclude = [], ...request }, dataset) {
  const byDefault = dataset.columns.filter((column) => !column.left_out).map((column) => column.name);
  const values = {
    ...request,
    ...params,
    features: (features ?? byDefault).filter((name) => !exclude.includes(name)),
  };
  if (!search) return values;
  const [region] = search.space;
  return { ...values, algorithm: region.algorithm, ...triedValues(region) };
}

/** JavaScript has one kind of number, but to a parameter 1 is a count and 1.0 a share. So 1.0 is kept as text. */
export const parseSettings = (json) =>
  JSON.parse(json, (_, value, context) => (context?.source === "1.0" ? "1.0" : value));

/** The request that trained a model, without what concerned that one job alone. */
export async function settingsOf(ref) {
  const { response } = await send("GET", path`models/${ref}`);
  const { settings, name, target, algorithm, params } = parseSettings(await response.text());
  return { target, algorithm, params, ...settings, model: name, promote: false, force: false };
}
