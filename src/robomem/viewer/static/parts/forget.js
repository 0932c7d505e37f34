// The dialogs that show what forgetting would erase, scrub and leave in doubt, and then do it.

import { post } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { poll } from "../live.js";
import { currentRoute, go, replaceRoute } from "../route.js";
import { sectionOf } from "../sections.js";
import { openDialog } from "./dialog.js";
import { chip, entityOption } from "./entity.js";
import { toast } from "./toast.js";

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
const quoted = ({ speaker, text, type }) => [speaker, text ?? type].filter(Boolean).join(": ");
const called = (entity) => entity.name ?? `An unnamed ${entity.kind}`;

export function askToForget(card) {
  // `doubts` keeps the first `in_doubt` list, since ticked records drop out of later previews.
  let [plan, doubts, also, failure, isCurrent] = [null, [], [], null, false];

  async function preview(chosen) {
    [also, isCurrent] = [chosen, false];
    redraw();
    const reply = await post("forget-preview", { id: card.id, also }).catch((error) => error);
    if (chosen !== also) return;
    failure = reply.message;
    if (!failure) [plan, isCurrent] = [reply, true];
    if (!failure && !also.length) doubts = reply.in_doubt;
    redraw();
  }

  function doubt(record) {
    const onchange = ({ target }) =>
      preview(target.checked ? [...also, record.id] : also.filter((id) => id !== record.id));
    return h(
      "label",
      h("input", { type: "checkbox", onchange }),
      h("span", quoted(record), h("small.muted", record.reason)),
    );
  }

  async function run() {
    try {
      await forget(card, { also, plan_id: plan.plan_id });
    } catch (error) {
      preview([...also]);
      throw error;
    }
  }

  const redraw = openDialog({
    title: `Forget ${card.title}?`,
    body: () => [
      h("div.option", entityOption(card)),
      warning(failure, plan && effects(plan, doubts, doubt)),
    ],
    confirm: { label: "Forget for good", isDestructive: true, isReady: () => isCurrent, run },
  });
  preview([]);
}

/** Erases one utterance or note, with all that was learnt from it. */
export async function askToErase({ id, type, text, time }) {
  let reply = {};

  async function run() {
    const { erased } = await post("erase", { id, confirmed: true });
    // A timeline that marks the sentence has lost its moment, so it goes on from that time.
    if (currentRoute().values.mark === id) replaceRoute("timeline", { until: time });
    await poll(); // Polling after an erasure clears all toasts, so the new one comes after it.
    toast(`Erased, with ${counted(total(erased) - 1, "other record")}.`);
  }

  const redraw = openDialog({
    title: `Erase this ${type}?`,
    body: () => [
      h("q", { dir: "auto" }, text),
      warning(reply.message, reply.erased && effects(reply)),
    ],
    confirm: {
      label: "Erase for good",
      isDestructive: true,
      isReady: () => "erased" in reply,
      run,
    },
  });
  reply = await post("erase-preview", { id }).catch((error) => error);
  redraw();
}

function warning(failure, plan) {
  return [
    failure && h("p.failure", { role: "alert" }, failure),
    plan || (!failure && h("p.muted", "Finding what would go…")),
    h("p", h("strong", "This cannot be undone.")),
  ];
}

function effects(plan, doubts = [], doubt = null) {
  const facts = new Set(plan.facts_about_others.map(({ id }) => id));
  const words = plan.erased_records.filter(({ id }) => !facts.has(id));
  const kinds = Object.entries(plan.erased).map(([type, count]) => `${type} ${number(count)}`);
  return [
    h(
      "p",
      `${counted(total(plan.erased), "record")} will be erased (${kinds.join(", ")}): `,
      "here, and in Neo4j and on other robots if there are any.",
    ),
    h(
      "div.erasure",
      list("In doubt, and kept unless you tick it", doubts, doubt),
      list("Erased with them", plan.erased_entities, called),
      list("Facts about others that will be erased", plan.facts_about_others, quoted),
      list("Kept, as changed here", plan.scrubbed, quoted),
      list("Words that will be erased", words, quoted),
      list("May be the same person, and kept", plan.maybe_them ?? [], called),
    ),
  ];
}

function list(title, items, describe) {
  if (!items.length) return null;
  return h(
    "details",
    { key: title, open: items.length <= 20 },
    h("summary", `${title} (${number(items.length)})`),
    h(
      "ul",
      items.map((item) => h("li", { key: item.id }, describe(item))),
    ),
  );
}

async function forget(card, choices) {
  const body = { id: card.id, confirmed: true, ...choices };
  const { erased, maybe_them: others } = await post("forget", body);
  go(sectionOf(card.kind).name);
  await poll(); // Polling after an erasure clears all toasts, so the new one comes after it.
  toast(`Forgotten. ${counted(total(erased), "record")} erased.`);
  if (others.length) warnOf(others);
}

function warnOf(others) {
  const link = (other, index) =>
    chip({ ...other, title: other.name ?? `Unnamed ${number(index + 1)}` });
  openDialog({
    title: "These may be the same person",
    body: () => [
      h(
        "p",
        "Their face, voice or name is alike, and they were not erased. Look, and forget them too if so.",
      ),
      h("div.row", others.map(link)),
    ],
  });
}
