// Follows one container's output. It asks by offset, so a failover neither loses nor repeats a byte.

import { asCallError, bytesOf, call, sleep } from "./api.js";
import { h, visible } from "./dom.js";

/** @typedef {{appId: string, node: string, containerId: string}} Source */

const keptCharacters = 200_000;
const keptPieces = 5000;
const waitMs = 5000;
// oxlint-disable-next-line no-control-regex -- Terminal colours and Windows line ends would only be clutter.
const clutter = /\x1b\[[\d;]*m|\r(?=\n)/g;

/**
 * @param {Source} source
 * @param {string | undefined} stream the only one to show
 */
export const logPane = (source, stream) => h("capstan-log", { key: source.containerId, data: source, "data-stream": stream });

class Log extends HTMLElement {
  /** @type {Source} */
  data = { appId: "", node: "", containerId: "" };
  #text = document.createElement("pre");
  #note = document.createElement("p");
  #stop = new AbortController();
  #held = 0;
  #cut = false;

  connectedCallback() {
    this.#text.tabIndex = 0;
    this.#text.ariaLabel = "Output";
    this.#text.replaceChildren();
    this.replaceChildren(this.#text, this.#note);
    [this.#stop, this.#held, this.#cut] = [new AbortController(), 0, false];
    void this.#follow(this.#stop.signal);
  }

  disconnectedCallback() {
    this.#stop.abort();
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    const { appId, node, containerId } = this.data;
    const offsets = { stdout: 0, stderr: 0 };
    // A character may be split between two reads.
    const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
    for (let wait = 0; !signal.aborted; wait = waitMs) {
      // Over plain HTTP a browser makes six calls at once, which waiting tabs would use up.
      while (document.hidden && !signal.aborted) await sleep(500);
      try {
        const cursors = [{ containerId, stdoutOffset: offsets.stdout, stderrOffset: offsets.stderr }];
        const { chunks: [chunk], removed } = await call("ReadLogs", { appId, node, cursors, waitMs: wait }, 3 * waitMs, [signal]);
        if (signal.aborted) return;
        if (removed) return this.#say(`${node} is gone, and the output with it.`);
        if (!chunk) {
          this.#say(`The agent on ${node} is not connected. Trying again…`);
          await sleep(1000);
          continue;
        }
        for (const stream of /** @type {const} */ (["stdout", "stderr"])) {
          const bytes = bytesOf(chunk[stream]);
          offsets[stream] += bytes.length;
          this.#append(stream, decoders[stream].decode(bytes, { stream: !chunk.complete }));
        }
        if (chunk.missing) return this.#say(`${node} has no output of this container.`);
        if (chunk.complete) return this.#say(offsets.stdout + offsets.stderr ? "The container has ended." : "The container has ended without output.");
        this.#say(chunk.caughtUp ? "Following…" : "Catching up…");
        if (chunk.caughtUp) await sleep(200);
      } catch (thrown) {
        const { passing, message } = asCallError(thrown);
        if (signal.aborted) return;
        this.#say(passing ? `${message}. Trying again…` : message);
        if (!passing) return;
        await sleep(1000);
      }
    }
  }

  /** @param {string} note */
  #say(note) {
    this.#note.textContent = visible(note) + (this.#cut ? " Only the end is shown; capstan app logs gives it all." : "");
  }

  /**
   * @param {string} stream
   * @param {string} text
   */
  #append(stream, text) {
    if (text === "") return;
    const pane = this.#text;
    const atEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 20;
    const piece = document.createElement("span");
    piece.className = stream;
    const whole = visible(text.replace(clutter, ""));
    piece.textContent = whole.slice(-keptCharacters);
    pane.append(piece);
    this.#held += piece.textContent.length;
    this.#cut ||= whole.length > keptCharacters;
    // The oldest piece goes only when the rest fill the pane without it.
    while (pane.firstChild && (this.#held - (pane.firstChild.textContent?.length ?? 0) >= keptCharacters || pane.childNodes.length > keptPieces)) {
      this.#held -= pane.firstChild.textContent?.length ?? 0;
      pane.firstChild.remove();
      this.#cut = true;
    }
    if (atEnd) pane.scrollTop = pane.scrollHeight;
  }
}

customElements.define("capstan-log", Log);
