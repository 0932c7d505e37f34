// Questions and their answers. Only this tab keeps them, until it closes or anything is erased.

import { ApiError, get, postForLines } from "../api.js";
import { h } from "../dom.js";
import { dotted } from "../format.js";
import { grounds, markButtons, verdict } from "../parts/answer.js";
import { button, pageHead } from "../parts/layout.js";
import { notice } from "../parts/notice.js";
import { go } from "../route.js";
import { redraw } from "../screen.js";

const MAX_KEPT = 10;
const options = { at: "", since: "", asker: "", choices: "" };
let inquiries = [];
let serial = 0;

export async function ask(text) {
  const choices = options.choices.split("|").map((choice) => choice.trim());
  const question = { text, ...options, choices: choices.filter(Boolean) };
  const inquiry = { id: serial++, ...question, steps: [], stopper: new AbortController() };
  const { signal } = inquiry.stopper;
  inquiries = [inquiry, ...inquiries].slice(0, MAX_KEPT);
  go("ask");
  redraw();
  scrollTo(0, 0);
  try {
    for await (const { step, result, error } of postForLines("ask", question, signal)) {
      if (error) throw new ApiError(error);
      if (step) inquiry.steps.push(step);
      inquiry.result = result;
      redraw();
    }
  } catch (error) {
    inquiry.error = signal.aborted ? "Stopped." : error.message;
  }
  redraw();
}

export function dropAnswers() {
  for (const { stopper } of inquiries) stopper.abort();
  inquiries = [];
  options.asker = "";
  options.choices = "";
  redraw();
}

export function askPage() {
  const option = (label, name, props) =>
    h(
      "label.inline",
      label,
      h("input", {
        ...props,
        autocomplete: "off",
        value: options[name],
        oninput: (event) => (options[name] = event.target.value),
      }),
    );
  const view = (overview) => [
    pageHead(
      "Answers",
      "Each with the steps that led to it, and its evidence",
      option("Asked by", "asker", { placeholder: "anyone", size: 10, maxlength: 200 }),
      option("Choices", "choices", { placeholder: "tea | coffee", size: 14 }),
      option("Since", "since", { type: "datetime-local" }),
      option("As of", "at", { type: "datetime-local" }),
    ),
    inquiries.length
      ? h("div.stack", { "aria-live": "polite" }, inquiries.map(exchange))
      : invitation(overview),
  ];
  return { title: "Answers", load: () => (inquiries.length ? null : get("overview")), view };
}

function invitation(overview) {
  const [person, thing, place] = ["person", "object", "place"].map((kind) =>
    overview?.cards[kind].find((card) => card.named || kind === "object"),
  );
  const examples = [
    thing && `Where did you last see the ${thing.title}?`,
    person && `When did you last see ${person.title}?`,
    place && `Who was in the ${place.title}?`,
  ];
  return notice(
    "ask",
    "Ask in plain words",
    "Type a question in the box above. The memory answers from evidence, or says that it does not know.",
    h(
      "div.row",
      examples.map((text) => text && button(null, text, () => ask(text))),
    ),
  );
}

function exchange(inquiry) {
  const { id, text, at, since, asker, choices, steps, result, error, stopper } = inquiry;
  const answerId = result?.answer.answer_id;
  const onmarked = (mark) => {
    inquiry.mark = mark;
    redraw();
  };
  const conditions = dotted(
    asker && `asked by ${asker}`,
    choices.join(" | "),
    since && `since ${since.replace("T", " ")}`,
    at && `as of ${at.replace("T", " ")}`,
  );
  const isWorking = !result && !error;
  const waiting = h(
    "div.row.waiting",
    h(
      "p.muted",
      steps.length
        ? "Reading what was found…"
        : "Looking… The first question also loads the models.",
    ),
    button(null, "Stop", () => stopper.abort()),
  );
  return h(
    "article.panel.exchange",
    { key: id },
    h(
      "header",
      h("div", h("h2", { dir: "auto" }, text), h("small", conditions)),
      answerId && markButtons(answerId, inquiry.mark ?? null, onmarked),
    ),
    isWorking && waiting,
    error && h("p.failure", { role: "alert" }, error),
    result && verdict(result),
    grounds(result?.evidence ?? [], steps),
  );
}
