// Moving and removing aliases, each after asking.

import { path, send } from "../parts/api.js";
import { confirmed, field, h, refresh } from "../parts/dom.js";

/** Resolves to whether the alias moved. A move that would break callers is made only if the user insists. */
async function moveAlias({ name, version }, alias) {
  const move = (force) => send("PUT", path`models/${name}/aliases/${alias}`, { json: { version, force } });
  try {
    await move(false);
  } catch (error) {
    if (error.field !== "force") throw error;
    // The server's last sentence says how a program would insist.
    const reason = error.message.replace(/[^.]*\bforce\b[^.]*\.$/, "");
    if (!(await confirmed({ title: "This would break callers", verb: "Move it anyway" }, h("p", reason))))
      return false;
    await move(true);
  }
  return true;
}

export async function promote({ name, version }) {
  const question = { title: `Promote version ${version}?`, verb: "Promote it", kind: "primary" };
  if (
    !(await confirmed(
      question,
      h(
        "p",
        `Every call to ${name} will be answered by it. To roll back, promote the earlier version again.`,
      ),
    ))
  )
    return;
  if (await moveAlias({ name, version }, "default")) refresh();
}

export async function addAlias(version) {
  const alias = h("input", { required: true, value: "staging" });
  const note = h(
    "p.muted",
    `Callers reach it as ${version.name}@ALIAS. An alias that another version has is moved here.`,
  );
  const question = {
    title: `An alias for version ${version.version}`,
    verb: "Set the alias",
    kind: "primary",
  };
  if (
    (await confirmed(question, field("Alias", alias), note)) &&
    (await moveAlias(version, alias.value.trim()))
  )
    refresh();
}

export async function removeAlias({ name }, alias) {
  const question = { title: `Remove the alias ${alias}?`, verb: "Remove it" };
  if (!(await confirmed(question, h("p", `Calls to ${name}@${alias} will be refused.`)))) return;
  await send("DELETE", path`models/${name}/aliases/${alias}`);
  refresh();
}
