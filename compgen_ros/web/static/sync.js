// Keeps the store in step with the server, and saves edits, with undo and redo.
//
// An edit names the rows that it removes, as this tab saw them, and the rows that it adds. The
// server refuses it if those rows have changed since. Undoing it is the same edit, reversed.

import { connection, onConnection, repeat, request, Unreachable } from './api.js';
import { banner } from './banners.js';
import { derive, emit, select, store } from './store.js';

const CONFLICT = 409;
let known = ''; // the versions of the parts that this tab has
let history = []; // this tab's edits, oldest first, each `applied` or undone
let queue = Promise.resolve();
let whenBack = null; // what to say of a change that did not reach the server

export const toUndo = () => history.findLast(({ applied }) => applied);
export const toRedo = () => history.find(({ applied }) => !applied);

/** Requests go one at a time, so that an older state never replaces a newer. */
const inTurn = (task) => {
  const result = queue.then(task);
  queue = result.catch(() => {});
  return result;
};

export const post = (path, body = {}) => request(path, { ...body, project: store.project });

async function exchange(path, body) {
  const address = `${path}?${new URLSearchParams({ known, view: store.current })}`;
  const { project, known: latest, ...parts } = await (await (body ? post(address, body) : request(address))).json();
  if ((store.project ??= project) !== project) {
    location.reload(); // other recordings, same port
    return [];
  }
  known = latest;
  Object.assign(store, parts);
  return Object.keys(parts);
}

function announce(changed, own = false) {
  if (changed.includes('actions')) derive(own);
  changed.filter((part) => part !== 'actions').forEach(emit);
}

/** Show an edit at once, and take it back if it cannot be saved. Gives the error, if any. */
function save({ remove, add }) {
  if (!store.pending.length) forget();
  store.pending.push({ remove, add });
  derive(true);
  return inTurn(async () => {
    const [changed, error] = await exchange('api/edit', { remove, add }).then((parts) => [parts], (thrown) => [[], thrown]);
    store.pending.shift();
    announce([...new Set(['actions', ...changed])], Boolean(error));
    return error;
  });
}

function forget() {
  whenBack = null;
  banner('edit', '');
}

function withdraw(change) {
  history = history.filter((each) => each !== change);
}

/** Replace some rows by others, as one step to undo. */
export async function edit(remove, add) {
  const change = { remove, add, applied: true };
  history = [...history.filter(({ applied }) => applied), change];
  const error = await save(change);
  if (!error) return;
  withdraw(change);
  emit('actions');
  const words = add.length === 1 && (add[0].verbatim || add[0].description);
  const what = words ? `Not saved: “${words}”.` : 'Not saved.';
  const buttons = { ...(error.status !== CONFLICT && { 'Try again': () => edit(remove, add) }), Dismiss: forget };
  banner('edit', `${what} ${error.message}`, { tone: 'error', buttons });
  if (error instanceof Unreachable) whenBack = () => banner('edit', `${what} The server is back now.`, { buttons });
}

/** A step that fails stays where it was in the history, unless it can never be taken. */
async function replay(change, name) {
  change.applied = !change.applied;
  const { remove, add } = change.applied ? change : { remove: change.add, add: change.remove };
  const saving = save({ remove, add });
  const place = add[0] ?? remove[0];
  select(place, true);
  const error = await saving;
  if (!store.selected) select(place);
  if (!error) return;
  change.applied = !change.applied;
  if (error.status === CONFLICT) withdraw(change);
  emit('actions');
  banner('edit', `Not ${name}. ${error.message}`, { tone: 'error', buttons: { Dismiss: forget } });
  if (error instanceof Unreachable) whenBack = forget;
}

export const undo = () => replay(toUndo(), 'undone');
export const redo = () => replay(toRedo(), 'redone');

export function startSync() {
  const unsaved = () => store.pending.length || store.drafts.some(({ typed }) => typed);
  addEventListener('beforeunload', (event) => unsaved() && event.preventDefault());
  onConnection(() => {
    const { state, problem } = connection;
    const meaning = { slow: ' Changes wait until it answers.', down: ' Nothing can be saved until it is back.' }[state] ?? '';
    banner('server', problem && problem + meaning, { tone: state === 'slow' ? 'warning' : 'error' });
    if (state === 'up') whenBack?.();
    emit('connection');
  });
  const step = () => inTurn(async () => announce(await exchange('api/state')));
  repeat(step, 300, (error) => banner('state', !(error instanceof Unreachable) && error?.message, { tone: 'error' }));
}
