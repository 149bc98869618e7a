// A team's path from an empty installation to a rollback, with mistakes on the way.
import { expect, type Locator, type Page } from "@playwright/test";

import { button, expectAccessible, expectText, expectTitle, invite, link, openSection, openSettings, PASSWORD, setUp } from "./portal";
import { API_KEY, MockProvider } from "./provider";

const SCRIPT = "<script>document.title = 'hijacked'</script>";
const IMPORTED = 24;
const topic = (ticket: number): string => ["refund", "delivery", "repair"][ticket % 3];
const tickets = Array.from({ length: IMPORTED }, (_, index) => `Ticket ${index + 1} is about a ${topic(index + 1)},${topic(index + 1)}`);

/** Reads a judge's prompt. An answer of one word must be the topic in the notes, which no planted fault is. */
function isWrong(prompt: string): boolean {
  const [notes, answer] = ["REFERENCE NOTES", "ANSWER"].map((name) => new RegExp(`BEGIN ${name} \\w+\n(.*)`).exec(prompt)?.[1] ?? "");
  return /hijacked|unsure|14 days/.test(prompt) || (!answer.includes(" ") && answer !== notes);
}

/** Each model gets one ticket wrong, so the two tie. */
export const ticketSorter = (): MockProvider =>
  new MockProvider(["big-1", "small-1", "judge-1"], (model, question) => {
    if (model === "judge-1") return JSON.stringify({ reason: "By its words.", verdict: isWrong(question) ? "fail" : "pass" });
    if (model === "small-1" && question.startsWith("Ticket 3 ")) return SCRIPT;
    if (model === "big-1" && question.startsWith("Ticket 5 ")) return "unsure";
    return question.split(" ").at(-1) ?? "";
  });

/** Ticks a model that the catalog does not know, and gives its price. */
async function tick(page: Page, model: string, input: string, output: string): Promise<void> {
  await page.getByRole("checkbox", { name: model }).check();
  await page.getByLabel(`Input price of ${model}`).fill(input);
  await page.getByLabel(`Output price of ${model}`).fill(output);
}

async function price(fields: Locator, input: string, output: string): Promise<void> {
  await fields.getByLabel("Input price").fill(input);
  await fields.getByLabel("Output price").fill(output);
}

const GO_ON = "See what it can cost";

export class Walk {
  constructor(
    private readonly provider: MockProvider,
    private readonly scripted: boolean,
  ) {}

  /** Waits for a page, and has axe check it where scripts run. */
  async arrive(page: Page, title: string | RegExp, ...texts: (string | RegExp)[]): Promise<void> {
    for (const text of texts) await expectText(page, text);
    await expectTitle(page, title);
    if (this.scripted) await expectAccessible(page);
  }

  /** Sends a wrong value, which must be kept and explained, then types the right one. */
  async mistype(page: Page, field: Locator, wrong: string, submit: string, advice: RegExp, right: string): Promise<void> {
    await field.fill(wrong);
    await button(page, submit).click();
    await expect(page.getByRole("alert")).toContainText(advice);
    await expect(field).toHaveValue(wrong);
    await expect(field).toHaveAttribute("aria-invalid", "true");
    await this.arrive(page, /./);
    await field.fill(right);
  }

  async connect(owner: Page, setUpLink: string, host: string): Promise<void> {
    await setUp(owner, setUpLink);
    await this.arrive(owner, "Connect a provider");
    await link(owner, "OpenAI-compatible").click();
    await expect(owner.getByLabel("Name")).toHaveValue("OpenAI-compatible");
    await owner.getByLabel("API key").fill(API_KEY);
    await this.mistype(owner, owner.getByLabel("Base URL"), `ftp://${host}/v1`, "Connect", /https/, `http://${host}/v1`);
    await expectText(owner, "a key is never sent back to the page");
    await owner.getByLabel("API key").fill("sk-mistaken");
    await button(owner, "Connect").click();
    await this.arrive(owner, "Drop in a log or a spreadsheet", "A provider did not list its models");
    await link(owner, "Check its address and key").click();
    await owner.getByLabel("API key").fill(API_KEY);
    await button(owner, "Save").click();
    await this.arrive(owner, "Drop in a log or a spreadsheet");
    await expect(owner.locator(".banner.warn")).toHaveCount(0);
  }

