// The selected action: its sentence, who said so, and where the model looked.
//
// What is typed or chosen here is a draft. It belongs to one action, and lasts until it is saved or
// Esc drops it, whatever else is clicked or selected. Saving it saves what the box and buttons show.

import { request } from './api.js';
import { banner } from './banners.js';
import { CameraView } from './camera.js';
import { complete } from './completion.js';
import { $, badge, clock, el, percent, render } from './dom.js';
import { accept, label, spelling } from './edits.js';
import { open } from './list.js';
import { frameAddress, pause } from './player.js';
import { arrange, byTime, doubtOf, draftOf, extent, key, knownSentences, on, seek, spanOf, store } from './store.js';
import { normalise, NOTHING } from './words.js';

const input = $('sentence');
const skipped = new Set();

export const draft = () => draftOf(store.selected);
const sentenceOf = (action) => (!action || action.text === NOTHING ? '' : spelling(action));
const untouched = ({ typed, chosen }) => !typed && !chosen;

/** Open the next action that has no label: the least sure, or the next in time. */
export function advance(from = store.selected) {
  const waiting = store.shown.filter((each) => each.kind !== 'label' && (!from || key(each) !== key(from)));
  if (waiting.every((each) => skipped.has(key(each)))) skipped.clear();
  const fresh = waiting.filter((each) => !skipped.has(key(each)));
  open((!store.leastSureFirst && from && fresh.find((each) => byTime(from, each) < 0)) || fresh[0]);
}

export function skip() {
  if (store.selected) skipped.add(key(store.selected));
  advance();
}

/** The selected action's draft, which starts from what is shown of it. */
function begin() {
  const action = store.selected;
  const outcome = action.outcome === 'failed' ? 'failed' : 'succeeded';
  if (!draft()) store.drafts.push({ ...spanOf(action), text: sentenceOf(action), outcome });
  return draft();
}

export function startTyping(outcome) {
  const mine = Object.assign(begin(), outcome && { outcome, chosen: true });
  input.focus();
  if (!mine.typed) input.select();
  arrange();
}

export function dropDraft() {
  const mine = draft();
  store.drafts = store.drafts.filter((each) => each !== mine);
  input.blur();
  arrange();
}

/** Save the draft, or another sentence in its place. One that is outdated is first refused once. */
export function submit(sentence = begin().text, outcome = begin().outcome) {
  const [action, mine] = [store.selected, begin()];
  if (!normalise(sentence)) return startTyping();
  if (mine.outdated && !mine.warned) {
    mine.warned = true;
    return startTyping();
  }
  const unchanged = !mine.typed && sentence === spelling(action) && (outcome === action.outcome || !mine.chosen);
  store.drafts = store.drafts.filter((each) => each !== mine);
  input.blur();
  if (!unchanged || mine.outdated) label(action, sentence, outcome);
  else if (action.kind === 'proposal') accept([action]);
  return action.kind === 'label' ? arrange() : advance(action);
}

function hint(action) {
  if (draft()) return `Enter saves it as ${draft().outcome}, and Esc leaves it as it was.`;
  const { guess } = doubtOf(action) ?? {};
  if (guess !== undefined) return `Without this label, the model ${guess && guess !== action.text ? `says “${guess}”` : 'doubts its outcome'}. T, F or Y corrects it.`;
  const hints = { label: 'T changes the sentence.', proposal: 'Not a label until you accept it. T corrects it.', unlabelled: 'T types a sentence.' };
  return action.proposal?.reason || hints[action.kind];
}

function about(action) {
  if (!action) return [el('span.muted', {}, store.all.length ? 'Choose an action, or press Enter for the next to check.' : '')];
  const origin = extent()[0];
  const standing = {
    label: el('strong', {}, action.row.source === 'accepted' ? 'Accepted' : 'Label'),
    proposal: el('strong.proposal', {}, `Proposal${action.sure === null ? '' : `, ${percent(action.sure)} sure`}`),
    unlabelled: el('strong.muted', {}, 'No label'),
  };
  const drafted = draft() && !untouched(draft());
  const outcome = draft()?.outcome ?? action.outcome;
  return [
    drafted ? el('strong.unknown', {}, 'Draft') : standing[action.kind],
    outcome && badge(outcome),
    el('span', {}, `${clock(action.start - origin)} to ${clock(action.end - origin)}`),
    el('span.muted', {}, hint(action)),
  ];
}

function conflict(action) {
  if (!draft()?.outdated) return '';
  const now = action.kind === 'label' ? `is now labelled “${action.wording}”` : action.saved ? 'has no label now' : 'is gone from the file';
  return `This action was changed in another tab or program, and ${now}. Your draft is not saved. `
    + `Press Enter ${draft().warned ? 'once more' : 'twice'} to save it all the same, or Esc to drop it.`;
}

/** The first and the last place where the model looked. */
function thumbnails([index, looked]) {
  return (looked.length > 1 ? [looked[0], looked.at(-1)] : looked).map(([time, box]) => {
    const view = new CameraView();
    view.element.onclick = () => (pause(), seek(time));
    request(frameAddress(index, 0, time))
      .then((response) => view.show(response))
      .then(() => view.crop(box))
      .catch(() => view.element.remove());
    return view.element;
  });
}

function fitBox() {
  input.style.height = '0';
  input.style.height = `${input.scrollHeight + 2}px`;
}

function show() {
  const action = store.selected;
  $('about').replaceChildren(...about(action).filter(Boolean));
  const text = draft()?.text ?? sentenceOf(action);
  if (input.value !== text) input.value = text;
  input.disabled = !action;
  input.placeholder = !action ? '' : draft()?.outcome === 'failed' ? 'What did the arm attempt?'
    : action.text === NOTHING && !draft() ? 'The arm handled nothing.' : 'What did the arm do?';
  input.classList.toggle('proposal', action?.kind === 'proposal' && !draft()?.typed);
  fitBox();
  banner('draft', conflict(action), { tone: 'warning' });
  const looked = action?.proposal?.looked ?? [];
  $('looked').hidden = !looked.length;
  render($('looked'), [action?.recording, looked], thumbnails);
}

export function setUpEditor() {
  let typedInto = null; // the draft that the box had when it got the focus
  complete(input, knownSentences, (sentence) => submit(sentence));
  input.addEventListener('focus', () => {
    typedInto = begin();
    arrange();
  });
  input.addEventListener('input', () => {
    const first = !begin().typed;
    Object.assign(draft(), { text: input.value, typed: true });
    if (first) arrange();
    fitBox();
  });
  input.addEventListener('blur', () => {
    if (!document.hasFocus()) return; // another window came to the front
    store.drafts = store.drafts.filter((each) => !untouched(each));
    queueMicrotask(arrange); // the focus may be lost in the midst of drawing
  });
  on('selection', () => draft() === typedInto || input.blur());
  on('actions recordings', show);
  addEventListener('resize', fitBox);
}
