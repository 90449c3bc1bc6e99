import { paginate } from "./paginate.mjs";

const PAGE_SIZE = 10;

export function historyPage(orders, requested = 1) {
  const oldestFirst = [...orders].sort((a, b) => a.placedAt - b.placedAt);
  const { page, pages, items } = paginate(oldestFirst, requested, PAGE_SIZE);
  return { ids: items.map(({ id }) => id), footer: `Page ${page} of ${pages}`, hasNext: page < pages };
}
