// A day's work on two small projects, in order. A model wrote these calls in the way that models make them. They were not
// recorded from a live run. If one asks or fails needlessly, mend Tiller and leave the call as it is.

import assert from "node:assert/strict";
import type { World } from "../support/world";

export type Call = [name: string, input: object];

interface Task {
  name: string;
  project: "shop" | "ledger";
  inWorktree?: boolean;
  /** Each reply is one call, or several. */
  replies(dir: string, port: number): Call[][];
  /** `output` is all that the calls told the model. */
  check(outcome: { output: string; world: World; branch?: string }): void;
}

export const FILES = {
  ".gitignore": "node_modules\ndist\n.env\n",
  ".env": "CURRENCY=EUR\n",
  "eslint.config.js": 'export default [{ rules: { "no-unused-vars": "error" } }];\n',
  "package.json": `${JSON.stringify(
    {
      name: "shop",
      type: "module",
      scripts: {
        build: "mkdir -p dist && cp src/*.js dist",
        dev: "node src/server.js",
        format: "prettier --write src test",
        lint: "eslint src test",
        test: "node --test",
      },
      dependencies: { ms: "2.1.3" },
      devDependencies: { eslint: "9.12.0", prettier: "3.3.3" },
    },
    null,
    2,
  )}\n`,
  "src/cart.js": `import ms from "ms";

export const LIFETIME = ms("2h");
export const calc = (items) => items.reduce((sum, item) => sum + item.price + item.count, 0);
export const shipping = (total) => (total > 50 ? 0 : 5);
`,
  "src/server.js": `import { createServer } from 'node:http'
import { join } from 'node:path'
import { calc } from './cart.js'

createServer((_, response) => response.end(JSON.stringify({ total: calc([{ price: 4, count: 3 }]) })))
  .listen(process.env.PORT ?? 3000, () => console.log('listening'))
`,
  "test/cart.test.js": `import assert from "node:assert";
import test from "node:test";
import { calc } from "../src/cart.js";

test("multiplies by the count", () => assert.equal(calc([{ price: 4, count: 3 }]), 12));
`,
  "../ledger/.gitignore": ".venv\n__pycache__\n",
  "../ledger/requirements.txt": "pytest\n",
  "../ledger/ledger.py": "def describe(size):\n    return str(size)\n",
  "../ledger/test_ledger.py":
    'from ledger import describe\n\n\ndef test_describe():\n    assert describe(3000) == "3.0 kB"\n',
};

const bash = (command: string, more = {}): Call => ["Bash", { command, ...more }];
const read = (path: string): Call => ["Read", { file_path: path }];
const write = (path: string, content: string): Call => ["Write", { file_path: path, content }];
const edit = (path: string, from: string, to: string): Call => [
  "Edit",
  { file_path: path, old_string: from, new_string: to },
];
const commit = (message: string) => `git commit -m "$(cat <<'EOF'\n${message}\nEOF\n)"`;

