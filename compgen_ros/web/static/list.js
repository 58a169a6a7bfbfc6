// The list of actions and its filters. Only the rows in view exist, however long the list is.

import { $, badge, clock, count, el, meter, percent } from './dom.js';
import { play } from './player.js';
import { arrange, doubtOf, draftOf, on, select, store } from './store.js';
import { post } from './sync.js';

const HEIGHT = 26;
const SPARE = 8; // rows beyond each edge of the view

export function open(action) {
  if (!action) return;
  select(action);
  play(action.start, action.end);
}

function row(action, index) {
  const { name, origin } = store.recordings[action.recording];
  const { kind, wording, outcome, sure } = action;
  const element = el(
    'div.action.row',
    { role: 'option', ariaSelected: action === store.selected, title: `${wording}\n${name}` },
    store.recordings.length > 1 && el('span.where.clip', {}, el('bdi', {}, name)),
    el('time', {}, origin === null ? '…' : clock(action.start - origin)),
    el(`span.grow.clip.${{ proposal: 'proposal', unlabelled: 'muted' }[kind] ?? ''}`, {}, wording),
    draftOf(action)?.typed && el('span.badge.unknown', { title: 'Not saved yet' }, 'draft'),
    outcome && outcome !== 'succeeded' && badge(outcome),
    doubtOf(action) && el('span.badge.unknown', {}, `${percent(doubtOf(action).doubt)} doubt`),
    sure !== null && meter(sure, 'proposal'),
    sure !== null && el('span.figure.proposal', {}, percent(sure)),
    kind === 'label' && el('span.figure.muted', { title: action.row.source === 'accepted' ? 'An accepted proposal' : 'A saved label' }, '✓'),
  );
  Object.assign(element.dataset, { kind, index });
  element.style.top = `${index * HEIGHT}px`;
  return element;
}

function nothingToList() {
  if (store.filter.kind === 'doubtful') return `${store.model.audit || 'The labels are checked when you choose this filter.'} Esc shows all actions.`;
  if (store.all.length) return 'No action passes these filters. Esc clears them.';
  if (store.recordings.some((each) => !each.scanned) || !store.project) return 'Looking for actions…';
  return 'No action was found. Move the playhead to where one starts, and press A to add it.';
}

function drawRows() {
  const { scrollTop, clientHeight } = $('list');
  const first = Math.max(0, Math.floor(scrollTop / HEIGHT) - SPARE);
  const inView = store.shown.slice(first, first + Math.ceil(clientHeight / HEIGHT) + 2 * SPARE);
  const rows = inView.map((action, i) => row(action, first + i));
  $('rows').replaceChildren(...(store.shown.length ? rows : [el('p.empty', {}, nothingToList())]));
}

let place = -1; // of the selected row

function update() {
  const list = $('list');
  const inView = (index) => index * HEIGHT >= list.scrollTop && (index + 1) * HEIGHT <= list.scrollTop + list.clientHeight;
  const watched = inView(place);
  $('rows').style.height = `${store.shown.length * HEIGHT}px`;
  const labels = store.shown.filter(({ kind }) => kind === 'label').length;
  const some = store.shown.length < store.all.length ? `${store.shown.length} of ` : '';
  $('counts').textContent = `${some}${count(store.all.length, 'action')}, ${labels} labelled`;
  place = store.shown.indexOf(store.selected);
  if (watched) reveal();
  else drawRows();
}

function reveal() {
  const list = $('list');
  place = store.shown.indexOf(store.selected);
  if (place >= 0) {
    list.scrollTop = Math.max(Math.min(list.scrollTop, place * HEIGHT), (place + 1) * HEIGHT - list.clientHeight);
  }
  drawRows();
}

/** Set some filters, and clear the others. */
export function filterBy(values = {}) {
  for (const name of Object.keys(store.filter)) $(name).value = values[name] ?? '';
  readFilters();
}

function readFilters() {
  for (const name of Object.keys(store.filter)) {
    store.filter[name] = $(name).value;
    $(name).classList.toggle('set', Boolean($(name).value));
  }
  [$('list').scrollTop, place] = [0, -1];
  arrange();
}

export function setUpList() {
  $('filters').oninput = readFilters;
  $('kind').onchange = () => $('kind').value === 'doubtful' && post('api/ask/audit').catch(() => {}); // a banner tells why not
  let audit = '';
  on('model', () => audit !== store.model.audit && ((audit = store.model.audit), arrange()));
  $('words').onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === 'Escape') filterBy({ ...store.filter, words: '' });
    if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
    event.stopPropagation();
    $('words').blur();
    open(store.shown[0]);
  };
  $('list').onscroll = drawRows;
  $('list').onpointerdown = (event) => open(store.shown[event.target.closest('.action')?.dataset.index]);
  new ResizeObserver(drawRows).observe($('list'));
  on('actions recordings', update);
  on('selection', reveal);
  readFilters();
}
