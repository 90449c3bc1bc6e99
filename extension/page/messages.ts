// How any page asks something of its host, and is answered.

export interface Call<Actions> {
  id: number;
  action: keyof Actions;
  args: unknown[];
}

export interface Answer {
  type: "answer";
  id: number;
  result?: unknown;
  error?: string;
}
