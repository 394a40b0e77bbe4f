// Calls the server. The key goes in a header and never in a cookie, so no other site can act with it.

/** A little longer than the server's own limit, so that its answer is seen. */
const PATIENCE_MS = 70_000;

/** It is aborted on signing out, so that no late reply is ever drawn. */
let session = new AbortController();

export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const hasKey = () => sessionStorage.getItem("key") !== null;

export function setKey(key) {
  if (!/^[\x21-\x7e]+$/.test(key)) throw new Failure("That key has a character that no key has. Copy it again.");
  sessionStorage.setItem("key", key);
}

export function dropKey() {
  sessionStorage.removeItem("key");
  session.abort();
  session = new AbortController();
}

async function exchange(method, path, body) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem("key")}`, "content-type": "application/json" };
  const signal = AbortSignal.any([session.signal, AbortSignal.timeout(PATIENCE_MS)]);
  try {
    const response = await fetch(`v1/${path}`, { method, headers, signal, body: body && JSON.stringify(body) });
    return { status: response.status, text: await response.text() };
  } catch (error) {
    if (error.name === "AbortError") throw error;
    const cause = error.name === "TimeoutError" ? "did not answer in time" : "could not be reached";
    throw new Failure(`The server ${cause}. If this was to change something, check whether it did.`);
  }
}

/** Gives the reply as it came, as `text`, for a download that must keep every digit. */
export async function callForText(method, path, body) {
  const { status, text } = await exchange(method, path, body);
  let reply;
  try {
    reply = JSON.parse(text);
  } catch {
    throw new Failure(`The server, or a proxy in front of it, answered with status ${status}.`, status);
  }
  if (reply.error) throw new Failure(reply.error.message.replace(/^./, (first) => first.toUpperCase()), status);
  return { reply, text };
}

export const get = async (path, parameters) => (await callForText("GET", withParameters(path, parameters))).reply;
export const post = async (path, body, parameters) => (await callForText("POST", withParameters(path, parameters), body)).reply;
export const remove = async (path) => (await callForText("DELETE", path)).reply;

/** Without the fields that are empty. */
export const filled = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== "" && value != null));

function withParameters(path, parameters = {}) {
  const query = String(new URLSearchParams(filled(parameters)));
  return query ? `${path}?${query}` : path;
}
