// The policies that the server allows, and requests for their decisions.

import { fetchJson, retryWhileOffline } from "./api.js";
import { $, html } from "./dom.js";

export const DEFAULT_POLICY = "champion";
const SLOW_SEARCH_MS = 4000;
let policies;

/** Fill the element `select` and select `spec`. Returns that policy, or undefined if unknown. */
export async function selectPolicy(select, spec, signal) {
  policies ??= await retryWhileOffline(() => fetchJson("policies", null, signal));
  signal.throwIfAborted();
  if (!select.length) {
    select.append(...policies.map(({ spec, label }) => html("option", { value: spec }, label)));
  }
  select.value = spec;
  return policies.find((policy) => policy.spec === spec);
}

/** Request a policy's decision, showing a note about compilation if it takes long. */
export const fetchDecision = (position, policy, signal) =>
  retryWhileOffline(async () => {
    const timer = setTimeout(() => ($("slow").hidden = false), SLOW_SEARCH_MS);
    try {
      return await fetchJson("analysis", { position, policy }, signal);
    } finally {
      clearTimeout(timer);
      $("slow").hidden = true;
    }
  });
