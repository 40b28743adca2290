// Keeps the page of a temporary error up to date, and loads the real page once there is one.
(async () => {
  const shown = document.getElementById("retried");
  while (shown) {
    await new Promise((resolve) => setTimeout(resolve, shown.querySelector("progress") ? 1000 : 2000));
    // The server may be restarting, so a failed request is only tried again.
    const answer = await requestSitePage(location.href).catch(() => null);
    if (!answer) continue;
    const update = answer.page.getElementById("retried");
    if (!update) return location.reload();
    shown.replaceChildren(...update.childNodes);
  }
})();
