"use strict";

const byId = (id) => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);
const counted = (number) => number.toLocaleString("en");

/** Return text in the form in which searches compare it. */
const folded = (text) => text.trim().normalize("NFC").toLowerCase().replace(/\s+/g, "_");

/** Give a node its attributes and children. A child that is a string stays text. */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** Return an item of a ranking: a button with a label, a bar of `share` of its room, and a figure. */
function rankingItem(label, share, figure, choose) {
  const bar = element("span", { class: "bar" });
  bar.style.width = `${100 * Math.max(share, 0)}%`;
  const value = element("span", { class: "figure" }, figure.toFixed(2));
  const button = element("button", { type: "button" }, element("bdi", {}, label), bar, value);
  button.addEventListener("click", choose);
  return element("li", {}, button);
}

/** Let the up and down keys move from `input` through the buttons of `list`. */
function linkArrowKeys(input, list) {
  const step = (event) => {
    const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const stops = [input, ...list.querySelectorAll("button")];
    const next = direction && stops[stops.indexOf(event.target) + direction];
    if (next) {
      event.preventDefault();
      next.focus();
    }
  };
  input.addEventListener("keydown", step);
  list.addEventListener("keydown", step);
}

/** The chosen word is kept in the address, so that Back works and a link can name it. */
const wordInAddress = () => new URLSearchParams(location.hash.slice(1)).get("word");

function putInAddress(word) {
  if (word !== wordInAddress()) history.pushState(null, "", `#${new URLSearchParams({ word })}`);
}
