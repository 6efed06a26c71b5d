// Marks corners on a picture, by pointer or by keyboard. The form's text fields hold them.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// A click this near an edge, in percent, means the edge.
const SNAP = 1;

const fields = () => [...document.querySelectorAll("[data-corners]")];
const pointsIn = (field) =>
  [...field.value.matchAll(/([\d.]+)%?\s*,\s*([\d.]+)/g)].map(([, x, y]) => [Number(x), Number(y)]);
const onPicture = (value) => (value < SNAP ? 0 : value > 100 - SNAP ? 100 : +value.toFixed(1));

function shape(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function outline(field) {
  const points = pointsIn(field);
  if (field.dataset.corners !== "box" || points.length !== 2) return points;
  const [[x1, y1], [x2, y2]] = points;
  return [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];
}

export function enableDrawing() {
  const canvas = document.querySelector("[data-canvas]");
  let active = fields().at(-1);
  let cross = [50, 50];

  function draw() {
    for (const field of fields()) field.closest(".zone")?.classList.toggle("active", field === active);
    canvas?.replaceChildren(
      ...fields().map((field) =>
        shape("polygon", { points: outline(field).join(" "), class: field === active ? "active" : "" }),
      ),
      shape("path", { class: "corners", d: pointsIn(active).map((point) => `M${point}h0`).join("") }),
      shape("path", { class: "cross", d: `M${cross[0]} 0V100M0 ${cross[1]}H100` }),
    );
  }

  function hold(points) {
    active.value = points.join(" ");
    active.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function mark(point) {
    const points = pointsIn(active);
    const isFull = active.dataset.corners === "box" && points.length >= 2;
    hold([...(isFull ? [] : points), point]);
  }

  function addZone() {
    const zone = document.querySelector("template").content.cloneNode(true);
    document.querySelector("[data-zones]").append(zone);
    active = fields().at(-1);
  }

  const takeBack = () => hold(pointsIn(active).slice(0, -1));

  function pointOf({ clientX, clientY }) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [(100 * (clientX - left)) / width, (100 * (clientY - top)) / height].map(onPicture);
  }

  let pressed;
  canvas?.addEventListener("pointerdown", (event) => (pressed = pointOf(event)));
  canvas?.addEventListener("click", (event) => {
    cross = pointOf(event);
    const isDrag = pressed?.every((value, axis) => Math.abs(value - cross[axis]) > SNAP);
    if (isDrag && active.dataset.corners === "box") hold([pressed, cross]);
    else mark(cross);
  });
  canvas?.addEventListener("keydown", (event) => {
    if (event.key in ARROWS) {
      const step = event.shiftKey ? 10 : 1;
      cross = cross.map((value, axis) => onPicture(value + step * ARROWS[event.key][axis]));
      draw();
    } else if (event.key === "Enter" || event.key === " ") {
      mark(cross);
    } else if (event.key === "Backspace") {
      takeBack();
    } else {
      return;
    }
    event.preventDefault();
  });

  const { form } = active;
  form.addEventListener("input", draw);
  form.addEventListener("focusin", ({ target }) => {
    active = target.closest(".zone")?.querySelector("[data-corners]") ?? active;
    draw();
  });
  form.addEventListener("click", ({ target }) => {
    if (target.closest("[data-back]")) return takeBack();
    if (target.closest("[data-add]")) {
      if (fields().at(-1).value) addZone();
      active = fields().at(-1);
      canvas?.focus();
    } else if (target.closest("[data-remove]")) {
      target.closest(".zone").remove();
      if (!fields().length) addZone();
      active = fields().at(-1);
    }
    draw();
  });
  // Clicks must not add corners to a zone that is already whole.
  if (active.dataset.corners === "polygon" && active.value) addZone();
  draw();
}
