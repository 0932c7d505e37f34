// Questions and their answers. Only this tab keeps them, until it closes or anything is erased.

import { ApiError, get, postForLines } from "../api.js";
import { h } from "../dom.js";
import { dotted, percent } from "../format.js";
import { chip } from "../parts/entity.js";
import { evidenceList } from "../parts/evidence.js";
import { icon } from "../parts/icons.js";
import { button, meter, pageHead } from "../parts/layout.js";
import { notice } from "../parts/notice.js";
import { go } from "../route.js";
import { redraw } from "../screen.js";

const MAX_KEPT = 10;
const STATUSES = { answered: "Answered", unknown: "Not known", ambiguous: "Ambiguous" };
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

function exchange({ id, text, at, since, asker, choices, steps, result, error, stopper }) {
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
      h("h2", { dir: "auto" }, text),
      h(
        "small",
        dotted(
          asker && `asked by ${asker}`,
          choices.join(" | "),
          since && `since ${since.replace("T", " ")}`,
          at && `as of ${at.replace("T", " ")}`,
        ),
      ),
    ),
    isWorking && waiting,
    error && h("p.failure", { role: "alert" }, error),
    result && verdict(result),
    h(
      "div.grounds",
      result?.evidence.length > 0 &&
        h("section", { key: "evidence" }, h("h3", "Evidence"), evidenceList(result.evidence)),
      steps.length > 0 &&
        h("section", { key: "steps" }, h("h3", "Steps"), h("ol.steps", steps.map(stepRow))),
    ),
  );
}

function verdict({ answer, entities }) {
  const { status, confidence, candidates } = answer;
  const elsewhere = candidates.map(
    (each) => each.where + (each.probability == null ? "" : ` (${percent(each.probability)})`),
  );
  return [
    h("p.answer", { dir: "auto" }, answer.answer),
    h(
      "div.row",
      h(
        "span.badge",
        { class: status },
        icon(status === "answered" ? "check" : "unsure"),
        STATUSES[status],
      ),
      answer.value && h("strong.value", { dir: "auto" }, answer.value),
      status === "answered" && meter(confidence, `${percent(confidence)} sure`),
      entities.map((each) => chip(each)),
    ),
    elsewhere.length > 0 && h("p.muted", `Other places to look: ${elsewhere.join("; ")}.`),
    answer.notice && h("p.muted", answer.notice),
    answer.local_only &&
      h("p.muted", "The other robots could not be asked in time, and may know better."),
  ];
}

function stepRow({ operator, arguments: given, summary }) {
  const listed = Object.entries(given).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const gist = given.text ?? given.entity ?? given.what ?? given.question;
  const head = h(
    "summary",
    { title: "Show the arguments" },
    h("strong", operator),
    " ",
    gist && h("q", gist),
  );
  return h("li", h("div", h("details", head, h("code", listed.join(", "))), h("p.muted", summary)));
}
