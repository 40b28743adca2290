// Creates elements, for the scripts after this one.

/** Returns a new element. String children become text nodes.
 * @param {string} tag @param {object} [properties] @param {...(Node|string)} children @returns {HTMLElement} */
// biome-ignore lint/correctness/noUnusedVariables: The files after this one use it.
function element(tag, properties, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}
