// Uses the dashboard in headless Chromium and prints what it saw, for tests/test_clients.py.
// Usage: node drive.js CHROMIUM URL [SCREENSHOT.png]
import { readFile } from "node:fs/promises";
import { chromium } from "playwright-core";

const [executablePath, url, screenshot] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
try {
  const page = await browser.newPage({ locale: "en-US", viewport: { width: 1100, height: 900 } });
  const seen = { errors: [], posts: [] };
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
  page.on("request", (request) => request.method() === "POST" && seen.posts.push(new URL(request.url()).pathname));

  await page.goto(url);
  await page.locator("main:visible, #problem:visible").waitFor();
  if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });
  seen.totals = await page.locator("#totals strong").allTextContents();
  seen.bars = await page.locator(".bars div").count();
  seen.campaigns = await page.locator("tbody td:first-child").allTextContents();

  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  seen.csv = await readFile(await download.path(), "utf8");

  await page.fill("[name=last]", "2026-05-01");
  await page.click("button");
  seen.problem = await page.locator("#problem:visible").textContent();
  seen.showsOldFigures = await page.locator("main").isVisible();
  console.log(JSON.stringify(seen));
} finally {
  await browser.close();
}
