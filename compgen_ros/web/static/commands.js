// Everything that a key or a button does, in one table, which also makes the list of keys.

import { openExport, openRename, saveClip } from './dialogs.js';
import { $, el } from './dom.js';
import * as edits from './edits.js';
import { advance, draft, dropDraft, skip, startTyping, submit } from './editor.js';
import { filterBy, open } from './list.js';
import { showTab } from './panels.js';
import { changeSpeed, pause, play, player, step } from './player.js';
import { arrange, draftOf, on, seek, select, store, view } from './store.js';
import { redo, toRedo, toUndo, undo } from './sync.js';
import { zoom } from './timeline.js';
import { NOTHING } from './words.js';

const selected = () => store.selected;
const drafted = () => draft()?.typed || draft()?.chosen;
const proposals = () => store.shown.filter((each) => edits.acceptable(each) && each.outcome !== 'unknown' && !draftOf(each));

function accept() {
  const action = selected();
  if (drafted()) return submit();
  if (store.filter.kind === 'doubtful') return moveBy(1)();
  if (!action || action.kind === 'label') return advance();
  return edits.acceptable(action) ? submit(edits.spelling(action)) : startTyping();
}

/**
 * Choose an outcome. That saves a draft or a label, whose sentence is a person's. For any other
 * action it opens the box, since the sentence has yet to be checked or typed.
 */
const judge = (outcome) => () => {
  const { kind, text, outcome: was } = selected();
  const ready = drafted() ? draft().typed || draft().outcome === outcome : kind === 'label' && text !== NOTHING;
  startTyping(!drafted() && ready && was === 'failed' ? 'succeeded' : outcome);
  if (ready) submit();
};

const moveBy = (rows) => () => open(store.shown[Math.max(0, store.shown.indexOf(selected()) + rows)]);
const jump = (seconds) => () => (pause(), seek(store.time + seconds));
const edgeHere = (edge, alone) => () => edits.place(edits.withEdge(selected(), edge, store.time, alone));
const canStart = () => store.time < selected()?.end;
const canEnd = () => store.time > selected()?.start;
const shiftBy = (seconds) => () => edits.place(edits.withShift(selected(), seconds));

function toggleOrder() {
  store.leastSureFirst = !store.leastSureFirst;
  arrange();
}

function find() {
  if ($('filters').hidden) showTab('actions');
  $('words').select();
}

/** name: [keys, what it does, function, whether it can be done now] */
const GROUPS = {
  Label: {
    accept: ['Enter', 'Accept, and go to the next to check', accept],
    type: ['T', 'Type or correct the sentence', () => startTyping(), selected],
    succeeded: ['Y', 'It succeeded', judge('succeeded'), selected],
    failed: ['F', 'It failed; then type what was attempted', judge('failed'), selected],
    idle: ['I', 'Mark as idle: it handled nothing', () => submit(NOTHING, 'idle'), selected],
    update: ['U', 'Show the newer proposal', () => select(selected(), true), () => selected()?.newer && !drafted()],
    skip: ['N', 'Skip to the next to check', skip],
    acceptAll: ['Shift+Enter', 'Accept the listed proposals, except unknown', () => edits.accept(proposals()), () => proposals().length],
    rename: ['W', 'Rename a word everywhere', () => openRename()],
    undo: ['Ctrl+Z', 'Undo', undo, toUndo],
    redo: ['Ctrl+Y Ctrl+Shift+Z', 'Redo', redo, toRedo],
    clip: ['C', 'Save the action as a clip', () => saveClip(selected()), selected],
    export: ['X', 'Export the list', openExport],
  },
  'Move and cut': {
    play: ['Space', 'Play or pause', () => (player.playing ? pause() : play())],
    replay: ['R', 'Play the action again', () => open(selected()), selected],
    speed: ['V', 'Change the speed', changeSpeed],
    back: ['←', 'One picture back', () => step(-1)],
    forward: ['→', 'One picture on', () => step(1)],
    jumpBack: ['Shift+←', 'One second back', jump(-1)],
    jumpOn: ['Shift+→', 'One second on', jump(1)],
    start: ['[', 'Start the action at the playhead', edgeHere('start'), canStart],
    end: [']', 'End the action at the playhead', edgeHere('end'), canEnd],
    startAlone: ['{', 'Start it there, leaving a gap before', edgeHere('start', true), canStart],
    endAlone: ['}', 'End it there, leaving a gap after', edgeHere('end', true), canEnd],
    earlier: [',', 'Move the action 0.1 s earlier', shiftBy(-0.1), selected],
    later: ['.', 'Move the action 0.1 s later', shiftBy(0.1), selected],
    split: ['S', 'Split at the playhead', edits.split, edits.splittable],
    merge: ['M', 'Merge with the next action', () => edits.merge(selected()), () => selected() && edits.neighbour(selected(), 1)],
    add: ['A', 'Add an action at the playhead', edits.add, edits.gap],
    remove: ['Del Backspace', 'Delete the action', () => (dropDraft(), edits.remove(selected())), selected],
  },
  Find: {
    up: ['↑', 'The previous action in the list', moveBy(-1)],
    down: ['↓', 'The next action in the list', moveBy(1)],
    previous: ['PageUp', 'The previous recording', () => view(store.current - 1)],
    next: ['PageDown', 'The next recording', () => view(store.current + 1)],
    find: ['/', 'Find words; -word leaves one out', find],
    clear: ['Esc', 'Drop the draft, or clear the filters', () => (draft() ? dropDraft() : filterBy())],
    order: ['O', 'Least sure first, or by time', toggleOrder],
    actions: ['1', 'The actions', () => showTab('actions')],
    sentences: ['2', 'Counts and success by sentence', () => showTab('sentences')],
    model: ['3', 'The model', () => showTab('model')],
    zoomIn: ['+ =', 'Zoom in', () => zoom(0.5)],
    zoomOut: ['-', 'Zoom out', () => zoom(2)],
    fit: ['0', 'Show the whole recording', () => zoom(Infinity)],
    help: ['?', 'These keys', () => $('help-dialog').showModal()],
  },
};
const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
const KEY_NAMES = { ' ': 'Space', ArrowLeft: '←', ArrowRight: '→', ArrowUp: '↑', ArrowDown: '↓', Delete: 'Del', Escape: 'Esc' };
const REPEATING = /[←→↑↓+=,.-]|Page/; // a held Enter must not accept what nobody saw

