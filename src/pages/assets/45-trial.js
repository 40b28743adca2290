// Try your values: posts the form as it changes, and shows the verdict of the answer.
(() => {
  const form = document.getElementById("trial");
  if (!form) return;
  const verdict = document.getElementById("verdict");
  let timer = 0;
  let latest = 0;

  async function check() {
    const turn = ++latest;
    const body = new URLSearchParams(new FormData(form));
    const html = await fetch(form.action, { method: "POST", body }).then((reply) => reply.text()).catch(() => "");
    if (turn !== latest) return;
    const found = new DOMParser().parseFromString(html, "text/html").getElementById("verdict");
    if (!found) {
      const text = "Not checked: the server gave no verdict. Press Check to see why.";
      verdict.replaceChildren(Object.assign(document.createElement("p"), { className: "banner bad", textContent: text }));
      return;
    }
    for (const link of found.querySelectorAll("a")) {
      link.href = new URL(link.getAttribute("href"), form.action).href;
      // Leaving the page would lose what was typed.
      link.target = "_blank";
    }
    verdict.replaceChildren(...found.childNodes);
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(check, 300);
  });
})();
