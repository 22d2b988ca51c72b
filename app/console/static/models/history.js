// What has happened to a model's versions and aliases, and by which key.

import { path } from "../parts/api.js";
import { badge, card, h } from "../parts/dom.js";
import { time } from "../parts/format.js";
import { collection } from "../parts/tables.js";

const byKey = ({ key }) => key && h("span.muted", ` by the key ${key}`);
const COLUMNS = [
  [
    "What",
    (event) => [sentence(event), byKey(event), " ", event.forced && badge("forced", "failed")],
    "name",
  ],
  ["When", (event) => time(event.at), "number.wrapping"],
];

export async function historyCard({ name }) {
  const [list] = await collection(path`models/${name}/history`, COLUMNS, "Nothing has been recorded yet.");
  return card("History", "Every version added or deleted and every alias moved, newest first.", list);
}

function sentence({ action, alias, version, previous_version }) {
  if (action === "version_added") return `Version ${version} was added`;
  if (action === "version_deleted") return `Version ${version} was deleted`;
  if (action === "alias_deleted") return `The alias ${alias} was removed from version ${previous_version}`;
  const from = previous_version ? ` from version ${previous_version}` : "";
  return `The alias ${alias} moved${from} to version ${version}`;
}
