// Leading from a warning about a model or its job to the training option that it names.

import { path, query } from "../parts/api.js";
import { link } from "../parts/dom.js";

/** For `notices`. `label` is from `trainingLabels`. The form is filled in as it was for the model `ref`, if any. */
export function trainingMention(label, datasetId, ref) {
  return (name) => {
    if (name === "like" && ref) return link(path`#/models/${ref.split(":")[0]}/retrain`, "like");
    if (!datasetId || !label(name)) return null;
    return link(`${path`#/datasets/${datasetId}`}?${query({ like: ref, show: name })}`, label(name));
  };
}
