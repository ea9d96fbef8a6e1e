// The server holds the conversation. The page holds only the secret by which it is found.

const [log, choices, notice, form, input, restart] = [
  "log", "choices", "notice", "form", "message", "restart",
].map((id) => document.getElementById(id));
const PATIENCE = 120_000; // milliseconds

let turns = []; // that are shown
let unanswered = null; // a message that may have arrived, so it keeps its id
let isBusy = false;

function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// It is no cookie, since a page in another site's frame is often refused those.
function ownToken() {
  try {
    return (localStorage.ppoTunerToken ??= randomId());
  } catch {
    return randomId(); // with all storage blocked, the chat lasts as long as the page
  }
}
const token = ownToken();

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function scrollToEnd() {
  log.scrollTop = log.scrollHeight;
}

function say(speaker, text) {
  const line = element("p", "", speaker);
  line.append(element("span", speaker === "user" ? "You: " : "Bot: ", "unseen"), element("bdi", text));
  log.append(line);
  scrollToEnd();
  return line;
}

// A button may show other words than it sends.
function asShown(message) {
  return turns.at(-1)?.buttons.find((button) => button.payload === message)?.title ?? message;
}

function offer(buttons) {
  const hadFocus = choices.contains(document.activeElement);
  choices.replaceChildren(...buttons.map(({ title, payload }) => {
    const button = element("button", title);
    // The second half of a double click must not answer the next question.
    button.addEventListener("click", (event) => event.detail > 1 || send(payload));
    return button;
  }));
  // On a touch screen, focus in the input would bring up the keyboard.
  if (hadFocus) (matchMedia("(pointer: coarse)").matches ? log : input).focus();
}

// It adds only what is new, since a screen reader reads out all that is added.
function show(conversation) {
  const known = conversation.turns.findIndex((turn) => turn.id === turns.at(-1)?.id);
  if (known < 0 && (turns.length || !log.children.length)) {
    log.replaceChildren();
    turns = [];
    say("bot", conversation.greeting);
  }
  for (const turn of conversation.turns.slice(known + 1)) {
    say("user", asShown(turn.message));
    say("bot", turn.text);
    turns.push(turn);
  }
  offer(turns.at(-1)?.buttons ?? []);
  scrollToEnd();
}

// Returns the conversation, or null once it has said what went wrong.
async function call(method, body) {
  isBusy = true;
  notice.textContent = "";
  log.classList.add("waiting");
  try {
    const response = await fetch("conversation", {
      method,
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE),
    });
    const answer = await response.json();
    if (response.ok) return answer;
    notice.textContent = answer.error;
  } catch {
    notice.textContent = "No answer came. It is safe to try again.";
  } finally {
    isBusy = false;
    log.classList.remove("waiting");
  }
  return null;
}

// Says whether the message was answered.
async function send(message) {
  if (isBusy) return false;
  if (unanswered?.message !== message) unanswered = { message, id: randomId() };
  const { id } = unanswered;
  const line = say("user", asShown(message));
  line.ariaHidden = true; // it is read out with its answer
  const conversation = await call("POST", { message, id, after: turns.at(-1)?.id ?? "" });
  line.remove();
  if (!conversation) return false;
  unanswered = null;
  show(conversation);
  const isAnswered = turns.some((turn) => turn.id === id);
  if (!isAnswered) notice.textContent = "The chat had moved on. Please read the latest, and send again.";
  return isAnswered;
}

async function load(method) {
  const conversation = !isBusy && (await call(method));
  if (conversation) show(conversation);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const message = input.value.trim();
  if (!message || isBusy) return;
  input.value = "";
  if (!(await send(message))) input.value ||= message;
});
restart.addEventListener("click", () => load("DELETE"));
new ResizeObserver(scrollToEnd).observe(log);

if (window === top && !matchMedia("(pointer: coarse)").matches) input.focus();
load("GET");
