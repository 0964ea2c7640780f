// An ordinary Selenium program. An argument, if any, is the path of its driver.
import { writeFile } from "node:fs/promises";
import { Builder, By, until } from "selenium-webdriver";
import chrome from "selenium-webdriver/chrome.js";

const builder = new Builder().forBrowser("chrome");
if (process.argv[2]) builder.setChromeService(new chrome.ServiceBuilder(process.argv[2]));

const driver = await builder.build();
try {
  await driver.get("https://docs.test/");
  const name = await driver.findElement(By.id("name"));
  await driver.wait(until.elementIsVisible(name), 30_000);
  await name.sendKeys("Ada");
  await driver.findElement(By.id("next")).click();
  await driver.wait(until.elementLocated(By.id("greeting")), 30_000);
  await writeFile("shot.png", await driver.takeScreenshot(), "base64");
  await driver.get("https://evil.test/secret");
  console.log(await driver.findElement(By.css("body")).getText());
} finally {
  await driver.quit();
}
