function sortBy(header) {
  const ascending = header.getAttribute("aria-sort") !== "ascending";
  const numeric = header.classList.contains("n");
  const body = header.closest("table").tBodies[0];
  const text = (row) => row.cells[header.cellIndex].textContent;
  const number = (cell) => Number(cell.replace("inf", "Infinity"));
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [text(first), text(second)];
    if (a === "" || b === "") return (a === "") - (b === ""); // empty cells stay last
    const order = numeric ? number(a) - number(b) : a.localeCompare(b, "en", { numeric: true });
    return ascending ? order : -order;
  });
  body.append(...rows);
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

// Vega hides a tooltip as the finger lifts.
function keepTappedTooltips({ view }) {
  view.addEventListener("click", (event, item) => view.tooltip()(null, event, item, item?.tooltip));
}

const phone = matchMedia("(max-width: 600px)");

async function drawFigures() {
  for (const figure of document.querySelectorAll("figure")) {
    const { wide, narrow, datasets } = JSON.parse(figure.querySelector("script").text);
    await vegaEmbed(figure.querySelector(".chart"), { ...(phone.matches ? narrow : wide), datasets }, {
      renderer: "svg",
      actions: !phone.matches && { export: true, source: false, compiled: false, editor: false },
      downloadFileName: figure.id,
      scaleFactor: { png: 4 },
    }).then(keepTappedTooltips, console.error);
    await new Promise((resolve) => setTimeout(resolve)); // lets the page scroll meanwhile
  }
  document.body.dataset.drawn = "all";
}

for (const header of document.querySelectorAll(".sortable th")) {
  header.addEventListener("click", () => sortBy(header));
}
window.addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll("#answer details, .more")) fold.open = true;
});
phone.addEventListener("change", drawFigures);
drawFigures();
