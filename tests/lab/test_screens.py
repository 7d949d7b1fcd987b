"""The pages in a browser, on made-up reports: a real web process and the real recorder, and no cluster."""

from functools import partial

import pytest
from markdown_it import MarkdownIt
from msgspec import structs
from selenium.webdriver import Keys

from dashboard.store.timeline import add_event
from lab.browser import axe_core, resize
from lab.demo import has_seen_billing
from lab.service import fetch
from lab.waiting import wait_for
from probes.model import (
    ErrorGroup,
    Finding,
    Gap,
    Level,
    Outstanding,
    Proof,
    Restart,
    Sign,
    Status,
    Subject,
    Vital,
)
from tests.lab.site import CLUSTERS, FAILS, LONG, PASSWORD, STEPS, running_site
from tests.lab.test_browser import text
from tests.service.conftest import controller


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("screens")) as site:
        yield site


@pytest.fixture
def site(running, browser):
    resize(browser, 1440, 900)
    for cluster in CLUSTERS:
        running.report(cluster=cluster)
    return running


def find(browser, selector):
    return browser.find_element("css selector", selector)


def follow(browser, selector, *keys):
    """Clicks it, or types into it, and waits for the next page."""
    browser.execute_script("window.isLeft = true")
    find(browser, selector).send_keys(*keys) if keys else find(browser, selector).click()
    wait_for(lambda: browser.execute_script("return !window.isLeft && document.readyState == 'complete'"), "a page")


def icon(browser):
    return find(browser, "link[rel=icon]").get_attribute("href")


def deadlock():
    """A controller waits for its own webhook, which also blocks two others."""
    own = controller("guard", "failing", namespace=LONG)
    found = partial(Finding, since=1, pending=False, restart=Restart.USELESS, restart_code="cause-remains")
    hook = f"prod/webhook/{LONG}/guard.example.test"
    root = found(subject=own.id, check="startup-deadlock", summary="It waits for itself.", steps=STEPS)
    dead = found(subject=hook, check="webhook-unreachable", summary="It has no endpoints.", caused_by=(root.id,))
    down = found(subject=own.id, check="workload-down", summary="Its pod is rejected.", caused_by=(dead.id,))
    root = structs.replace(root, cycle=(down.summary, dead.summary), cycle_members=(down.id, dead.id))
    blocked = {"check": "writes-refused", "summary": "Its writes are rejected.", "caused_by": (dead.id,)}
    return [
        structs.replace(own, findings=(down, root)),
        webhook(f"{LONG}/guard.example.test", dead),
        *(controller(name, "failing", finding=blocked) for name in ("billing", "orders")),
    ]


def webhook(name, finding):
    return Subject(
        cluster="prod", kind="webhook", name=name, status=Status.FAILING, summary=finding.summary, findings=(finding,)
    )


def erring():
    example = f'Reconciler error: Get "https://{LONG}.example.test/{LONG}": <b>refused</b>'
    group = ErrorGroup(
        template="Reconciler error: *", example=example, source="log", count=90, per_minute=12, first_at=1, last_at=2
    )
    vitals = {sign: Vital(level=Level.OK, summary="It is fine.", at=1) for sign in Sign}
    vitals[Sign.ERRORS] = Vital(level=Level.NOTED, summary="One error recurs.", at=1, groups=(group,))
    gap = Gap("metrics", "no port serves metrics", f"Set metrics_port for {LONG}/erring.")
    return controller("erring", namespace=LONG, vitals=vitals, gaps=(gap,), image=f"example.test/erring:{LONG}")


