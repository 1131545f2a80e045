"""Steps that several browser tests take."""

from playwright.sync_api import expect

from tests.dashboard.visitor import TOKEN


def sign_in(page, address, token=TOKEN):
    page.goto(address)
    page.get_by_label("API token").fill(token)
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(scope, name, role="button"):
    """Clicks a link or a form's button, and waits until the page that answers is shown."""
    page = getattr(scope, "page", scope)
    before = page.evaluate("document.querySelector('main').dataset.seen = String(Math.random())")
    scope.get_by_role(role, name=name, exact=True).click()
    expect(page.locator(f"main:not([data-seen='{before}'])")).to_be_attached()
    page.wait_for_load_state()


def row(page, text):
    return page.get_by_role("listitem").filter(has=getattr(page, "page", page).get_by_text(text, exact=True))


def load(world, tasks, **settings):
    """Saves a checklist, and lets a beat read it."""
    world.write(tasks, **settings)
    world.beat()
