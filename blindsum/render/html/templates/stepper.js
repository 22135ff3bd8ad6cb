"use strict";
// Steps through the sequence diagram. Without this script, the page shows every step at once.
const find = (selector) => document.querySelector(selector);
const steps = [...document.querySelectorAll(".step")];
const bars = document.querySelectorAll(".scrubber rect");
const [diagram, detail, position] = [".diagram", "#detail", "#position"].map(find);
let current = 0;

function show(wanted, fadeLater = true) {
  current = Math.max(0, Math.min(steps.length - 1, wanted));
  steps.forEach((step, at) => {
    step.classList.toggle("current", at === current);
    step.classList.toggle("later", fadeLater && at > current);
    bars[at].classList.toggle("current", at === current);
  });
  const step = steps[current];
  detail.replaceChildren(step.querySelector("template").content.cloneNode(true));
  position.value = current;
  position.setAttribute("aria-valuetext", `Step ${step.dataset.number}`);
  diagram.scrollTop = step.offsetTop - (diagram.clientHeight - step.offsetHeight) / 2;
}

function showNextIncident() {
  const eventful = steps.filter((step) => step.classList.contains("eventful"));
  const places = eventful.map((step) => steps.indexOf(step));
  show(places.find((at) => at > current) ?? places[0]);
}

function followLink() {
  const linked = steps.findIndex((step) => location.hash === `#step-${step.dataset.number}`);
  if (linked >= 0) {
    show(linked, false);
    find("#messages").scrollIntoView();
  }
}

find(".stepper").classList.add("live");
find(".controls").hidden = detail.hidden = false;
find("#back").addEventListener("click", () => show(current - 1));
find("#next").addEventListener("click", () => show(current + 1));
find("#incident")?.addEventListener("click", showNextIncident);
position.addEventListener("input", () => show(position.valueAsNumber));
steps.forEach((step, at) => step.addEventListener("click", () => show(at)));
find(".controls").addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move && event.target !== position) show(current + move);
});
addEventListener("hashchange", followLink);
show(0, false);
followLink();
