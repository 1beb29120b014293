"""What a user does on the pages."""

import re

from playwright.sync_api import expect


def chosen(page):
    return page.locator("#rows [aria-selected=true]")


def visit(page, server, path="/"):
    page.goto(server.printed)
    page.goto(server.address + path)


def open_review(page, server, run):
    page.goto(server.printed)
    page.get_by_role("row", name=re.compile(f"^{run} ")).get_by_role("link", name="Review").click()
    expect(page.locator("#card h2")).to_be_visible()


def choose(page, text):
    row = page.locator("#rows li").filter(has_text=re.compile(text)).first
    row.click()
    expect(page.locator("#card article")).to_have_attribute("data-number", row.get_attribute("data-number"))


def accept_from(page, threshold):
    page.keyboard.press("t")
    page.get_by_label("Threshold").fill(threshold)
    expect(page.locator("#due")).to_contain_text("pending proposal")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("Accepted")


def start(page, title, fields):
    """Starts a job from the store's page. A path is uploaded, and anything else typed or chosen."""
    page.get_by_role("link", name="kgtool", exact=True).click()
    page.locator(".jobs").get_by_role("link", name=re.compile(f"^{title}")).click()
    for label, value in fields.items():
        field = page.get_by_label(label, exact=True)
        if not isinstance(value, str):
            field.set_input_files(value)
        elif field.evaluate("(field) => field.matches('select')"):
            field.select_option(value)
        else:
            field.fill(value)
    page.get_by_role("button", name="Start").click()


def saved(page, control, folder):
    with page.expect_download() as download:
        control.click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def edit(page, key, fields, done):
    """Fills in the dialog that a key opens. A concept is searched for, and its first match chosen."""
    page.keyboard.press(key)
    for label, value in fields.items():
        field = page.locator("dialog[open]").get_by_label(label, exact=True)
        if label == "Property":
            field.select_option(label=value)
            continue
        field.fill(value)
        if field.get_attribute("id") in ("pick-other", "pick-instead"):
            field.press("Enter")
            expect(page.locator("dialog[open] .choices[hidden] .twig").first).to_be_attached()
    page.locator("dialog[open] :is(.primary, .accept)").click()
    expect(page.locator("#notice")).to_contain_text(done)


def find(page, text, label=None):
    page.get_by_label("Search labels").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("#concept article")).to_have_attribute("data-label", label or text)


def facts(page, heading):
    return page.locator(f'#concept dd[data-heading="{heading}"] > :first-child')


def exported(page, kind, folder):
    page.locator("#export summary").click()
    return saved(page, page.locator("#export").get_by_role("link", name=re.compile(f"^{kind}")).first, folder)
