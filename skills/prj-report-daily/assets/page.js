const form = document.getElementById("filters");
const fields = form.elements;
const rows = [...document.querySelectorAll("tbody tr")].map((row) => ({
  row,
  text: [...row.querySelectorAll(".words")].map((part) => part.textContent).join(" ").toLowerCase(),
}));

// "#12" means that PR, and not #120 as well.
function matches({ row, text }, word) {
  return /^#\d+$/.test(word) ? row.id === `pr-${word.slice(1)}` : text.includes(word);
}

function filter() {
  const words = fields.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const each of rows) {
    const isChosen = ["party", "label"].every((key) => ["", each.row.dataset[key]].includes(fields[key].value));
    each.row.hidden = !(isChosen && words.every((word) => matches(each, word)));
    shown += !each.row.hidden;
  }
  fields.shown.value = `${shown} of ${rows.length}`;
  document.getElementById("nothing").hidden = shown > 0;
}

form.hidden = rows.length === 0;
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("pageshow", filter);
