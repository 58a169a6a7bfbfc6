// The side panel's tabs, with the table of sentences and the account of the model.

import { banner } from './banners.js';
import { openRename } from './dialogs.js';
import { $, count, el, meter, percent, render } from './dom.js';
import { filterBy } from './list.js';
import { on, store } from './store.js';
import { post } from './sync.js';

const TABS = ['actions', 'sentences', 'model'];

export function showTab(name) {
  for (const tab of TABS) {
    $(`${tab}-panel`).hidden = tab !== name;
    document.querySelector(`[data-command=${tab}]`).ariaSelected = tab === name;
  }
  $('filters').hidden = name === 'model';
  showSentences();
}

function find(words, more = {}) {
  filterBy({ words, ...more });
  showTab('actions');
}

/** For each sentence in the list, the outcomes of its labels and, apart from them, of the others. */
function tally() {
  const sentences = new Map();
  const outcomes = () => ({ all: 0, succeeded: 0, failed: 0, unknown: 0 });
  for (const { text, wording, kind, outcome } of store.shown) {
    if (!sentences.has(wording)) sentences.set(wording, { wording, unsaid: !text, labels: outcomes(), others: outcomes() });
    const counts = sentences.get(wording)[kind === 'label' ? 'labels' : 'others'];
    counts.all += 1;
    if (outcome in counts) counts[outcome] += 1;
  }
  const total = ({ labels, others }) => labels.all + others.all;
  return [...sentences.values()].sort((a, b) => a.unsaid - b.unsaid || total(b) - total(a) || a.wording.localeCompare(b.wording));
}

function sentenceRow({ wording, labels, others, rate }) {
  const open = () => find('', { ...store.filter, words: `"${wording}"` });
  const onkeydown = (event) => event.key === 'Enter' && (event.stopPropagation(), open());
  const figure = (kind, n) => el(`td.${kind}`, {}, String(n || ''));
  return el(
    'tr',
    { onclick: open, onkeydown, tabIndex: 0 },
    el('td', {}, wording),
    figure('', labels.all),
    el('td', {}, rate && percent(rate.rate), rate && el('small.muted', {}, `${Math.round(100 * rate.low)} to ${percent(rate.high)}`)),
    figure('proposal', others.all),
    figure('failed', others.failed),
    figure('unknown', others.unknown),
  );
}

function sentenceTable(rows) {
  if (!rows.length) return [el('p.empty', {}, 'No action passes the filters.')];
  const heading = ([text, colSpan]) => el('th', { colSpan }, text);
  return [
    el('table', {},
      el('thead', {},
        el('tr', {}, ...[['', 1], ['Labels', 2], ['Not checked', 3]].map(heading)),
        el('tr', {}, ...['Sentence', 'All', 'Success', 'All', 'Failed', 'Unknown'].map((text) => heading([text, 1])))),
      el('tbody', {}, ...rows.map(sentenceRow))),
    note('Success counts labels only, with its 95% interval. It holds for all attempts only if you labelled all, or a random '
      + 'sample of them. The columns on the right are the model’s count.'),
  ];
}

let tallied = '';

/** The counts show at once, and the rates when the server has worked them out. */
async function showSentences() {
  const rows = $('sentences-panel').hidden ? null : tally();
  const signature = JSON.stringify(rows);
  if (!rows || signature === tallied) return;
  tallied = signature;
  render($('sentences-panel'), rows, sentenceTable);
  const counts = rows.map(({ labels }) => [labels.succeeded, labels.failed]);
  const rates = await post('api/rates', { counts }).then((answer) => answer.json(), () => null);
  if (signature !== tallied) return;
  if (rates) render($('sentences-panel'), rows.map((row, i) => ({ ...row, rate: rates[i] })), sentenceTable);
  else tallied = '';
}

const section = (title, ...children) => el('section.column', {}, el('h3', {}, title), ...children);
const note = (text) => el('p.muted', {}, text);

function score({ hits, total, interval }, remark) {
  return [
    el('div.row', {}, el('span.score', {}, percent(hits / total)), meter(hits / total, 'proposal'), `${hits} of ${count(total, 'label')} right`),
    note(`The 95% interval is ${interval.map(percent).join(' to ')}. ${remark}`),
  ];
}

/** Each model has its own section, and so its own score. */
function models({ given, given_score: theirs, score: ours, taught, proposer }) {
  const title = (text, proposes) => `${text}${given && proposes ? ', which makes the proposals' : ''}`;
  const held = 'Each sentence was guessed by a model that had not learned from it. The least sure actions are the hardest, so the rest may go better.';
  const none = taught ? 'There are too few labels to tell how good it is.' : 'It is learned once you have labelled two actions.';
  const unscored = proposer === 'continued' ? 'Your labels teach it further, as the model below.' : 'It is scored on your labels, once there are some.';
  const { guesses, trusted } = store.labels;
  const use = trusted ? 'It learns from them too, as --trust-model-labels asks.' : 'It does not learn from them until you accept them.';
  return [
    given && section(title(`The given model, ${given}`, proposer === 'given'),
      ...(theirs?.total ? score(theirs, 'Proposals that you accepted count too.') : [note(unscored)])),
    section(title('The model of your labels', proposer !== 'given'), ...(ours?.total ? score(ours, held) : [note(none)]),
      guesses > 0 && note(`The label file has ${count(guesses, 'model-labelled row')}. ${use}`)),
  ];
}

function account(model) {
  const { problem, needs = [], spellings = [], command, boundaries } = model;
  const word = ([text, n]) => el('button', { onclick: () => find(text) }, el('span.clip', {}, text), el('span.muted', {}, String(n)));
  const pair = ([rare, common]) => el('button', { onclick: () => openRename(rare, common) }, `${rare} → ${common}`);
  const copy = (event) => navigator.clipboard.writeText(command).then(() => (event.target.textContent = 'Copied'));
  return [
    problem && section('Nothing is being learned', el('p.failed', {}, problem)),
    ...models(model),
    needs.length > 0 && section('Words that need more examples', el('div.row', {}, ...needs.map(word))),
    spellings.length > 0 && section('Spelled almost alike', el('div.row', {}, ...spellings.map(pair))),
    command && section('Use it', el('code', {}, command), el('button', { onclick: copy }, 'Copy')),
    boundaries && section('Where actions begin and end', note(boundaries)),
  ];
}

function showModel() {
  const { doing, ...model } = store.model;
  const { hits, total } = (model.proposer === 'given' ? model.given_score : model.score) ?? {};
  const standing = total ? `${model.proposer === 'given' ? 'Given model' : 'Model'}: ${hits} of ${total} right. ` : '';
  const line = model.problem ? `Not learning. ${model.problem}` : `${standing}${doing ?? ''}`;
  Object.assign($('model-line'), { textContent: line, title: line, onclick: () => showTab('model') });
  $('model-line').classList.toggle('failed', Boolean(model.problem));
  banner('model', model.unsaved, { tone: 'warning', closable: true, buttons: model.taught ? { 'Save the new model': () => post('api/ask/save') } : {} });
  render($('model-panel'), { ...model, guesses: store.labels.guesses }, account);
}

export function setUpPanels() {
  on('actions connection', showSentences);
  on('model labels', showModel);
  showTab('actions');
}
