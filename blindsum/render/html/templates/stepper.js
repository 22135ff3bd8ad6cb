"use strict";
// Steps through the sequence diagram. Without this script, the page shows every step at once.
const find = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [steps, bars] = [all(".step"), all(".scrubber rect")];
const [stepper, diagram, detail] = [".stepper", ".diagram", "#detail"].map(find);
const [slider, picker] = ["#position", "#view"].map(find);
// The lanes whose view is shown, a digit for each. With none, everything is.
let view = "";
let current = 0;
let pendingAddress;

function show(wanted, fadeLater = true) {
  current = Math.max(0, Math.min(steps.length - 1, wanted));
  steps.forEach((step, at) => {
    step.classList.toggle("current", at === current);
    step.classList.toggle("later", fadeLater && at > current);
    bars[at].classList.toggle("current", at === current);
  });
  const step = steps[current];
  detail.replaceChildren(step.querySelector("template").content.cloneNode(true));
  narrow(detail);
  slider.setAttribute("aria-valuenow", step.dataset.number);
  find(".handle").style.left = `${(100 * (current + 0.5)) / steps.length}%`;
  diagram.scrollTop = step.offsetTop - (diagram.clientHeight - step.offsetHeight) / 2;
}

function go(wanted, fadeLater = true) {
  show(wanted, fadeLater);
  // Browsers refuse an address that changes as fast as a held key repeats.
  clearTimeout(pendingAddress);
  const address = `#step-${steps[current].dataset.number}${view && `-view-${view}`}`;
  pendingAddress = setTimeout(() => history.replaceState(null, "", address), 80);
}

// Hides the messages and incidents that are no part of the view.
function narrow(part, lanes = view) {
  const inView = (digits) => !lanes || [...digits].some((it) => lanes.includes(it));
  for (const incident of all("[data-by]", part)) {
    incident.classList.toggle("unseen", !inView(incident.dataset.by));
  }
  for (const sending of all("[data-from]", part)) {
    const [own, ends] = [inView(sending.dataset.from), all("[data-to]", sending)];
    ends.forEach((end) => end.classList.toggle("unseen", !own && !inView(end.dataset.to)));
    sending.classList.toggle("own", own);
    sending.classList.toggle("unseen", !own && ends.every((end) => end.matches(".unseen")));
    const line = sending.querySelector("line");
    const places = all("use:not(.unseen)", sending).map((it) => parseFloat(it.getAttribute("x")));
    line?.setAttribute("x1", `${Math.min(...places)}%`);
    line?.setAttribute("x2", `${Math.max(...places)}%`);
  }
}

function pick(wanted) {
  if (!picker || wanted === view) return;
  picker.value = wanted;
  if (picker.selectedIndex < 0) picker.value = "";
  view = picker.value;
  stepper.classList.toggle("one-view", view !== "");
  all(".lanes span").forEach((it, at) => it.classList.toggle("viewed", view.includes(at + 1)));
  find("#viewing").hidden = view === "";
  find("#viewing b").textContent = picker.selectedOptions[0].text;
  narrow(diagram);
}

function goToNextMarked() {
  const places = all(".step.eventful").map((step) => steps.indexOf(step));
  go(places.find((at) => at > current) ?? places[0]);
}

function slide(event) {
  const box = slider.getBoundingClientRect();
  go(Math.floor((steps.length * (event.clientX - box.left)) / box.width));
}

function followKey(event) {
  const moves = { ArrowLeft: -1, ArrowRight: 1 };
  if (event.target === slider) {
    Object.assign(moves, { ArrowDown: -1, ArrowUp: 1, PageDown: -10, PageUp: 10 });
    Object.assign(moves, { Home: -steps.length, End: steps.length });
  }
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  // A wide table that has the focus needs these keys to scroll.
  if (!moves[event.key] || modified || event.target.closest(".wide")) return;
  event.preventDefault();
  go(current + moves[event.key]);
  const { top, bottom } = diagram.getBoundingClientRect();
  if (top > innerHeight / 2 || bottom < innerHeight / 4) stepper.scrollIntoView();
}

function followLink() {
  const [, number, lanes = ""] = location.hash.match(/^#step-(\d+)(?:-view-(\d+))?$/) ?? [];
  if (!number) return;
  clearTimeout(pendingAddress);
  pick(lanes);
  // A step that is left out opens at the one before it.
  show(steps.findLastIndex((step) => Number(step.dataset.number) <= Number(number)), false);
  stepper.scrollIntoView();
}

stepper.classList.add("live");
find(".controls").hidden = detail.hidden = false;
find("#back").addEventListener("click", () => go(current - 1));
find("#next").addEventListener("click", () => go(current + 1));
find("#incident")?.addEventListener("click", goToNextMarked);
picker?.addEventListener("change", () => {
  pick(picker.value);
  go(current, false);
});
slider.addEventListener("pointerdown", (event) => {
  slider.setPointerCapture(event.pointerId);
  slide(event);
});
slider.addEventListener("pointermove", (event) => {
  if (slider.hasPointerCapture(event.pointerId)) slide(event);
});
steps.forEach((step, at) => step.addEventListener("click", () => go(at)));
// A link to the step that the address already names fires no hashchange.
all("a[href^='#step-']").forEach((it) => it.addEventListener("click", () => setTimeout(followLink)));
addEventListener("keydown", followKey);
addEventListener("hashchange", followLink);
addEventListener("beforeprint", () => narrow(diagram, ""));
addEventListener("afterprint", () => narrow(diagram));
show(0, false);
followLink();
