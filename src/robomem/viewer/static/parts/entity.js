// An entity as a portrait, a chip or a card.

import { evidenceUrl } from "../api.js";
import { h } from "../dom.js";
import { ago, capitalised } from "../format.js";
import { profileHref } from "../route.js";
import { icon } from "./icons.js";

const HUES = { person: [350, 85], object: [220, 85], place: [125, 75] };

/** Each kind has its own range of hues, and each entity its own hue within that. */
export function tint({ id, kind }) {
  const [first, range] = HUES[kind];
  const hash = [...id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 7);
  return { "--hue": first + (hash % range) };
}

function initials(title) {
  const words = title.split(/\s+/);
  const letters = [words[0], words.length > 1 && words.at(-1)].filter(Boolean);
  return letters.map((word) => [...word][0].toUpperCase()).join("");
}

/** The picture covers the entity's initials, which show if the picture is missing. */
export function portrait(card, size = 128) {
  const onerror = (event) => (event.target.hidden = true);
  const src = card.picture_id && evidenceUrl(card.picture_id, size);
  return h(
    "span.portrait",
    { class: card.kind, style: tint(card), "aria-hidden": true },
    card.named && card.kind !== "place"
      ? initials(card.title)
      : icon(card.label === "voice" ? "voice" : card.kind),
    src && h("img", { key: src, loading: "lazy", src, alt: "", onerror }),
  );
}

export function chip(entity, props = {}) {
  const link = { key: entity.id, href: profileHref(entity), style: tint(entity) };
  return h("a.chip", { ...link, ...props }, icon(entity.kind), h("bdi", entity.title));
}

export function whereabouts(card) {
  if (card.kind === "place") return card.private ? "Private: nothing is recorded" : "";
  if (card.gone) return `No longer ${card.where || "there"}`;
  return capitalised(card.where);
}

/** Says how an entity last came up: "seen", "heard", "visited" or "mentioned". */
export function sensed({ kind, last_sensed: how }) {
  return kind === "place" && how !== "mentioned" ? "visited" : (how ?? "seen");
}

export function lastSeen(card) {
  if (!card.last_time) return `Never ${sensed(card)}`;
  const isPlain = ["seen", "visited"].includes(sensed(card));
  return `${isPlain ? "" : `${capitalised(sensed(card))} `}${ago(card.last_time)}`;
}

/** The picture and the words by which an entity is told from others in a dialog. */
export function entityOption(card) {
  const about = [whereabouts(card), lastSeen(card)].map((line) => h("small", line));
  return [portrait(card), h("span.about", h("strong", h("bdi", card.title)), about)];
}

function card(entity) {
  const badge = (symbol, title) =>
    h("span.corner", { title, role: "img", "aria-label": title }, icon(symbol));
  return h(
    "a.card",
    { key: entity.id, href: profileHref(entity) },
    portrait(entity, 320),
    h(
      "span.corners",
      entity.pinned && badge("pin", "Pinned"),
      entity.private && badge("lock", "Private"),
    ),
    h(
      "div",
      h(
        "strong",
        { class: !entity.named && entity.kind !== "object" && "unnamed" },
        h("bdi", entity.title),
      ),
      h("span", { class: entity.gone && "gone", title: whereabouts(entity) }, whereabouts(entity)),
      h("small", lastSeen(entity)),
    ),
  );
}

/** Cards are large only if there are pictures. A memory made from logs has none. */
export function cardGrid(cards, isCompact = !cards.some((each) => each.picture_id)) {
  return h("div.cards", { class: isCompact && "compact" }, cards.map(card));
}
