// Calls to the server. Addresses are relative, so the console also works under a proxy's path prefix.

const KEY = "treeserve-key";
let pendingKey = null;

/** Status 0 means that no reply came. `field` names the option or column at fault. */
export class ApiError extends Error {
  constructor(status, detail, field) {
    super(detail);
    this.status = status;
    this.field = field;
  }

  /** Whether the same request may well work in a moment. */
  get isPassing() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

/** A template tag that keeps each value within its own segment or parameter. */
export function path(fixed, ...values) {
  const encode = (value) => encodeURIComponent(value).replaceAll("%3A", ":").replaceAll("%40", "@");
  return String.raw({ raw: fixed }, ...values.map(encode));
}

/** A query string, in which a list repeats its name. */
export function query(options) {
  const pairs = Object.entries(options).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, each]),
  );
  return new URLSearchParams(pairs).toString();
}

/** Resolves to whether a key was entered. Calls that are refused together share one dialog. */
export function askForKey(reason = "It is kept in this tab only, until the tab closes.") {
  pendingKey ??= new Promise((resolve) => {
    const dialog = document.getElementById("key-dialog");
    const input = document.getElementById("key");
    document.getElementById("key-reason").textContent = reason;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const saved = dialog.returnValue === "save";
      if (saved) sessionStorage.setItem(KEY, input.value.trim());
      input.value = "";
      pendingKey = null;
      resolve(saved);
    };
    dialog.showModal();
  });
  return pendingKey;
}

// Unlike fetch, XMLHttpRequest reports an upload's progress.
function sendOnce(method, url, { json, file, accept, onProgress }) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "blob";
    const key = sessionStorage.getItem(KEY);
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (accept) request.setRequestHeader("Accept", accept);
    if (json || file)
      request.setRequestHeader("Content-Type", json ? "application/json" : "application/octet-stream");
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new ApiError(0, "The server cannot be reached."));
    request.send(json ? JSON.stringify(json) : file);
  });
}

/** Resolves to the finished request, whose `response` is a Blob. */
export async function send(method, url, body = {}) {
  for (;;) {
    const request = await sendOnce(method, url, body);
    const { status, response } = request;
    if (status < 400) return request;
    if (status === 401) {
      const reason = sessionStorage.getItem(KEY) ? "The server did not accept that key." : undefined;
      if (await askForKey(reason)) continue;
    }
    const problem = response.type === "application/problem+json" && JSON.parse(await response.text());
    throw new ApiError(status, problem.detail ?? `The server answered with status ${status}.`, problem.field);
  }
}

export async function call(method, url, body) {
  const { response } = await send(method, url, body);
  return JSON.parse(await response.text());
}

export const get = (url) => call("GET", url);

/** Null for something that was deleted or never made, or that this key may not see. */
export async function getIfThere(url) {
  try {
    return await get(url);
  } catch (error) {
    if (error.status === 404 || error.status === 403) return null;
    throw error;
  }
}

/** Every item of a paged collection. */
export async function getAll(url, filters = {}) {
  const all = [];
  for (;;) {
    const { items, total } = await get(`${url}?${query({ ...filters, limit: 1000, offset: all.length })}`);
    all.push(...items);
    if (all.length >= total || !items.length) return all;
  }
}

export function save(blob, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// A plain link could not carry the key.
export async function download(url, name) {
  save((await send("GET", url)).response, name);
}
