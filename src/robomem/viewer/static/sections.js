// The sections, in the order of the menu. Typing "g" and then `key` opens a section.

export const SECTIONS = [
  { name: "", title: "Overview", symbol: "overview", key: "h" },
  { name: "search", title: "Search", symbol: "search", key: "s" },
  { name: "people", title: "People", symbol: "person", key: "p", kind: "person" },
  { name: "objects", title: "Objects", symbol: "object", key: "o", kind: "object" },
  { name: "places", title: "Places", symbol: "place", key: "l", kind: "place" },
  { name: "facts", title: "Facts", symbol: "fact", key: "f" },
  { name: "timeline", title: "Timeline", symbol: "time", key: "t" },
  { name: "map", title: "Map", symbol: "map", key: "m" },
  { name: "tasks", title: "Tasks", symbol: "task", key: "k" },
  { name: "ask", title: "Answers", symbol: "ask", key: "a" },
  { name: "questions", title: "Questions", symbol: "asked", key: "q" },
  { name: "unsure", title: "Unsure", symbol: "unsure", key: "u" },
];

export const KIND_SECTIONS = SECTIONS.filter((section) => section.kind);

export function sectionOf(kind) {
  return SECTIONS.find((section) => section.kind === kind);
}
