// Searches the index files of an export, which has no server. It ranks as `registry/snapshot/search` does, but has no READMEs.

/** @typedef {{model: string, path: ?string, url: string}} Match */
/** @typedef {{name: string, version: ?string, newerWaiting: ?string, kind: ?string, description: string, keywords: string[],
 *   deprecated: ?string, waiting: boolean, matches?: Match[]}} Result */
/** @typedef {{q: string, kind: string, keyword: string}} Query */
/** The first items are the models. An item is the number of its name and the position of its parent.
 * @typedef {{names: string[], ids: string[], items: [number, number][]}} Outline */

/** Returns the types that match `query`, best first. `outlines` has those of each version, or is empty if they aren't loaded yet.
 * @type {(query: Query, types: Result[], outlines: Record<string, Outline>) => Result[]} */
// biome-ignore lint/correctness/noUnusedVariables: The script of the search box uses it.
const searchFiles = (() => {
  /** @typedef {{lowercase: string, name: string, parents: string[], asOneKey: ?string}} Term */
  const [EXACT, PATH_SUFFIX, PATH_WITH_GAPS, NAME, PREFIX] = [0, 1, 2, 3, 4];
  const [NOWHERE, IN_NAME, IN_MEMBERS, ANYWHERE] = [0, 1, 2, 3];
  const [MAX_WORDS, MAX_MATCHES, MAX_CANDIDATES, MIN_PREFIX_LENGTH] = [8, 3, 2000, 3];

  /** @param {string} text */
  const split = (text) => text.toLowerCase().split(/[^\p{L}\p{N}]+/u).filter(Boolean);
  /** @param {string} name */
  const isPlaceholder = (name) => name === "" || name === "*" || name.startsWith("[");
  /** @param {{order: number[]}} a @param {{order: number[]}} b */
  const byOrder = (a, b) => a.order.map((value, index) => value - b.order[index]).find(Boolean) ?? 0;
  /** Returns the version in which a result was found. @param {Result} type */
  const versionOf = (type) => (type.waiting ? type.newerWaiting : type.version);

  /** @param {string} a @param {string} b @param {number} edits @returns {boolean} */
  function isWithin(a, b, edits) {
    if (a === b) return true;
    if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;
    if (a[0] === b[0]) return isWithin(a.slice(1), b.slice(1), edits);
    const cuts = [[1, 1], [1, 0], [0, 1], ...(a[0] === b[1] && a[1] === b[0] ? [[2, 2]] : [])];
    return cuts.some(([i, j]) => isWithin(a.slice(i), b.slice(j), edits - 1));
  }

  /** @param {string} word */
  const allowedTypos = (word) => (word.length < 4 || word.length > 60 ? 0 : word.length < 8 ? 1 : 2);

  /** @param {string} text @returns {Term[]} */
  function readTerm(text) {
    const trimmed = text.replace(/^\.+|\.+$/g, "");
    const [name, ...parents] = (trimmed.match(/"[^"]*"|\[[^\]]*\]|[^.[]+/g) ?? []).filter((key) => !isPlaceholder(key)).reverse();
    const asOneKey = trimmed.includes(".") ? JSON.stringify(trimmed) : null;
    return name && split(name).length ? [{ lowercase: trimmed.toLowerCase(), name, parents, asOneKey }] : [];
  }

  /** @type {WeakMap<Outline, {lowercase: string[], words: string[]}>} */
  const derived = new WeakMap();
  /** Returns the names of `outline` in lower case, and the words that they consist of. @param {Outline} outline */
  function namesOf(outline) {
    if (!derived.has(outline)) {
      derived.set(outline, { lowercase: outline.names.map((name) => name.toLowerCase()), words: [...new Set(outline.names.flatMap(split))] });
    }
    return derived.get(outline);
  }

  /** Replaces each key that `outline` lacks by the nearest of its names. @param {Term} term @param {Outline} outline @returns {Term} */
  function corrected(term, outline) {
    const { lowercase } = namesOf(outline);
    /** @param {string} key */
    const correct = (key) => {
      const typed = key.toLowerCase();
      if (lowercase.some((name) => name.startsWith(typed))) return key;
      for (let edits = 1; edits <= allowedTypos(key); edits++) {
        const near = outline.names.filter((_, number) => isWithin(typed, lowercase[number], edits));
        const name = near.find((candidate) => candidate[0] === key[0]) ?? near[0];
        if (name) return key === typed ? name.toLowerCase() : name;
      }
      return key;
    };
    return { ...term, name: correct(term.name), parents: term.parents.map(correct) };
  }

  /** Returns the names in an item's path, last first, and its model's. @param {Outline} outline @param {number} position */
  function locate({ names, ids, items }, position) {
    const path = [];
    let item = position;
    for (; item >= ids.length; item = items[item][1]) path.push(names[items[item][0]]);
    const keys = [...path, names[items[item][0]], ...ids[item].split(".").reverse().slice(1)].filter((key) => !isPlaceholder(key));
    return { model: ids[item], path, keys };
  }

  /** Returns whether `word` is at the start of `key` or of one of its words. @param {string} key @param {string} word */
  function hasWord(key, word) {
    const wanted = word.toLowerCase();
    return [...key.matchAll(/^.|[A-Z]|(?<=[^a-zA-Z0-9])./g)].some(({ index }) => {
      const rest = key.slice(index).toLowerCase();
      return wanted.length < MIN_PREFIX_LENGTH ? rest === wanted : rest.startsWith(wanted);
    });
  }

  /** @param {Term} term @param {{path: string[], keys: string[]}} place @returns {?number} */
  function qualityOf({ name, parents }, { path, keys }) {
    const isComplete = keys[0].length === name.length;
    if (!parents.length) {
      if (isComplete) return !path.length && keys[0] === name ? EXACT : NAME;
      return name.length >= MIN_PREFIX_LENGTH ? PREFIX : null;
    }
    let last = 0;
    for (const parent of parents) {
      last = keys.findIndex((key, index) => index > last && key.toLowerCase() === parent.toLowerCase());
      if (last < 0) return null;
    }
    if (last > parents.length) return PATH_WITH_GAPS;
    const isWhole = [keys.length, path.filter((key) => !isPlaceholder(key)).length].includes(last + 1);
    return isComplete && isWhole ? EXACT : PATH_SUFFIX;
  }

  /** @param {Outline} outline @param {Term} term */
  function candidates(outline, term) {
    const { lowercase } = namesOf(outline);
    const [name, oneKey] = [term.name.toLowerCase(), term.asOneKey?.toLowerCase()];
    const found = [];
    for (let position = 0; position < outline.items.length && found.length < 2 * MAX_CANDIDATES; position++) {
      const own = lowercase[outline.items[position][0]];
      if (own !== oneKey && !own.startsWith(name)) continue;
      const place = locate(outline, position);
      const quality = own === oneKey ? PATH_SUFFIX : qualityOf(term, place);
      if (quality !== null) found.push({ position, quality, ...place });
    }
    return found;
  }

  /** @param {Outline} outline @param {Term[]} terms @param {string} typeName */
  function bestMatches(outline, terms, typeName) {
    /** @param {Term} term */
    const namesType = (term) => terms.length > 1 && typeName.includes(term.lowercase);
    const ranked = terms.filter((term) => !namesType(term)).flatMap((term) => candidates(outline, term).map((found) => {
      const { position, quality, model, path, keys } = found;
      const others = terms.filter((other) => other !== term);
      const inPath = others.filter((other) => [other.name, ...other.parents].every((wanted) => keys.some((key) => hasWord(key, wanted))));
      const wholeKeys = others.filter((other) => keys.some((key) => key.toLowerCase() === other.name.toLowerCase())).length;
      const hasAllTerms = others.every((other) => inPath.includes(other) || namesType(other));
      const order = [!hasAllTerms, -inPath.length, quality, -wholeKeys, path.length > 0, model !== "parameters", path.length, keys[0].length, position];
      return { ...found, hasAllTerms, terms: inPath.length + 1, order: order.map(Number) };
    })).sort(byOrder);
    const seen = new Set();
    return ranked
      .filter(({ position, hasAllTerms }) => hasAllTerms === ranked[0].hasAllTerms && !seen.has(position) && seen.add(position))
      .slice(0, MAX_MATCHES);
  }

  /** @param {Result} type @param {{model: string, path: string[]}} found @returns {Match} */
  function describe(type, { model, path: names }) {
    const path = names.length ? names.reduceRight((before, name) => `${before}${name.startsWith("[") ? "" : "."}${name}`) : null;
    const page = model === "parameters" ? model : `models/${encodeURIComponent(model)}`;
    return { model, path, url: `types/${type.name}/${versionOf(type)}/${page}/${path ? `#p-${encodeURIComponent(path)}` : ""}` };
  }

  /** Returns the sum of each word's best score, or 0 if one is not found.
   * @param {Result} type @param {Outline} outline @param {string[]} words @param {number} typos */
  function scoreOf(type, outline, words, typos) {
    const name = split(type.name);
    /** @type {[string[], number, number, number, number][]} */
    const fields = [
      [[...name, name.join("")], 22000, 21500, 20030, IN_NAME],
      [split(type.keywords.join(" ")), 20200, 20100, 3, ANYWHERE],
      [split(type.description), 20150, 20050, 2, ANYWHERE],
      [namesOf(outline).words, 15, 7, 1, IN_MEMBERS],
    ];
    const scores = words.map((word) => Math.max(...fields.map(([all, whole, prefix, typo, level]) => {
      if (all.includes(word)) return whole;
      const allowsPrefix = level !== IN_MEMBERS || word.length >= MIN_PREFIX_LENGTH;
      if (allowsPrefix && all.some((other) => other.startsWith(word))) return prefix;
      return typos >= level && all.some((other) => isWithin(word, other, allowedTypos(word))) ? typo : 0;
    })));
    return scores.includes(0) ? 0 : scores.reduce((sum, score) => sum + score);
  }

  /** @type {Outline} */
  const NO_OUTLINE = { names: [], ids: [], items: [] };

  /** @param {string} q @param {Result[]} types @param {Record<string, Outline>} outlines */
  function rank(q, types, outlines) {
    const words = split(q).slice(0, MAX_WORDS);
    const terms = q.split(/\s+/).flatMap(readTerm).slice(0, MAX_WORDS);
    if (!words.length) return [];
    /** @param {number} typos */
    const matching = (typos) => types.flatMap((type) => {
      const outline = outlines[`${type.name}:${versionOf(type)}`] ?? NO_OUTLINE;
      const score = scoreOf(type, outline, words, typos);
      const hasTypo = score > 0 && !scoreOf(type, outline, words, NOWHERE);
      const matches = bestMatches(outline, hasTypo && typos >= IN_MEMBERS ? terms.map((term) => corrected(term, outline)) : terms, type.name);
      const best = matches[0]?.hasAllTerms ? matches[0] : null;
      if (!score && !best) return [];
      const order = [
        Number(split(type.name).join() !== words.join()),
        terms.length === 1 ? Math.min(best?.quality ?? NAME, NAME) : NAME,
        -(score || 7) - (best?.terms > 1 ? 20 : 0),
        Number(type.deprecated !== null),
        split(type.name).length,
      ];
      return [{ order, isExact: !hasTypo || best !== null, result: { ...type, matches: matches.map((found) => describe(type, found)) } }];
    });
    const found = matching(IN_NAME);
    const all = found.some(({ isExact }) => isExact) ? found : matching(found.length ? IN_MEMBERS : ANYWHERE);
    return all.sort(byOrder).map(({ result }) => result);
  }

  return ({ q, kind, keyword }, types, outlines) => {
    // A type is listed once. If both of its versions match equally, the published one comes first.
    const names = new Set();
    return (q ? rank(q, types, outlines) : types)
      .filter((type) => !kind || type.kind === kind)
      .filter((type) => !keyword || type.keywords.some((other) => other.toLowerCase() === keyword.toLowerCase()))
      .filter(({ name }) => !names.has(name) && names.add(name));
  };
})();
