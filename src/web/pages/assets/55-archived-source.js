// Fills in a small source page of an export, with the lines that it reads from the version's archive.
(async () => {
  const notice = document.getElementById("unread");
  if (!notice) return;
  const source = document.querySelector(".source");
  const decode = (bytes) => new TextDecoder().decode(bytes);
  const untilNul = (bytes) => decode(bytes).split("\0")[0];

  async function gunzip(bytes) {
    // A host that labels the archive as `Content-Encoding: gzip` has had it decompressed already.
    if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
    const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")).getReader();
    const chunks = [];
    // Some archives are padded with zeros, which a browser reports as an error after the content.
    const next = () => reader.read().catch(() => ({ done: true }));
    for (let read = await next(); !read.done; read = await next()) chunks.push(read.value);
    return new Uint8Array(await new Blob(chunks).arrayBuffer());
  }

  /** Yields the name and the content of each file in a tar archive. @param {Uint8Array} tar */
  function* entries(tar) {
    let longName = null;
    for (let offset = 0; tar[offset]; ) {
      const field = (start, length) => untilNul(tar.subarray(offset + start, offset + start + length));
      const size = Number.parseInt(field(124, 12), 8) || 0;
      const content = tar.subarray(offset + 512, offset + 512 + size);
      const type = field(156, 1);
      if (type === "L") longName = untilNul(content);
      else if (type === "x") longName = /^\d+ path=(.*)$/m.exec(decode(content))?.[1];
      else {
        const prefix = field(257, 6) === "ustar" ? field(345, 155) : "";
        const name = longName ?? [prefix, field(0, 100)].filter(Boolean).join("/");
        if (["", "0"].includes(type) && content.length === size) yield [name, content];
        longName = null;
      }
      offset += 512 + Math.ceil(size / 512) * 512;
    }
  }

  function pathInVersion(name) {
    if ("flat" in source.dataset) return name;
    const segments = name.split(name.includes("/") ? "/" : "\\").slice(1);
    return segments.filter((segment) => segment && segment !== ".").join("/");
  }

  function row(text, number) {
    const line = element("div", { id: `L${number}` });
    line.append(element("a", { href: `#L${number}`, textContent: number, tabIndex: -1 }), element("code", { textContent: text }));
    return line;
  }

  try {
    const response = await fetch(notice.querySelector("a").href);
    if (!response.ok) throw new Error(`the server responded with ${response.status}`);
    const path = document.querySelector(".source-head strong").textContent;
    const tar = await gunzip(new Uint8Array(await response.arrayBuffer()));
    const file = [...entries(tar)].findLast(([name]) => pathInVersion(name) === path);
    if (!file) throw new Error("the browser can't unpack it");
    const lines = decode(file[1]).replace(/\r?\n$/, "").split(/\r?\n/);
    const { starts = "1", part = 1 } = source.dataset;
    const [first, end = lines.length + 1] = starts.split(" ").map(Number).slice(part - 1);
    const rows = element("div");
    rows.append(...lines.slice(first - 1, end - 1).map((text, index) => row(text, first + index)));
    source.append(rows);
    source.hidden = false;
    notice.remove();
    // The line did not exist when the page was opened, so the browser has yet to go there.
    if (location.hash) location.replace(location.hash);
  } catch (error) {
    notice.append(` It can't be shown here: ${error.message}.`);
  }
})();