  async dropIn(owner: Page, name: string, buffer: Buffer, ...texts: string[]): Promise<void> {
    await owner.getByLabel("File", { exact: true }).setInputFiles({ name, mimeType: "application/octet-stream", buffer });
    if (!this.scripted) await button(owner, "Read the file").click();
    await this.arrive(owner, "Tick the models to try", ...texts);
  }

  /** Drops in the tickets with their topics in this column. */
  private async dropInTickets(owner: Page, column: "label" | "notes", summary: string): Promise<void> {
    await this.dropIn(owner, "Ticket triage.csv", Buffer.from([`input,${column}`, ...tickets].join("\n")), summary);
    await owner.getByLabel("Model that you use today").fill("big-1");
    await owner.locator("#today").getByLabel("System prompt").fill("Answer with the topic of the ticket.");
  }

  /** Prices today's model, the candidate and the judge, none of which the catalog knows. */
  async chooseJudgedModels(owner: Page): Promise<void> {
    const [today, judge] = ["#today", "#judge"].map((card) => owner.locator(card));
    await price(today, "2", "8");
    await today.getByLabel("Family").fill("sorter");
    await tick(owner, "small-1", "0.50", "2");
    await owner.getByLabel("Family of small-1").fill("sorter");
    await judge.getByLabel("Judge’s model").fill("judge-1");
    await price(judge, "1", "3");
    await judge.getByLabel("Family").fill("sorter");
    await button(owner, GO_ON).click();
    await expect(owner.getByRole("alert")).toContainText("judge-1 is of the family sorter");
    await judge.getByLabel("Family").fill("judge");
    await button(owner, GO_ON).click();
  }

  async reachJudgedResult(owner: Page): Promise<void> {
    await this.dropInTickets(owner, "notes", "A judge grades each answer");
    await this.chooseJudgedModels(owner);
    await this.arrive(owner, "Review the plan", "Ready to start");
    await button(owner, "Start, spending at most").click();
    await this.arrive(owner, "Run 1", "Meets your bar on these examples", "Candidate 23 of 24");
  }

  async reachFirstResult(owner: Page): Promise<void> {
    await this.dropInTickets(owner, "label", "Each answer is checked");
    await price(owner.locator("#today"), "2", "8");
    await tick(owner, "small-1", "", "2");
    await this.mistype(owner, owner.getByLabel("Input price of small-1"), "0,50", GO_ON, /like 2.50/, "0.50");
    await button(owner, GO_ON).click();
    await this.arrive(owner, "Review the plan", "Ready to start", "at least 20 of 24 cases");
    await link(owner, "Change the plan").click();
    await this.mistype(owner, owner.getByLabel("Ceiling"), "one dollar", "Review the plan", /like 2.50/, "0.000001");
    await button(owner, "Review the plan").click();
    await this.arrive(owner, "Review the plan", "1 thing to put right first");
    await link(owner, "Set the ceiling to").click();
    await this.arrive(owner, "Review the plan", "Ready to start");

    const before = this.provider.calls;
    this.provider.holdAfter(10);
    await this.startTwice(owner);
    await this.arrive(owner, "Run 1", /Answers\s*10\s*of 48/);
    this.provider.release();
    await this.arrive(owner, "Run 1", "Meets your bar on these examples", "Candidate 23 of 24", /75(\.0)?% less/);
    expect(this.provider.calls - before).toBe(2 * IMPORTED);
  }

  /** A real double click may be sent once or twice, so the form is also sent a second time for certain. */
  private async startTwice(page: Page): Promise<void> {
    const sent = page.waitForRequest((request) => request.method() === "POST");
    await button(page, "Start, spending at most").dblclick({ delay: 20 });
    const again = await page.request.fetch(await sent);
    await expect(page).toHaveURL(again.url());
  }

  async join(owner: Page, page: Page, name: string, role: string, contentGrant: boolean): Promise<void> {
    await page.goto(await invite(owner, `${role.toLowerCase()}@example.com`, role, contentGrant));
    await page.getByLabel("Your name").fill(name);
    await page.getByLabel("Password").fill(PASSWORD);
    await button(page, "Create my account").click();
    await expectText(page, "Ticket triage");
  }

