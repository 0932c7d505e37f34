import { get } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { cardGrid } from "../parts/entity.js";
import { icon } from "../parts/icons.js";
import { filterField, pageHead, pager, tabs } from "../parts/layout.js";
import { command, notice } from "../parts/notice.js";
import { currentRoute, go, href, replaceRoute } from "../route.js";
import { reload } from "../screen.js";

const HOW_TO_GET_ONE = {
  person: [
    "People appear when the robot sees a face or hears a voice. You can also teach it one.",
    "robomem enroll Ana ana.jpg",
  ],
  object: [
    "Objects appear when the robot sees them, or when a log tells of them.",
    "robomem ingest kitchen.mp4",
  ],
  place: [
    "Places form as the robot moves about a map. You can also draw one on the map.",
    "robomem place add kitchen --centre 0 0 --radius 2",
  ],
};

export function cardsPage({ name, title, kind }) {
  let words = "";

  function filter(typed) {
    words = typed;
    replaceRoute(name, { show: currentRoute().values.show });
    reload();
  }

  async function load({ show, page }) {
    const asked = words;
    const found = show ? get("dismissed", { words, page }) : get("cards", { kind, words, page });
    return { ...(await found), asked, show };
  }

  function view(page) {
    const [hint, example] = HOW_TO_GET_ONE[kind];
    const none = page.asked
      ? notice("search", "No match", "The filter looks in names, former names, colours and labels.")
      : page.show
        ? notice("check", "None dismissed", "What you say is no object at all is listed here.")
        : notice(kind, `No ${name} yet`, hint, command(example));
    return [
      pageHead(
        title,
        `${number(page.total)} ${page.asked ? "found" : (page.show ?? "known")}`,
        kind === "object" && [
          tabs(name, { "": "Known", dismissed: "Dismissed" }),
          h("a.button", { href: href("teach") }, icon("plus"), "Teach an object"),
        ],
        filterField(`Filter ${name}`, words, filter),
      ),
      page.total ? cardGrid(page.items) : none,
      pager(page, (turned) => go(name, { show: page.show, page: turned })),
    ];
  }

  return { title, load, view };
}
