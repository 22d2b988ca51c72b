// Reading a dataset's file again with other options. The new reading takes the place of the old one.

import { getAll, path, send } from "../parts/api.js";
import { announce, button, card, confirmed, h } from "../parts/dom.js";
import { forget, readingForm, sentFile, sentOptions, store } from "./uploading.js";

export async function correctionCard(dataset) {
  const [form, fields] = await readingForm(sentOptions(dataset));
  const chooser = h("input", { type: "file" });
  const needsFile =
    !sentFile(dataset) &&
    h(
      "label.field",
      h("span", "The file"),
      chooser,
      h("small.muted", `The server keeps the table, not its file. Choose ${dataset.name} again.`),
    );

  async function readAgain(options) {
    const file = sentFile(dataset) ?? chooser.files[0];
    if (!file) throw new Error(`Choose the file ${dataset.name} first.`);
    if (needsFile && file.name !== dataset.name) {
      const question = { title: `Replace ${dataset.name} with ${file.name}?`, verb: "Replace it" };
      if (!(await confirmed(question, h("p", "The file has another name than this dataset.")))) return;
    }
    const corrected = await replace(dataset, file, options);
    if (element.isConnected) location.replace(path`#/datasets/${corrected.id}`);
  }

  const close = button("Cancel", () => (element.hidden = true));
  const element = card(
    "Correct the reading",
    "Each option replaces a guess. A column's type can also be chosen in the table below.",
    form.build([fields, needsFile], "Read again", readAgain, close),
  );
  element.hidden = true;

  function setType(name, type) {
    const others = (form.get("types") ?? []).filter((each) => each.slice(0, each.lastIndexOf(":")) !== name);
    form.set({ types: [...others, `${name}:${type}`] });
  }

  const open = () => (element.hidden = false);
  function submit() {
    open();
    element.scrollIntoView({ block: "nearest" });
    form.element.requestSubmit();
  }
  return { element, mention: form.mention, reveal: (name) => form.reveal(name), setType, open, submit };
}

/** A reading that a model or a job relies on is kept, and the new one is named to tell them apart. */
async function replace(dataset, file, options) {
  const [models, jobs] = await Promise.all([
    getAll(path`datasets/${dataset.id}/models`),
    getAll("jobs", { dataset_id: dataset.id }),
  ]);
  const isInUse = models.length > 0 || jobs.some((job) => !job.finished_at);
  const corrected = await store(file, {
    ...options,
    name: isInUse ? `${dataset.name} (corrected)` : dataset.name,
  });
  if (isInUse) {
    announce(h("p", `The earlier reading stays as ${dataset.name}, because a model or a job relies on it.`));
  } else {
    await send("DELETE", path`datasets/${dataset.id}`);
    forget(dataset);
  }
  return corrected;
}
