"""Chromium and Firefox behind the same few calls."""

import base64
import html

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]
HEIGHT = 800


class Chromium:
    """Any message on the console, or any request for another file, is among its `faults`."""

    programs = "chromium", "chromium-browser", "google-chrome"

    def __init__(self, program, folder):
        from playwright.sync_api import sync_playwright

        self._file, self._tab, self.faults = folder / "page.html", None, []
        self._playwright = sync_playwright().start()
        self._browser = self._playwright.chromium.launch(executable_path=program, args=QUIET)

    def open(self, page, *, width=1200, dark=False, scripts=True):
        self._file.write_text(page, encoding="utf-8")
        if self._tab:
            self._tab.close()
        self._tab = tab = self._browser.new_page(
            offline=True,
            viewport={"width": width, "height": HEIGHT},
            color_scheme="dark" if dark else "light",
            java_script_enabled=scripts,
        )
        own = self._file.as_uri(), "data:"
        tab.on("console", lambda message: self.faults.append(message.text))
        tab.on("pageerror", lambda error: self.faults.append(str(error)))
        tab.on("request", lambda sent: sent.url.startswith(own) or self.faults.append(sent.url))
        tab.goto(own[0])
        return self

    def run(self, body, *given):
        return self._tab.evaluate(f"(given) => (function () {{ {body} }})(...given)", list(given))

    def press(self, *keys):
        for key in keys:
            self._tab.keyboard.press(key)

    def click(self, selector):
        self._tab.click(selector)

    def type(self, selector, text):
        self._tab.fill(selector, "")
        self._tab.locator(selector).press_sequentially(text)
        self.press("Tab")

    def copy(self):
        self.press("Control+c")

    def pdf(self):
        return self._tab.pdf(format="A4")

    def picture(self):
        return self._tab.screenshot()

    def close(self):
        self._browser.close()
        self._playwright.stop()


class Firefox:
    """Driven by Marionette, as Playwright needs a build of its own."""

    programs = "firefox-esr", "firefox"

    def __init__(self, program, folder):
        from marionette_driver.marionette import Marionette

        self._folder, self.faults = folder, []
        self._driver = Marionette(
            bin=program,
            headless=True,
            port=0,
            gecko_log=str(folder / "firefox.log"),
            workspace=str(folder),
            app_args=["-remote-allow-system-access"],
        )
        self._driver.start_session()

    def open(self, page, *, width=1200, dark=False, scripts=True):
        driver, file = self._driver, self._folder / "page.html"
        file.write_text(page, encoding="utf-8")
        driver.set_pref("layout.css.prefers-color-scheme.content-override", int(not dark))
        driver.set_pref("javascript.enabled", scripts)
        driver.set_window_rect(width=max(width, 600), height=HEIGHT + 100)
        driver.navigate("about:blank")
        if width >= 600:
            driver.navigate(file.as_uri())
            return self
        # A window cannot be as narrow as a phone, and a frame can.
        frame = f'<iframe src="{html.escape(file.name)}" width={width} height={HEIGHT}></iframe>'
        (outer := self._folder / "phone.html").write_text(f"<!doctype html>{frame}")
        driver.navigate(outer.as_uri())
        driver.switch_to_frame(0)
        return self

    def run(self, body, *given):
        return self._driver.execute_script(body, given, sandbox="default")

    def press(self, *keys):
        from marionette_driver.keys import Keys

        named = {"ArrowLeft": Keys.ARROW_LEFT, "ArrowRight": Keys.ARROW_RIGHT, "Space": " "}
        presses = self._driver.actions.sequence("key", "keyboard")
        for key in keys:
            presses.send_keys(named.get(key) or getattr(Keys, key.upper()))
        presses.perform()

    def click(self, selector):
        self._driver.find_element("css selector", selector).click()

    def type(self, selector, text):
        box = self._driver.find_element("css selector", selector)
        self.run("document.querySelector(arguments[0]).select()", selector)
        self.run("document.querySelector(arguments[0]).focus()", selector)
        self.press("Delete")
        box.send_keys(text)
        self.press("Tab")

    def copy(self):
        from marionette_driver.keys import Keys

        keys = self._driver.actions.sequence("key", "keyboard")
        keys.key_down(Keys.CONTROL).send_keys("c").key_up(Keys.CONTROL).perform()

    def pdf(self):
        sheet = {"page": {"width": 21, "height": 29.7}}
        return base64.b64decode(self._driver._send_message("WebDriver:Print", sheet, key="value"))

    def picture(self):
        return self._driver.screenshot(format="binary", full=False)

    def close(self):
        self._driver.quit(in_app=False, clean=True)
        self._driver.cleanup()
