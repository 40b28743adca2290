// Fetches other pages of the site, for the scripts that update a page in place.

/** Returns the response and its page, whose links are made absolute so that they work in this one.
 * @param {string | URL} url @param {RequestInit} [options] @returns {Promise<{response: Response, page: Document}>} */
async function requestSitePage(url, options) {
  const unreachable = () => { throw new Error("the server can't be reached"); };
  const response = await fetch(url, options).catch(unreachable);
  const page = new DOMParser().parseFromString(await response.text().catch(unreachable), "text/html");
  for (const link of page.querySelectorAll("a[href]:not([href^='#'])")) {
    link.href = new URL(link.getAttribute("href"), response.url).href;
  }
  return { response, page };
}

/** Returns the page at `url`. If the server refuses, the error has its reason.
 * @param {string | URL} url @param {RequestInit} [options] @returns {Promise<Document>} */
// biome-ignore lint/correctness/noUnusedVariables: The files after this one use it.
async function fetchSitePage(url, options) {
  const { response, page } = await requestSitePage(url, options);
  if (response.ok) return page;
  throw new Error(page.querySelector(".error-page h1 + p")?.textContent ?? `the server responded with ${response.status}`);
}
