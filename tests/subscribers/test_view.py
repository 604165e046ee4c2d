import os
import shutil

import pytest

from perigate.protocol.client import Control
from perigate.protocol.requests import AskEnrolment, ListPeople, Reply
from perigate.service import enrolling
from perigate.subscribers.page_state import PageState
from perigate.subscribers.view import create_app
from support import COMMAND, eventually, serving, started

NAME = '<img src=x onerror="document.title=1"> Zoë'


@pytest.mark.parametrize("header", [None, "Bearer ", "Bearer wrong", "Bearer é"])
def test_nothing_is_read_or_changed_without_the_token(header):
    sent = []
    client = create_app(PageState(), lambda command: sent.append(command) or Reply(), "token").test_client()
    headers = {"Authorization": header} if header else {}
    assert client.get("/api/state", headers=headers).status_code == 401
    assert client.post("/api/control", json={"op": "people"}, headers=headers).status_code == 401
    assert sent == []
    assert (
        client.post("/api/control", json={"op": "people"}, headers={"Authorization": "Bearer token"}).status_code == 200
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_an_operator_watches_enrols_and_removes_in_a_browser(config, clip, member, tmp_path, monkeypatch):
    playwright = pytest.importorskip("playwright.sync_api")
    monkeypatch.setattr(enrolling, "SILENCE_SECONDS", 60)  # a browser on a busy machine can be silent for seconds
    visit = list(clip.add(member, 40).pause(20))
    with (
        serving(config.changed({"visits.liveness": "off"})) as stage,
        started(*COMMAND, "view", "--port", 0) as view,
        playwright.sync_playwright() as driver,
        Control() as control,
    ):
        address = view.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:")
        stage.show(visit[:40])
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1180, "height": 860}
        )
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address.partition("#")[0])
        page.get_by_text("with its token").wait_for()
        page.goto(address)

        def start_enrolment():
            page.fill("[name=person]", "17")
            page.fill("[name=name]", NAME)
            page.click("#start")
            page.locator("#cancel:visible, #discard:visible").wait_for()

        def enrolment_error():
            return eventually(lambda: control.send(AskEnrolment()).enrolment.error)

        start_enrolment()
        page.reload()
        assert enrolment_error() == "cancelled"

        start_enrolment()
        page.context.set_offline(True)
        page.get_by_text("The enrolment has ended").wait_for()
        page.context.set_offline(False)
        with monkeypatch.context() as impatient:
            impatient.setattr(enrolling, "SILENCE_SECONDS", 0.2)
            assert "operator" in enrolment_error()

        start_enrolment()
        page.get_by_text(f"Is this {NAME} (17)?").wait_for()
        assert page.locator("#looks img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        assert control.send(ListPeople()).people == []
        page.click("#store")
        page.get_by_text("Enrolled 17.").wait_for()
        stage.show(visit)
        page.locator("#decisions .match", has_text=NAME).first.wait_for()
        stage.show(visit[:40])
        page.get_by_text("1 enrolled").wait_for()
        for picture in ("#preview", "#left", "#right"):
            page.locator(picture).wait_for()
        page.screenshot(path=os.environ.get("PERIGATE_SCREENSHOT", tmp_path / "page.png"))
        assert (page.title(), page.locator("#people td").nth(1).inner_text()) == ("perigate", NAME)
        page.get_by_role("button", name="Remove").click()
        page.get_by_text("0 enrolled").wait_for()
