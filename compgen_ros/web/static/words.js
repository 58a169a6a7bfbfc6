// Words in sentences: how they are compared, searched for and replaced.

export const NOTHING = 'nothing';

/** With accents and quotes written in one way, as the server does it. */
const plain = (text) => text.replace(/[‘’ʼ]/g, "'").replace(/[“”]/g, '"').replace(/[\0\u200b\ufeff\u00ad]/g, '').normalize('NFC');
export const oneLine = (text) => text.trim().replace(/\s+/g, ' ');
export const normalise = (text) => oneLine(plain(text)).toLowerCase().replace(/[ .。।]+$/, '');

// A letter of a script that has spaces around its words. In the others, a word may end anywhere.
const UNSPACED = ['Han', 'Hira', 'Kana', 'Hang', 'Thai', 'Laoo', 'Khmr', 'Mymr'].map((script) => `\\p{sc=${script}}`).join('');
const LETTER = `(?![${UNSPACED}ー])[\\p{L}\\p{M}\\p{N}]`;

/** Matches a normalised word or phrase, but not as part of a longer word. */
function pattern(phrase) {
  const literal = phrase.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&').replaceAll("'", "['‘’ʼ]").replaceAll('"', '["“”]');
  const [opens, closes] = [`^${LETTER}`, `${LETTER}$`].map((edge) => new RegExp(edge, 'u').test(phrase));
  return new RegExp(`${opens ? `(?<!${LETTER})` : ''}${literal}${closes ? `(?!${LETTER})` : ''}`, 'giu');
}

/** The function that replaces a word or phrase in a text, and gives null if that lacks it. */
export function replacing(from, to) {
  const found = normalise(from) && pattern(normalise(from));
  return (text) => {
    const line = oneLine(text.normalize('NFC'));
    return found && line.search(found) >= 0 ? line.replace(found, () => oneLine(to)) : null;
  };
}

/**
 * Those of `actions` that have all words of a query, in what the list shows of them. A minus leaves
 * a word out. Quotes ask for a whole sentence, or for a phrase if no action has that sentence.
 */
export function search(query, actions) {
  const text = normalise(query);
  const whole = /^"(.*)"$/.exec(text)?.[1];
  const known = (phrase) => actions.some(({ wording }) => wording === phrase);
  const terms = whole && known(whole) ? [['', '', whole]]
    : [...text.matchAll(/(-?)(?:"([^"]*)"?|'([^']+)'(?!\S)|(\S+))/g)].map(([all, minus, a, b, word]) => [all, minus, a ?? b, word]);
  const tests = terms.map(([, minus, quoted, word]) => {
    const phrase = normalise(quoted ?? word);
    if (!phrase || phrase === '-') return () => true;
    const [exact, found] = [quoted && known(phrase), pattern(phrase)];
    const has = ({ wording, outcome }) =>
      exact ? wording === phrase : wording.search(found) >= 0 || (phrase === outcome && outcome !== 'succeeded');
    return (action) => has(action) !== Boolean(minus);
  });
  return actions.filter((action) => tests.every((test) => test(action)));
}
