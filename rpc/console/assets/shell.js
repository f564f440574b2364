// What surrounds every page.

import { h } from "./dom.js";
import { time } from "./format.js";
import { leaderless, raftFindings } from "./health.js";
import { sections, showKeys, switchTheme } from "./keys.js";
import { currentRoute, href } from "./route.js";
import { muted, notice } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Pulse} from "./pulse.js" */

const brand = [h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "Capstan"];

/**
 * @typedef {object} Standing
 * @property {Pulse} pulse
 * @property {boolean} offline no replica answers, so the pulse is old too
 * @property {string} trouble why the page's own figures cannot be read, if they cannot
 * @property {number} readAt when they last were, or 0
 */

/**
 * @param {Standing} standing
 * @param {Child} content
 * @param {() => void} signOut
 */
export function shell(standing, content, signOut) {
  const { pulse, offline, trouble, readAt } = standing;
  const { section, item } = currentRoute();
  const stale = offline || !pulse.status.leader || trouble !== "";
  return [
    h("header.top", {},
      h("button.skip", { onclick: () => document.querySelector("main")?.focus() }, "Skip to the content"),
      h("a.brand", { href: href("") }, brand),
      h("nav", { "aria-label": "Sections" }, sections.map(({ name, title }) => h("a", { href: href(name), "aria-current": name === section && "page" }, title))),
      pill(standing),
      h("span.who", {}, pulse.session.user, " ", muted(pulse.session.role)),
      h("button.quiet", { id: "theme", onclick: switchTheme, title: "Switch between light and dark", "aria-label": "Switch between light and dark" }, h("i.half")),
      h("button.quiet", { onclick: showKeys, title: "Keys", "aria-label": "Keys" }, "?"),
      h("button.quiet", { id: "sign-out", onclick: signOut, title: "End all your sessions" }, "Sign out")),
    h("div.banner", { role: "status" }, stale && banner(standing)),
    h("main", {
      key: `${section}/${item}`, tabindex: -1, class: offline ? "stale offline" : stale && "stale",
      style: { "--as-of": `"as of ${time(readAt || pulse.at)}"` },
    }, content),
    h("footer.bottom", {}, `Read from ${pulse.from} at ${time(pulse.at)}`),
  ];
}

/** @param {Standing} standing */
function pill({ pulse: { status }, offline }) {
  const [tone, text] = offline ? ["bad", "Disconnected"]
    : !status.leader ? ["bad", leaderless(status)]
    : [raftFindings(status).length > 0 ? "warn" : "good", `${status.leader} leads`];
  return h("a.badge.pill", { href: href("raft"), class: tone }, text);
}

/** @param {Standing} standing */
function banner({ pulse, offline, trouble, readAt }) {
  if (offline) {
    const others = Object.entries(pulse.session.consoles).map(([name, url]) => [" ", h("a", { href: url, target: "_blank" }, name)]);
    return notice("bad", "No replica answers.", `Everything here is stale, from ${time(pulse.at)} or before. The page keeps trying.`,
      location.protocol === "https:" && ["The browser must accept each one's certificate:", others]);
  }
  const figures = readAt ? `Queues, apps and nodes are stale: they are shown as of ${time(readAt)}.` : "Queues, apps and nodes cannot be read.";
  return pulse.status.leader ? notice("warn", trouble, figures) : notice("bad", `${leaderless(pulse.status)}.`, `Raft's status is live. ${figures}`);
}

/** @param {string} reason */
export function signedOut(reason) {
  return h("main.gate", {},
    h("div.brand", {}, brand), h("h1", {}, "Sign in"),
    reason && h("div", { role: "alert" }, notice("warn", `${reason[0].toUpperCase()}${reason.slice(1)}.`)),
    h("p", {}, "Run this where your credentials are, and open the link that it prints."),
    h("pre", {}, "capstan ui"),
    h("p.muted", {}, "You will have the rights of your certificate."));
}
