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

// An option that is in several steps has one value. All settings are sent at each change.
function sendSettings(changed) {
  const settings = {};
  for (const box of document.querySelectorAll("#steps [data-option]")) {
    const [name, ticked] = [box.dataset.option, box.type === "checkbox"];
    if (changed?.dataset.option === name) {
      if (!ticked) box.value = changed.value;
      else if (box.value === changed.value) box.checked = changed.checked;
    }
    if (!ticked) settings[name] = box.value.trim();
    else if (box.checked) settings[name] = [...new Set([...(settings[name] ?? []), box.value])];
  }
  tell("settings", settings);
}

const formOf = (element) => element.closest("[data-form]")?.dataset.form;
document.addEventListener("change", ({ target: box }) => {
  if (!box.dataset.option) return;
  if (formOf(box)) tell(formOf(box), { name: box.dataset.option, value: box.value });
  else sendSettings(box);
});
// One option can be on the page twice, so a list gets its id only when it is needed.
let lists = 0;
document.addEventListener("focusin", ({ target: box }) => {
  const list = box.nextElementSibling;
  if (list?.tagName === "DATALIST") box.setAttribute("list", (list.id ||= `list-${lists++}`));
});

const openJob = () => location.hash && tell("wanted_job", location.hash.slice(1));
window.addEventListener("hashchange", openJob);
$(document).on("shiny:sessioninitialized", () => {
  sendSettings();
  openJob();
});
Shiny.addCustomMessageHandler("shown", ({ id }) => {
  history.replaceState(null, "", id ? `#${id}` : location.pathname);
});

// The second click of a double click starts nothing, and does not land on the page that follows.
let startedJob = false;
document.addEventListener(
  "click",
  (event) => {
    if (event.detail <= 1) startedJob = Boolean(event.target.closest(".starts-job"));
    else if (startedJob) {
      event.stopPropagation();
      event.preventDefault();
    }
  },
  true,
);

document.addEventListener("click", ({ target }) => {
  if (target.closest(".starts-job") && window.Notification?.permission === "default") {
    Notification.requestPermission();
  }
  const { remove: name, value } = target.dataset;
  if (name) tell(formOf(target), { name, value, remove: true });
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