def test_a_chain_is_drawn_from_its_root_with_its_cycle_and_outlasts_the_incident(site, browser):
    site.report(*deadlock())
    (incident,) = site.items("incidents?state=open")
    browser.get(f"{site.url}/subjects/prod/controller/ops/billing")
    assert text(browser, ".chain .tag") == "webhook-unreachable|workload-down|writes-refused"
    site.report()
    browser.get(f"{site.url}/incidents/{incident['id']}")
    assert "Resolved" in text(browser, "#state")
    assert text(browser, ".cycle .tag") == "webhook-unreachable|workload-down"
    assert text(browser, ".cycle .arrow") == "causes|causes the first again"
    assert text(browser, ".branches .name") == "controller ops/billing|controller ops/orders"
    assert find(browser, ".deadlock").accessible_name.startswith("Root cause: a deadlock.")
    find(browser, ".cycle .box").send_keys(Keys.TAB)
    browser.switch_to.active_element.send_keys(Keys.TAB)
    follow(browser, ":focus", Keys.ENTER)
    assert browser.current_url.endswith("/subjects/prod/controller/ops/billing")


def test_at_320_px_nothing_overflows_and_axe_finds_nothing_serious(site, browser):
    site.report(*(subjects := deadlock()), erring())
    site.silence(subjects[0].id, LONG)
    incident = f"/incidents/{site.items('incidents?state=open')[0]['id']}"
    drawn_here = [incident, "/coverage", f"/subjects/{erring().id}"]
    others = ["/", f"/?namespace={LONG}", "/clusters/prod", "/incidents", "/operators", "/history", "/alerts"]
    resize(browser, 320, 700)
    for path in (*drawn_here, *others, f"/subjects/{subjects[2].id}"):
        browser.get(site.url + path)
        overflowing = """return [...document.querySelectorAll("body *:not(.scroll *, svg *)")]
            .filter((each) => each.getBoundingClientRect().right > 320).map((each) => each.outerHTML.slice(0, 90))"""
        assert browser.execute_script(overflowing) == [], path
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 320, path
        if path in drawn_here:
            found = browser.execute_async_script(f"{axe_core()}; axe.run().then(all => arguments[0](all.violations))")
            assert [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")] == []


def test_a_grouped_card_keeps_its_open_section_and_the_selection_as_its_members_change(site, browser):
    site.report(controller("other", "failing", finding=FAILS))
    for cluster in ("edge-a", "edge-b"):
        site.report(controller("web", "failing", cluster=cluster, finding=FAILS), cluster=cluster)
    browser.get(site.url)
    browser.execute_script("""
        window.panel = document.querySelector(".incident:last-of-type details");
        panel.open = true;
        panel.querySelector("summary").focus();
        getSelection().selectAllChildren(panel.querySelector(":scope > div:last-of-type code"));
    """)
    state = "return [panel.isConnected, panel.open, panel.contains(document.activeElement), String(getSelection())]"
    site.report(cluster="edge-a")
    wait_for(lambda: "in edge-b," in text(browser, "#incidents"), "the first member to leave")
    assert browser.execute_script(state) == [True, True, True, STEPS[0].command]
    site.report(controller("other", "degraded", finding=FAILS), controller("web", "failing", finding=FAILS))
    wait_for(lambda: text(browser, ".incident h3") == "ops/web|ops/other", "a member to join, and the card to move")
    assert browser.execute_script(state) == [True, True, True, STEPS[0].command]


def test_on_a_phone_an_update_moves_neither_the_page_nor_a_tables_sideways_scroll(site, browser):
    calm = {name: [controller(f"calm-{n}", cluster=name) for n in range(20)] for name in CLUSTERS}
    for cluster, subjects in calm.items():
        site.report(*subjects, cluster=cluster)
    resize(browser, 320, 600)
    browser.get(site.url)
    browser.execute_script("""
        document.documentElement.style.overflowAnchor = "none";  // as in Safari
        window.row = document.getElementById("row-ops/calm-10");
        row.scrollIntoView();
        row.closest(".scroll").scrollLeft = 120;
    """)
    place = "return [row.getBoundingClientRect().top, row.closest('.scroll').scrollLeft]"
    before = browser.execute_script(place)
    site.report(*calm["prod"], controller("web", "failing", finding=FAILS))
    wait_for(lambda: browser.title.startswith("(1)"), "a card above the table")
    assert browser.execute_script(place) == pytest.approx([before[0], 120], abs=1)


def test_counts_and_links_keep_the_scope_and_the_filters(site, browser):
    site.report(controller("web", "failing"), controller("db", "failing"), controller("web", namespace="other"))
    browser.get(f"{site.url}/clusters/prod?namespace=ops&q=web")
    assert text(browser, "#counts a") == "1 failing"
    follow(browser, "#counts a")
    assert text(browser, "#subjects td a") == "ops/web"
    find(browser, "#scope summary").click()
    find(browser, "#scope [name=namespace]").clear()
    follow(browser, "#scope [name=namespace]", "other", Keys.ENTER)
    assert "q=web&status=failing" in browser.current_url
    follow(browser, "#subjects .empty a")
    assert text(browser, "#subjects td a") == "other/web"


def test_a_clusters_page_agrees_with_the_fleets(site, browser):
    web = controller("web")
    about = {"controller": web.id, "resource": "widgets", "kind": "Widget", "namespace": "tenant", "name": "mine"}
    site.report(web, outstanding=(Outstanding(**about, has_failed=True, reason="QuotaExceeded", since=1),))
    for path in ("/", "/clusters/prod"):
        browser.get(f"{site.url}{path}?namespace=tenant")
        assert "QuotaExceeded" in text(browser, "#objects") and "079455" not in icon(browser)
        browser.get(f"{site.url}{path}?cluster=edge-a")
        assert text(browser, "#subjects td a, #matrix tbody th") == ""


def test_a_mistyped_namespace_is_called_that_and_is_not_green(site, browser):
    site.report(controller("web"))
    browser.get(f"{site.url}/?namespace=ops")
    assert "079455" in icon(browser) and "No such namespace" not in text(browser, "main")
    for path in ("/", "/incidents"):
        browser.get(f"{site.url}{path}?namespace=opps")
        assert "667085" in icon(browser) and "No such namespace: opps" in text(browser, "main")


def test_a_silence_shows_on_its_incident_and_to_its_team_alone(site, browser):
    path, subject = site.new_incident(controller("web", namespace="other"))
    site.silence(subject.id, "moving house")
    for page in (path, "/?namespace=ops", "/alerts?namespace=ops", "/?namespace=other", "/alerts?namespace=other"):
        browser.get(site.url + page)
        assert ("moving house" in text(browser, ".notice, #silences")) == ("other" not in page), page


def test_a_webhooks_card_has_a_restart_verdict_and_its_times_are_local(site, browser):
    summary = "Its <b>certificate</b> expired at 2026-01-05T10:00:00Z."
    found = {"check": "webhook-certificate", "since": 1, "pending": False, "restart": Restart.USELESS}
    site.report(webhook("guard/a.test", Finding(subject="prod/webhook/guard/a.test", summary=summary, **found)))
    browser.get(site.url)
    assert text(browser, ".incident .restart") == "A restart will not help"
    assert "<b>certificate</b>" in text(browser, ".cause") and "11:00:00" in text(browser, ".cause time")


def test_an_incident_has_one_duration_and_says_where_a_list_is_cut(site, browser):
    path, subject = site.new_incident()  # its first evidence is from 1970
    for n in range(11):
        site.worker.submit(add_event, path.rpartition("/")[2], "change", f"Change {n}.", 2 + n).result()
    site.report()
    browser.get(f"{site.url}/incidents?subject={subject.id}")
    lasted = text(browser, "#found td:last-child")
    browser.get(site.url + path)
    assert f"after {lasted}." in text(browser, "#state")
    assert "Showing the last 8 of 11." in text(browser, "#before")
    assert "Change 0." in site.text(f"/api/v1{path}/markdown").partition("## Timeline")[0]


def test_the_form_loses_nothing_and_doubles_nothing(site, browser):
    path, _ = site.new_incident()
    browser.get(site.url + path)
    browser.execute_script("window.isSamePage = true")
    find(browser, "[name=author]").send_keys("Ada", Keys.ENTER)
    assert browser.execute_script("return [window.isSamePage, document.activeElement.name]") == [True, "text"]
    find(browser, "[name=text]").send_keys("Looking.")
    follow(browser, "[value=take]")
    assert (text(browser, "#taken b"), find(browser, "[name=text]").get_attribute("value")) == ("Ada", "")
    find(browser, "[name=text]").send_keys("Rolled back.")
    browser.execute_async_script("""
        const form = document.querySelector("#actions");  // the first click of two, which the server has taken
        fetch(location, { method: "POST", body: new FormData(form, form.querySelector("button")) }).then(arguments[0]);
    """)
    follow(browser, "[value=note]")
    assert text(browser, "#timeline .note :is(.said, .said + *)") == "Looking.|by Ada|Rolled back.|by Ada"


def test_search_finds_an_incident_by_its_id_owner_evidence_and_name(site, browser):
    site.new_incident()
    path, subject = site.new_incident(proof=(Proof("log", 1, "no more Giraffes"),))
    key = path.rpartition("/")[2]
    fetch(f"{site.url}/api/v1{path}/owner", "PUT", json={"author": "Grace"})
    for query in (f"q={key}", "q=grace", "q=giraffes", f"q=ops/{subject.name}", f"subject=ops/{subject.name}"):
        browser.get(f"{site.url}/incidents?{query}")
        assert text(browser, "#found td a") == subject.id, query
    browser.get(f"{site.url}/operators?q=ops/{subject.name}")
    assert text(browser, "#operators th a") == subject.name


def test_the_export_keeps_a_notes_lines(site, browser):
    path, _ = site.new_incident()
    browser.get(site.url + path)
    find(browser, "[name=author]").send_keys("Ada")
    find(browser, "[name=text]").send_keys(note := "Tried:\n\n  - this\n```\n# and that")
    follow(browser, "[value=note]")
    export = site.text(find(browser, "#heading a").get_dom_attribute("href"))
    assert [token.content for token in MarkdownIt().parse(export) if token.type == "fence"] == [f"{note}\n"]


def test_the_demo_waits_until_the_operator_that_it_stalls_has_been_seen(site):
    seen = [has_seen_billing(site.url)]
    for status in ("starting", "healthy"):
        site.report(controller("web", status, cluster="demo-us", namespace="billing"), cluster="demo-us")
        seen.append(has_seen_billing(site.url))
    assert seen == [False, False, True]


def test_what_is_sent_after_the_session_has_ended_is_not_lost(site, browser):
    """It comes last, since it leaves the site asking for a login."""

    def log_in():
        find(browser, "[name=login]").send_keys("admin")
        follow(browser, "[name=password]", PASSWORD, Keys.ENTER)

    def send_too_late(button):
        browser.execute_script("window.fetch = () => new Promise(() => {})")  # before the page notices by itself
        browser.delete_cookie(next(each["name"] for each in browser.get_cookies() if "session" in each["name"]))
        follow(browser, button)
        log_in()

    path, subject = site.new_incident()
    site.silence(subject.id, "for a moment")
    browser.get("about:blank")
    site.__exit__()
    site.configure(web={"require_login": True})
    site.__enter__()
    browser.get(site.url + path)
    log_in()
    find(browser, "[name=text]").send_keys("A long night's findings.")
    send_too_late("[value=note]")
    follow(browser, "[value=note]")
    assert text(browser, "#timeline .note .said") == "A long night's findings."
    browser.get(f"{site.url}/alerts")
    send_too_late("#silence-list button")
    assert text(browser, "h1") == "Alerts"
