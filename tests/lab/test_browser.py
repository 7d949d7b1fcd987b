import signal

import pytest
from selenium.webdriver.support.select import Select

from lab.browser import axe_core, resize
from lab.roles import install_default_role
from lab.scenarios.extensions import WebhookOrphaned
from lab.scenarios.incidents import AdmissionDeadlock, MissingCrd
from lab.scenarios.lookalikes import Busy
from lab.service import Service
from lab.waiting import wait_for
from tests.commands import SHORT

MARKUP = "<img src=x onerror=alert(1)><b id=injected>"
STUCK = "/subjects/lab/controller/missing-crd/widget-operator"
ERRING = "/subjects/lab/controller/erring/widget-operator"
PAGES = [
    "/",
    "/clusters/lab",
    STUCK,
    ERRING,
    "/subjects/lab/controller/admission-deadlock/widget-operator",
    "/history",
    "/alerts",
    "/docs/checks",
    "/nothing",
]


@pytest.fixture(scope="module")
def service(lab, tmp_path_factory, browser):
    with Service(
        tmp_path_factory.mktemp("browser"), "serve", f"--kubeconfig={install_default_role(lab)}", f"--config={SHORT}"
    ) as service:
        wait_for(lambda: "No controllers found" in service.text("/"), "the empty state")
        erring = Busy(lab.api, "erring")
        erring.install_widgets(behaviour="fail", error=MARKUP)
        erring.run_operator()
        MissingCrd(lab.api).strike()
        AdmissionDeadlock(lab.api).strike()
        wait_for(lambda: len(service.items("incidents?state=open")) == 3, "three incidents")
        yield service


def visit(browser, service, path):
    browser.get(service.url + path)
    wait_for(lambda: text(browser, "#link") == "live", "the page to connect")


def text(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent).join('|')", selector
    )


def test_an_update_keeps_scroll_focus_selection_and_open_panels(lab, service, browser):
    resize(browser, 1200, 400)
    visit(browser, service, "/")
    browser.execute_script("""
        window.card = [...document.querySelectorAll(".incident")].at(-1);
        card.querySelector("details").open = true;
        card.querySelector("summary").focus();
        getSelection().selectAllChildren(card.querySelector(".cause"));
    """)
    state = """return [card.isConnected, card.querySelector("details").open, card.contains(document.activeElement),
                       String(getSelection()), scrollY > 0]"""
    before, icon = (
        browser.execute_script(state),
        browser.find_element("css selector", "link[rel=icon]").get_attribute("href"),
    )
    fault = WebhookOrphaned(lab.api)
    fault.strike()
    wait_for(lambda: browser.title.startswith("(4)"), "the new incident")
    assert browser.execute_script(state) == before == [True, True, True, before[3], True]
    assert browser.find_element("css selector", "link[rel=icon]").get_attribute("href") != icon
    fault.mend()
    wait_for(lambda: browser.title.startswith("(3)"), "its end")


def test_cut_off_it_says_so_and_then_catches_up_with_nothing_missed_or_doubled(lab, service, browser):
    visit(browser, service, "/history")
    web, fault = service.child("web"), WebhookOrphaned(lab.api, "meanwhile")
    web.send_signal(signal.SIGSTOP)  # the connection stays open and says nothing, as after a laptop's sleep
    fault.strike()
    wait_for(lambda: browser.find_element("id", "cut-off").is_displayed(), "the warning")
    assert browser.find_element("id", "main").value_of_css_property("filter") == "grayscale(1)"
    assert browser.title.startswith("Cut off")
    web.kill()
    wait_for(lambda: text(browser, "#link") == "live" and browser.title.startswith("(4)"), "the page to catch up")
    fault.mend()
    rows = "return [...document.querySelectorAll('tbody tr')].map(row => row.id)"
    wait_for(
        lambda: browser.execute_script(rows)[::-1] == [f"seq-{item['seq']}" for item in service.items("transitions")],
        "each row once",
    )


def test_filters_live_in_the_url(service, browser):
    visit(browser, service, "/clusters/lab")
    browser.find_element("tag name", "body").send_keys("/")
    browser.switch_to.active_element.send_keys("operator")
    Select(browser.find_element("name", "status")).select_by_visible_text("degraded")
    wait_for(lambda: text(browser, "#subjects td a") == "erring/widget-operator", "the filter")
    assert browser.current_url == f"{service.url}/clusters/lab?q=operator&status=degraded"
    browser.refresh()
    assert text(browser, "#subjects td a") == "erring/widget-operator"


def test_markup_in_a_log_line_stays_text(service, browser):
    visit(browser, service, ERRING)
    wait_for(lambda: MARKUP in text(browser, "samp"), "the excerpt")
    assert browser.find_elements("css selector", "#injected, main img") == []


def test_times_are_local_with_utc_on_hover_and_a_command_can_be_copied(service, browser):
    visit(browser, service, STUCK)
    moment = browser.find_element("css selector", "#history td time")
    assert moment.get_attribute("title").endswith("Z") and moment.get_attribute("title")[11:19] not in moment.text
    browser.find_element("css selector", "[data-copy]").click()
    wait_for(lambda: "Copied" in text(browser, "[data-copy]"), "the copy")
    assert browser.execute_script("return String(getSelection())").startswith("kubectl --context=lab api-resources")


def test_the_api_docs_work_offline_under_the_content_security_policy(service, browser):
    browser.get(f"{service.url}/api/v1/docs")
    assert wait_for(lambda: text(browser, ".opblock-summary-path"), "the operations").count("/api/v1/") >= 10


@pytest.mark.parametrize(("theme", "width"), [("light", 1440), ("dark", 1440), ("light", 390)])
def test_axe_finds_nothing_serious_and_nothing_overflows(service, browser, theme, width):
    resize(browser, width, 900)
    browser.get(service.url)
    browser.execute_script("localStorage.theme = arguments[0]", theme)
    for path in PAGES:
        browser.get(service.url + path)
        violations = browser.execute_async_script(
            f"{axe_core()}; axe.run().then(results => arguments[0](results.violations))"
        )
        assert [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")] == [], (
            path
        )
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width, path


def test_a_link_among_other_words_is_marked_by_more_than_colour(service, browser):
    # axe objects only where those words are longer than the link, which depends on names and the time of day.
    underlines = []
    for path in PAGES:
        browser.get(service.url + path)
        underlines += browser.execute_script("""
            return [...document.querySelectorAll(":is(p, li, td, dd) > a:not([class])")]
                .map(link => [link.outerHTML, getComputedStyle(link).textDecorationLine]);
        """)
    assert underlines and [link for link, line in underlines if line != "underline"] == []
