// A plugin in JavaScript, with a fault: its pattern takes for ever on a long word that ends in a mark.

const SENTENCE = /^(\w+\s?)+$/;

export function count(text) {
  return text.split(/\s+/).filter(Boolean).length;
}

export function on_save({ title, body }) {
  return { words: count(body), plain_title: SENTENCE.test(title) };
}
