import { h } from "./dom.js";
import { counted } from "./format.js";
import { href } from "./route.js";
import { link } from "./widgets.js";

/** @typedef {{tone: "bad" | "warn", text: string, to: string}} Finding */

/** A replica this many entries behind would be slow to take over. */
const farBehind = 1000;

/**
 * How many entries a replica has yet to apply, of the longest log.
 * @param {RaftStatus} status
 * @param {Replica} replica
 */
export function lagOf(status, replica) {
  return Math.max(...status.replicas.map((other) => Number(other.lastIndex))) - Number(replica.appliedIndex);
}

/**
 * @param {RaftStatus} status
 * @returns {{voters: number, needed: number, answering: number}}
 */
export function quorumOf(status) {
  const voters = status.replicas.filter((replica) => replica.voter);
  return { voters: voters.length, needed: Math.floor(voters.length / 2) + 1, answering: voters.filter((replica) => !replica.error).length };
}

/**
 * @param {RaftStatus} status
 * @returns {Finding[]}
 */
export function raftFindings(status) {
  const { voters, needed, answering } = quorumOf(status);
  /** @type {Finding[]} */
  const found = [];
  /** @type {(tone: Finding["tone"], text: string) => void} */
  const add = (tone, text) => void found.push({ tone, text, to: href("raft") });
  if (!status.leader) add("bad", `${answering} of ${voters} voters answer, and a leader needs ${needed}. Containers keep running, but nothing new starts.`);
  else if (status.toleratedFailures === 0 && voters > 1) add("warn", "One more failure would lose the quorum.");
  for (const replica of status.replicas) {
    if (replica.error) add("warn", `${replica.name} is unreachable.`);
    else if (status.leader && !replica.healthy) add("warn", `${replica.name} is out of touch with the leader.`);
    else if (lagOf(status, replica) > farBehind) add("warn", `${replica.name} is far behind.`);
  }
  return found;
}

/**
 * @param {Replies["SearchNodes"]} nodes
 * @returns {Finding[]}
 */
export function nodeFindings({ conditions }) {
  /** @type {Finding[]} */
  const found = conditions.CONDITION_READY ? [] : [{ tone: "bad", text: "No node is ready to take containers.", to: href("nodes") }];
  for (const condition of ["lost", "unhealthy", "skipped"]) {
    const n = conditions[`CONDITION_${condition.toUpperCase()}`];
    if (n) found.push({ tone: "warn", text: `${counted(n, "node")} ${n === 1 ? "is" : "are"} ${condition}.`, to: href("nodes", "", { condition }) });
  }
  return found;
}

/** @param {RaftStatus} status */
export function leaderless(status) {
  const { needed, answering } = quorumOf(status);
  return answering < needed ? "No quorum" : "No leader";
}

/**
 * @param {RaftStatus} status
 * @param {Finding[]} findings
 * @param {string} subject
 * @param {string} allWell what to say if there are no findings
 */
export function verdict(status, findings, subject, allWell) {
  const tone = findings.some((finding) => finding.tone === "bad") ? "bad" : findings.length > 0 ? "warn" : "good";
  const title = !status.leader ? leaderless(status) : tone === "good" ? `${subject} is healthy` : `${subject} needs attention`;
  return h("section.verdict.live", { key: "verdict", class: tone },
    h("span.sign", { "aria-hidden": true }, tone === "good" ? "✓" : "!"),
    h("div", {}, h("h1", {}, title), tone === "good" ? h("p", {}, allWell) : h("ul", {}, findings.map(({ text, to }) => h("li", {}, link(to, text))))));
}

/** @param {RaftStatus} status */
export function tolerance({ leader, term, toleratedFailures: spare }) {
  return `${leader} leads in term ${term}, and the cluster ${spare ? `survives the loss of ${counted(spare, "replica")}` : "has no replica to spare"}.`;
}
