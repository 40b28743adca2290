/** Fetches another page of the site, with its links made absolute so that they work in this one.
 * @param {string | URL} url @returns {Promise<Document>} */
// biome-ignore lint/correctness/noUnusedVariables: The files after this one use it.
async function fetchSitePage(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server responded with ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const link of page.querySelectorAll("a[href]")) {
    link.href = new URL(link.getAttribute("href"), response.url).href;
  }
  return page;
}
