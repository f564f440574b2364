import { dialog, show } from "./dialog.js";
import { h } from "./dom.js";
import { href } from "./route.js";

export const sections = [
  { name: "", title: "Overview", key: "o" },
  { name: "apps", title: "Apps", key: "a" },
  { name: "queues", title: "Queues", key: "q" },
  { name: "nodes", title: "Nodes", key: "n" },
  { name: "raft", title: "Raft", key: "r" },
];

const themeKey = "capstan-theme";

/** @type {Record<string, [meaning: string, act: () => void] | undefined>} */
const actions = {
  "/": ["Search", () => element("main input[type=search]")?.focus()],
  j: ["Next row", () => stepRow(1)],
  k: ["Previous row", () => stepRow(-1)],
  "]": ["Next page", () => element("a[rel=next]")?.click()],
  "[": ["Previous page", () => element("a[rel=prev]")?.click()],
  t: ["Light or dark", switchTheme],
  "?": ["This list", showKeys],
};

/** @param {string} selector */
const element = (selector) => /** @type {HTMLElement | null} */ (document.querySelector(selector));

/** @param {number} step */
function stepRow(step) {
  const links = [...document.querySelectorAll("main tbody tr")].flatMap((row) => row.querySelector("a") ?? []);
  const at = links.findIndex((first) => first.closest("tr")?.contains(document.activeElement));
  links[Math.max(at + step, 0)]?.focus();
}

export function showKeys() {
  const entries = [
    ...sections.map(({ key, title }) => [`g ${key}`, title]),
    ...Object.entries(actions).map(([key, action]) => [key, action?.[0]]),
    ["Esc", "Leave a search or a dialog"], ["← ↑ ↓ →", "Move on the node map"],
  ];
  show("Keys", h("dl.keys", {}, entries.map(([keys, meaning]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, meaning)])));
}

export function switchTheme() {
  const theme = document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.setItem(themeKey, theme === "dark" ? "light" : "dark");
  applyTheme();
}

export function applyTheme() {
  const theme = localStorage.getItem(themeKey);
  if (theme) document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("theme"));
}

export function listenToKeys() {
  let going = false;
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || dialog.open) return;
    const typing = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const section = going && sections.find((candidate) => candidate.key === key);
    going = key === "g" && !typing;
    if (typing && key === "Escape") target.blur();
    else if (typing || !(section || actions[key])) return;
    else if (section) location.hash = href(section.name);
    else actions[key]?.[1]();
    event.preventDefault();
  });
}
