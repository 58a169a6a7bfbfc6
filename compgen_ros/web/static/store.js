// What the page knows, and what follows from it. Times are those of the label file; only their
// display counts from a recording's start.

import { clamp } from './dom.js';
import { NOTHING, search } from './words.js';

export const store = {
  // From the server.
  project: null,
  recordings: [],
  actions: [], // each with its `row`, whether that is `saved`, and perhaps a `proposal`
  labels: {},
  model: {},
  // This tab's own.
  pending: [], // edits that the server has not answered yet
  drafts: [], // sentences and outcomes that are not saved yet, each with the span of its action
  filter: { words: '', kind: '', outcome: '', confidence: '' },
  leastSureFirst: true,
  current: 0, // the recording in view
  selected: null,
  time: 0,
  // Worked out by `derive`.
  all: [],
  shown: [],
  here: [],
};

let latest = []; // the actions as the server and the pending edits have them, with the deleted ones
let basis = ''; // what was saved around the selected action when it was selected

const listeners = {};
export const on = (topics, listener) =>
  topics.split(' ').forEach((topic) => (listeners[topic] ??= []).push(listener));
export const emit = (topic) => listeners[topic]?.forEach((listener) => listener());

export const recording = () => store.recordings[store.current];

/** The first and last time of the recording in view, as far as it has been read. */
export function extent() {
  const { origin = null, duration = 0, scanned } = recording() ?? {};
  const start = origin ?? 0;
  const labelled = scanned || origin === null ? start : (store.here.at(-1)?.end ?? start);
  return [start, Math.max(start + duration, labelled, start + 0.1)];
}

export const shared = (a, b) =>
  a.recording === b.recording ? Math.min(a.end, b.end) - Math.max(a.start, b.start) : -Infinity;
const same = (a, b) => 2 * shared(a, b) >= Math.min(a.end - a.start, b.end - b.start);
export const key = (action) => `${action.recording} ${action.start}`;
export const byTime = (a, b) => a.recording - b.recording || a.start - b.start;
export const spanOf = ({ recording, start, end }) => ({ recording, start, end });
export const draftOf = (action) => (action ? store.drafts.find((draft) => same(draft, action)) : undefined);

/** An action with its span and `kind`, and the `text`, `outcome` and `sure` of its label or proposal. */
function described({ row, saved, proposal }) {
  const { description: text = '', outcome, source, confidence = null } = proposal ?? row;
  const guessed = proposal || (text && (source === 'model-labelled' || outcome === 'unknown'));
  const kind = guessed ? 'proposal' : text ? 'label' : source === 'deleted' ? 'deleted' : 'unlabelled';
  const wording = text === NOTHING ? 'handled nothing' : text || (guessed ? 'not recognised' : 'no sentence yet');
  return { ...spanOf(row), row, saved, proposal, kind, text, wording, outcome: guessed || text ? outcome : '', sure: guessed ? confidence : null };
}

function withEdit(actions, { remove, add }) {
  const gone = new Set(remove.map(key));
  const covered = ({ row }) => add.some((added) => shared(added, row) > 0.01);
  const kept = actions.filter((action) => (action.saved ? !gone.has(key(action.row)) : !covered(action)));
  return [...kept, ...add.map((row) => ({ row, saved: true }))];
}

const savedAround = (span) => JSON.stringify(latest
  .filter((action) => action.saved && shared(action, span) > 0.01)
  .map(({ start, end, row, kind }) => [start.toFixed(2), end.toFixed(2), row.description || '', row.outcome === 'failed', kind === 'label', kind === 'deleted']));

/** The action that shares most time with a span. */
function closest(span) {
  const near = latest.filter((action) => action.kind !== 'deleted' && shared(action, span) > 0);
  return near.sort((a, b) => shared(b, span) - shared(a, span))[0] ?? null;
}

function hold(action) {
  store.selected = action;
  basis = action && savedAround(action);
}

/**
 * The actions, with the selected one as it was when it was selected: neither a new proposal nor a
 * new cut changes it. Only an action without any sentence takes the first that is proposed.
 */