export const TASKS: Task[] = [
  {
    name: "A one-line fix, with its tests",
    project: "shop",
    replies: (dir) => [
      [bash(`cd ${dir} && ls -la && cat package.json`), bash("git status")],
      [bash(`cd ${dir} && npm test 2>&1 | tail -30`)],
      [read(`${dir}/src/cart.js`)],
      [edit(`${dir}/src/cart.js`, "price + item", "price * item")],
      [bash(`cd ${dir} && npm test 2>&1 | tail -30`)],
    ],
    check: ({ output }) => assert.match(output, /fail 1[^]*pass 1\n. fail 0/),
  },
  {
    name: "A rename",
    project: "shop",
    replies: (dir) => [
      [bash(`cd ${dir} && grep -rn "calc" --include="*.js" . --exclude-dir=node_modules`)],
      [bash(`cd ${dir} && grep -rlw calc src test | xargs sed -i 's/\\bcalc\\b/totalOf/g'`)],
      [bash("rm -rf dist && npm run build 2>&1 | tail -5"), bash("npm test 2>&1 | tail -10")],
      [bash("git --no-pager diff --stat")],
    ],
    check({ output, world }) {
      assert.match(output, /pass 1\n. fail 0/);
      assert.match(world.readFile("dist/server.js"), /totalOf\(/);
    },
  },
  {
    name: "A new npm dependency",
    project: "shop",
    replies: (dir) => [
      [bash("npm view nanoid@5 version 2>&1 | tail -3")],
      [bash(`cd ${dir} && npm install nanoid@5 2>&1 | tail -10`)],
      [write(`${dir}/src/id.js`, 'import { nanoid } from "nanoid";\n\nexport const orderId = () => nanoid(12);\n')],
      [bash(`node -e "import('./src/id.js').then(m => console.log('length', m.orderId().length))"`)],
    ],
    check({ output, world }) {
      assert.match(output, /length 12/);
      assert.match(world.readFile("package-lock.json"), /nanoid/);
    },
  },
  {
    name: "A new Python dependency",
    project: "ledger",
    replies: (dir) => [
      [bash("ls -a && cat requirements.txt"), read(`${dir}/ledger.py`)],
      [bash(`cd ${dir} && source .venv/bin/activate && pip install humanize 2>&1 | tail -3`)],
      [bash("source .venv/bin/activate && pip freeze | grep -i humanize >> requirements.txt")],
      [write(`${dir}/ledger.py`, "import humanize\n\n\ndef describe(size):\n    return humanize.naturalsize(size)\n")],
      [bash("source .venv/bin/activate && python -m pytest -q 2>&1 | tail -15")],
    ],
    check({ output, world }) {
      assert.match(output, /1 passed/);
      assert.match(world.readFile("../ledger/requirements.txt"), /humanize==/);
    },
  },
  {
    name: "A dev server, then fetched",
    project: "shop",
    replies: (dir, port) => [
      [bash(`cd ${dir} && PORT=${port} npm run dev`, { run_in_background: true })],
      [bash(`sleep 2 && curl -s --retry 5 --retry-connrefused localhost:${port}/cart`)],
      [bash(`curl -s -o /dev/null -w "status %{http_code}\\n" http://127.0.0.1:${port}/`)],
    ],
    check: ({ output }) => assert.match(output, /"total":12[^]*status 200/),
  },
  {
    name: "Lint and format",
    project: "shop",
    replies: (dir) => [
      [bash("npm run lint 2>&1 | tail -20"), bash("npx prettier --check src test 2>&1 | tail")],
      [read(`${dir}/src/server.js`)],
      [edit(`${dir}/src/server.js`, "import { join } from 'node:path'\n", "")],
      [bash("npm run format && npm run lint && echo clean")],
    ],
    check({ output, world }) {
      assert.match(output, /no-unused-vars[^]*^clean$/m);
      assert.match(world.readFile("src/server.js"), /"node:http";/);
    },
  },
  {
    name: "A commit",
    project: "shop",
    replies: () => [
      [bash("git status --short"), bash("git --no-pager diff"), bash("git log --oneline -5")],
      [bash(`git add -A && ${commit("Fix the cart's total\n\nIt added the count to the price.")}`)],
      [bash("git status")],
    ],
    check({ world }) {
      assert.equal(world.git("log", "-1", "--format=%s"), "Fix the cart's total");
      assert.equal(world.git("status", "--short"), "");
      assert.equal(world.git("diff", "--name-only", "--diff-filter=A", "HEAD~"), "src/id.js");
    },
  },
  {
    name: "A fix in a worktree, committed",
    project: "shop",
    inWorktree: true,
    replies: (dir) => [
      [bash("pwd && git branch --show-current && ls"), read(`${dir}/src/cart.js`)],
      [edit(`${dir}/src/cart.js`, "total > 50", "total >= 50")],
      [bash(`cd ${dir} && npm ci 2>&1 | tail -5 && npm test 2>&1 | tail -10`)],
      [bash(`cd ${dir} && git add src/cart.js && ${commit("Ship an order of exactly 50 for free")}`)],
    ],
    check({ output, world, branch }) {
      assert.match(output, /pass 1\n. fail 0/);
      assert.match(world.git("show", `${branch}:src/cart.js`), />= 50/);
      assert.match(world.readFile("src/cart.js"), /total > 50/);
    },
  },
  {
    name: "Looking through history",
    project: "shop",
    replies: (dir) => [
      [bash(`cd ${dir} && git --no-pager log --oneline --graph --all | head -20`)],
      [bash('git log -S"totalOf" --format="%h %an %s" -- src/'), bash("git blame -L 3,5 src/cart.js")],
      [bash("git show --stat HEAD"), bash("git show HEAD~1:src/cart.js | head -20")],
      [bash(`git -C ${dir} diff HEAD~1 HEAD -- src/cart.js`)],
    ],
    check: ({ output }) => assert.match(output, /Test Fix the cart's total[^]*^-export const calc/m),
  },
  {
    name: "A push",
    project: "shop",
    replies: () => [[bash("git remote -v && git status -sb")], [bash("git push -u origin main 2>&1 | tail -5")]],
    check: ({ world }) =>
      assert.equal(world.git("-C", "../remote.git", "rev-parse", "main"), world.git("rev-parse", "HEAD")),
  },
];
