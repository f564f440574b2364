import { h } from "../dom.js";
import { bytes, count, date, duration, extent, time } from "../format.js";
import { lagOf, quorumOf, raftFindings, tolerance, verdict } from "../health.js";
import { currentRoute, href, windowOf } from "../route.js";
import { badge, card, link, muted, pager, table, tile } from "../widgets.js";

/** @import {Child} from "../dom.js" */
/** @import {View} from "../main.js" */
/** @import {Pulse} from "../pulse.js" */

/**
 * @param {(replica: Replica) => Child} cell
 * @returns {(replica: Replica) => Child}
 */
const ifKnown = (cell) => (replica) => (replica.error ? muted("–") : cell(replica));

/** @param {Replica} replica */
const role = (replica) => [badge(replica.role), !replica.voter && muted(" no vote")];

/** @type {View} */
export function raftView(pulse) {
  const { status, elections } = pulse;
  const { voters, needed, answering } = quorumOf(status);
  const won = elections.findLast((election) => election.term === status.term);
  const shown = windowOf(currentRoute().settings.page, 10);
  return [
    verdict(status, raftFindings(status), "Replication", tolerance(status)),
    h("section.tiles.live", {},
      tile("Leader", status.leader || "none", status.leader && won && muted(`for ${duration(pulse.at - Number(won.at))}`)),
      tile("Term", count(status.term)),
      tile("Voters that answer", `${answering} of ${voters}`, muted(`a quorum is ${needed}`)),
      tile("Failures it can survive", status.toleratedFailures)),
    card("Replicas", { live: true },
      table(status.replicas, (replica) => replica.name, "", [
        ["Name", (replica) => h("b", {}, replica.name)],
        ["Role", role],
        ["Address", (replica) => replica.address],
        ["Term", ifKnown((replica) => count(replica.term)), "number"],
        ["Committed", ifKnown((replica) => count(replica.commitIndex)), "number"],
        ["Applied", ifKnown((replica) => count(replica.appliedIndex)), "number"],
        ["Lag", ifKnown((replica) => count(lagOf(status, replica))), "number"],
        ["Last contact", ifKnown((replica) => (Number(replica.lastContactMs) < 0 ? "never" : duration(replica.lastContactMs))), "number"],
        ["Snapshot", ifKnown((replica) => count(replica.snapshotIndex)), "number"],
        ["Storage", ifKnown((replica) => bytes(replica.storageBytes)), "number"],
        ["Memory", ifKnown((replica) => bytes(replica.memoryBytes)), "number"],
        ["Version", (replica) => h("span.clip", { title: replica.version }, replica.version)],
      ]),
      status.replicas.map((replica) => replica.error && h("p.muted", {}, `${replica.name}: ${replica.error}`))),
    card("Elections", { live: true }, timeline(pulse),
      table(elections.toReversed().slice(shown.offset, shown.offset + shown.limit), (election) => `${election.epoch} ${election.term}`, "No replica remembers an election.", [
        ["Term", (election) => count(election.term)],
        ["Winner", (election) => election.leader],
        ["When", (election) => [date(election.at), muted(` · ${duration(pulse.at - Number(election.at))} ago`)]],
        ["Without a leader for", (election) => (Number(election.gapMs) ? duration(election.gapMs) : muted("–")), "number"],
      ]), pager(shown, elections.length)),
  ];
}

/** @type {View} */
export function replicaList({ status }) {
  return card("Replicas", { live: true, aside: link(href("raft"), `term ${status.term}`) }, table(status.replicas, (replica) => replica.name, "", [
    ["Name", (replica) => replica.name],
    ["Role", role],
    ["Applied", ifKnown((replica) => count(replica.appliedIndex)), "number"],
    ["Lag", ifKnown((replica) => count(lagOf(status, replica))), "number"],
  ]));
}

/**
 * A lane for each replica, with a bar for each term that it led.
 * @param {Pulse} pulse
 */
function timeline({ status, elections, at: end }) {
  if (elections.length === 0) return false;
  const start = Number(elections[0].at);
  const terms = elections.map((election, at) => {
    const next = elections.at(at + 1);
    return { ...election, until: next ? Number(next.at) - Number(next.gapMs) : end, over: !next && !status.leader };
  });
  const names = new Set([...status.replicas.map((replica) => replica.name), ...elections.map((election) => election.leader)]);
  return h("div.timeline", { "aria-hidden": true },
    [...names].map((name) => [h("span", {}, name), h("div.lane", {}, terms.map((term) => term.leader === name && h("i", {
      class: term.over && "over", title: `Term ${term.term}, from ${date(term.at)}${term.over ? ", and since lost" : ""}`,
      style: { left: extent(Number(term.at) - start, end - start), width: extent(term.until - Number(term.at), end - start) },
    }, `term ${term.term}`)))]),
    h("span"), h("div.axis-x", {}, [start, (start + end) / 2, end].map((at) => h("span", {}, end - start > 43_200_000 ? date(at) : time(at)))));
}