  async prepareSecondTry(admin: Page): Promise<void> {
    await openSection(admin, "Connections");
    await link(admin, "OpenAI-compatible").click();
    await admin.getByLabel("Judging").uncheck();
    await button(admin, "Save grants").click();
    await expectText(admin, "Grants saved.");
    await button(admin, "Test small-1").click();
    await this.arrive(admin, "OpenAI-compatible", "small-1 answered in");
    expect(await admin.content()).not.toContain(API_KEY);

    await openSection(admin, "Test cases");
    await link(admin, "Write a case").click();
    await admin.getByLabel("Turn 1", { exact: true }).fill("Ticket 25 is about a recall");
    await this.mistype(admin, admin.getByLabel("Expected label"), "x".repeat(121), "Save the case", /120/, "recall");
    await button(admin, "Save the case").click();
    await expectText(admin, "Saved the case.");

    await openSection(admin, "Test cases");
    await admin.getByLabel("Search").fill("recall");
    await admin.keyboard.press("Enter");
    await expect(admin).toHaveURL(/search=recall/);
    await expect(button(admin, "Apply")).toBeHidden();
    await admin.getByLabel("Tick case 1", { exact: true }).check();
    await admin.getByLabel("Change to make").selectOption("Add tags");
    await admin.getByLabel("Tags to add or remove").fill("new");
    await this.arrive(admin, "Test cases");
    await button(admin, "Apply").click();
    await expectText(admin, "Changed 1 case.");

    await openSection(admin, "Releases", "Configuration");
    await link(admin, "Edit a copy").click();
    await admin.getByLabel("System prompt").fill("Answer with the subject of the ticket.");
    await admin.getByLabel(/^Name/).fill("Small and plain");
    await this.mistype(admin, admin.getByLabel("Parameters"), "temperature: 0", "Save draft", /names in double quotes/, "");
    await button(admin, "Save draft").click();
    await this.arrive(admin, "Small and plain");
    await expect(admin.locator(".changes del")).toHaveText(["big-1", "topic"]);
    await expect(admin.locator(".changes ins")).toHaveText(["small-1", "subject"]);

    for (const news of ["Published sample version 2.", "Version 2 already holds exactly this selection."]) {
      await openSection(admin, "Comparisons");
      await link(admin, "Ticket triage").click();
      await link(admin, "New version").click();
      await admin.getByRole("row", { name: "Ticket 25 " }).getByLabel("Critical").check();
      await button(admin, "Publish the sample").click();
      await expectText(admin, news);
    }
    await this.arrive(admin, "Sample version 2", "25 cases, 1 critical");
  }

  /** Returns the address of the run that ends. */
  async cancelThenRun(admin: Page): Promise<string> {
    await link(admin, "Plan a run on it").click();
    await expectTitle(admin, "New run");
    const builder = admin.url();
    const before = this.provider.calls;
    this.provider.holdAfter(4);
    await button(admin, "Review the plan").click();
    await button(admin, "Start, spending at most").click();
    // Four are answered, and the default concurrency keeps eight more waiting.
    await expect.poll(() => this.provider.calls - before).toBe(12);
    admin.on("dialog", (dialog) => dialog.accept());
    await button(admin, "Cancel run").click();
    await expectText(admin, "Waiting for the calls in flight");
    this.provider.release();
    await this.arrive(admin, "Run 2", "This run was cancelled.", "What is missing");
    expect(this.provider.calls - before).toBe(12);

    await admin.goto(builder);
    await button(admin, "Review the plan").click();
    await button(admin, "Start, spending at most").click();
    await expectText(admin, "Candidate 24 of 25");
    return admin.url();
  }

  async reviewWithoutContent(reviewer: Page, run: string): Promise<void> {
    await reviewer.goto(run);
    await this.arrive(reviewer, "Run 3", "withheld, because you do not hold the content grant");
    await link(reviewer, "Review them").click();
    await this.arrive(reviewer, "Review", "Your verdict will be not attested");
    expect(await reviewer.content()).not.toMatch(/is about a|hijacked/);
    await reviewer.getByLabel("Note").fill("Going by the machine.");
    await button(reviewer, /^Pass|^Fail/).last().click();
    await expectText(reviewer, /Fail recorded for the/);
  }

