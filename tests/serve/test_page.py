"""The analyst's page, in a real browser."""

import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import av
import numpy as np
from calls import pushed
from PIL import Image
from playwright.sync_api import expect

from footage import WALKER, film, write_video
from loadtest.cameras import Clip
from loadtest.faults import job_in, submit

EVIL = "<img src=x onerror=alert(1)>.mp4"


def upload(page, name, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files({"name": name, "mimeType": "video/mp4", "buffer": path.read_bytes()})


def unzipped(page, link, folder):
    with page.expect_download() as download:
        page.get_by_role("link", name=link).click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(folder)
    return json.loads((folder / "manifest.json").read_text())


def test_someone_who_comes_back_is_shown_as_perhaps_one_person(tmp_path, browse, service, walk):
    page = browse(service)

    upload(page, "twice.mp4", write_video(tmp_path / "twice.mp4", walk + film([], 3) + walk))

    expect(page.get_by_text("Perhaps seen more than once: 1 of 1")).to_be_visible()
    page.get_by_role("button", name="Appearance 1-002").click()
    expect(page.get_by_role("dialog")).to_contain_text("1-002")


def test_from_a_file_to_a_case_that_verifies(tmp_path, cli, browse, service, hall, clip):
    page = browse(service)
    upload(page, EVIL, hall)

    expect(page.get_by_role("link", name="Download case")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text(EVIL)
    expect(page.locator(".card")).to_have_count(2)
    assert not page.locator("img[src=x]").count()

    page.locator(".card").first.click()
    expect(page.locator(".scene[aria-busy=false] .box")).to_be_visible()
    job = re.search(r"/jobs/[^/]+", page.url)[0]
    used = service.http.get(f"/v1{job}/manifest.json").json()["faces"][0]["frames"]
    expect(page.locator(".strip img[src^=data]")).to_have_count(len(used))
    spare = page.locator(".strip input[type=checkbox]:enabled").first
    left_out = int(spare.get_attribute("aria-label").split()[-1])
    spare.uncheck()
    page.get_by_role("button", name="Restore again").click()
    expect(page.locator("dl")).to_contain_text(f"From face 1-001, without frame {left_out}")
    assert [face["id"] for face in unzipped(page, "Download face", tmp_path / "one")["faces"]] == ["m-001"]
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Mark a missed face").click()
    page.get_by_role("spinbutton", name="Frame").fill("12")
    expect(page.get_by_role("dialog")).to_contain_text("0:00:00.48")
    scene = page.locator(".scene").bounding_box()
    corners = WALKER.box(0.48).reshape(2, 2) * scene["width"] / 320 + (scene["x"], scene["y"])
    page.mouse.move(*corners[0])
    page.mouse.down()
    page.mouse.move(*corners[1])
    page.mouse.up()
    page.get_by_role("button", name="Restore this face").click()
    expect(page.locator("dl")).to_contain_text("A box drawn by hand")
    page.keyboard.press("Escape")

    *_, fewer, drawn = unzipped(page, "Download case", tmp_path / "case")["faces"]
    assert left_out not in [frame["index"] for frame in fewer["frames"]]
    assert (drawn["anchor"], len(drawn["frames"])) == (12, 7)
    assert np.allclose(drawn["revision"]["choice"]["box"], WALKER.box(0.48), atol=1)
    assert "12 pictures identical" in cli("verify", "case", "--source", hall).stdout
    assert cli("verify", "one", "--source", hall).returncode == 0
    assert cli("verify", "case", "--source", clip).returncode == 1
    with Image.open(path := tmp_path / "case" / drawn["images"]["restored"]) as picture:
        picture.putpixel((5, 9), tuple(value ^ 1 for value in picture.getpixel((5, 9))))
        picture.save(path)
    changed = cli("verify", "case", "--source", hall)
    assert changed.returncode == 1
    assert "m-002-restored.png: 1 of its pixels" in changed.stderr

    page.get_by_role("button", name="Delete").click()
    job = page.url.rpartition("/")[2]
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("Drop videos or photos here")).to_be_visible()
    assert service.http.get(f"/v1/jobs/{job}").status_code == 404

    page.goto((tmp_path / "case" / "report.html").as_uri())
    expect(page.locator("#face-m-001")).to_contain_text(EVIL)
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    expect(page.locator("article img")).to_have_count(12)
    expect(page.locator("section.card")).to_have_count(3)


def test_faces_arrive_while_the_job_runs(tmp_path, browse, service, hall):
    with av.open(hall) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    page = browse(service)
    upload(page, "long.mp4", write_video(tmp_path / "long.mp4", frames * 70, preset="ultrafast"))

    expect(page.locator(".card img").first).to_have_js_property("complete", True)

    expect(page.get_by_role("progressbar", name="Progress")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("header")).to_contain_text("Cancelled")


def test_two_thousand_faces_by_keyboard(browse, service, clip):
    job = submit(service, clip)
    job_in(service, job, "done")
    (path,) = service.log.parent.glob(f"store/**/{job.rpartition('/')[2]}/results/0/manifest.json")
    manifest = json.loads(path.read_text())
    face = manifest["faces"][0]
    manifest["faces"] = [
        face | {"id": f"1-{n}", "size_px": n + 1, "sha256": {"restored": str(n)}} for n in range(2000)
    ]
    path.write_text(json.dumps(manifest))
    page, pictures = browse(service), []
    page.on("request", lambda request: ".png" in request.url and pictures.append(request))

    page.goto(f"{page.url}#{job.removeprefix('/v1')}")

    expect(page.locator(".card")).to_have_count(2000)
    page.get_by_label("Sort by").select_option("Size")
    page.get_by_label("To second").focus()
    for key in ("Tab", "ArrowRight", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog").get_by_role("heading", level=1)).to_contain_text("Face 1-1997")
    page.get_by_label("Compare").select_option("Slider")
    page.get_by_label("Zoom").select_option("8")
    left, _, right, _ = next(frame["crop"] for frame in face["frames"] if frame["index"] == face["anchor"])
    side_px = right - left
    assert abs(page.locator(".wipe .over").bounding_box()["width"] / 8 - side_px) <= 2
    page.keyboard.press("Escape")
    page.get_by_label("Least size").fill("1991")
    expect(page.locator(".card")).to_have_count(10)
    assert len(pictures) < 400


def test_errors_are_shown(tmp_path, browse, service):
    (tmp_path / "notes.mp4").write_text("not a video")
    page = browse(service)

    upload(page, "notes.mp4", tmp_path / "notes.mp4")

    expect(page.get_by_role("alert")).to_contain_text("notes.mp4: not a video")
    page.goto(f"{page.url.partition('#')[0]}#/jobs/00")
    expect(page.get_by_role("alert")).to_contain_text("no such job")


def test_a_live_camera_shows_its_latest_faces(browse, service, hall):
    page, clip = browse(service), Clip(hall)
    page.get_by_role("link", name="Live cameras").click()
    expect(page.get_by_text("No camera is streaming")).to_be_visible()
    feed, over = pushed(clip), Event()

    def keep_sending():
        for number in range(len(clip.packets), 10 * len(clip.packets)):
            if over.wait(0.04):
                break
            clip.push(feed, number)
        feed.close()

    with ThreadPoolExecutor() as threads:
        threads.submit(list, service.client().stream(feed))
        threads.submit(keep_sending)
        try:
            expect(page.get_by_role("heading", name="door")).to_be_visible()
            page.wait_for_function("() => document.querySelectorAll('.card img')[1]?.naturalWidth > 0")
        finally:
            over.set()
