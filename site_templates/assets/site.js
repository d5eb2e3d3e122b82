// Every page reads without this script. It adds copying, the replay, the tour and "ask live".
"use strict";

document.documentElement.classList.add("scripted");

const ASK_TIMEOUT_MS = 25000;
const REPLAY_MS = 10000;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Text with code in backticks. It is only ever appended as text, never parsed as HTML.
function withCode(text) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? element("code", "", piece) : piece));
}

function setUpCopy(button) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    const block = button.closest(".code");
    const code = block.querySelector("pre");
    // A command must not run by itself when it is pasted.
    const text = block.matches(".command") ? code.textContent.trimEnd() : code.textContent;
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      code.hidden = false;
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = label), 2000);
  });
}

function unfoldTarget() {
  const target = location.hash ? document.getElementById(location.hash.slice(1)) : null;
  const folds = all("details").filter((fold) => fold.contains(target));
  for (const fold of folds) fold.open = true;
  if (folds.length) target.scrollIntoView();
}

// The replay

function setUpReplay(replay) {
  const bars = all("rect", replay).sort((a, b) => a.dataset.step - b.dataset.step);
  const panels = all(".fence i", replay);
  const slider = replay.querySelector("input");
  const playButton = replay.querySelector("[data-action=play]");
  const caption = replay.querySelector(".caption");
  const lanes = replay.querySelector(".lanes");
  const pace = Math.min(500, REPLAY_MS / bars.length);
  let timer = null;

  function show(step) {
    const last = bars[step - 1];
    const now = last ? Number(last.dataset.end) : 0;
    for (const item of [...bars, ...panels]) item.classList.toggle("waiting", item.dataset.step > step);
    for (const bar of bars) bar.classList.toggle("running", bar.dataset.step > step && bar.dataset.start <= now);
    slider.value = step;
    replay.querySelector(".clock").textContent = `${step} of ${bars.length} runs · ${now.toFixed(1)} s`;
    const news = step === bars.length ? caption.dataset.finished : last?.textContent;
    caption.replaceChildren(...withCode(news ?? "Nothing has run yet."));
    if (last && step < bars.length) {
      caption.append(" ", Object.assign(element("a", "", "Its output"), { href: last.parentNode.getAttribute("href") }));
    }
    lanes.scrollLeft = last && step < bars.length ? last.getBBox().x - lanes.clientWidth / 2 : 0;
  }

  function advance() {
    show((slider.valueAsNumber + 1) % (bars.length + 1));
    if (slider.valueAsNumber === bars.length) pause();
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    playButton.textContent = "Play";
    caption.ariaLive = "polite";
  }

  function play() {
    if (slider.valueAsNumber === bars.length) show(0);
    timer ??= setInterval(advance, pace);
    playButton.textContent = "Pause";
    // Several captions a second would swamp a screen reader.
    caption.ariaLive = "off";
  }

  playButton.addEventListener("click", () => (timer ? pause() : play()));
  replay.querySelector("[data-action=step]").addEventListener("click", () => {
    pause();
    advance();
  });
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
  // Whoever dragged it wants the arrow keys back for the tour; whoever tabbed to it keeps them.
  slider.addEventListener("pointerup", () => replay.closest(".step") && setTimeout(() => slider.blur()));
  replay.addEventListener("tour-enter", () => reducedMotion.matches || play());
  replay.addEventListener("tour-leave", pause);
  show(bars.length);
}

// The tour. The step is the address's fragment, so back, forward and reload all work.

function setUpTour(bar) {
  const steps = all(".step");
  const [back, next, finish] = all(".button", bar);

  function point(link, step) {
    link.classList.toggle("spent", !step);
    if (step) link.hash = step.id;
  }

  function show() {
    const index = Math.max(0, steps.findIndex((step) => `#${step.id}` === location.hash));
    steps.forEach((step, place) => {
      step.classList.toggle("current", place === index);
      step.querySelector(".replay")?.dispatchEvent(new Event(place === index ? "tour-enter" : "tour-leave"));
    });
    all("li a", bar).forEach((link, place) => (link.ariaCurrent = place === index ? "step" : null));
    bar.querySelector(".progress").textContent = `${index + 1} of ${steps.length}`;
    document.body.style.setProperty("--walked", index / Math.max(1, steps.length - 1));
    point(back, steps[index - 1]);
    point(next, steps[index + 1]);
    next.hidden = !steps[index + 1];
    finish.hidden = !next.hidden;
    return steps[index];
  }

  function arrive() {
    const step = show();
    // Focus stays on a link of the bar, so that Enter can be pressed again and again.
    if (!document.activeElement.matches(".tour-bar a:not(.spent)")) step.querySelector("h2").focus();
    scrollTo(0, 0);
  }

  function follow(link) {
    if (link.hash !== `#${document.querySelector(".step.current").id}`) history.pushState(null, "", link.hash);
    arrive();
  }

  for (const link of all("a:not(.finish)", bar)) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      follow(link);
    });
  }
  document.querySelector(".skip").addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(".step.current h2").focus();
  });
  addEventListener("hashchange", arrive);
  addEventListener("keydown", (event) => {
    const link = { ArrowLeft: back, ArrowRight: next }[event.key];
    const taken = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.target.matches("input, .lanes:focus-visible");
    if (link && !taken && !link.matches(".spent")) follow(link);
  });
  show();
}

