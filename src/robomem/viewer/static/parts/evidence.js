// A list of evidence records, with their pictures and voice clips.

import { evidenceUrl } from "../api.js";
import { h } from "../dom.js";
import { capitalised, dayAndClock, dotted } from "../format.js";
import { href } from "../route.js";
import { openDialog } from "./dialog.js";
import { icon } from "./icons.js";
import { mendTool } from "./sentences.js";

const SYMBOLS = {
  utterance: "speech",
  sighting: "eye",
  absence: "gone",
  fact: "fact",
  episode: "time",
  visit: "place",
  keyframe: "eye",
  voice: "voice",
  action: "task",
};

export function symbolOf(item) {
  return icon(SYMBOLS[item.type] ?? "note");
}

/** A record's time, as a link to that moment in the timeline. */
function moment(item, when = dayAndClock) {
  const link = item.stored && {
    href: href("timeline", { mark: item.id }),
    title: "Show this moment",
  };
  return h("a", link || {}, when(item.time));
}

/** Lists the records. `when` formats each one's time, which links to the timeline. */
export function evidenceList(items, when = dayAndClock) {
  return h(
    "ul.evidence",
    items.map((item) => evidenceRow(item, when)),
  );
}

function evidenceRow(item, when) {
  const isSpeech = item.type === "utterance";
  const type = item.type === "action" ? "task" : item.type;
  // A sighting or absence needs no source line, as its text already gives the type and place.
  const isSeen = item.type === "sighting" || item.type === "absence";
  const source =
    !isSeen && dotted(isSpeech ? (item.speaker ?? "Someone") : capitalised(type), item.place);
  return h(
    "li",
    { key: item.id, class: item.type },
    h("span.halo", symbolOf(item)),
    h(
      "div",
      h(isSpeech ? "q" : "p", { dir: "auto" }, item.text),
      item.english && h("p", `In English: ${item.english}`),
      h("small", source && [h("bdi", source), " · "], moment(item, when)),
    ),
    item.file_id && (item.type === "voice" ? clip(item.file_id) : thumbnail(item, 160)),
    mendTool(item),
    item.stored && type === "fact" && factLink(item),
  );
}

function factLink({ id }) {
  const label = "Open this fact";
  return h(
    "a.tool",
    { href: href("facts", { id }), "aria-label": label, title: label },
    icon("right"),
  );
}

export function pictureGrid(items) {
  const picture = (item) =>
    h("figure", { key: item.id }, thumbnail(item, 360), h("small", moment(item)));
  return h("div.pictures", items.map(picture));
}

export function thumbnail(item, size, props = {}) {
  const onerror = (event) => (event.target.parentNode.hidden = true);
  return h(
    "button.thumb",
    { key: item.id, onclick: () => enlarge(item), "aria-label": `Enlarge: ${item.text}`, ...props },
    h("img", { loading: "lazy", src: evidenceUrl(item.file_id, size), alt: "", onerror }),
  );
}

/** Outlines a box, given in fractions of the `.framed` picture that it is put in. */
export function boxOutline(box) {
  const [left, top, right, bottom] = box.map((share) => 100 * share);
  return h("i", { style: { inset: `${top}% ${100 - right}% ${100 - bottom}% ${left}%` } });
}

function enlarge(item) {
  const isKeyframe = !["crop", "face"].includes(item.type);
  const teach = h(
    "a.button",
    { href: href("teach", { id: item.file_id }) },
    "Teach an object in it",
  );
  const image = h("img", { src: evidenceUrl(item.file_id), alt: item.text });
  openDialog({
    title: dayAndClock(item.time),
    size: "wide",
    body: () =>
      h(
        "figure",
        h("div.framed", image, item.box && boxOutline(item.box)),
        h("figcaption", item.text),
        isKeyframe && teach,
      ),
  });
}

export function clip(id, label = "Play the voice") {
  const mark = (event) => event.target.parentNode.classList.toggle("playing", !event.target.paused);
  const onclick = (event) => {
    const audio = event.currentTarget.querySelector("audio");
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
    if (audio.paused) audio.play().catch(() => audio.pause());
    else audio.pause();
  };
  return h(
    "button.button.clip",
    { key: id, type: "button", onclick },
    icon("play"),
    icon("pause"),
    label,
    h("audio", { preload: "none", src: evidenceUrl(id), onplay: mark, onpause: mark }),
  );
}
