// The slider between the before and the after photo.

export function enableViewer(viewer) {
  const stage = viewer.querySelector(".stage");
  const slider = viewer.querySelector("input[type=range]");
  viewer.querySelector("[data-outlines]")?.addEventListener("click", ({ currentTarget }) => {
    currentTarget.ariaPressed = String(!viewer.classList.toggle("bare"));
  });
  const picture = stage.querySelector("img");
  const fit = () => stage.style.setProperty("--aspect", picture.naturalWidth / picture.naturalHeight);
  picture.decode().then(fit, () => {});
  if (!slider) return;

  const show = (percent) => {
    slider.value = percent;
    stage.style.setProperty("--split", `${slider.value}%`);
    stage.dataset.split = slider.value;
  };
  show(slider.value);
  slider.addEventListener("input", () => show(slider.value));
  viewer.querySelector("[data-flip]").addEventListener("click", () => {
    show(slider.valueAsNumber < 100 ? 100 : 0);
  });
  if (stage.querySelector("[data-canvas]")) return;
  for (const kind of ["pointerdown", "pointermove"]) {
    stage.addEventListener(kind, ({ buttons, clientX }) => {
      const { left, width } = stage.getBoundingClientRect();
      if (buttons) show((100 * (clientX - left)) / width);
    });
  }
}
