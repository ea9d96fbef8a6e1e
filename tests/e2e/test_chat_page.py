"""The chat page in a real browser."""

import pytest
from browser import chromium
from chat_server import LEAD, reference_in, running, write_gym
from gym_bot import TABLE
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait
from servers import serving

from ppo_tuner.dialogue import Bot
from ppo_tuner.dialogue.serving.bookings import all_bookings

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def window():
    with chromium() as window:
        yield window


@pytest.fixture
def bot(tmp_path):
    return Bot.load("scripted", write_gym(tmp_path / "gym", TABLE.replace("Slab", MARKUP)))


def find(window, selector):
    return window.find_elements("css selector", selector)


def until(window, script):
    return WebDriverWait(window, 120, 0.05).until(
        lambda _: window.execute_script(f"return {script}")
    )


def lines(window, count):
    """Wait until the page is at rest with so many lines, and return them."""
    until(window, f"document.querySelectorAll('#log:not(.waiting) p').length == {count}")
    return [line.get_property("textContent") for line in find(window, "#log p")]


def type_in(window, text):
    find(window, "input")[0].send_keys(text, Keys.ENTER)


def buttons(window):
    return {button.accessible_name: button for button in find(window, "#choices button")}


def test_a_booking_by_keyboard_alone_outlasts_a_reload(window, bot):
    with running(bot) as client:
        window.get(client.url)
        assert lines(window, 1)[0].startswith("Bot: Hello. How can I help?")
        assert window.switch_to.active_element.accessible_name == "Your message"
        ActionChains(window).send_keys(LEAD, Keys.ENTER).perform()
        before = lines(window, 3)
        window.refresh()
        assert (lines(window, 3), [*buttons(window)]) == (before, ["Yes", "No"])
        back = ActionChains(window).key_down(Keys.SHIFT).send_keys(Keys.TAB * 2).key_up(Keys.SHIFT)
        back.send_keys(Keys.ENTER).perform()
        *_, yes, booked = lines(window, 5)
        assert (yes, reference_in(booked)) == ("You: Yes", all_bookings(bot.store)[0].reference)
        assert window.switch_to.active_element.accessible_name == "Your message"
        assert find(window, "#log")[0].aria_role == "log"
        find(window, "#restart")[0].send_keys(Keys.ENTER)
        lines(window, 1)
        assert window.get_log("browser") == []


def test_on_a_phone_text_stays_text_and_all_fits(window, bot):
    phone = {"width": 320, "height": 480, "deviceScaleFactor": 2, "mobile": True}
    with running(bot) as client:
        window.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        try:
            window.get(client.url)
            lines(window, 1)
            type_in(window, MARKUP + "w" * 200)
            assert MARKUP in lines(window, 3)[1]
            find(window, "#restart")[0].click()
            lines(window, 1)
            type_in(window, "a middling class")
            assert (MARKUP in lines(window, 3)[2], find(window, "img")) == (True, [])
            type_in(window, "w" * 200)
            lines(window, 5)
            for each in find(window, "button, input, #log p:last-child"):
                box = window.execute_script("return arguments[0].getBoundingClientRect()", each)
                assert 0 <= box["left"] < box["right"] <= 320
                assert 0 < box["bottom"] <= 480
            assert min(each.size["height"] for each in find(window, "button")) >= 44
            assert until(window, "document.getElementById('log').scrollWidth") == 320
        finally:
            window.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_an_answer_that_is_lost_is_fetched_again_and_books_once(window, bot):
    lose_one = """
        const real = fetch;
        fetch = async (...call) => { fetch = real; await real(...call); throw new TypeError(); };
    """
    with running(bot) as client:
        window.get(client.url)
        lines(window, 1)
        type_in(window, LEAD)
        lines(window, 3)
        window.execute_script(lose_one)
        type_in(window, "yes")
        assert "safe to try again" in until(window, "document.getElementById('notice').textContent")
        assert find(window, "input")[0].get_property("value") == "yes"
        type_in(window, "")
        assert [reference_in(lines(window, 5)[-1])] == [
            b.reference for b in all_bookings(bot.store)
        ]


def test_only_a_named_site_can_embed_it(window, bot, tmp_path):
    def visit(site):
        window.get(site)
        window.switch_to.frame(0)

    with serving(tmp_path) as named, serving(tmp_path) as other, running(bot, [named]) as client:
        (tmp_path / "index.html").write_text(f'<iframe src="{client.url}" height="560"></iframe>')
        visit(named)
        lines(window, 1)
        type_in(window, LEAD)
        before = lines(window, 3)
        visit(named)
        assert lines(window, 3) == before
        visit(other)
        assert find(window, "#log") == []
        assert "frame-ancestors" in str(window.get_log("browser"))
