// Starting a job from a form, and going to its page.

import { call, path } from "../parts/api.js";
import { announce, h, link } from "../parts/dom.js";

export async function startJob(url, json) {
  const startedFrom = location.hash;
  const job = await call("POST", url, { json });
  const address = path`#/jobs/${job.id}?follow=1`;
  if (location.hash === startedFrom) location.hash = address;
  else announce(h("p", link(address, "The job"), " has started."));
}
