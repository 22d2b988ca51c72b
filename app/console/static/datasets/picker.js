// Choosing the rows that a model is to work on: a new file, or a stored dataset.

import { get, getAll, path } from "../parts/api.js";
import { field, fill, h, link, select, slot } from "../parts/dom.js";
import { plural, time } from "../parts/format.js";
import { notices } from "../parts/notices.js";
import { labelOf, queryOptions } from "../parts/openapi.js";
import { dropZone, fileWarnings, upload } from "./uploading.js";

export const describeDataset = ({ name, n_rows, created_at }) =>
  `${name} · ${plural(n_rows, "row")} · ${time(created_at)}`;

/** `next(dataset)` gives what is shown below, once one is chosen. */
export async function datasetPicker(hint, next) {
  const stored = await getAll("datasets");
  const menu = select([["", "Choose one"], ...stored.map((each) => [each.id, describeDataset(each)])]);
  const uploads = h("div.slot");
  const [rest, load] = slot();
  menu.onchange = () => load(async () => menu.value && below(await get(path`datasets/${menu.value}`)));

  async function below(dataset) {
    const options = await queryOptions("/datasets");
    const mention = (name) =>
      Object.hasOwn(options, name)
        ? link(path`#/datasets/${dataset.id}?correct=${name}`, labelOf(options[name], name))
        : null;
    return [notices(fileWarnings(dataset), mention), next(dataset)];
  }

  function onStored(dataset) {
    fill(uploads);
    menu.add(new Option(describeDataset(dataset), dataset.id, false, true), 1);
    load(() => below(dataset));
  }

  const zone = dropZone(hint, ([file]) => fill(uploads, upload(file, {}, onStored)));
  return [h("div.picker", zone, field("Or use a stored dataset", menu)), uploads, rest];
}
