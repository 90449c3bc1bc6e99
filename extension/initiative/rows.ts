// The view's rows, from the server's status.

import * as vscode from "vscode";
import type { Candidate, InitiativeDecision, InitiativeStatus, Reflection } from "../../shared/features/initiative/protocol";
import { revealHidden, shortNumber, startOf } from "../../shared/state/wording";
import type { Reading } from "../chat/messages";
import { iconOf, noteItem, timeOf, tokensOf, WARNING, type Look } from "../looks";
import { t, tCount } from "../words";
import type { InboxItem } from "./pages";
import { plainTextOf } from "./plain-text";
import { stepsOf } from "./steps";
import { ACTIONS, CANDIDATES, CHOICES, LESSONS, REFLECTIONS, REVIEWS, standingOf } from "./wording";

export type Row = vscode.TreeItem & { children?: Row[] };
type Action = InitiativeStatus["actions"][number];
type Fact = [heading: string, icon: string, text: string | false | undefined];

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
const UNREAD = { icon: "circle-filled", color: "textLink.foreground" };
const RECENT = 50;
const UNFOLDED_MESSAGES = 3;

/** None for a project where it is off and has left nothing, so that the editor shows the view's welcome. */
export function rowsOf(status: InitiativeStatus): Row[] {
  const { project, options, problem, actions, inbox, candidates, decisions, observations } = status;
  const toReview = actions.filter((action) => action.status === "needs_review");
  const groups = [
    group(
      t("Needs Review"),
      Expanded,
      toReview.map((action) => reviewRow(project, action)),
    ),
    group(t("Candidates"), Expanded, candidates.map(candidateRow)),
    group(t("Inbox"), Expanded, inboxRows(inbox)),
    group(t("Decisions"), options.enabled ? Expanded : Collapsed, [
      ...waitingRow(tCount(observations.length, "{0} observation", "{0} observations"), "eye", observations),
      ...decisions.slice(0, RECENT).map((decision, index) => decisionRow(decision, decisions.length - index, status)),
    ]),
    group(t("Learning"), options.enabled ? Expanded : Collapsed, learningRows(status)),
  ].filter(({ children }) => children?.length);

  if (!options.enabled)
    return groups.length
      ? [noteItem(t("It is off. Turn on…"), { icon: "play" }, "tiller.turnOnInitiative"), ...groups]
      : [];
  const held = actions.filter(isHeld).length;
  const muted = held
    ? t("Muted, with {0} held. Unmute", tCount(held, "{0} message", "{0} messages"))
    : t("Muted. Unmute");
  return [
    budgetRow(status),
    ...(problem
      ? factRows(t("Initiative"), [[t("Problem"), "", problem]]).map((row) => ({ ...row, iconPath: iconOf(WARNING) }))
      : []),
    ...(options.muted ? [noteItem(muted, { icon: "bell-slash" }, "tiller.unmuteInitiative")] : []),
    ...(groups.length ? groups : [noteItem(t("Nothing has happened yet."), { icon: "blank" })]),
  ];
}

function budgetRow({ spent, renewsAt, actions, options: { dailyTokens } }: InitiativeStatus): Row {
  const label = t("{0} of {1} left", shortNumber(Math.max(0, dailyTokens - spent)), tokensOf(dailyTokens));
  const aside = actions.reduce((sum, action) => sum + (action.status === "running" ? action.tokens : 0), 0);
  const renewal = renewsAt ? t("It renews at {0}.", new Date(renewsAt).toLocaleString(vscode.env.language)) : "";
  return {
    ...noteItem(label, { icon: "dashboard" }, "tiller.setInitiativeBudget"),
    description: aside ? t("{0} set aside", shortNumber(aside)) : t("daily budget"),
    tooltip: `${t("{0} spent or set aside.", tCount(spent, "{0} token", "{0} tokens"))} ${renewal}\n${t("Click to change the daily budget.")}`,
  };
}

