// The ways to change actions. Each is one edit, and so one step to undo.

import { clamp } from './dom.js';
import { extent, select, spanOf, store } from './store.js';
import { edit } from './sync.js';
import { normalise, NOTHING, oneLine, replacing } from './words.js';

export const SHORTEST = 0.1;
const NEW_LENGTH = 3;

const rounded = (time) => Math.round(time * 1000) / 1000;
const moved = (row, start, end) => ({ ...row, start: rounded(start), end: rounded(end) });

/** A row that says nothing, but has the user's own columns. */
const blank = (row) => ({ ...spanOf(row), columns: row.columns, instruction: row.instruction });

function worded(row, text, outcome) {
  const description = normalise(text);
  return { ...row, description, verbatim: oneLine(text), outcome: description === NOTHING ? 'idle' : outcome };
}

/** Replace some actions by some rows. Those that were only found have no row to remove. */
const replace = (actions, rows) => edit(actions.filter(({ saved }) => saved).map(({ row }) => row), rows);

export const neighbour = (action, step) => store.here[store.here.indexOf(action) + step];

/** An action's sentence, as its author wrote it. */
export const spelling = ({ proposal, row, text }) => (proposal ?? row).verbatim || text;

/** The row that states what the page shows of an action. For a proposal, that is a model's. */
export const asShown = (action) => (action.kind !== 'proposal' ? action.row
  : { ...worded(blank(action.row), spelling(action), action.outcome), source: 'model-labelled', confidence: action.sure });

export function label(action, text, outcome) {
  replace([action], [worded(blank(action.row), text, outcome)]);
}

export const acceptable = (action) => action?.kind === 'proposal' && Boolean(action.text);

/** A guess whose outcome is unknown is accepted as a success. */
export function accept(actions) {
  const accepted = (action) => worded(asShown(action), spelling(action), action.outcome === 'failed' ? 'failed' : 'succeeded');
  replace(actions, actions.map((action) => ({ ...accepted(action), source: 'accepted' })));
}

/**
 * Where actions would lie if an edge moved. A neighbour in the way gives way, and one that shares
 * the edge follows it, unless the edge is to move `alone`.
 */
export function withEdge(action, edge, time, alone = false) {
  const [first, last] = extent();
  if (edge === 'start') {
    const before = neighbour(action, -1);
    const start = clamp(time, before ? before.start + SHORTEST : first, action.end - SHORTEST);
    const follows = before && (start < before.end || (!alone && action.start - before.end < 0.002));
    return new Map([[action, [start, action.end]], ...(follows ? [[before, [before.start, start]]] : [])]);
  }
  const after = neighbour(action, 1);
  const end = clamp(time, action.start + SHORTEST, after ? after.end - SHORTEST : last);
  const follows = after && (end > after.start || (!alone && after.start - action.end < 0.002));
  return new Map([[action, [action.start, end]], ...(follows ? [[after, [end, after.end]]] : [])]);
}

/** Where an action would lie if it were shifted, as far as its neighbours allow. */
export function withShift(action, shift) {
  const [first, last] = extent();
  const earliest = Math.min(0, (neighbour(action, -1)?.end ?? first) - action.start);
  const latest = Math.max(0, (neighbour(action, 1)?.start ?? last) - action.end);
  const by = clamp(shift, earliest, latest);
  return new Map([[action, [action.start + by, action.end + by]]]);
}

/** Save the result of `withEdge` or `withShift`. */
export function place(places) {
  const rows = [...places].map(([{ row }, [start, end]]) => moved(row, start, end));
  replace([...places.keys()], rows);
  select(rows[0]);
}

export const splittable = () =>
  store.here.find(({ start, end }) => start + SHORTEST <= store.time && store.time <= end - SHORTEST);

/** The first part keeps the sentence. */
export function split() {
  const action = splittable();
  const second = moved(blank(action.row), store.time, action.end);
  replace([action], [moved(action.row, action.start, store.time), second]);
  select(second);
}

/** Join an action and the next. The first label among them stays, and the cells of both. */
export function merge(action) {
  const pair = [action, neighbour(action, 1)];
  const kept = pair.find((each) => each.kind === 'label') ?? action;
  const [first, second] = pair.map(({ row }) => row.columns ?? {});
  const cell = (name) => [...new Set([first[name], second[name]])].filter(Boolean).join('; ');
  const columns = Object.fromEntries(Object.keys({ ...first, ...second }).map((name) => [name, cell(name)]));
  const joined = { ...moved(kept.row, action.start, pair[1].end), columns };
  replace(pair, [joined]);
  select(joined);
}

/** The free time at the playhead, if an action fits there. */
export function gap() {
  const next = store.here.find((action) => action.end > store.time + 0.001);
  const end = Math.min(store.time + NEW_LENGTH, next ? next.start - SHORTEST : extent()[1]);
  return end - store.time >= SHORTEST ? [store.time, end] : null;
}

export function add() {
  const row = moved({ recording: store.current }, ...gap());
  edit([], [row]);
  select(row);
}

/** The row stays without its sentence, so that the action is not found again. */
export function remove(action) {
  const next = neighbour(action, 1) ?? neighbour(action, -1);
  replace([action], [{ ...blank(action.row), source: 'deleted' }]);
  select(next ?? null);
}

/** The labels that have a word or phrase, each with its row once that is renamed. */
export function renamings(from, to) {
  const renamed = replacing(from, to);
  return store.all
    .filter((action) => action.kind === 'label' && action.text !== NOTHING && renamed(spelling(action)) !== null)
    .map((action) => [action, worded(action.row, renamed(spelling(action)), action.outcome)]);
}

export function rename(from, to) {
  const changes = renamings(from, to);
  replace(changes.map(([action]) => action), changes.map(([, row]) => row));
}
