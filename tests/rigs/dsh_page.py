"""The real `dsh web` in a real Chromium."""

from contextlib import ExitStack, contextmanager

from playwright.sync_api import expect
from rigs.browser import open_page
from rigs.dsh import installed

from memlab import Lab


class App:
    """DSH's page, as a user handles it."""

    def __init__(self, dsh, chromium):
        self.dsh, self.chromium, self._stack = dsh, chromium, ExitStack()

    def start(self):
        self.stop()
        self._open(self._stack.enter_context(self.dsh.web()))

    @contextmanager
    def second_tab(self):
        """The same DSH in a page that shares nothing with this one."""
        other = App(self.dsh, self.chromium)
        with other._stack:
            other._open(self.url)
            yield other

    def _open(self, url):
        self.url = url
        self.page = self._stack.enter_context(open_page(self.chromium, url))
        self.chip = self.page.locator(".memlab-chip")
        self.panel = self.page.get_by_role("dialog", name="Memory for this conversation")

    def stop(self):
        self._stack.close()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def new_conversation(self):
        """Start one and wait until it is shown. DSH replaces even a blank one, along with what was typed into it."""
        self.page.keyboard.press("Escape")
        with self.page.expect_response("**/api/session/create") as created:
            self.page.get_by_role("button", name="New session").last.click()
        session = created.value.json()["result"]["value"]["sessionId"]
        expect(self._row(session)).to_have_attribute("aria-selected", "true")
        expect(self.page.get_by_role("tab", name="Trajectory")).to_be_hidden()
        expect(self.chip).to_have_text("Memory")

    def reopen(self, session):
        self._row(session).click()
        expect(self._row(session)).to_have_attribute("aria-selected", "true")

    def _row(self, session):
        return self.page.locator(f'[role=treeitem][data-row-key="session:{session}"]')

    def add_workspace(self, name):
        self.button("Add workspace").click()
        self.page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()
        self.button("Open").click()

    def open_plugin(self):
        self.page.keyboard.press("Escape")
        self.button("Plugins").click()
        self.page.get_by_text("Memory Lab").first.click()

    def open_form(self):
        self.open_plugin()
        self.button("Configure Memory Lab").click()

    def save_form(self):
        self.button("Save").click()
        expect(self.button("Save")).to_be_disabled()

    def send(self, text):
        self.page.locator("[contenteditable=true]").last.click()
        self.page.keyboard.insert_text(text)
        self.button("Send message").click()

    def say(self, prompt, *replies):
        """One turn. Returns its last request."""
        answer = f"Answer {len(self.dsh.model.steps)}."
        self.dsh.model.script(*replies, answer)
        self.send(prompt)
        expect(self.page.get_by_text(answer, exact=True)).to_be_visible()
        expect(self.button("Send message")).to_be_visible()
        return self.dsh.model.last

    def in_force(self, request, key):
        """What `status` says of a setting, in the conversation that made this request."""
        with Lab(self.dsh.memlab_home, background=False) as lab:
            status = lab.session(request.headers["x-deepseek-harness-session-id"]).command("status")
        return tuple(status.data["settings"][key].values())


@contextmanager
def started(root, chromium):
    """An App with memlab installed, at a new conversation in the workspace `project`."""
    with installed(root, "web") as dsh:
        app = App(dsh, chromium)
        try:
            app.start()
            app.button("Continue").click()
            app.add_workspace("project")
            expect(app.chip).to_have_text("Memory")
            yield app
        finally:
            app.stop()
