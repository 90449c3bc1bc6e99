// Builds the rows of the Initiative view from the server's status.

import * as vscode from "vscode";
import type {
  Candidate,
  InitiativeDecision,
  InitiativeStatus,
  Reflection,
} from "../../shared/features/initiative/protocol";
import { revealHidden, shortNumber, startOf } from "../../shared/state/wording";
import type { ReaderPage } from "../chat/messages";
import type { Row } from "../dashboard/list-view";
import { iconOf, noteItem, formatTime, formatTokens, WARNING, type StatusStyle } from "../tree-items";
import { t, tCount, translateMessage } from "../l10n";
import type { InboxItem } from "./pages";
import { plainTextOf } from "./plain-text";
import { suggestionRows, withResponses } from "./suggestion-rows";
import { candidateButtons } from "./candidate-buttons";
import {
  ACTIONS,
  CANDIDATES,
  CHOICES,
  LESSONS,
  REFLECTIONS,
  REVIEWS,
  describeCandidateStatus,
  describeWait,
} from "./wording";

type Action = InitiativeStatus["actions"][number];
type Fact = [heading: string, icon: string, text: string | false | undefined];

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
const UNREAD = { icon: "circle-filled", color: "textLink.foreground" };
const RECENT = 50;
const MAX_EXPANDED_MESSAGES = 3;

/** Returns no rows if initiative is off and has no history, so that the editor shows the view's welcome text. */
export function rowsOf(status: InitiativeStatus): Row[] {
  const { project, options, problem, actions, candidates, decisions, observations } = status;
  const toReview = actions.filter((action) => action.status === "needs_review");
  const groups = [
    group(
      t("Needs Review"),
      Expanded,
      toReview.map((action) => reviewRow(project, action)),
    ),
    group(t("Suggestions"), Expanded, suggestionRows(status)),
    group(t("Candidates"), Expanded, candidates.map(candidateRow)),
    group(t("Inbox"), Expanded, inboxRows(status)),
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
      ? factRows(t("Initiative"), [[t("Problem"), "", translateMessage(problem)]]).map((row) => ({
          ...row,
          iconPath: iconOf(WARNING),
        }))
      : []),
    ...(options.muted ? [noteItem(muted, { icon: "bell-slash" }, "tiller.unmuteInitiative")] : []),
    ...(groups.length ? groups : [noteItem(t("Nothing has happened yet."), { icon: "blank" })]),
  ];
}

function budgetRow({ spent, renewsAt, actions, options: { dailyTokens } }: InitiativeStatus): Row {
  const label = t("{0} of {1} left", shortNumber(Math.max(0, dailyTokens - spent)), formatTokens(dailyTokens));
  const reserved = actions.reduce((sum, action) => sum + (action.status === "running" ? action.tokens : 0), 0);
  const renewal = renewsAt ? t("It renews at {0}.", new Date(renewsAt).toLocaleString(vscode.env.language)) : "";
  return {
    ...noteItem(label, { icon: "dashboard" }, "tiller.setInitiativeBudget"),
    description: reserved ? t("{0} reserved", shortNumber(reserved)) : t("daily budget"),
    tooltip: `${t("{0} spent or reserved.", tCount(spent, "{0} token", "{0} tokens"))} ${renewal}\n${t("Click to change the daily budget.")}`,
  };
}

function reviewRow(project: string, action: Action): Row {
  const { id: actionId, title, text, outcome: why } = action;
  const marks = Object.entries(REVIEWS).map(([outcome, style]) => ({
    ...noteItem(t("Mark as {0}", style.caption), style, "tiller.reviewAction", { project, actionId, outcome }),
    tooltip: style.detail,
  }));
  const facts = factRows(title, [
    [t("What happened"), "info", translateMessage(why)],
    [CHOICES[action.kind].caption, CHOICES[action.kind].icon, text],
  ]);
  const style = { caption: t("Effect unknown"), ...WARNING };
  return expandableRow(`review ${actionId}`, title, style, [...facts, ...linkRows(action), ...marks], Expanded);
}

