// Sending files to the server, and the options that say how to read them.

import { call, path, query } from "../parts/api.js";
import { controlFor } from "../parts/controls.js";
import { announce, failure, fill, h, link } from "../parts/dom.js";
import { OptionsForm } from "../parts/form.js";
import { withMentions } from "../parts/notices.js";
import { queryOptions } from "../parts/openapi.js";

// The server keeps a typed table, not the file. To read a file again, the console keeps what it sent.
const sentFiles = new Map();
export const sentFile = (dataset) => sentFiles.get(dataset.id);
export const sentOptions = (dataset) => JSON.parse(localStorage.getItem(`reading ${dataset.id}`)) ?? {};

export function forget(dataset) {
  sentFiles.delete(dataset.id);
  localStorage.removeItem(`reading ${dataset.id}`);
}

export async function store(file, options, onProgress) {
  const dataset = await call("POST", `datasets?${query({ name: file.name, ...options })}`, {
    file,
    onProgress,
  });
  sentFiles.set(dataset.id, file);
  if (Object.keys(options).length) localStorage.setItem(`reading ${dataset.id}`, JSON.stringify(options));
  return dataset;
}

/** The warnings that are about the file as a whole. The others stand beside their columns. */
export function fileWarnings({ warnings, columns }) {
  const ofColumns = new Set(columns.flatMap((column) => column.warnings));
  return warnings.filter((text) => !ofColumns.has(text) && !text.endsWith("beside their columns."));
}

/** A form with every option of an upload, and its fields, which the caller lays out. */
export async function readingForm(values = {}) {
  const form = new OptionsForm();
  const fields = Object.entries(await queryOptions("/datasets"))
    .filter(([name]) => name !== "name")
    .map(([name, schema]) => form.add(name, schema, controlFor(schema, { unset: "Guessed" })));
  form.set(values);
  return [form, h("div.fields.wide", fields)];
}

export function dropZone(hint, onFiles, { multiple = false } = {}) {
  const input = h("input.unseen", { type: "file", multiple });
  input.onchange = () => {
    if (input.files.length) onFiles([...input.files]);
    input.value = ""; // so that the same file can be chosen again
  };
  const zone = h("label.drop", input, h("strong", "Drop a file here, or choose one"), h("span.muted", hint));
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = ({ dataTransfer: { files } }) => {
    zone.classList.remove("over");
    if (files.length) onFiles([...files]);
  };
  return zone;
}

/**
 * Uploads a file, and returns a box with its progress and outcome. A refused file can be sent again from there
 * with other options. If the page is left meanwhile, the outcome is announced, and `onStored` is not called.
 */
export function upload(file, firstOptions, onStored) {
  const box = h("div.stack.upload");

  async function attempt(options) {
    const bar = h("progress", { value: 0, ariaLabel: "Upload" });
    const onProgress = (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value"));
    fill(box, h("p.muted", `Reading ${file.name}…`), bar);
    try {
      const dataset = await store(file, options, onProgress);
      fill(box, h("p", link(path`#/datasets/${dataset.id}`, dataset.name), " is stored."));
      if (box.closest("main")) return onStored(dataset);
    } catch (error) {
      fill(
        box,
        h("strong", `${file.name} was not stored`),
        await refusal(error, options).catch(() => failure(error)),
      );
    }
    if (!box.isConnected) announce(box);
  }

  async function refusal(error, options) {
    const [form, fields] = await readingForm(options);
    return [
      failure({ message: withMentions(error.message, form.mention) }),
      form.build(h("details", h("summary", "Reading options"), fields), "Read again", attempt),
    ];
  }

  attempt(firstOptions);
  return box;
}
