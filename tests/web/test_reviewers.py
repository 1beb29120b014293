"""Decisions and undos that must hit what the reviewer meant, in Chromium."""

from base64 import b64encode

import pytest
from playwright.sync_api import expect

from kgtool import review
from tests.web.pages import accept_from, chosen, open_review


@pytest.fixture(autouse=True)
def run(sky, pair_run):
    pair_run([("Stars", f"Star {number}", "broader", 1 - number / 100) for number in range(1, 31)])


def in_force():
    return [(row.action, row.statement.split(" has")[0]) for row in review.log() if row.state == "in force"]


def notice(page, text):
    expect(page.locator("#notice")).to_contain_text(text)


def press(page, keys, **counts):
    page.keyboard.type(keys)
    for status, count in counts.items():
        expect(page.locator(f"#{status}")).to_have_text(str(count))


def test_a_colleagues_decisions_are_neither_overruled_nor_undone_unseen(browser_of, serve):
    server, (first, second) = serve(), (browser_of(), browser_of())
    for page, name in ((first, "first"), (second, "second")):
        open_review(page, server, "run")
        page.get_by_label("Reviewer").fill(name)
        page.keyboard.press("Enter")
    press(first, "aaaaa", accepted=5)
    second.keyboard.press("u")
    notice(second, "nothing to undo")
    for number in (2, 3):
        second.keyboard.press("j")
        expect(second.get_by_role("button", name="Overrule first")).to_be_visible()
        for key, told in (("r", f"first has accepted proposal {number}"), ("u", "nothing to undo")) * 2:
            second.keyboard.press(key)
            notice(second, told)
    assert in_force() == [("accept", f"Star {number}") for number in range(1, 6)]
    second.get_by_role("button", name="Overrule first").click()
    expect(second.locator("#rejected")).to_have_text("1")
    assert (review.log()[-1].who, in_force()[-1]) == ("second", ("reject", "Star 3"))


def test_a_correction_does_not_withdraw_a_colleagues_acceptance_unseen(serve):
    review.accept("run", 1, who="first")
    asked = {"action": "accept", "numbers": [1], "instead": "Planets", "seen_as": "pending"}
    refusal = serve().post("/api/runs/run/decisions", json=asked)
    assert refusal.json()["detail"].startswith("first has accepted") and in_force() == [("accept", "Star 1")]


def test_undo_takes_back_or_names_the_last_action_and_never_an_earlier_one(page, serve):
    open_review(page, serve(), "run")
    page.keyboard.type("aka")
    notice(page, "accepted already")
    page.keyboard.press("u")
    notice(page, "Nothing was undone: accepting “Star 1 has parent Stars”")
    for loss, told in [
        (lambda route: (route.fetch(), route.abort()), "Undid accepting “Star 2 has"),
        (lambda route: route.abort(), "Could not undo accepting “Star 2 has"),
    ]:
        page.route("**/decisions", loss, times=1)
        page.keyboard.press("a")
        notice(page, "does not answer")
        page.keyboard.press("u")
        notice(page, told)
        assert in_force() == [("accept", "Star 1")]


def test_a_double_click_is_one_decision(page, serve):
    open_review(page, serve(), "run")
    page.locator("[data-key=a]").dblclick(delay=60)
    press(page, "jr", rejected=1)
    assert in_force() == [("accept", "Star 1"), ("reject", "Star 3")]


def test_undo_outlasts_a_reload_and_a_refusal(page, serve):
    open_review(page, serve(), "run")
    accept_from(page, "0.97")
    press(page, "a", accepted=4)
    review.undo(review.log()[-1].number)
    page.reload()
    expect(page.locator("#card h2")).to_be_visible()
    page.keyboard.press("u")
    notice(page, "Could not undo accepting “Star 4")
    page.keyboard.press("u")
    notice(page, "Undid accepting from 0.97: 3 decisions")
    assert in_force() == []


def test_a_reason_stays_with_its_decision(page, serve):
    open_review(page, serve(), "run")
    press(page, "wfor the first\njrkk", rejected=1)
    expect(page.locator("#why")).to_have_value("for the first")
    press(page, "rwfor the third\na", accepted=1)
    page.keyboard.type("wsure enough\n")
    accept_from(page, "0.96")
    assert [(row.statement[:6], row.why) for row in review.log()] == [
        ("Star 2", ""),
        ("Star 1", "for the first"),
        ("Star 3", "for the third"),
        ("Star 4", "sure enough"),
    ]
    expect(page.locator("#why")).to_have_value("")


def test_back_and_reload_show_the_new_state_at_the_same_place(page, serve):
    open_review(page, serve(), "run")
    press(page, "nja", accepted=1)
    expect(chosen(page)).to_contain_text("Star 28")
    for leave_and_return in (
        page.reload,
        lambda: (
            page.get_by_role("link", name="History").click(),
            page.wait_for_url("**/history*"),
            page.go_back(),
        ),
    ):
        leave_and_return()
        expect(chosen(page)).to_contain_text("Star 28")
        expect(page.locator("#accepted")).to_have_text("1")
        expect(page.locator("#rows")).not_to_contain_text("Star 27")


def test_the_log_has_the_name_of_whoever_is_signed_in(page, serve):
    server = serve(token=(token := "a-secret-of-some-length"))
    page.goto(f"{server.address}/runs/run/review?token={token}")
    page.get_by_label("Reviewer").fill("typed")
    expect(page.locator("#card h2")).to_be_visible()
    press(page, "\na", accepted=1)
    login = "Basic " + b64encode(f"signed in:{token}".encode()).decode()
    page.set_extra_http_headers({"Authorization": login})
    page.reload()
    expect(page.locator("#card h2")).to_be_visible()
    press(page, "a", accepted=2)
    assert [row.who for row in review.log()] == ["typed", "signed in"]


def test_a_wrong_token_gets_a_page_that_asks_for_the_right_one(page, serve):
    server = serve()
    page.goto(f"{server.address}/runs/run/review?token=wrong")
    expect(page.locator("h1")).to_have_text("That token is not this server's")
    page.get_by_label("Token").fill(server.printed.partition("=")[2])
    page.keyboard.press("Enter")
    expect(chosen(page)).to_contain_text("Star 1 has")