function heldStill(actions, held) {
  const now = closest(held);
  const offered = held.kind !== 'label' && now && same(now, held) ? now.proposal : undefined;
  const proposal = (!held.text && !draftOf(held) && offered) || held.proposal;
  const selected = described({ row: held.saved && now ? now.row : held.row, saved: held.saved, proposal });
  const differs = offered?.description && (offered.description !== selected.text || offered.outcome !== selected.outcome);
  store.selected = { ...selected, newer: differs ? offered : null };
  const others = actions.flatMap((action) => {
    if (action.saved ? held.saved && action === now : same(action, held)) return [];
    if (action.saved || shared(action, held) <= 0) return [action];
    const edge = action.start < held.start ? { end: held.start } : { start: held.end };
    return [described({ ...action, row: { ...action.row, ...edge } })];
  });
  return [...others, store.selected].sort(byTime);
}

let doubts = [null, new Map()]; // the model's list, and the same by key

/** What the last check said against a label, unless that has been changed since. */
export function doubtOf(action) {
  const { doubts: listed = [] } = store.model;
  if (doubts[0] !== listed) doubts = [listed, new Map(listed.map((each) => [key(each), each]))];
  const found = action.kind === 'label' && doubts[1].get(key(action));
  return found && found.text === action.text && found.outcome === action.outcome ? found : null;
}

function passes(action) {
  const { kind, outcome, confidence } = store.filter;
  const [low, high] = confidence.split(' ').map(Number);
  return (
    (!kind || ({ open: action.kind !== 'label', doubtful: doubtOf(action) !== null }[kind] ?? action.kind === kind)) &&
    (!outcome || action.outcome === outcome) &&
    (!confidence || (action.sure !== null && low <= action.sure && action.sure < high))
  );
}

const RANK = { proposal: 0, unlabelled: 1, label: 2 };
const trust = (action) => action.sure ?? -(doubtOf(action)?.doubt ?? 0);
const byDoubt = (a, b) => RANK[a.kind] - RANK[b.kind] || trust(a) - trust(b) || byTime(a, b);

/** Call after changing the filter or the order. `shown` is what is listed, counted and exported. */
export function arrange() {
  const actions = latest.filter(({ kind }) => kind !== 'deleted');
  store.all = store.selected ? heldStill(actions, store.selected) : actions;
  store.here = store.all.filter((action) => action.recording === store.current);
  store.shown = search(store.filter.words, store.all).filter(passes);
  if (store.leastSureFirst) store.shown.sort(byDoubt);
  emit('actions');
}

/** Call after the actions have changed. A change that is not this tab's `own` challenges a draft. */
export function derive(own = false) {
  const before = store.drafts.map(savedAround);
  latest = store.pending.reduce(withEdit, store.actions).map(described).sort(byTime);
  store.drafts.forEach((draft, i) => {
    if (!own && savedAround(draft) !== before[i]) Object.assign(draft, { outdated: true, warned: false });
  });
  // An action with a draft stays, even if it is deleted elsewhere or no longer found.
  const orphans = store.drafts.filter((draft) => !latest.some((action) => action.kind !== 'deleted' && same(draft, action)));
  latest = [...latest, ...orphans.map((draft) => described({ row: spanOf(draft), saved: false }))].sort(byTime);
  if (store.selected && savedAround(store.selected) !== basis) hold(closest(store.selected));
  arrange();
}

export function view(index) {
  if (index === store.current || !store.recordings[index]) return;
  store.current = index;
  hold(null);
  arrange();
  emit('recording');
  seek(extent()[0]);
}

/** Selecting the selected action changes nothing, unless it is to be taken `afresh`. */
export function select(span, afresh = false) {
  if (span) view(span.recording);
  const again = span && store.selected && key(span) === key(store.selected);
  if (afresh || !again) hold(span && closest(span));
  arrange();
  emit('selection');
}

export function seek(time) {
  store.time = clamp(time, ...extent());
  emit('time');
}

/** The labels' sentences, commonest first. */
export function knownSentences() {
  const counts = new Map();
  for (const { kind, text } of store.all) {
    if (kind === 'label' && text !== NOTHING) counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  return [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
}
