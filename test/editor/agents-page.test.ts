import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { framesOf } from "../support/editor/agents-page";
import { shareEditor } from "../support/editor/share";
import { callTools, gate, never, say } from "../support/model/script";

const targetRef = { kind: "agent", name: "explorer" };
const graphFile = ".tiller/graphs/solo.json";
const routerFile = ".tiller/routers/router-1.json";
const brokenFile = ".tiller/graphs/torn.json";

describe("the Agents page, in the editor", () => {
  const editor = shareEditor({
    files: {
      [brokenFile]: "{",
      [graphFile]: JSON.stringify({
        kind: "graph",
        name: "solo",
        nodes: [{ id: "only", targetRef, position: { x: 0, y: 0 } }],
      }),
      ".tiller/graphs/pair.json": JSON.stringify({
        nodes: ["a", "b"].map((id, index) => ({ id, targetRef, position: { x: 0, y: 200 * index } })),
        edges: [{ from: "a", to: "b" }],
      }),
      ".tiller/graphs/outer.json": JSON.stringify({ nodes: [{ id: "n", targetRef: { kind: "graph", name: "pair" } }] }),
    },
  });
  before(() => editor.command("Tiller: Open Agents Page"));

  const read = (file: string) => JSON.parse(editor.readFile(file));
  const field = (name: string) => framesOf(editor).studio.getByRole("textbox", { name, exact: true });
  const choice = (name: string) => framesOf(editor).studio.getByRole("combobox", { name });

  async function save() {
    const { studio, button } = framesOf(editor);
    await button("Save").click();
    await studio.getByText("Saved", { exact: true }).waitFor();
  }

  async function saveAs(name: string) {
    await field("Name").fill(name);
    await save();
  }

  describe("with a saved graph", () => {
    it("leaves a broken file alone, and says that it hides what uses a graph", async () => {
      const { studio, button } = framesOf(editor);
      await button(/^torn/).click();
      await studio.getByRole("list", { name: "Problems" }).waitFor();
      await button("Open file").waitFor();
      assert.equal(await button("Save").count(), 0);
      await button(/^solo/).click();
      await studio.getByText(/^Cannot tell what uses solo/).waitFor();
      rmSync(editor.path(brokenFile));
    });

    it("pans in three ways without changing the graph, and moves a node", async () => {
      const { mouse, keyboard } = editor.page;
      const { button, node } = framesOf(editor);
      /** Drags from the node, or from the empty canvas above it, and expects the node to move on the screen. */
      async function drag(from: "node" | "canvas", pressed: "left" | "middle" = "left") {
        await node("only").hover({ force: true });
        const { x, y } = await node("only").boundingBox();
        const startY = from === "node" ? y + 20 : y - 60;
        await mouse.move(x + 40, startY);
        await mouse.down({ button: pressed });
        await mouse.move(x + 40, startY + 40, { steps: 8 });
        await mouse.up({ button: pressed });
        await node("only").hover({ force: true });
        assert.ok((await node("only").boundingBox()).y > y + 20);
      }

      await keyboard.press("h");
      await drag("canvas");
      await keyboard.press("v");
      await drag("canvas", "middle");
      await keyboard.down("Space");
      await drag("canvas");
      await keyboard.up("Space");
      assert.ok(await button("Undo").isDisabled());
      await drag("node");
      await save();
      assert.ok(read(graphFile).nodes[0].position.y > 20);
    });
  });

  describe("a new graph", () => {
    it("is built with a loop, by mouse and keyboard", async () => {
      const { page } = editor;
      const { studio, button, node } = framesOf(editor);
      async function connect(from: string, fromSide: string, to: string, toSide: string) {
        await node(from).locator(`[data-handleid=${fromSide}]`).hover();
        await page.mouse.down();
        const end = await node(to).locator(`[data-handleid=${toSide}]`).boundingBox();
        await page.mouse.move(end.x + end.width / 2, end.y + end.height / 2, { steps: 5 });
        await page.mouse.up();
      }

      await button("New graph").click();
      await field("Name").fill("polish");
      await node("node-1").click();
      await field("Id").fill("write");
      await field("Prompt").fill("Write it.");
      await node("write").click();
      await page.keyboard.press("n");
      await node("node-1").waitFor();
      await field("Id").fill("review");
      await choice("Executor").selectOption({ label: "reviewer" });
      await connect("write", "bottom", "review", "top");
      await connect("review", "right", "write", "right");
      await choice("Condition").selectOption("lacks");
      await field("Text").fill("APPROVED");
      await studio.getByText("up to 3 · lacks “APPROVED”").waitFor();
    });

    it("has keys to delete, to undo and to change tools", async () => {
      const { page } = editor;
      const { studio, node } = framesOf(editor);
      await node("review").click();
      await page.keyboard.press("Delete");
      await node("review").waitFor({ state: "detached" });
      await page.keyboard.press("Control+z");
      await node("review").waitFor();
      await page.keyboard.press("h");
      await studio.getByRole("button", { name: "Hand (H)", pressed: true }).waitFor();
      await page.keyboard.press("v");
      await studio.getByRole("button", { name: "Pointer (V)", pressed: true }).waitFor();
    });

    it("is kept while it is unsaved, and saved with a key", async () => {
      const { page } = editor;
      const { studio, button, node } = framesOf(editor);
      await button("New router").click();
      await editor.dialogButton("Cancel").click();
      await editor.command("View: Close All Editors");
      await page.getByRole("tab", { name: /^Agents/ }).waitFor({ state: "detached" });
      await editor.command("Tiller: Open Agents Page");
      await node("review").click();
      await page.keyboard.press("Control+s");
      await studio.getByText("Saved", { exact: true }).waitFor();
      assert.deepEqual(read(".tiller/graphs/polish.json").edges, [
        { from: "write", to: "review", fromSide: "bottom", toSide: "top" },
        {
          from: "review",
          to: "write",
          fromSide: "right",
          toSide: "right",
          maxRounds: 3,
          when: { test: "lacks", text: "APPROVED" },
        },
      ]);
    });

    it("shows each round as it runs", async () => {
      const { page, model } = editor;
      const { studio, node } = framesOf(editor);
      const secondReview = gate();
      model.follow([
        say("First try."),
        say("Needs a test."),
        say("Second try."),
        say("APPROVED", { until: secondReview.until }),
      ]);
      await field("Input of the run").fill("A greeting.");
      await page.keyboard.press("Enter");
      await node("review").getByText("running ×2").waitFor();
      await node("write").getByText("Second try.").waitFor();
      await editor.screenshot("agents-page-running");
      secondReview.open();
      await node("review").getByText("completed ×2").waitFor();
      await studio.getByText("Run completed").waitFor();
    });

    it("is listed among the users of its agent", async () => {
      const { studio, button } = framesOf(editor);
      await button(/^reviewer/).click();
      await studio.getByText(/^Used by [1-9]/).click();
      await editor.screenshot("agents-page-agent");
      await button("Go to graph polish › review").click();
      await studio.locator('[data-node="review"] select:focus').waitFor();
    });
  });

  describe("with a draft or a proposal", () => {
    it("starts a workflow and changes its type", async () => {
      const { studio, button } = framesOf(editor);
      await studio.getByRole("navigation").getByText("A router chooses one route").waitFor();
      await button("New workflow").click();
      await studio.getByRole("combobox", { name: "Type" }).selectOption("parallel");
      await studio.getByRole("group", { name: "Step step-2" }).waitFor();
      await editor.screenshot("agents-page-workflow");
      await editor.audit();
      await button("Undo").click();
    });

    it("previews the Project Manager's proposal without writing it, and applies it", async () => {
      const { model } = editor;
      const { chat, button, node } = framesOf(editor);
      const nodes = ["look", "report"].map((id) => ({ id, targetRef }));
      const definition = { kind: "graph", name: "survey", nodes, edges: [{ from: "look", to: "report" }] };
      model.follow([
        callTools(["ProposeDefinition", { definition, explanation: "It looks first." }]),
        say("Proposed."),
      ]);

      await button("Project Manager").click();
      await chat.getByRole("heading", { name: "Project Manager" }).waitFor();
      await chat.locator("textarea:focus").fill("Make a graph that surveys the code.");
      await editor.page.keyboard.press("Enter");
      await chat.getByText("It looks first.", { exact: true }).waitFor();
      await chat.getByRole("button", { name: "Preview", exact: true }).click();
      await node("report").waitFor();
      await editor.screenshot("agents-page-proposal");
      assert.ok(!editor.exists(".tiller/graphs/survey.json"));

      await button("Apply").click();
      await button("survey project").waitFor();
      await chat.getByText(/^Applied “/).waitFor();
      assert.ok(editor.exists(".tiller/graphs/survey.json"));
    });
  });

  describe("with a router", () => {
    it("renames a graph in the router that uses it", async () => {
      const { studio, button } = framesOf(editor);
      await button("New router").click();
      await studio.getByRole("combobox", { name: "Executor" }).selectOption({ label: "solo" });
      await button("Add route").click();
      await save();
      await editor.screenshot("agents-page-router");
      await button(/^solo/).click();
      await studio.getByText("Used by 1").waitFor();
      await studio.getByRole("textbox", { name: "Name" }).fill("alone");
      await save();
      assert.equal(read(routerFile).nodes[0].targetRef.name, "alone");
    });

    it("names that router before it deletes the graph", async () => {
      const { button } = framesOf(editor);
      await button("Delete graph").click();
      await editor.page.getByRole("dialog").getByText("router router-1 › route-1").waitFor();
      await editor.dialogButton("Delete").click();
      await button(/^router-1.*has problems/).waitFor();
    });
  });

  describe("with agents and built-in definitions", () => {
    it("shows a built-in graph", async () => {
      const { button, node } = framesOf(editor);
      await button(/^implement-and-review/).click();
      await node("review").waitFor();
      await editor.screenshot("agents-page-built-in");
      await editor.audit();
    });

    it("saves an agent for all projects, and lists it under its provider", async () => {
      const { studio, button } = framesOf(editor);
      await button("New agent").click();
      await field("Tools, separated by commas").fill("Read, Grpe");
      await studio.getByText(/"Grpe", which is not one of Tiller's tools. Did you mean "Grep"/).waitFor();
      await studio.getByRole("combobox", { name: "Save for" }).selectOption("user");
      await studio.getByRole("combobox", { name: "Model" }).selectOption({ index: 1 });
      await editor.screenshot("agents-page-new-agent");
      await editor.audit();
      await saveAs("tester");
      await button(/^tester user ?, has problems/).waitFor();
      await button("anthropic").click();
      await button("Go to agent tester › model").waitFor();
    });

    it("saves a copy of a built-in workflow", async () => {
      const { button } = framesOf(editor);
      await button(/^research-then-plan/).click();
      await saveAs("my-plan");
      await button("my-plan project").waitFor();
    });
  });

  describe("with a graph that another one uses", () => {
    it("offers no executor that would make a cycle", async () => {
      const { studio, button, node } = framesOf(editor);
      await button(/^pair/).click();
      await node("a").click();
      await studio
        .locator("option:disabled", { hasText: "outer (It would make a cycle)" })
        .waitFor({ state: "attached" });
    });

    it("moves an edge's end, with undo and redo", async () => {
      const { mouse } = editor.page;
      const { studio, button, node } = framesOf(editor);
      await studio.locator(".react-flow__edgeupdater-target").hover();
      await mouse.down();
      const end = await node("b").locator("[data-handleid=left]").boundingBox();
      await mouse.move(end.x + end.width / 2, end.y + end.height / 2, { steps: 5 });
      await mouse.up();
      await button("Undo").click();
      await button("Redo").click();
      await saveAs("pair");
      assert.equal(read(".tiller/graphs/pair.json").edges[0].toSide, "left");
    });

    it("stops a run, and opens it in the chat", async () => {
      const { model } = editor;
      const { studio, chat, button } = framesOf(editor);
      model.follow([say("Half", { until: never })]);
      const asked = model.requests.length;
      await button("Run").click();
      await model.requested(asked + 1);
      await button("Stop").click();
      await studio.getByText("Run cancelled").waitFor();
      await button("Open in chat").click();
      await chat.getByText("/run graph:pair").first().waitFor();
      await editor.screenshot("agents-page-stopped");
    });
  });

  describe("beside the chat", () => {
    it("asks the Global Assistant", async () => {
      const { model } = editor;
      const { keyboard } = editor.page;
      const { chat, button } = framesOf(editor);
      model.follow([say("On the Agents page.")]);
      await button("Global Assistant").click();
      await chat.getByText("/run graph:pair").first().waitFor({ state: "detached" });
      await chat.locator("textarea:focus").fill("Where are graphs?");
      await keyboard.press("Enter");
      await chat.getByText("On the Agents page.").first().waitFor();
    });
  });
});