function reviewRow(project: string, action: Action): Row {
  const { id: actionId, title, text, outcome: why } = action;
  const marks = Object.entries(REVIEWS).map(([outcome, look]) => ({
    ...noteItem(t("Mark as {0}", look.words), look, "tiller.reviewAction", { project, actionId, outcome }),
    tooltip: look.detail,
  }));
  const facts = factRows(title, [
    [t("What happened"), "info", why],
    [CHOICES[action.kind].words, CHOICES[action.kind].icon, text],
  ]);
  const look = { words: t("Effect unknown"), ...WARNING };
  return entry(`review ${actionId}`, title, look, [...facts, ...waysTo(action), ...marks], Expanded);
}

function inboxRows(inbox: InboxItem[]): Row[] {
  const digest = inbox.filter(({ level }) => level === "digest");
  const fresh = digest.filter(({ isRead }) => !isRead).length;
  const row = (label: string, description: string, isRead: boolean, command: string, item?: InboxItem): Row => ({
    ...noteItem(label, isRead ? { icon: item ? "mail-read" : "book" } : UNREAD, command, item),
    description,
    accessibilityInformation: { label: `${label}, ${isRead ? t("read") : t("unread")}, ${description}` },
  });
  const gist = fresh ? t("{0} new", fresh) : tCount(digest.length, "{0} item", "{0} items");
  const messages = inbox.filter(({ level }) => level !== "digest");
  // Up to 200 are kept, which would push the decisions out of sight.
  const earlier = messages.slice(UNFOLDED_MESSAGES).filter(({ isRead }) => isRead);
  const messageRow = (item: InboxItem): Row =>
    row(revealHidden(plainTextOf(item.title)), timeOf(item.at), item.isRead, "tiller.readShare", item);
  return [
    ...(digest.length ? [row(t("Digest"), gist, !fresh, "tiller.readDigest")] : []),
    ...messages.filter((item) => !earlier.includes(item)).map(messageRow),
    ...(earlier.length ? [group(t("Read Earlier"), Collapsed, earlier.map(messageRow))] : []),
  ];
}

function candidateRow(candidate: Candidate): Row {
  const { id: proposalId, title, status, reason } = candidate;
  const children = [
    ...factRows(title, [[t("Why"), "info", reason]]),
    noteItem(t("Compare with the Baseline"), { icon: "table" }, "tiller.showResults", { proposalId }),
    ...stepsOf(candidate).map(({ label, icon, command, argument }) => noteItem(label, { icon }, command, argument)),
  ];
  const look = { ...CANDIDATES[status], words: standingOf(candidate) };
  // The editor keeps a row's first state by its id, and a candidate should unfold once it waits for the user.
  const isOpen = status === "ready" || status === "trial";
  return entry(`candidate ${proposalId} ${isOpen}`, title, look, children, isOpen ? Expanded : Collapsed);
}

function decisionRow(decision: InitiativeDecision, number: number, { actions, options }: InitiativeStatus): Row {
  const { reason, admission, noticed, at } = decision;
  const [title, text] = [decision.title, decision.text].map((words) => (decision.level ? plainTextOf(words) : words));
  const [choice, action] = [CHOICES[decision.action], actions.find(({ id }) => id === decision.actionId)];
  const isRefused = admission?.admitted === false;
  const isKept = action && isHeld(action);
  const fate = isRefused ? { words: t("Left out"), icon: "circle-slash" } : action && fateOf(action);
  const spentOnWork = action && action.status !== "running" ? action.tokens : 0;
  const forWork = shortNumber(action?.tokens ?? 0);
  const ofWork =
    action?.tokens && (action.status === "running" ? t("{0} set aside", forWork) : t("{0} to do it", forWork));
  const facts = factRows(title || choice.words, [
    [t("Left out"), "circle-slash", isRefused && admission.reason],
    [
      t("Held"),
      "bell-slash",
      isKept && (options.muted ? t("Until you unmute.") : t("Until you have stopped typing and no turn runs.")),
    ],
    [t("Why"), "lightbulb", reason],
    ...noticed.map((summary): Fact => [t("Noticed"), "eye", summary]),
    [choice.words, choice.icon, text],
    [t("Checked"), "checklist", !isRefused && admission?.reason],
    [t("Outcome"), "output", action?.outcome],
    [t("Cost"), "dashboard", [t("{0} to decide", tokensOf(decision.tokens)), ofWork].filter(Boolean).join(", ")],
  ]);
  return {
    ...entry(`decision ${at} ${number}`, title || reason, { ...choice, ...fate }, [
      ...facts,
      ...(action ? waysTo(action) : []),
    ]),
    description: `${tokensOf(decision.tokens + spentOnWork)} · ${timeOf(at)}`,
  };
}

