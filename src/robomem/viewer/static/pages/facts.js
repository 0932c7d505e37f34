// All facts, including those that are on no profile because they are about nobody.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { factList } from "../parts/facts.js";
import { backLink, filterField, pageHead, tabs } from "../parts/layout.js";
import { notice } from "../parts/notice.js";
import { currentRoute, go, replaceRoute } from "../route.js";
import { reload } from "../screen.js";

const CHOICES = { "": "All", no_subject: "About nobody", retracted: "Retracted" };

export function factsPage() {
  let words = "";

  function filter(typed) {
    words = typed;
    replaceRoute("facts", { show: currentRoute().values.show });
    reload();
  }

  function view(page) {
    const { id, show } = currentRoute().values;
    const none =
      words || show
        ? notice("search", "No match", "No fact of this kind has these words.")
        : notice("fact", "No facts yet", "Facts are drawn from what people say and from notes.");
    const turnTo = (turned) => go("facts", { show, page: turned });
    return [
      id && backLink("facts", "All facts"),
      id
        ? pageHead("A fact", "With the words that it was learnt from")
        : pageHead(
            "Facts",
            `${counted(page.total, "fact")}, the newest first`,
            tabs("facts", CHOICES),
            filterField("Filter facts", words, filter),
          ),
      page.total ? h("div.panel.narrow", factList(page, turnTo, Boolean(id))) : none,
    ];
  }

  const load = ({ id, show, page }) =>
    id ? get("fact", { id }) : get("facts", { show, words, page });
  return { title: "Facts", load, view };
}
