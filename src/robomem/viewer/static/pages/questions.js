// The questions that planners and people asked lately, to be marked right or wrong for training.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, dayAndClock, dotted } from "../format.js";
import { grounds, markButtons, verdict } from "../parts/answer.js";
import { icon } from "../parts/icons.js";
import { backLink, pageHead, pager, tabs } from "../parts/layout.js";
import { notice } from "../parts/notice.js";
import { currentRoute, go } from "../route.js";

const CHOICES = { "": "All", unjudged: "Not judged", right: "Right", wrong: "Wrong" };

export function questionsPage() {
  const load = ({ id, show, page }) =>
    id ? get("question", { id }) : get("questions", { show, page });
  return { title: "Questions", load, view };
}

function view(page) {
  const { id, show } = currentRoute().values;
  const text = "Whatever is asked through ROS, Python, MCP or this page is listed here.";
  return [
    id && backLink("questions", "All questions"),
    pageHead(
      "Questions",
      dotted(!id && counted(page.total, "question"), "Mark an answer right or wrong, for training"),
      !id && tabs("questions", CHOICES),
    ),
    page.items.map((each) => question(each, Boolean(id))),
    !page.total && notice("asked", show ? "None of these" : "No questions yet", text),
    pager(page, (turned) => go("questions", { show, page: turned })),
  ];
}

function question({ id, time, text, asker, choices, result, mark, report }, isOpen) {
  const { evidence, answer } = result;
  return h(
    "article.panel.exchange.past",
    { key: id },
    h(
      "header",
      h(
        "div",
        h("h2", { dir: "auto" }, text),
        h("small", dotted(dayAndClock(time), asker && `asked by ${asker}`, choices.join(" | "))),
      ),
      markButtons(id, mark),
    ),
    verdict(result),
    report &&
      h(
        "p.muted",
        dotted(
          `A planner found it ${report.held ? "right" : "wrong"}`,
          report.found && `found: ${report.found}`,
          report.reason,
        ),
      ),
    evidence.length + answer.steps.length > 0 &&
      h(
        "details.fold",
        { open: isOpen },
        h("summary", icon("right"), "Evidence and steps"),
        grounds(evidence, answer.steps),
      ),
  );
}
