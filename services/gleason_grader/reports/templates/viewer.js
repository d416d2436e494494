// The slide's drawing is in micrometres. A place is "x y width height".
const $ = (id) => document.getElementById(id);
const slide = $("slide");
let view;

function draw() {
  const { width, height } = slide.getBoundingClientRect();
  const [w, h] = [width * view.mpp, height * view.mpp];
  slide.setAttribute("viewBox", `${view.x - w / 2} ${view.y - h / 2} ${w} ${h}`);
  $("cores").style.fontSize = `${14 * view.mpp}px`;
  const um = [5000, 2000, 1000, 500, 200, 100, 50, 20].find((um) => um / view.mpp < 160) ?? 10;
  $("scale").style.width = `${um / view.mpp}px`;
  $("scale").textContent = um < 1000 ? `${um} µm` : `${um / 1000} mm`;
}

function show(place, margin) {
  const [x, y, w, h] = place.split(" ").map(Number);
  const { width, height } = slide.getBoundingClientRect();
  view = { x: x + w / 2, y: y + h / 2, mpp: Math.max(1, (margin * w) / width, (margin * h) / height) };
  draw();
}

function zoom(factor, dx = 0, dy = 0) {
  const mpp = Math.min(500, Math.max(0.5, view.mpp * factor));
  view = { x: view.x + dx * (view.mpp - mpp), y: view.y + dy * (view.mpp - mpp), mpp };
  draw();
}

function layers() {
  const chosen = document.querySelector("[name=map]:checked").value;
  for (const map of ["patterns", "probability"]) $(map).style.display = $(`${map}-key`).style.display = map === chosen ? "" : "none";
  $("excluded").style.display = $("artefacts").checked ? "" : "none";
  slide.style.setProperty("--fade", $("fade").value);
}

const home = () => show(slide.dataset.home, 1.12);
$("home").onclick = home;
$("in").onclick = () => zoom(0.5);
$("out").onclick = () => zoom(2);
$("controls").oninput = layers;
slide.onwheel = (event) => {
  event.preventDefault();
  const { left, top, width, height } = slide.getBoundingClientRect();
  zoom(event.deltaY > 0 ? 1.25 : 0.8, event.clientX - left - width / 2, event.clientY - top - height / 2);
};
slide.onpointerdown = (event) => slide.setPointerCapture(event.pointerId);
slide.onpointermove = (event) => {
  if (!slide.hasPointerCapture(event.pointerId)) return;
  view.x -= event.movementX * view.mpp;
  view.y -= event.movementY * view.mpp;
  draw();
};
for (const link of document.querySelectorAll("[data-place]")) {
  link.onclick = () => {
    link.dataset.place.split(" ").forEach((value, i) => $("mark").setAttribute(["x", "y", "width", "height"][i], value));
    show(link.dataset.place, 2);
  };
}
for (const image of document.querySelectorAll("figure img")) image.onclick = () => image.parentElement.classList.toggle("large");
onresize = draw;
matchMedia("print").onchange = home;
layers();
home();
