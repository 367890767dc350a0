"use strict";

for (const button of document.querySelectorAll("[data-open]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    for (const branch of button.closest(".tree").querySelectorAll("details details")) {
      branch.open = button.dataset.open === "true";
    }
  });
}

const FIRST_PAGE = 12;
const [filters, search, chosenClass, found, more] = ["filters", "search", "class", "found", "more"]
  .map((id) => document.getElementById(id));
const rules = [...document.querySelectorAll(".rules tbody tr")].map((row) => ({
  row,
  text: [...row.cells].slice(0, 3).map((cell) => cell.textContent).join(" ").toLowerCase(),
  label: row.cells[2].textContent,
}));
let limit = FIRST_PAGE;

function showRules() {
  const words = search.value.toLowerCase().split(/\s+/);
  let matches = 0;
  for (const { row, text, label } of rules) {
    const isMatch = words.every((word) => text.includes(word))
      && (chosenClass.selectedIndex === 0 || label === chosenClass.value);
    matches += isMatch;
    row.hidden = !isMatch || (matches > limit && `#${row.id}` !== location.hash);
  }
  found.value = `${matches.toLocaleString("en")} of ${rules.length.toLocaleString("en")}`;
  more.hidden = matches <= limit;
}

// A link to a rule must work even when a search has hidden that rule.
function revealRule() {
  if (location.hash.startsWith("#rule-")) {
    search.value = "";
    chosenClass.selectedIndex = 0;
    showRules();
    document.getElementById(location.hash.slice(1))?.scrollIntoView();
  }
}

filters.addEventListener("input", () => {
  limit = FIRST_PAGE;
  showRules();
});
more.addEventListener("click", () => {
  limit *= 5;
  showRules();
});
addEventListener("hashchange", revealRule);
filters.hidden = false;
showRules();
revealRule();
