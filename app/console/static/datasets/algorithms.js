// The choice of an algorithm, and the fields for the chosen one's parameters.

import { fill, h } from "../parts/dom.js";
import { constants, learnerOf } from "../parts/openapi.js";
import { algorithmName } from "../parts/terms.js";

const ABOUT_AUTO = "Trains boosting and several forests, and blends those that do best.";

/**
 * A control for the option `algorithm`, which also has the box of `parameters`. `options` are the job's
 * schemas. Each parameter is added to `form`, with the control that `controlOf(name, schema)` gives.
 */
export function algorithmChoice(options, form, controlOf) {
  const parameters = h("div.stack");
  const radios = new Map();
  let shown = {};
  let chosen;

  function set(algorithm) {
    if (algorithm === chosen || !radios.has(algorithm)) return;
    chosen = algorithm;
    radios.get(algorithm).checked = true;
    for (const name of Object.keys(shown)) form.remove(name);
    shown = learnerOf(options, algorithm)?.properties ?? {};
    const fields = Object.entries(shown).map(([name, schema]) =>
      form.add(name, schema, controlOf(name, schema)),
    );
    const hint =
      algorithm === "auto"
        ? "Each candidate sets its own parameters."
        : "To search for the best number, give a list (4, 8, 16) or a range (4 to 16).";
    fill(parameters, h("p.muted", hint), fields);
  }

  function radio(algorithm) {
    const input = h("input", { type: "radio", name: "algorithm", onchange: () => set(algorithm) });
    const [firstSentence] = learnerOf(options, algorithm)?.description.split(/(?<=\.)\s/) ?? [ABOUT_AUTO];
    radios.set(algorithm, input);
    return h(
      "label.choice",
      { title: firstSentence },
      input,
      h("span", algorithmName(algorithm), h("small.muted", firstSentence)),
    );
  }

  const defaultFirst = new Set([options.algorithm.default, ...constants(options.algorithm)]);
  const element = h("fieldset", h("legend", "Algorithm"), [...defaultFirst].map(radio));
  return { element, parameters, get: () => chosen, set };
}
