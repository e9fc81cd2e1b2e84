"use strict";

function mark(className, elements) {
  document.querySelectorAll("." + className).forEach((each) => each.classList.remove(className));
  elements.forEach((each) => each.classList.add(className));
}

document.addEventListener("click", (event) => {
  // In a notebook's frame, following a link would load the notebook itself.
  const link = event.target.closest("a");
  if (link) {
    event.preventDefault();
    const target = document.getElementById(link.getAttribute("href").slice(1));
    const isLine = target.classList.contains("line");
    mark("visited", isLine ? [target] : []);
    target.scrollIntoView({ block: isLine ? "center" : "start" });
  }

  const chosen = event.target.closest("button[aria-controls]");
  for (const button of chosen ? document.querySelectorAll("button[aria-controls]") : []) {
    button.setAttribute("aria-pressed", button === chosen);
    document.getElementById(button.getAttribute("aria-controls")).hidden = button !== chosen;
  }
});

document.addEventListener("mouseover", (event) => {
  const cell = event.target.closest("[data-holder]");
  mark("held", cell ? cell.closest("svg").querySelectorAll(`[data-holder="${cell.dataset.holder}"]`) : []);
});
