// Keeping a part of the page up to date.

import { failure, fill, h } from "./dom.js";

const RETRY_MS = 1000;

/**
 * Calls `update` every `pause` milliseconds, until it resolves to true or the page is left. The element that
 * this returns must be put on the page: it says when the server is away, and its removal ends the polling.
 */
export function polling(pause, update) {
  const state = h("div.slot");
  async function step() {
    if (!state.isConnected) return;
    try {
      const isDone = await update();
      fill(state);
      if (!isDone) setTimeout(step, pause);
    } catch (error) {
      fill(state, error.isPassing ? h("p.notice", `${error.message} Trying again…`) : failure(error));
      if (error.isPassing) setTimeout(step, RETRY_MS);
    }
  }
  setTimeout(step, pause);
  return state;
}