const possible = (name) => Boolean(store.project && (!COMMANDS[name][3] || COMMANDS[name][3]()));
const run = (name) => possible(name) && COMMANDS[name][2]();

const PLACES = { BracketLeft: '[{', BracketRight: ']}', Comma: ',<', Period: '.>', Slash: '/?' };

/** The character of a key. A layout without Latin letters gets that of the same key on a US one. */
function character({ key, code, shiftKey }) {
  const foreign = key === 'Process' || /^(?!\p{sc=Latn})[\p{L}\p{M}]$/u.test(key) || (code === 'Slash' && '.,'.includes(key));
  return (foreign && (/^Key(.)$/.exec(code)?.[1] ?? PLACES[code]?.[Number(shiftKey)])) || key;
}

function keyName(event) {
  const key = character(event);
  const plain = key.length === 1 && !/[a-z ]/i.test(key); // Shift or AltGr may be part of it
  if (event.altKey && !plain) return '';
  const control = (event.ctrlKey || event.metaKey) && !event.altKey;
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  return `${control ? 'Ctrl+' : ''}${event.shiftKey && !plain ? 'Shift+' : ''}${name}`;
}

function onKey(event) {
  if (document.querySelector('dialog[open]') || event.isComposing) return;
  const key = keyName(event);
  const target = event.target.closest('dialog') ? document.body : event.target; // one that has just closed
  if (target.matches('input, select, textarea')) {
    if (key === 'Esc' && target === $('sentence')) dropDraft();
    else if (key === 'Esc') target.blur();
    return;
  }
  if (target.matches('button') && (key === 'Enter' || key === 'Space')) return;
  if (drafted() && /^(.|Backspace|Delete|Dead|Process)$/u.test(event.key) && !key.startsWith('Ctrl')) {
    startTyping(); // while there is a draft, letters are its text
    return;
  }
  const name = Object.keys(COMMANDS).find((each) => COMMANDS[each][0].split(' ').includes(key));
  if (!name) return;
  event.preventDefault();
  if (!event.repeat || REPEATING.test(key)) run(name);
}

const buttons = [...document.querySelectorAll('[data-command]')];

function showButtons() {
  const action = selected();
  const doubtful = action?.outcome === 'unknown' && action.text !== NOTHING;
  const captions = {
    play: player.playing ? 'Pause' : 'Play',
    speed: `${player.speed}×`,
    order: store.leastSureFirst ? 'Least sure first' : 'By time',
    accept: drafted() ? 'Save' : edits.acceptable(action) ? (doubtful ? 'Accept as success' : 'Accept')
      : action && action.kind !== 'label' ? 'Type' : 'Next',
    acceptAll: `Accept ${proposals().length}`,
  };
  for (const button of buttons) {
    const name = button.dataset.command;
    button.disabled = !possible(name);
    if (name in captions && button.firstChild.data !== captions[name]) button.firstChild.data = captions[name];
    if (['succeeded', 'failed', 'idle'].includes(name)) button.ariaPressed = name === (draft() ?? action)?.outcome;
    if (name === 'acceptAll' || name === 'update') button.hidden = button.disabled;
  }
}

export function setUpCommands() {
  for (const button of buttons) {
    const [keys, purpose] = COMMANDS[button.dataset.command];
    button.replaceChildren(button.textContent || ' ', el('kbd', {}, keys.split(' ')[0]));
    Object.assign(button, { title: `${purpose} (${keys.split(' ')[0]})`, onclick: () => run(button.dataset.command) });
  }
  const line = ([keys, purpose]) => el('div.row', {}, el('span.grow', {}, purpose), el('kbd', {}, keys.split(' ')[0]));
  $('keys').append(...Object.entries(GROUPS).map(([title, commands]) =>
    el('section', {}, el('h3', {}, title), ...Object.values(commands).map(line))));
  addEventListener('keydown', onKey);
  // A button acts on the box as it stands, and so must not take the focus from it.
  for (const button of buttons) button.onmousedown = (event) => draft() && event.preventDefault();
  // After a click, the keys go back to the page. Someone who came by Tab keeps their place.
  addEventListener('click', (event) => event.detail && event.target.closest('button')?.blur());
  let clicked = false;
  addEventListener('pointerdown', () => (clicked = true));
  addEventListener('keyup', () => (clicked = false));
  addEventListener('change', ({ target }) => clicked && target.matches('select') && target.blur());
  on('actions selection player recordings time', showButtons);
}