function inboxRows(status: InitiativeStatus): Row[] {
  const { inbox } = status;
  const digest = inbox.filter(({ level }) => level === "digest");
  const fresh = digest.filter(({ isRead }) => !isRead).length;
  const row = (label: string, description: string, isRead: boolean, command: string, item?: InboxItem): Row => ({
    ...noteItem(label, isRead ? { icon: item ? "mail-read" : "book" } : UNREAD, command, item),
    description,
    accessibilityInformation: { label: `${label}, ${isRead ? t("read") : t("unread")}, ${description}` },
  });
  const summary = fresh ? t("{0} new", fresh) : tCount(digest.length, "{0} item", "{0} items");
  const messages = inbox.filter(({ level }) => level !== "digest");
  // Older messages that have been read are collapsed, because up to 200 would push the decisions out of view.
  const earlier = messages.slice(MAX_EXPANDED_MESSAGES).filter(({ isRead }) => isRead);
  const messageRow = (item: InboxItem): Row =>
    withResponses(
      row(revealHidden(plainTextOf(item.title)), formatTime(item.at), item.isRead, "tiller.readShare", item),
      item.shareId,
      status,
    );
  const digestRow = row(t("Digest"), summary, !fresh, "tiller.readDigest");
  return [
    ...(digest.length
      ? [{ ...digestRow, id: "digest", children: digest.map(messageRow), collapsibleState: Collapsed }]
      : []),
    ...messages.filter((item) => !earlier.includes(item)).map(messageRow),
    ...(earlier.length ? [group(t("Read Earlier"), Collapsed, earlier.map(messageRow))] : []),
  ];
}

function candidateRow(candidate: Candidate): Row {
  const { id: proposalId, title, status, reason } = candidate;
  const children = [
    ...factRows(title, [[t("Why"), "info", translateMessage(reason)]]),
    noteItem(t("Compare with the Baseline"), { icon: "table" }, "tiller.showResults", { proposalId }),
    ...candidateButtons(candidate).map(({ label, icon, command, argument }) =>
      noteItem(label, { icon }, command, argument),
    ),
  ];
  const style = { ...CANDIDATES[status], caption: describeCandidateStatus(candidate) };
  // The editor remembers a row's expansion by its id, so the id changes when a candidate should expand for the user.
  const isOpen = status === "ready" || status === "trial";
  return expandableRow(`candidate ${proposalId} ${isOpen}`, title, style, children, isOpen ? Expanded : Collapsed);
}

function decisionRow(decision: InitiativeDecision, number: number, { actions }: InitiativeStatus): Row {
  const { reason, admission, noticed, at } = decision;
  // Only a message has a level, and only a message is written in Markdown.
  const title = decision.level ? plainTextOf(decision.title) : decision.title;
  const text = decision.level ? plainTextOf(decision.text) : decision.text;
  const choice = CHOICES[decision.action];
  const action = actions.find(({ id }) => id === decision.actionId);
  const isRefused = admission?.admitted === false;
  const isOnHold = action && isHeld(action);
  const statusStyle = isRefused ? { caption: t("Left out"), icon: "circle-slash" } : action && statusStyleOf(action);
  const spentOnWork = action && action.status !== "running" ? action.tokens : 0;
  const workTokens = shortNumber(action?.tokens ?? 0);
  const workCost =
    action?.tokens && (action.status === "running" ? t("{0} reserved", workTokens) : t("{0} to do it", workTokens));
  const facts = factRows(title || choice.caption, [
    [t("Left out"), "circle-slash", isRefused && translateMessage(admission.reason)],
    [isOnHold ? t("Held") : t("Queued"), isOnHold ? "bell-slash" : "clock", describeWait(action)],
    [t("Why"), "lightbulb", reason],
    ...noticed.map((summary): Fact => [t("Noticed"), "eye", summary]),
    [choice.caption, choice.icon, text],
    [t("Checked"), "checklist", !isRefused && admission?.reason],
    [t("Outcome"), "output", action && outcomeOf(action)],
    [t("Cost"), "dashboard", [t("{0} to decide", formatTokens(decision.tokens)), workCost].filter(Boolean).join(", ")],
  ]);
  return {
    ...expandableRow(`decision ${at} ${number}`, title || reason, { ...choice, ...statusStyle }, [
      ...facts,
      ...(action ? linkRows(action) : []),
    ]),
    description: `${formatTokens(decision.tokens + spentOnWork)} · ${formatTime(at)}`,
  };
}

