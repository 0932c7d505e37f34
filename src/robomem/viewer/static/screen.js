// Shows one page and keeps it loaded. A page is {title, view(data), load?(values), arrive?()}.

import { h, render } from "./dom.js";
import { notice } from "./parts/notice.js";
import { currentRoute, href } from "./route.js";

const main = document.querySelector("main");
let opened = null;
let shown = null;
let serial = 0;

const MAX_ENTRIES = 50;
/**
 * The page and the scroll position of each entry in the browser's history, so that Back returns to
 * the same view. A browser saves its history to disk, so that holds only the keys of this map.
 */
const entries = new Map();
let entry = null;
history.scrollRestoration = "manual";

/**
 * Opens a page. The previous one stays until this one has loaded, so nothing flashes. The open page
 * is kept, with its filters, if it has the same `key` and that is not null.
 */
export function open(key, makePage) {
  if (entry && shown === opened) entry.scrollY = scrollY;
  entry = entries.get(history.state);
  if (entry?.key !== key) {
    const isKept = key !== null && opened?.key === key;
    entry = { key, page: isKept ? opened.page : makePage(), scrollY: null };
    history.replaceState(Math.random(), "");
    entries.set(history.state, entry);
    if (entries.size > MAX_ENTRIES) entries.delete(entries.keys().next().value);
  }
  if (opened?.page !== entry.page) opened = { key, page: entry.page, serial: ++serial };
  opened.isArriving = true;
  main.setAttribute("aria-busy", true);
  return reload();
}

/** Reloads the page's data. All calls made during a load trigger just one more load. */
export function reload() {
  const visit = opened;
  if (!visit) return Promise.resolve();
  visit.isStale = true;
  visit.loading ??= loadUntilFresh(visit).finally(() => (visit.loading = null));
  return visit.loading;
}

/** Drops the pages that Back would return to, since their filters may hold an erased name. */
export function dropEarlierPages() {
  for (const [id, each] of entries) if (each !== entry) entries.delete(id);
}

export const isShown = (page) => opened?.page === page;

export function hasFailed() {
  return Boolean(opened?.error);
}

async function loadUntilFresh(visit) {
  while (visit.isStale && visit === opened) {
    const { isArriving } = visit;
    visit.isStale = visit.isArriving = false;
    try {
      Object.assign(visit, { data: await visit.page.load?.(currentRoute().values), error: null });
    } catch (error) {
      // If the server is unreachable, the old data stays and the page's frame shows a warning.
      Object.assign(visit, { error, data: error.status === 0 && !isArriving ? visit.data : null });
    }
    if (visit === opened) show(visit, isArriving);
  }
}

function show(visit, isArriving) {
  const isAnotherPage = shown !== null && shown !== visit;
  shown = visit;
  redraw();
  if (!isArriving) return;
  // The title goes into the browser's history, so it never holds a name.
  document.title = `${visit.page.title} · robomem`;
  main.setAttribute("aria-busy", false);
  scrollTo(0, entry.scrollY ?? 0);
  const isAsking = document.activeElement.closest("#top");
  if (isAnotherPage && !isAsking) main.focus({ preventScroll: true });
  if (entry.scrollY === null && !visit.error && !isAsking) visit.page.arrive?.();
}

export function redraw() {
  if (!shown) return;
  const { page, data, error, serial: key } = shown;
  render(main, h("div.page", { key }, error && !data ? failure(error) : page.view(data)));
}

export function pageWidth() {
  const { paddingLeft, paddingRight } = getComputedStyle(main);
  return main.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
}

function failure(error) {
  if (error.status === 404) {
    const back = h("a.button", { href: href("") }, "Back to the overview");
    return notice("search", "Not in the memory", error.message, back);
  }
  const retry = h("button.button", { onclick: reload }, "Try again");
  return notice("alert", "This page could not be loaded", error.message, retry);
}
