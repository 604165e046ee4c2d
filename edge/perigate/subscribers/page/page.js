// Whatever comes from the service reaches the page as text nodes, never as markup.
const MOST_ROWS = 100;
// The service ends an enrolment that is not asked after for 2 s.
const POLL_MILLISECONDS = 250;
const byId = (id) => document.getElementById(id);
const words = (name) => (name ?? "").replaceAll("_", " ");
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
let people = [];
let enrolled = null;
let ticket = null; // of the enrolment that this page is running

async function call(path, body) {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
  // keepalive lets a last request outlive the page.
  const options = body ? { method: "POST", headers, body: JSON.stringify(body), keepalive: body.op === "cancel" } : { headers };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The connection to perigate view is lost.");
  });
  if (response.status === 401) throw new Error("Open the whole address that perigate view printed, with its token.");
  const reply = await response.json();
  if (reply.error) throw new Error(reply.error);
  return reply;
}

function say(id, text, bad = false) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).classList.toggle("bad", bad);
}

function row(cells, kind = "") {
  const line = document.createElement("tr");
  line.className = kind;
  for (const cell of cells) line.insertCell().append(cell);
  return line;
}

async function command(request) {
  try {
    return await call("control", request);
  } catch (error) {
    say("notice", error.message, true);
    return null;
  }
}

async function loadPeople() {
  people = (await command({ op: "people" }))?.people ?? people;
  showPeople();
}

function showPeople() {
  const wanted = byId("filter").value.toLowerCase();
  const found = people.filter((person) => `${person.id} ${person.name}`.toLowerCase().includes(wanted));
  byId("people").replaceChildren(...found.slice(0, MOST_ROWS).map((person) => {
    const button = Object.assign(document.createElement("button"), { textContent: "Remove", onclick: () => remove(person) });
    return row([person.id, person.name, person.looks, button]);
  }));
  say("more", found.length > MOST_ROWS ? `and ${found.length - MOST_ROWS} more` : "");
}

async function remove(person) {
  if (confirm(`Erase ${person.name} from the gallery?`) && (await command({ op: "remove", person: person.id }))) {
    say("notice", `Removed ${person.name}.`);
    await loadPeople();
  }
}

async function enrol(event) {
  event.preventDefault();
  const fields = new FormData(event.target);
  const [person, name] = [fields.get("person"), fields.get("name") || null];
  ticket = crypto.randomUUID();
  byId("start").disabled = true;
  say("question", `Is this ${name ? `${name} (${person})` : person}?`);
  const started = await command({ op: "enroll", person, name, ticket, confirm: true });
  const progress = started && (await watchEnrolment(started.enrolment));
  ticket = null;
  showEnrolment(null);
  byId("start").disabled = false;
  if (!progress) return;
  say("notice", progress.error ?? `Enrolled ${progress.person}.`, Boolean(progress.error));
  if (progress.error) return;
  event.target.reset();
  await loadPeople();
}

// Gives the last progress. If that cannot be had, the page stops asking, which ends the enrolment.
async function watchEnrolment(progress) {
  try {
    while (progress && !progress.finished) {
      showEnrolment(progress);
      await pause(POLL_MILLISECONDS);
      progress = (await call("control", { op: "enrolment", ticket })).enrolment;
    }
    return progress ?? { error: "The service restarted, or began another enrolment. Start again." };
  } catch (error) {
    return { error: `The enrolment has ended, and stored nobody whom you had not confirmed. ${error.message}` };
  }
}

function showEnrolment(progress) {
  const pictures = progress?.pictures ?? [];
  const asking = pictures.length > 0;
  byId("cancel").hidden = !progress || asking;
  byId("captured").hidden = !asking;
  if (byId("looks").childElementCount !== pictures.length) byId("looks").replaceChildren(...pictures.map(capturedLook));
  if (asking) say("notice", "Nothing is stored yet.");
  else if (progress) say("notice", `Look ${progress.looks} of ${progress.wanted}${progress.problem ? `: ${progress.problem}` : ""}`);
}

function capturedLook(jpeg) {
  return Object.assign(new Image(), { src: `data:image/jpeg;base64,${jpeg}`, alt: "The person who was captured" });
}

function cancelEnrolment() {
  if (ticket) command({ op: "cancel", ticket });
}

function show({ status, prompt, decisions, pictures }) {
  const text = status && `${status.device}: ${status.fault ?? words(status.state)}, ${status.frame_rate} frames a second, ${status.people} enrolled`;
  say("status", text ?? "The service is silent.", status?.state !== "running");
  say("prompt", prompt === "none" ? "" : words(prompt));
  for (const [id, source] of Object.entries(pictures)) {
    byId(id).hidden = !source;
    if (source) byId(id).src = source;
  }
  byId("decisions").replaceChildren(...decisions.map((decision) => row([
    new Date(1000 * decision.captured_at).toLocaleTimeString(),
    words(decision.outcome) + (decision.replayed ? " (replayed)" : ""),
    decision.name ?? decision.person ?? words(decision.reason),
    decision.liveness,
  ], decision.outcome)));
  if (status && status.people !== enrolled) {
    enrolled = status.people;
    loadPeople();
  }
}

byId("enrol").onsubmit = enrol;
byId("store").onclick = () => command({ op: "confirm", ticket });
byId("cancel").onclick = cancelEnrolment;
byId("discard").onclick = cancelEnrolment;
addEventListener("pagehide", cancelEnrolment);
byId("filter").oninput = showPeople;
for (;;) {
  try {
    show(await call("state"));
  } catch (error) {
    say("status", error.message, true);
  }
  await pause(200);
}
