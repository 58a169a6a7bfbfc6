// The live page's command box, and what has become of the commands from this tab.

import { request, Unreachable } from './api.js';
import { complete } from './completion.js';
import { $, el, render } from './dom.js';

const SHOWN = 3; // besides those that are still open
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
  const command = { id: crypto.randomUUID(), text, state: 'sending', reason: '', answered: null };
  [draft, box.value, sent] = [command, text, [command, ...sent]];
  show();
  try {
    await request('api/command', { id: command.id, sentence: text });
  } catch (error) {
    Object.assign(command, { state: error instanceof Unreachable ? 'lost' : 'refused', reason: error.message });
  }
  command.answered = performance.now();
  show();
}

/** `states` are the server's, by id, in answer to a request that was made at the time `asked`. */
export function update(states, asked, ended) {
  for (const command of sent) {
    if (states[command.id]) {
      [command.state, command.reason] = states[command.id];
    } else if (isOpen(command) && command.answered && command.answered < asked) {
      [command.state, command.reason] = ['lost', 'The server has restarted, and cannot tell what became of it.'];
    }
    if (ended && isOpen(command)) [command.state, command.reason] = ['lost', 'The run ended first.'];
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
