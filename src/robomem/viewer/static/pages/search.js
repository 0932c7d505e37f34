// Every mention of some words. They stay in this tab, and never go into its address.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { live } from "../live.js";
import { cardGrid } from "../parts/entity.js";
import { evidenceList, pictureGrid } from "../parts/evidence.js";
import { factList } from "../parts/facts.js";
import { filterField, pageHead, pager } from "../parts/layout.js";
import { notice } from "../parts/notice.js";
import { redraw, reload } from "../screen.js";

/** The search waits for a pause in typing, since only whole words match. */
const PAUSE_MS = 250;

export function searchPage() {
  let [words, pages, timer] = ["", {}, null];
  /** Pictures that look like the words. A model finds them, so they arrive after the rest. */
  let alike = {};

  function type(typed) {
    [words, pages] = [typed, {}];
    clearTimeout(timer);
    timer = setTimeout(reload, PAUSE_MS);
  }

  async function findAlike() {
    const key = `${live.state.erasures} ${words}`;
    if (alike.key === key) return;
    const own = (alike = { key });
    const reply = await get("pictures-like", { words }).catch((error) => error);
    Object.assign(own, reply.message ? { failure: reply.message } : { items: reply });
    redraw();
  }

  function load() {
    if (!words.trim()) return null;
    findAlike();
    return get("search", { words, ...pages });
  }

  function results(found) {
    const turner = (name) => (page) => {
      pages[name] = page;
      reload();
    };
    const listed = (page, turnTo) => [evidenceList(page.items), pager(page, turnTo)];
    const group = (name, title, list = listed) =>
      found[name].total > 0 && section(title, found[name].total, list(found[name], turner(name)));
    const groups = [
      group("entities", "People, objects and places", (page, turnTo) => [
        cardGrid(page.items, true),
        pager(page, turnTo),
      ]),
      group("said", "Said"),
      group("notes", "Notes"),
      group("facts", "Facts", factList),
      group("pictures", "Pictures", (page, turnTo) => [
        pictureGrid(page.items),
        pager(page, turnTo),
      ]),
      alike.items?.length > 0 &&
        section("Pictures that look like it", alike.items.length, pictureGrid(alike.items)),
      group("seen", "Seen"),
      group("other", "Episodes, summaries and tasks"),
    ];
    const advice = "A record must have all the words. Try fewer, or ask a question above.";
    return [
      groups.some(Boolean) ? groups : alike.items && notice("search", "No mention", advice),
      alike.failure && h("p.failure", `Pictures could not be searched. ${alike.failure}`),
      !alike.items && !alike.failure && h("p.row.muted.waiting", "Looking through the pictures…"),
    ];
  }

  function view(found) {
    const total = found && Object.values(found).reduce((sum, page) => sum + page.total, 0);
    const text =
      "Find each utterance, note, fact and picture that has some words, with its moment.";
    return [
      pageHead(
        "Search",
        found ? `${counted(total, "mention")}, the newest first` : "Every mention of a word",
        filterField("Words to look for", words, type),
      ),
      found ? results(found) : notice("search", "Type a word", text),
    ];
  }

  const arrive = () => document.querySelector("main input[type=search]")?.focus();
  return { title: "Search", load, view, arrive };
}

function section(title, total, content) {
  const heading = h("h2", title, " ", h("small", number(total)));
  return h("section.panel.narrow", { key: title, "aria-label": title }, heading, content);
}
