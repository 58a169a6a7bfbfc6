// The live page's command box, and what has become of the commands from this tab.
//
// The topic carries only text. So the simulator's record of a command is found by that text once,
// and by the simulator's own id from then on.

import { request, Unreachable } from './api.js';
import { complete } from './completion.js';
import { $, el, render } from './dom.js';

const SHOWN = 3; // besides those that are still open
const PATIENCE = 5000; // milliseconds for the simulator to confirm one
const TONES = { done: 'succeeded', refused: 'failed', lost: 'failed' };

const box = $('command');
let [sent, sentences] = [[], []];
/** The command whose text is in the box. It stays there until something has taken it. */
let draft = null;

const isOpen = ({ state }) => ['sending', 'sent', 'waiting'].includes(state);

function show() {
  sent = sent.filter((command, index) => index < SHOWN || isOpen(command));
  render($('answers'), sent, () => sent.map(({ text, state, reason }) =>
    el('li.row', {}, el(`span.badge.${TONES[state] ?? 'idle'}`, {}, state), el('span.grow', {}, text, reason && el('span.muted', {}, ` · ${reason}`)))));
}

async function send(text, again = true) {
  if (!text || (draft?.text === text && (isOpen(draft) || !again))) return;
  const command = { text, state: 'sending', reason: '' };
  [draft, box.value, sent] = [command, text, [command, ...sent]];
  show();
  try {
    const earlier = await (await request('api/command', { sentence: text })).json();
    Object.assign(command, earlier ? { state: 'sent', earlier, due: Date.now() + PATIENCE }
      : { state: 'published', reason: 'Its subscriber does not say what becomes of commands.' });
  } catch (error) {
    Object.assign(command, { state: error instanceof Unreachable ? 'lost' : 'refused', reason: error.message });
  }
  show();
}

/** Give each new record to the oldest command with its text, and to a lost one only as a last resort. */
function claim(records) {
  for (const { id, text } of records.filter(({ id }) => !sent.some((command) => command.id === id))) {
    const alike = sent.filter((command) => !command.id && command.text === text && command.earlier?.includes(id) === false);
    const owner = alike.findLast(isOpen) ?? alike.at(-1);
    if (owner) owner.id = id;
  }
}

export function update({ commands: records, obstacle, ending }) {
  claim(records);
  for (const command of sent) {
    const record = records.find(({ id }) => id === command.id);
    const lose = (reason) => Object.assign(command, { state: 'lost', reason });
    if (record) [command.state, command.reason] = [record.state, record.reason];
    if (ending && isOpen(command)) lose('The run ended first.');
    else if (command.state === 'waiting' && (obstacle || !record)) lose('The simulator went away before it was done.');
    else if (command.state === 'sent' && Date.now() > command.due) lose('The simulator has not confirmed it.');
  }
  if (['waiting', 'done', 'published'].includes(draft?.state)) {
    if (box.value.trim() === draft.text) box.value = '';
    draft = null;
  }
  show();
}

/** `obstacle` says why no command can be sent, if none can. */
export function draw(obstacle) {
  box.disabled = $('send').disabled = Boolean(obstacle);
  box.placeholder = obstacle || 'Tell the arm what to do, such as “pick up the blue star”';
}

complete(box, () => sentences, send);
box.addEventListener('focus', async () => {
  if (!sentences.length) sentences = await request('api/sentences').then((response) => response.json(), () => []);
});
$('send').onclick = (click) => send(box.value.trim(), click.detail < 2);
