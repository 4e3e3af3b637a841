const { rows, reasons } = JSON.parse(document.getElementById("token-data").textContent);
const search = document.getElementById("token-search");
const MOST_SHOWN = 100;

function matching(query) {
  if (!query) return rows;
  const folded = query.toLowerCase();
  const isExact = ([id, text]) => String(id) === query || text.trim() === query.trim();
  const others = rows.filter((row) => !isExact(row) && row[1].toLowerCase().includes(folded));
  return rows.filter(isExact).concat(others);
}

function show() {
  const found = matching(search.value);
  const body = document.querySelector("#token-rows tbody");
  body.replaceChildren();
  for (const [id, text, count, baseId, reason] of found.slice(0, MOST_SHOWN)) {
    const line = body.insertRow();
    const cell = (className, textContent) => Object.assign(line.insertCell(), { className, textContent });
    cell("number", id);
    cell("wraps", "").append(Object.assign(document.createElement("span"), { className: "token", textContent: text }));
    cell("number", count?.toLocaleString("en") ?? "–");
    cell("number", baseId ?? "–");
    cell("soft", reasons[reason] ?? "");
  }
  const shown = Math.min(found.length, MOST_SHOWN);
  document.getElementById("token-status").textContent = `Showing ${shown} of ${found.length.toLocaleString("en")}.`;
}

search.addEventListener("input", show);
show();
