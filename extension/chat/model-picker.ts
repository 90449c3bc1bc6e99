import * as vscode from "vscode";
import type { ModelInfo } from "../../shared/features/catalogue/protocol";
import { describeModel } from "../../shared/features/catalogue/wording";
import { t } from "../l10n";
import type { Server } from "../server/server";

type Choice = { model: string } | "setUp";
type Item = vscode.QuickPickItem & { choice?: Choice };

const MODEL_REF = /^[^/\s]+\/\S+$/;

/** Opens at once with the suggested models, and fills in each provider's own list as it arrives. */
export async function pickModel(server: Server, current: string, typed: string): Promise<Choice | undefined> {
  const { model: main, providers, presets, tiers } = await server.request("model/list", {});
  const ready = providers.filter((provider) => provider.ready);
  const suggested = ready.flatMap(({ name, models }) => models.map((id) => `${name}/${id}`));
  const isRef = MODEL_REF.test(typed) && [...providers, ...presets].some(({ name }) => typed.startsWith(`${name}/`));
  const named = isRef || Object.hasOwn(tiers, typed) ? [typed] : suggested.filter((ref) => ref.endsWith(`/${typed}`));
  if (named[0] && named.length === 1) return { model: named[0] };

  const lists = new Map<string, ModelInfo[]>();
  const itemOf = (model: string, label: string, description?: string, detail?: string): Item => ({
    label,
    description,
    detail,
    iconPath: new vscode.ThemeIcon(model === current ? "check" : "blank"),
    choice: { model },
  });
  const heading = (label: string): Item => ({ label, kind: vscode.QuickPickItemKind.Separator });

  function listItems(): Item[] {
    const ofProviders = ready.flatMap(({ name, title, models }) => {
      const listed = lists.get(name) ?? [];
      const unlisted = listed.length ? [] : models;
      return [
        heading(title),
        ...listed.map((info) => itemOf(`${name}/${info.id}`, info.name, `${name}/${info.id}`, describeModel(info))),
        ...unlisted.map((id) => itemOf(`${name}/${id}`, id, `${name}/${id}`)),
      ];
    });
    const ofTiers = Object.entries(tiers).map(([tier, model]) => itemOf(tier, tier, model));
    const listed = [...ofProviders, heading(t("Tiers")), ...ofTiers];
    const isListed = (model: string): boolean => listed.some((item) => modelOf(item) === model);
    const value = picker.value.trim();
    const asTyped = MODEL_REF.test(value) && !isListed(value) ? [itemOf(value, t("Use the name as typed"), value)] : [];
    return [
      ...[...new Set([current, main])].flatMap((model) => (model && !isListed(model) ? itemOf(model, model) : [])),
      ...listed,
      heading(""),
      ...asTyped,
      { label: t("Set up a provider…"), iconPath: new vscode.ThemeIcon("gear"), choice: "setUp", alwaysShow: true },
    ];
  }

  function show(active: string | undefined): void {
    const items = listItems();
    const value = picker.value.trim();
    const wanted = items.find((item) => modelOf(item) === (active ?? value) && modelOf(item));
    picker.items = items;
    picker.busy = lists.size < ready.length;
    if (wanted) picker.activeItems = [wanted];
  }

  const picker = vscode.window.createQuickPick<Item>();
  picker.title = t("Prices are for a million tokens in and out. ≈ marks an estimate.");
  picker.placeholder = t("Search the models, or type PROVIDER/MODEL");
  picker.matchOnDescription = true;
  picker.value = typed;
  show(typed ? undefined : current);
  picker.show();

  let isOpen = true;
  for (const { name } of ready) {
    // A provider that gives no list keeps its suggestions.
    const listing = server.request("provider/models", { name }).catch(() => ({ items: [] }));
    void listing.then(({ items }) => {
      lists.set(name, items);
      if (isOpen) show(picker.value ? undefined : (modelOf(picker.activeItems[0]) ?? current));
    });
  }
  return new Promise<Choice | undefined>((resolve) => {
    picker.onDidChangeValue(() => show(undefined));
    picker.onDidAccept(() => resolve(picker.selectedItems[0]?.choice));
    picker.onDidHide(() => resolve(undefined));
  }).finally(() => {
    isOpen = false;
    picker.dispose();
  });
}

function modelOf(item: Item | undefined): string | undefined {
  return typeof item?.choice === "object" ? item.choice.model : undefined;
}