/** Work that initiative has completed has its worker's own report as its outcome. */
function outcomeOf({ outcome, status, tokens }: Action): string {
  return status === "completed" && tokens ? outcome : translateMessage(outcome);
}

function statusStyleOf(action: Action): Partial<StatusStyle> {
  if (isHeld(action)) return { caption: t("Held"), icon: "bell-slash" };
  if (action.status !== "completed" || !action.level) return ACTIONS[action.status];
  return { caption: action.kind === "ask" ? t("Asked") : t("Shared") };
}

/** Whether the action is a message that appears in the Router's conversation. */
function isChatMessage({ level }: Action): boolean {
  return level === "chat" || level === "notification";
}

function isHeld(action: Action): boolean {
  return action.status === "queued" && isChatMessage(action);
}

function linkRows(action: Action): Row[] {
  const arrow = { icon: "arrow-right" };
  if (action.workerId)
    return [noteItem(t("Open the Worker"), arrow, "tiller.openSession", { sessionId: action.workerId })];
  return isChatMessage(action) && !isHeld(action)
    ? [noteItem(t("Open the Conversation"), arrow, "tiller.openRouter")]
    : [];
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
  const style = status === "completed" && outcome ? LESSONS[outcome] : REFLECTIONS[status];
  const facts = factRows(style.caption, [
    [t("Why"), "lightbulb", reason],
    [t("Outcome"), "output", result],
    [t("From"), "feedback", tCount(experienceIds.length, "{0} experience", "{0} experiences")],
  ]);
  return { ...expandableRow(`reflection ${id}`, "", style, facts), description: formatTime(at) };
}

function waitingRow(amount: string, icon: "eye" | "feedback", items: { summary: string; at: number }[]): Row[] {
  const caption = t("{0} to consider", amount);
  const facts = items.slice(0, RECENT).map(({ summary, at }): Fact => [formatTime(at), icon, summary]);
  return items.length ? [expandableRow(`waiting ${icon}`, "", { caption, icon }, factRows(caption, facts))] : [];
}

/** A row fits only the start of a fact, so clicking any of them opens a page with all of the facts. */
function factRows(title: string, facts: Fact[]): Row[] {
  const known = facts.flatMap(([heading, icon, text]) => (text ? { heading, icon, text } : []));
  const readerPage: ReaderPage = { title, sections: known };
  return known.map(({ heading, icon, text }) => ({
    ...noteItem(revealHidden(`${heading}: ${startOf(text)}`), { icon }, "tiller.readInFull", readerPage),
    tooltip: revealHidden(text),
  }));
}

/** The label starts with the status, because a narrow view cuts off its end. */
function expandableRow(
  id: string,
  title: string,
  style: StatusStyle,
  children: Row[],
  collapsibleState = Collapsed,
): Row {
  const label = title ? `${style.caption}: ${revealHidden(startOf(title))}` : style.caption;
  return { id, ...noteItem(label, style), children, collapsibleState };
}

function group(label: string, collapsibleState: vscode.TreeItemCollapsibleState, children: Row[]): Row {
  return { id: `${label} ${collapsibleState}`, label, children, collapsibleState };
}
