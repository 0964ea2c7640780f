// An ordinary Selenium program. It takes the steps that it is given, and prints how each ended.
import { Builder, By, until } from "selenium-webdriver";

const driver = await new Builder().forBrowser("chrome").build();
await driver.get("https://shop.test/");
const steps = {
  click: () => driver.findElement(By.id("pay")).click(),
  reload: () => driver.navigate().refresh(),
  thanks: () => driver.wait(until.elementLocated(By.id("thanks")), 30_000),
};
for (const step of process.argv.slice(2)) {
  try {
    await steps[step]();
    console.log(`${step}: done`);
  } catch (error) {
    console.log(`${step}: ${error.message.split("\n")[0]}`);
  }
}
await driver.quit();
