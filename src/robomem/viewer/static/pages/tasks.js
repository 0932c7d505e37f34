// What the robot did and is doing, with each task's steps and the answers that it relied on.

import { get } from "../api.js";
import { h } from "../dom.js";
import { capitalised, clock, counted, dotted, duration, longDay } from "../format.js";
import { chip } from "../parts/entity.js";
import { icon } from "../parts/icons.js";
import { openEndedPager, pageHead, tabs, tool } from "../parts/layout.js";
import { notice } from "../parts/notice.js";
import { currentRoute, go, href } from "../route.js";

const CHOICES = { "": "All", running: "Running", succeeded: "Succeeded", failed: "Failed" };
const SYMBOLS = { running: "play", succeeded: "check", failed: "close" };

export function tasksPage() {
  const load = ({ about, show, page }) => get("tasks", { about, show, page });
  return { title: "Tasks", load, view };
}

function view({ tasks, about, has_more: hasMore }) {
  const { show, page = 1 } = currentRoute().values;
  const days = Map.groupBy(tasks, (each) => longDay(each.time));
  const text = "Tasks come from what a planner reports, and from Nav2's goals.";
  return [
    pageHead(
      "Tasks",
      "What the robot did, the newest first",
      about && [chip(about), tool("close", "Show all tasks", () => go("tasks", { show }))],
      tabs("tasks", CHOICES, { about: about?.id }),
    ),
    [...days].map(([day, ofDay]) => h("section.day", { key: day }, h("h2", day), ofDay.map(entry))),
    !tasks.length && notice("task", show || about ? "None of these" : "No tasks yet", text),
    openEndedPager(Number(page), hasMore, (turned) =>
      go("tasks", { about: about?.id, show, page: turned }),
    ),
  ];
}

function entry(each) {
  return h(
    "article.episode",
    { key: each.id },
    h("div.when", h("strong", clock(each.time)), h("small", lasted(each))),
    h("div.panel", task(each)),
  );
}

const lasted = ({ time, end }) => end && duration(time, end);

function task(each, isStep = false) {
  const { action, entity, goal, outcome, reason, asker, involved, answers, steps } = each;
  const at = each.end ?? each.time;
  return h(
    "div.task",
    h(
      "header",
      h(
        "div.row",
        h("strong", { dir: "auto" }, capitalised(action)),
        [entity, ...involved.filter(({ id }) => id !== entity?.id)].map((one) => one && chip(one)),
        isStep && h("small", dotted(clock(each.time), lasted(each))),
      ),
      h("span.badge", { class: outcome }, icon(SYMBOLS[outcome] ?? "gone"), capitalised(outcome)),
    ),
    (goal || asker) &&
      h("p", goal && h("q", { dir: "auto" }, goal), asker && [" asked by ", chip(asker)]),
    reason && h("p.muted", { dir: "auto" }, capitalised(reason)),
    answers.map(({ id, question, answer }) =>
      h("small", "Relied on ", h("a", { href: href("questions", { id }) }, question), ` ${answer}`),
    ),
    steps.length > 0 &&
      h(
        "ol.subtasks",
        steps.map((step) => h("li", { key: step.id }, task(step, true))),
      ),
    each.steps_left_out > 0 && h("small", `And ${counted(each.steps_left_out, "more step")}.`),
    !isStep && h("small", h("a", { href: href("map", { at }) }, "Show on the map")),
  );
}
