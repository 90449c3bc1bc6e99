import { createContext, type ReactNode } from "react";

/** True inside the row that has a search's current match. Whatever that row folds away starts open. */
export const IsFound = createContext(false);

export function Found({ id, children }: { id: string; children: ReactNode }): ReactNode {
  return (
    <div className="found" data-row={id}>
      <IsFound value>{children}</IsFound>
    </div>
  );
}
