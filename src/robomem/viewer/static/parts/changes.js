// Sends a correction, waits until the page shows it, and says what it did.

import { post } from "../api.js";
import { poll } from "../live.js";
import { clearToasts, toast } from "./toast.js";

const underWay = new Set();

/** Returns the reply, or throws if the correction fails. A dialog then shows the reason. */
export async function change(name, body, done, undo) {
  clearToasts(); // Or Undo, pressed at once, would take back the correction before this one.
  const reply = await post(name, body);
  await poll();
  toast(done, { undo });
  return reply;
}

/** Sends a correction that has no dialog. Repeated clicks are ignored until it is done. */
export function atOnce(name, body, done, undo) {
  return working(JSON.stringify([name, body]), () => change(name, body, done, undo));
}

/** Runs `work` unless the same `key` is under way, and shows its failure in a toast. */
export async function working(key, work) {
  if (underWay.has(key)) return undefined;
  underWay.add(key);
  document.body.classList.add("working");
  const reply = await work().catch((error) => toast(error.message, { isFailure: true }));
  underWay.delete(key);
  document.body.classList.toggle("working", underWay.size > 0);
  return reply;
}
