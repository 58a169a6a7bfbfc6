// Requests to the server that sent this page, and the state of the connection to it.

/** No answer came, so the server may or may not have done what was asked. */
export class Unreachable extends Error {}

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

const SLOW = 2500; // milliseconds of waiting without any answer
const PROBLEMS = {
  slow: 'The server is slow to answer. It may be suspended, or the link may be poor.',
  down: 'The server does not answer.',
  refused: 'This address has no valid token. Open the one that the command printed.',
};

export const connection = {
  state: 'connecting', // then 'up', 'slow', 'down' or 'refused'
  problem: '', // the state in words, unless it is up
  run: null, // names the server's process, and so changes with a restart
  heard: null, // when the last answer came, as Date.now()
};
const listeners = [];
let [waiting, timer] = [0, null];

/**
 * Call `listener({ restarted, gap })` when the state changes or the server has restarted. On coming
 * up again, `gap` is [from, to]: the times between which nothing was heard.
 */
export const onConnection = (listener) => listeners.push(listener);

function enter(state, run = connection.run) {
  const restarted = connection.run !== null && run !== connection.run;
  const changed = restarted || state !== connection.state;
  const gap = state === 'up' && connection.heard ? [connection.heard, Date.now()] : null;
  Object.assign(connection, { state, run, problem: PROBLEMS[state] ?? '' });
  if (state === 'up') connection.heard = Date.now();
  if (changed) listeners.forEach((listener) => listener({ restarted, gap }));
}

function watchForSilence() {
  clearTimeout(timer);
  if (waiting) timer = setTimeout(() => enter('slow'), SLOW);
}

/** GET, or POST if there is a body. A refusal is thrown with the server's reason. */
export async function request(path, body) {
  const token = encodeURIComponent(new URLSearchParams(location.search).get('token') ?? '');
  const headers = { 'X-Token': `${token} ${localStorage.pageKey ?? ''}`, 'Content-Type': 'application/json' };
  if ((waiting += 1) === 1) watchForSilence();
  const response = await fetch(path, { headers, ...(body && { method: 'POST', body: JSON.stringify(body) }) }).catch(() => null);
  waiting -= 1;
  watchForSilence();
  const key = response?.headers.get('X-Key');
  if (!key) {
    enter(response?.status === 403 ? 'refused' : 'down');
    throw new Unreachable(connection.problem);
  }
  if (localStorage.pageKey !== key) localStorage.pageKey = key; // it outlasts the token
  enter('up', response.headers.get('X-Run'));
  if (response.ok) return response;
  const reason = await response.json().catch(() => ({}));
  const text = reason.error ?? `The server failed (${response.status}). See its terminal.`;
  throw Object.assign(new Error(text), { status: response.status });
}

/** Run `step` for ever, with a pause between runs, and tell `report` its error or null. */
export async function repeat(step, pause, report = () => {}) {
  for (;;) {
    const error = await step().then(() => null, (thrown) => thrown);
    report(error);
    await sleep(error || document.hidden ? 1000 : pause);
  }
}

/** Hand an answer to the browser as a file to save. */
export async function download(response, name) {
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
