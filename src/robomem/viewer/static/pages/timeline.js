import { get } from "../api.js";
import { h } from "../dom.js";
import { clock, clockWithSeconds, duration, longDay } from "../format.js";
import { setPinned } from "../parts/corrections.js";
import { chip, tint } from "../parts/entity.js";
import { evidenceList, symbolOf, thumbnail } from "../parts/evidence.js";
import { button, pageHead, stepper, tool } from "../parts/layout.js";
import { command, notice } from "../parts/notice.js";
import { isSentence, mendTool } from "../parts/sentences.js";
import { currentRoute, go, href, profileHref } from "../route.js";
import { redraw } from "../screen.js";

const FIRST_LINES = 6;
const MAX_CHIPS = 8;

export function timelinePage() {
  /** The episodes that the user has folded or unfolded. One with the marked line starts unfolded. */
  const toggled = new Set();

  function view({ scenes, about, marked_id: markedId, loose, newer, older }) {
    const { until, skip } = currentRoute().values;
    const turnTo = (cursor) => go("timeline", { about: about?.id, ...cursor });
    // A year that is still being typed passes through 0002, 0020 and 0202.
    const onchange = ({ target: { value } }) => !value.startsWith("0") && turnTo({ until: value });
    const days = Map.groupBy(scenes, (scene) => longDay(scene.time));
    return [
      pageHead(
        "Timeline",
        "Episodes, the newest first",
        about && [
          chip(about),
          tool("close", "Show everyone's episodes", () => go("timeline", { until })),
        ],
        h(
          "label.inline",
          "Up to",
          h("input", { type: "date", onchange, value: until?.length === 10 ? until : "" }),
        ),
        (until || markedId) && button(null, "Newest", () => turnTo({})),
      ),
      loose &&
        h(
          "section.panel.narrow.marked",
          { tabindex: -1, "aria-label": "In no episode" },
          evidenceList([loose]),
          h("small", "No episode holds this. Those before it follow."),
        ),
      [...days].map(([day, ofDay]) =>
        h(
          "section.day",
          { key: day },
          h("h2", day),
          ofDay.map((scene) => episode(scene, markedId, about)),
        ),
      ),
      !scenes.length && !loose && nothing(Boolean(until || about || skip)),
      stepper(newer && (() => turnTo(newer)), "", older && (() => turnTo(older)), [
        "Newer",
        "Older",
      ]),
    ];
  }

  function episode(scene, markedId, about) {
    const { id, lines, company, pinned } = scene;
    const key = `${id} ${markedId}`;
    const isUnfolded = toggled.has(key) !== lines.some((each) => each.id === markedId);
    const shown = isUnfolded ? lines : gist(lines, scene.mention_ids);
    const fold = () => {
      if (!toggled.delete(key)) toggled.add(key);
      redraw();
    };
    const marking = (each) =>
      each.id === markedId ? { class: "marked", tabindex: -1, "aria-current": true } : {};
    const further = (mark, label) =>
      mark &&
      (isUnfolded || lines.length <= FIRST_LINES) &&
      h("a.link", { href: href("timeline", { about: about?.id, mark }) }, label);
    return h(
      "article.episode",
      { key: id },
      h(
        "div.when",
        h("strong", clock(scene.time)),
        h("small", scene.open ? "going on" : duration(scene.time, scene.end)),
      ),
      h(
        "div.panel",
        marking(scene),
        h(
          "header",
          h(
            "div.row",
            [scene.place, ...company.slice(0, MAX_CHIPS)].map((each) => each && chip(each)),
            company.length > MAX_CHIPS && h("small", `and ${company.length - MAX_CHIPS} more`),
          ),
          tool("pin", "Pin this episode", () => setPinned(id, !pinned), { "aria-pressed": pinned }),
        ),
        scene.description && h("p.description", scene.description),
        scene.keyframes.length > 0 &&
          h(
            "div.film",
            scene.keyframes.map((each) => thumbnail(each, 360, marking(each))),
          ),
        further(scene.earlier_id, "Earlier in this episode"),
        shown.length > 0 &&
          h(
            "ol.transcript",
            shown.map((each) => line(each, marking(each))),
          ),
        further(scene.later_id, "Later in this episode"),
        lines.length > FIRST_LINES &&
          h(
            "button.link",
            { onclick: fold, "aria-expanded": isUnfolded },
            isUnfolded ? "Show less" : `Show all ${lines.length}`,
          ),
      ),
    );
  }

  return {
    title: "Timeline",
    load: ({ about, until, skip, mark }) => get("timeline", { about, until, skip, mark }),
    view,
    arrive,
  };
}

function arrive() {
  const marked = document.querySelector("main .marked");
  marked?.scrollIntoView({ block: "center" });
  marked?.focus({ preventScroll: true });
}

/** Picks an episode's preview lines: mentions first, then other words. Chips cover sightings. */
function gist(lines, mentionIds) {
  const rank = (item) => mentionIds.includes(item.id) + isSentence(item);
  const chosen = new Set(lines.toSorted((a, b) => rank(b) - rank(a)).slice(0, FIRST_LINES));
  return lines.filter((item) => chosen.has(item));
}

function line(item, marking) {
  const { subject, type } = item;
  const speaker = subject
    ? h("a.speaker", { href: profileHref(subject), style: tint(subject) }, h("bdi", subject.title))
    : h("span.speaker", "Someone");
  return h(
    `li.${type}`,
    { key: item.id, ...marking },
    h("small", clockWithSeconds(item.time)),
    symbolOf(item),
    h("p", type === "utterance" && [speaker, " "], h("bdi", item.text)),
    mendTool(item),
  );
}

function nothing(isNarrowed) {
  if (isNarrowed) {
    return notice(
      "search",
      "No episodes here",
      "Try a later day. Under a disk budget, old episodes give way to summaries, which profiles show.",
    );
  }
  return notice(
    "time",
    "No episodes yet",
    "Whatever the robot sees and hears is grouped into episodes.",
    command("robomem ingest kitchen.mp4"),
  );
}
