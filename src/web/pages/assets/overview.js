// Fills in the registry's URL when only the browser knows it, and adds copy buttons.
{
  const root = new URL(document.documentElement.dataset.root || ".", location.href);
  const path = root.pathname.replace(/\/$/, "");
  // The address goes into shell commands without quotes, so special characters are escaped.
  const address = root.host + path.replace(/[^\w/.%~+-]/g, (c) => `%${c.charCodeAt(0).toString(16)}`);
  for (const code of document.querySelectorAll(".usage .snippet code")) {
    if (code.closest("[data-unknown-url]") && root.protocol.startsWith("http")) {
      code.textContent = code.textContent
        .replaceAll("REGISTRY-NAME", address.match(/[a-z\d]+/gi).join("-"))
        .replaceAll("https://REGISTRY", `${root.protocol}//${address}`);
    }
    code.closest(".snippet")?.append(copyButton());
  }
}
