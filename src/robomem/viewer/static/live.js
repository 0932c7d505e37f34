// Polls the memory's change counter, so that the page updates when any process writes.

import { get } from "./api.js";

const POLL_INTERVAL_MS = 1000;
/** To spare the robot's CPU, the next poll waits this many times as long as an update took. */
const IDLE_FACTOR = 5;

export const live = { state: null, error: null };
const listeners = { poll: [], change: [], erasure: [] };
let [sent, received] = [0, 0];

/** Subscribes to "poll" (every poll), "change" (records changed) or "erasure" (fired first). */
export function on(event, listener) {
  listeners[event].push(listener);
}

const emit = (event) => Promise.all(listeners[event].map((listener) => listener()));

export async function poll() {
  const serial = ++sent;
  const found = await get("state").then(
    (state) => ({ state, error: null }),
    (error) => ({ error }),
  );
  if (serial < received) return; // The reply to a newer poll has already arrived.
  received = serial;
  const before = live.state;
  Object.assign(live, found);
  if (before && live.state.erasures !== before.erasures) await emit("erasure");
  await emit("poll");
  if (before && live.state.sequence !== before.sequence) await emit("change");
}

export function follow() {
  const again = async () => {
    const started = performance.now();
    try {
      if (!document.hidden) await poll();
    } finally {
      setTimeout(again, Math.max(POLL_INTERVAL_MS, IDLE_FACTOR * (performance.now() - started)));
    }
  };
  setTimeout(again, POLL_INTERVAL_MS);
  document.addEventListener("visibilitychange", () => document.hidden || poll());
}
