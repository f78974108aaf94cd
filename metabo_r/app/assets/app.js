const tell = (name, value) => Shiny.setInputValue(name, value, { priority: "event" });
const usualTitle = document.title;

async function upload(chooser) {
  const field = chooser.closest(".file-field");
  const [name, problem] = [field.querySelector(".file-name"), field.querySelector(".problem")];
  const [chosen, before] = [[...chooser.files], name.textContent];
  chooser.value = ""; // so that the same file, once corrected, can be chosen again
  if (!chosen.length) return;
  problem.hidden = true;
  try {
    if (chosen.reduce((sum, file) => sum + file.size, 0) > Number(chooser.dataset.limit)) {
      throw new Error(chooser.dataset.tooLarge);
    }
    name.textContent = "Uploading…";
    const files = [];
    for (const file of chosen) {
      const reply = await fetch("upload", { method: "POST", body: file });
      if (!reply.ok) throw new Error(await reply.text());
      files.push({ ticket: await reply.text(), name: file.name });
    }
    tell(chooser.id, { files });
  } catch (error) {
    name.textContent = before;
    problem.textContent = error.message;
    problem.hidden = false;
  }
}

for (const field of document.querySelectorAll(".file-field")) {
  const chooser = field.querySelector("input");
  chooser.addEventListener("change", () => upload(chooser));
  field.querySelector(".remove").addEventListener("click", () => tell(chooser.id, { files: [] }));
}

Shiny.addCustomMessageHandler("file", ({ field, name }) => {
  const holder = document.getElementById(field).closest(".file-field");
  holder.querySelector(".file-name").textContent = name;
  holder.querySelector(".remove").hidden = !name;
});

// The tab, not the server, remembers which jobs are its own.
function recall() {
  const ids = JSON.parse(sessionStorage.getItem("jobs") ?? "[]");
  tell("remembered", { ids, shown: location.hash.slice(1) });
}
$(document).on("shiny:sessioninitialized", recall);
window.addEventListener("hashchange", recall);
Shiny.addCustomMessageHandler("remember", ({ ids, shown }) => {
  sessionStorage.setItem("jobs", JSON.stringify(ids));
  history.replaceState(null, "", shown ? `#${shown}` : location.pathname);
});

document.addEventListener("click", ({ target }) => {
  if (target.closest(".starts-job") && window.Notification?.permission === "default") {
    Notification.requestPermission();
  }
  const question = "Delete this job, with its result and its copy of the data?";
  if (target.closest(".deletes-job") && confirm(question)) tell("delete", true);
});
Shiny.addCustomMessageHandler("ended", ({ text }) => {
  if (document.hasFocus()) return;
  document.title = `${text} · ${usualTitle}`;
  if (window.Notification?.permission === "granted") new Notification(text);
});
window.addEventListener("focus", () => (document.title = usualTitle));

$(document).on("shiny:disconnected", () => (document.getElementById("stopped").hidden = false));

// The report's frame grows with it, so that the page has one scroll bar.
document.addEventListener(
  "load",
  ({ target: frame }) => {
    if (frame.tagName !== "IFRAME" || !frame.contentDocument) return;
    frame.parentNode.querySelector(".loading")?.remove();
    const report = frame.contentDocument.documentElement;
    new ResizeObserver(() => (frame.style.height = `${report.offsetHeight + 2}px`)).observe(report);
  },
  true,
);
