// Finds the parameters that a link to a missing one may have meant.

/** Returns up to three of `paths` that resemble `wanted`, and then its nearest ancestor among them.
 * @param {string} wanted @param {string[]} paths @returns {string[]} */
// biome-ignore lint/correctness/noUnusedVariables: The script of the parameter tree uses it.
function nearestPaths(wanted, paths) {
  /** @param {string} path */
  const keysOf = (path) => path.toLowerCase().replace(/\[\d*\]/g, ".*").split(/[."]+/).filter(Boolean);
  /** @param {string[]} keys */
  const pairsOf = (keys) => new Set(keys.flatMap((key) => [...`.${key}`].map((first, index) => first + (key[index] ?? "."))));
  const wantedKeys = keysOf(wanted);
  const wantedPairs = pairsOf(wantedKeys);
  const rated = [...new Set(paths)].map((path) => {
    const keys = keysOf(path);
    const pairs = pairsOf(keys);
    const shared = [...pairs].filter((pair) => wantedPairs.has(pair)).length;
    const covers = keys.length <= wantedKeys.length && keys.every((key, index) => key === "*" || key === wantedKeys[index]);
    // A value that has moved usually keeps its last key.
    const likeness = 2 * shared / (pairs.size + wantedPairs.size) + (keys.at(-1) === wantedKeys.at(-1) ? 0.15 : 0);
    return { path, depth: keys.length, covers, likeness };
  });
  const [covering] = rated.filter(({ covers }) => covers).sort((a, b) => b.depth - a.depth);
  if (covering?.depth === wantedKeys.length) return [covering.path];
  const similar = rated.filter(({ covers, likeness }) => !covers && likeness >= 0.55).sort((a, b) => b.likeness - a.likeness);
  const best = similar.filter(({ likeness }) => likeness >= similar[0].likeness - 0.15).slice(0, 3);
  return [...best, ...(covering ? [covering] : [])].map(({ path }) => path);
}
