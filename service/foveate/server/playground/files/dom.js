/** Writing to the page. Text is always set as text. */

/** @param {string} id @returns {any} */
export const $ = (id) => document.getElementById(id);

/** Text that has not changed is left alone, or a screen reader would repeat it. @param {string} id @param {string} text */
export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

/** @param {string} tag @param {object} properties @param {(Node | string)[]} children */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
