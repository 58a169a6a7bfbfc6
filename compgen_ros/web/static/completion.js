// A text box that offers known sentences. Enter takes what is typed, or the offer chosen with the
// arrow keys; Tab takes the first offer. So a new sentence is never replaced by a longer, old one.

import { el } from './dom.js';

const OFFERS = 7;

/** Those of `sentences` in which each typed word begins a word, in order. */
function matching(sentences, text) {
  const typed = text.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (sentence) => {
    let found = 0;
    for (const word of sentence.split(' ')) if (word.startsWith(typed[found] ?? '\n')) found += 1;
    return found === typed.length || sentence.includes(typed.join(' '));
  };
  return sentences.filter(fits).slice(0, OFFERS);
}

export function complete(input, sentences, submit) {
  const list = el('ul', { id: `${input.id}-offers`, role: 'listbox' });
  input.after(list);
  input.setAttribute('aria-controls', list.id);
  let [offers, chosen] = [[], -1];

  const option = (sentence, index) => {
    const onmousedown = (event) => {
      event.preventDefault();
      finish(sentence);
    };
    const properties = { role: 'option', ariaSelected: index === chosen, onmousedown };
    const hint = index === Math.max(chosen, 0) && el('kbd', {}, chosen < 0 ? 'Tab' : 'Enter');
    return el('li.row', properties, el('span.grow.clip', {}, sentence), hint);
  };
  const draw = () => {
    list.replaceChildren(...offers.map(option));
    input.ariaExpanded = offers.length > 0;
  };
  const offer = (these) => {
    [offers, chosen] = [these, -1];
    draw();
  };
  const finish = (sentence) => {
    offer([]);
    if (sentence.trim()) submit(sentence.trim());
  };

  input.addEventListener('input', () => offer(matching(sentences(), input.value)));
  input.addEventListener('blur', () => offer([]));
  input.addEventListener('keydown', (event) => {
    if (event.isComposing || event.keyCode === 229) return; // the key is an input method's
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !offers.length) {
      offer(matching(sentences(), ''));
    } else if (step) {
      chosen = (Math.max(chosen, step < 0 ? 0 : -1) + step + offers.length) % offers.length;
      draw();
    } else if (event.key === 'Tab' && !event.shiftKey && offers.length) {
      input.value = offers[Math.max(chosen, 0)];
      input.dispatchEvent(new Event('input'));
      offer([]);
    } else if (event.key === 'Enter') {
      finish(offers[chosen] ?? input.value);
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  });
}
