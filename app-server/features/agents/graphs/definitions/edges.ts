// Walks over edges, for graphs and plans alike.

export interface Link {
  from: string;
  to: string;
}

export function groupedBy<T extends Link>(links: T[], end: keyof Link): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const link of links) if (!groups.get(link[end])?.push(link)) groups.set(link[end], [link]);
  return groups;
}

/** With `start` itself. */
export function reachedFrom(start: string, leaving: Map<string, Link[]>): Set<string> {
  const reached = new Set([start]);
  for (const id of reached) for (const { to } of leaving.get(id) ?? []) reached.add(to);
  return reached;
}

/** Each id after those that lead to it, or else a path that goes round. */
export function inOrder(ids: string[], links: Link[]): { order: string[]; cycle?: string[] } {
  const arriving = groupedBy(links, "to");
  const [done, path] = [new Set<string>(), new Set<string>()];
  function visit(id: string): string[] | undefined {
    if (done.has(id)) return undefined;
    if (path.has(id)) return [...[...path].slice([...path].indexOf(id)), id].reverse();
    path.add(id);
    for (const { from } of arriving.get(id) ?? []) {
      const cycle = visit(from);
      if (cycle) return cycle;
    }
    path.delete(id);
    return void done.add(id);
  }
  for (const id of ids) {
    const cycle = visit(id);
    if (cycle) return { order: [], cycle };
  }
  return { order: [...done] };
}