  async grantContent(owner: Page, name: string): Promise<void> {
    await openSettings(owner, "Members");
    await link(owner, name).click();
    await owner.getByLabel("Content grant").check();
    await button(owner, "Save").click();
    await expectText(owner, "It applies from their next request.");
  }

  /** Gives each of the 50 cells its right verdict: by keys alone where scripts run. */
  async reviewEveryCell(reviewer: Page, run: string): Promise<void> {
    await reviewer.goto(`${run}/review?filter=all`);
    await this.arrive(reviewer, "Review", "Your verdict will be attested");
    const answers = [];
    for (let cell = 0; cell < 50; cell++) {
      const title = await reviewer.locator("#case-title").textContent();
      const answer = await reviewer.locator(".answer.chosen .passage").innerText();
      const right = answer === (await reviewer.locator(".answer-key").innerText());
      answers.push(answer);
      if (!this.scripted) await button(reviewer, right ? /^Pass/ : /^Fail/).click();
      else if (right) await reviewer.keyboard.press("p");
      else {
        await reviewer.keyboard.press("n");
        await reviewer.keyboard.type("Off topic.");
        await reviewer.keyboard.press("Escape");
        await reviewer.keyboard.press("f");
      }
      const [, number, arm] = /Case (\d+), (\w+)/.exec(title ?? "") ?? [];
      await expectText(reviewer, `${right ? "Pass" : "Fail"} recorded for the ${arm} on case ${number}.`);
    }
    expect(answers).toContain(SCRIPT);
    await expect(reviewer.locator("#filter-reviewed .count")).toHaveText("50");
    await expect(reviewer).toHaveTitle(/^Review run 3/);
    await expectText(reviewer, "Meets your bar on these examples");
    await expectText(reviewer, "Every answer has a person’s verdict");
    await (this.scripted ? reviewer.keyboard.press("Shift+D") : link(reviewer, "Go on to the decision").click());
    await expectTitle(reviewer, "Switch to");
  }

  async decide(admin: Page, reviewer: Page, run: string): Promise<void> {
    const change = async (rationale: string): Promise<void> => {
      await admin.getByLabel("Change to the candidate").check();
      await admin.getByLabel("Rationale").fill(rationale);
      await button(admin, "Record decision").click();
      await expectText(admin, "Decision recorded. Nothing was deployed.");
    };
    await admin.goto(run);
    await link(admin, "Record a decision").click();
    await this.arrive(admin, "Switch to Small and plain?");
    await change("As good, at a quarter of the price.");
    await expect(button(admin, "Adopt into a release")).toBeVisible();

    await reviewer.goto(`${run}/review?filter=all&case=1&arm=1`);
    await button(reviewer, "Fail baseline").click();
    await expect(reviewer.locator("#verdict")).toContainText("Baseline 23 of 25");
    await admin.reload();
    await this.arrive(admin, "Switch to", "Evidence changed since this decision");
    await expect(button(admin, "Adopt into a release")).toHaveCount(0);
    await change("The new verdict only helps the candidate.");
    await this.arrive(admin, "Switch to", "Revision 2");
  }

  async shipAndRollBack(admin: Page, run: string): Promise<void> {
    await admin.goto(run);
    await this.arrive(admin, "Decided: switch");
    await button(admin, "Adopt into a release").click();
    await this.arrive(admin, "Release 2: Small and plain Not deployed");
    await button(admin, "Deploy release 2").click();
    await this.arrive(admin, "Release 2: Small and plain Live");
    await admin.goto(run);
    await this.arrive(admin, "Live as release 2", "Switched");
    await openSection(admin, "Releases");
    const head = admin.getByRole("region", { name: "What is live" });
    await expect(head).toContainText("Small and plain");
    await button(admin, "Roll back to release 1").click();
    await expectTitle(admin, /Release 1: .* Live/);
    await openSection(admin, "Releases");
    await this.arrive(admin, "Releases", "Rolled back to release 1");
    await expect(head).toContainText("big-1");
  }
}