// Ask live

const givenAnswers = new Map();

function recall(key) {
  try {
    const stored = JSON.parse(localStorage.getItem(key));
    if (isLive(stored)) return stored;
  } catch {
    // Storage can be blocked; then an answer lasts as long as the page.
  }
  return givenAnswers.get(key);
}

function remember(key, reply) {
  givenAnswers.set(key, reply);
  try {
    localStorage.setItem(key, JSON.stringify(reply));
  } catch {
    // As in `recall`.
  }
}

function isLive(reply) {
  return reply?.live === true && typeof reply.answer === "string" && reply.answer.trim() !== "";
}

async function fetchAnswer(run, finding) {
  const api = document.body.dataset.api;
  if (!api || location.protocol === "file:") {
    const way = api
      ? "run `fencewalk serve` in the folder that holds `public` and `recorded_runs`"
      : "go to the top of the reviewed repository, and run `fencewalk generate .fencewalk/runs --out .fencewalk/site`, then `fencewalk serve .fencewalk/site --runs .fencewalk/runs`";
    return { reason: `This page is a plain file, with no server behind it to ask a model. To get one, ${way}.` };
  }
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), ASK_TIMEOUT_MS);
  try {
    const response = await fetch(api, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ run, finding }),
      signal: stop.signal,
    });
    const reply = response.status === 200 ? await response.json() : null;
    if (isLive(reply) || typeof reply?.reason === "string") return reply;
  } catch {
    if (stop.signal.aborted) return { reason: "The live service took too long.", retry_after: 60 };
  } finally {
    clearTimeout(timer);
  }
  return { reason: "The live service gave no answer. This copy of the site may not have one.", retry_after: 60 };
}

function whenToRetry(seconds) {
  if (!(seconds > 0)) return "";
  const minutes = Math.ceil(seconds / 60);
  if (minutes === 1) return "Try again in a minute.";
  return `Try again in ${minutes < 120 ? `${minutes} minutes` : `${Math.ceil(minutes / 60)} hours`}.`;
}

function setUpAsk(box) {
  const { run, finding } = box.dataset;
  const key = `fencewalk:${run}/${finding}`;
  const button = box.querySelector("button");
  const fresh = box.querySelector(".fresh");

  function show(state, label, source, text) {
    box.dataset.state = state;
    box.querySelector(".recorded").hidden = false;
    button.ariaDisabled = state === "asking";
    fresh.replaceChildren(element("p", "label", `${label} `, element("span", "", source)), element("p", "", ...withCode(text)));
  }

  button.addEventListener("click", async () => {
    if (box.dataset.state === "asking") return;
    const given = recall(key);
    if (given) return show("given", "Live answer", `from ${given.model}, asked earlier in this browser`, given.answer);
    show("asking", "Asking", "", "This takes a few seconds.");
    const reply = await fetchAnswer(run, finding);
    if (isLive(reply)) {
      remember(key, reply);
      show("live", "Live answer", `from ${reply.model}, just now`, reply.answer);
    } else {
      show("recorded", "No live answer", "so the recorded one stands", `${reply.reason} ${whenToRetry(reply.retry_after)}`);
    }
  });
}

addEventListener("DOMContentLoaded", () => {
  const tourBar = document.querySelector(".tour-bar");
  if (!tourBar && new URLSearchParams(location.search).has("demo")) {
    return location.replace(`${document.body.dataset.tour}?demo`);
  }
  all(".copy").forEach(setUpCopy);
  all(".replay").forEach(setUpReplay);
  all(".ask").forEach(setUpAsk);
  if (tourBar) setUpTour(tourBar);
  addEventListener("hashchange", unfoldTarget);
  // A link to where the address already points changes no hash.
  addEventListener("click", (event) => {
    if (event.target.closest("a")?.getAttribute("href")?.endsWith(location.hash || null)) unfoldTarget();
  });
  unfoldTarget();
});
