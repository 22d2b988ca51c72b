// The name that a new model is to have.

import { path } from "../parts/api.js";
import { h, link } from "../parts/dom.js";

const LONGEST_NAME = 64;

export function suggestedName(dataset, target) {
  const stem = dataset.name.replace(/\.\w+( \(corrected\))*$/, "");
  const unaccented = `${stem} ${target}`.normalize("NFKD").replace(/\p{M}/gu, "");
  const pieces = unaccented.toLowerCase().match(/[a-z0-9]+/g) ?? ["model"];
  return pieces.join("-").slice(0, LONGEST_NAME);
}

/** Says what training under the name of an existing model will do. */
export function existingModelNotice({ name, target, aliases }, dataset, isPromoted) {
  return h(
    "p.notice",
    `This adds a version to the existing model ${name}, which predicts ${target}. `,
    isPromoted
      ? "It will answer at once. "
      : aliases.default && `Version ${aliases.default} answers until you promote the new one. `,
    link(path`#/datasets/${dataset.id}?like=${name}`, "Use its settings"),
  );
}
