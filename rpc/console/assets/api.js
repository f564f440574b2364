// Calls go to the replica that served the page for as long as it answers, and then to the others.

export const tokenKey = "capstan-session";
const patienceMs = 10_000;

/** The consoles that this page may call, its own first. */
let origins = [location.origin];
let current = location.origin;
let clockOffset = 0;

export class CallError extends Error {
  /**
   * @param {number} status HTTP's, or 0 if there was no answer
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
    /** Trying again, or elsewhere, may help. */
    this.passing = status === 0 || status === 429 || status >= 500;
  }
}

/** @param {unknown} thrown */
export function asCallError(thrown) {
  if (thrown instanceof CallError) return thrown;
  throw thrown;
}

export const token = {
  get: () => localStorage.getItem(tokenKey),
  /** @param {string} value */
  set: (value) => localStorage.setItem(tokenKey, value),
  drop: () => localStorage.removeItem(tokenKey),
};

/** @param {Session} session */
export function learn(session) {
  origins = [...new Set([location.origin, ...Object.values(session.consoles)])];
  clockOffset = session.now - Date.now();
}

/** The cluster's time, in Unix milliseconds. */
export const now = () => Date.now() + clockOffset;

export const source = () => current;

/** @param {string} origin which has failed, unless another call has found that out first */
export function leave(origin) {
  if (current === origin) current = origins[(origins.indexOf(origin) + 1) % origins.length];
}

/**
 * @template {keyof Replies} Method
 * @param {string} origin
 * @param {Method} method
 * @param {object} request
 * @param {number} limitMs
 * @param {AbortSignal[]} signals that end the call early
 * @returns {Promise<Replies[Method]>}
 */
export async function callAt(origin, method, request = {}, limitMs = patienceMs, signals = []) {
  let response, text;
  try {
    response = await fetch(`${origin}/api/${method}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token.get()}`, "Content-Type": "application/json" },
      body: JSON.stringify(request),
      signal: AbortSignal.any([AbortSignal.timeout(limitMs), ...signals]),
    });
    text = await response.text();
  } catch {
    throw new CallError(0, `${origin} does not answer`);
  }
  if (!response.ok) throw new CallError(response.status, text.trim());
  return JSON.parse(text);
}

/**
 * Tries each replica once at most. Any call may be repeated, since a write carries a request id.
 * @template {keyof Replies} Method
 * @param {Method} method
 * @param {object} request
 * @param {number} limitMs for each try
 * @param {AbortSignal[]} signals
 * @returns {Promise<Replies[Method]>}
 */
export async function call(method, request = {}, limitMs = patienceMs, signals = []) {
  for (let tries = 1; ; tries++) {
    const origin = current;
    try {
      return await callAt(origin, method, request, limitMs, signals);
    } catch (thrown) {
      if (asCallError(thrown).status !== 0 || signals.some((signal) => signal.aborted)) throw thrown;
      leave(origin);
      if (tries >= origins.length) throw thrown;
    }
  }
}

export function requestId() {
  return { id: btoa(crypto.randomUUID()), expires: String(now() + 5 * 60_000) };
}

/** @param {string} base64 */
export function bytesOf(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
