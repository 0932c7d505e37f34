// The entry point: starts the app and shows the page that the URL names.

import { post } from "./api.js";
import { actOnce } from "./clicks.js";
import { onKey } from "./keys.js";
import { follow, live, on, poll } from "./live.js";
import { askPage, dropAnswers } from "./pages/ask.js";
import { cardsPage } from "./pages/cards.js";
import { factsPage } from "./pages/facts.js";
import { graphPage } from "./pages/graph.js";
import { loginPage } from "./pages/login.js";
import { mapPage } from "./pages/map.js";
import { overviewPage } from "./pages/overview.js";
import { profilePage } from "./pages/profile.js";
import { questionsPage } from "./pages/questions.js";
import { searchPage } from "./pages/search.js";
import { tasksPage } from "./pages/tasks.js";
import { teachPage } from "./pages/teach.js";
import { timelinePage } from "./pages/timeline.js";
import { unsurePage } from "./pages/unsure.js";
import { closeDialogs } from "./parts/dialog.js";
import { clearToasts } from "./parts/toast.js";
import { currentRoute, href } from "./route.js";
import { dropEarlierPages, hasFailed, open, redraw, reload } from "./screen.js";
import { KIND_SECTIONS } from "./sections.js";
import { drawShell } from "./shell.js";

const PAGES = new Map([
  ...KIND_SECTIONS.map((section) => [section.name, () => cardsPage(section)]),
  ["profile", profilePage],
  ["graph", graphPage],
  ["timeline", timelinePage],
  ["map", mapPage],
  ["ask", askPage],
  ["unsure", unsurePage],
  ["search", searchPage],
  ["facts", factsPage],
  ["teach", teachPage],
  ["questions", questionsPage],
  ["tasks", tasksPage],
]);
const isLocked = () => live.error?.status === 401;
let wasLocked = false;

function navigate() {
  const { name, values } = currentRoute();
  drawShell();
  wasLocked = isLocked();
  if (wasLocked) open("login", loginPage);
  // The map reads its time from the address only as it opens, so each link to it opens it afresh.
  else open(name === "map" ? null : `${name} ${values.id}`, PAGES.get(name) ?? overviewPage);
}

async function arrive() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    history.replaceState(null, "", href(""));
    await post("session", { token }).catch(() => {}); // On failure, the login page is shown.
  }
  if (token || !live.state) await poll();
  closeDialogs();
  navigate();
}

await arrive();
on("poll", () => {
  if (isLocked() !== wasLocked) return navigate();
  drawShell();
  return !live.error && hasFailed() && reload();
});
on("change", reload);
for (const dropQuotes of [dropAnswers, dropEarlierPages, closeDialogs, clearToasts]) {
  on("erasure", dropQuotes);
}
actOnce();
addEventListener("hashchange", arrive);
addEventListener("resize", redraw);
addEventListener("keydown", onKey);
// A page that the browser kept for its Back button may show what has been erased since.
addEventListener("pageshow", (event) => event.persisted && location.reload());
setInterval(redraw, 30_000); // "5 minutes ago" goes stale
follow();