function fateOf(action: Action): Partial<Look> {
  if (isHeld(action)) return { words: t("Held"), icon: "bell-slash" };
  if (action.status !== "completed" || !action.level) return ACTIONS[action.status];
  return { words: action.kind === "ask" ? t("Asked") : t("Shared") };
}

function speaks({ level }: Action): boolean {
  return level === "chat" || level === "notification";
}

function isHeld(action: Action): boolean {
  return action.status === "queued" && speaks(action);
}

function waysTo(action: Action): Row[] {
  const arrow = { icon: "arrow-right" };
  if (action.workerId)
    return [noteItem(t("Open the Worker"), arrow, "tiller.openSession", { sessionId: action.workerId })];
  return speaks(action) && !isHeld(action) ? [noteItem(t("Open the Conversation"), arrow, "tiller.openRouter")] : [];
}

function learningRows({ isAwaitingEvidence, experiences, reflections }: InitiativeStatus): Row[] {
  const waits = t("It reflects again only once you have corrected something new.");
  return [
    ...factRows(t("Learning"), [[t("Awaiting evidence"), "debug-pause", isAwaitingEvidence && waits]]),
    ...waitingRow(tCount(experiences.length, "{0} experience", "{0} experiences"), "feedback", experiences),
    ...reflections.slice(0, RECENT).map(reflectionRow),
  ];
}

function reflectionRow({ id, status, outcome, reason, result, experienceIds, at }: Reflection): Row {
  const look = status === "completed" && outcome ? LESSONS[outcome] : REFLECTIONS[status];
  const facts = factRows(look.words, [
    [t("Why"), "lightbulb", reason],
    [t("Outcome"), "output", result],
    [t("From"), "feedback", tCount(experienceIds.length, "{0} experience", "{0} experiences")],
  ]);
  return { ...entry(`reflection ${id}`, "", look, facts), description: timeOf(at) };
}

function waitingRow(amount: string, icon: "eye" | "feedback", items: { summary: string; at: number }[]): Row[] {
  const words = t("{0} to consider", amount);
  const facts = items.slice(0, RECENT).map(({ summary, at }): Fact => [timeOf(at), icon, summary]);
  return items.length ? [entry(`waiting ${icon}`, "", { words, icon }, factRows(words, facts))] : [];
}

/** A row has room for the start of a fact, so each opens a page with all of them. */
function factRows(title: string, facts: Fact[]): Row[] {
  const known = facts.flatMap(([heading, icon, text]) => (text ? { heading, icon, text } : []));
  const reading: Reading = { title, sections: known };
  return known.map(({ heading, icon, text }) => ({
    ...noteItem(revealHidden(`${heading}: ${startOf(text)}`), { icon }, "tiller.readInFull", reading),
    tooltip: revealHidden(text),
  }));
}

/** What became of it comes first, as a narrow view cuts off the end. */
function entry(id: string, title: string, look: Look, children: Row[], collapsibleState = Collapsed): Row {
  const label = title ? `${look.words}: ${revealHidden(startOf(title))}` : look.words;
  return { id, ...noteItem(label, look), children, collapsibleState };
}

function group(label: string, collapsibleState: vscode.TreeItemCollapsibleState, children: Row[]): Row {
  return { id: `${label} ${collapsibleState}`, label, children, collapsibleState };
}
