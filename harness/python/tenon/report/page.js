// Hides the elements whose data attributes, written by markup.py, lack a filter's value.
const filters = [...document.querySelectorAll("#filters select")];

function matchesFilter(element, { name, value }) {
  const values = element.getAttribute(`data-${name}`);
  if (!value) return !(name === "join-type" && element.hasAttribute("data-on-request"));
  return values === null || JSON.parse(values).includes(value);
}

function hasVisibleContent(container) {
  const tagged = [...container.querySelectorAll("[data-machine], [data-join-type], [data-strategy]")];
  const leaves = tagged.filter((element) => !element.matches("[data-group]"));
  return leaves.length === 0 || leaves.some((element) => !element.closest("[hidden]"));
}

function applyFilters() {
  const selector = "[data-machine], [data-join-type], [data-strategy], [data-group]";
  for (const element of document.querySelectorAll(selector))
    element.hidden = !filters.every((filter) => matchesFilter(element, filter));
  for (const group of document.querySelectorAll("[data-group]"))
    group.hidden ||= !hasVisibleContent(group);
  for (const link of document.querySelectorAll("nav a"))
    link.hidden = document.getElementById(link.hash.slice(1)).hidden;
  // A filter may leave only figures that are collapsed.
  for (const details of document.querySelectorAll("details.more"))
    details.open = filters.some((filter) => filter.value);
  document.getElementById("no-match").hidden = !document.getElementById("measurements").hidden;
}

document.getElementById("filters").addEventListener("change", applyFilters);
applyFilters();
