// On the "Try your values" page, posts the form as the user types and shows the result.
(() => {
  const form = document.getElementById("trial");
  if (!form) return;
  const output = document.getElementById("validation");
  let timer = 0;
  let latestRequest = 0;

  async function check() {
    const requestNumber = ++latestRequest;
    const body = new URLSearchParams(new FormData(form));
    const html = await fetch(form.action, { method: "POST", body }).then((response) => response.text()).catch(() => "");
    if (requestNumber !== latestRequest) return;
    const found = new DOMParser().parseFromString(html, "text/html").getElementById("validation");
    if (!found) {
      const text = "Not checked: the server returned no result. Press Check to see why.";
      output.replaceChildren(Object.assign(document.createElement("p"), { className: "banner bad", textContent: text }));
      return;
    }
    for (const link of found.querySelectorAll("a")) {
      link.href = new URL(link.getAttribute("href"), form.action).href;
      // Links open in a new tab, because leaving the page would lose the values.
      link.target = "_blank";
    }
    output.replaceChildren(...found.childNodes);
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(check, 300);
  });
})();
