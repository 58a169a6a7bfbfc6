// The live page's list of captions. It belongs to the tab, and so outlasts the server.

import { $, badge, count, el, meter, percent } from './dom.js';

const KEPT = 500;
const list = $('captions');
let [number, totals, earlier] = [0, {}, {}];

export const timeOfDay = (ms) => new Date(ms).toLocaleTimeString('en-GB');

/** The number of the last row that this server has given. */
export const last = () => number;

function wording({ outcome, caption, attempted, guess }) {
  if (outcome === 'succeeded') return caption;
  if (outcome === 'failed') return attempted || 'a failed attempt';
  if (outcome === 'idle') return 'handled nothing';
  return guess && guess !== 'nothing' ? `perhaps: ${guess}` : 'not recognised';
}

const remarks = ({ instruction, guess, reason }) =>
  [instruction && `Told “${instruction}”${guess ? `; it looked like “${guess}”` : ''}.`, reason].filter(Boolean).join(' ');
const gapRow = (text) => el('li.gap', {}, text);

function listed(row) {
  if (row.gap) return gapRow(row.gap);
  const said = row.outcome === 'succeeded' || row.attempted;
  return el(
    'li.caption',
    { title: `${(row.end - row.start).toFixed(1)} s. ${remarks(row)}` },
    el('time', {}, timeOfDay(1000 * row.heard)),
    el(`span.sentence.${said ? '' : 'muted'}`, {}, wording(row)),
    el('span.row', {}, badge(row.outcome), meter(row.confidence, row.unsure ? 'unknown' : 'muted'),
      el('span.figure', {}, percent(row.confidence))),
  );
}

/** Put rows on top, oldest first. What a reader has scrolled to stays where it is. */
function prepend(rows) {
  const [top, height] = [list.scrollTop, list.scrollHeight];
  list.querySelector('.empty')?.remove();
  list.prepend(...rows.reverse());
  if (top) list.scrollTop = top + list.scrollHeight - height;
  else while (list.children.length > KEPT) list.lastChild.remove();
}

export const addGap = (text) => prepend([gapRow(text)]);

/** `counts` are this server's totals by outcome, since it started. */
export function add(rows, counts) {
  totals = { ...earlier };
  for (const [outcome, n] of Object.entries(counts)) totals[outcome] = (totals[outcome] ?? 0) + n;
  if (!rows.length) return;
  if (number && rows[0].number > number + 1) addGap('This tab was asleep, and has missed some rows.');
  number = rows.at(-1).number;
  prepend(rows.map(listed));
  const latest = rows.findLast((row) => !row.gap);
  if (!latest) return;
  $('latest').replaceChildren(
    el('strong', {}, wording(latest)),
    badge(latest.outcome),
    el(`span.${latest.unsure ? 'unknown' : 'muted'}`, {},
      `${latest.unsure ? 'unsure, ' : ''}confidence ${percent(latest.confidence)}`),
    el('span.muted', {}, remarks(latest)),
  );
  const motions = Object.values(totals).reduce((sum, n) => sum + n, 0);
  const unknown = totals.unknown ? `, ${totals.unknown} unknown` : '';
  $('totals').textContent = `${count(motions, 'motion')}, ${totals.failed ?? 0} failed${unknown}`;
}

/** A new server counts from nought. */
export function restart() {
  [number, earlier] = [0, totals];
}
