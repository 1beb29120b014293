"""Uploads, and jobs that a page starts."""

from inspect import signature
from pkgutil import resolve_name

import psutil
import pytest
from playwright.sync_api import expect

import kgtool
from kgtool.tasks.forms import downloads_of, job_forms
from kgtool.web.jobs import Job
from tests.server_fixtures import wait_until
from tests.web.pages import start, visit


def ended(server, answer):
    address = f"/api/jobs/{answer.raise_for_status().json()['id']}"
    return wait_until(lambda: (job := server.get(address).json())["state"] in ("done", "failed") and job)


@pytest.mark.parametrize("form", job_forms(), ids=lambda form: form.name)
def test_a_form_asks_only_for_keywords_of_its_function(form):
    keywords = [*(each.name for each in form.fields), *form.fixed, "store", *["llm"] * form.asks_llm]
    taken = signature(resolve_name(form.function))
    assert taken.bind(**dict.fromkeys(keywords)) and form.asks_llm == ("llm" in taken.parameters)


def test_a_bad_upload_is_explained_under_its_own_name_and_leaves_nothing(serve, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    server = serve()
    job = ended(server, server.post("/api/jobs/load", files={"source": ("../../broken.ttl", b"<a> <b")}))
    assert job["state"] == "failed" and job["error"].startswith("broken.ttl")
    twice = [("source", ("a.txt", b"Oak")), ("source", ("a.txt", b"Ash"))]
    assert "named a.txt" in server.post("/api/jobs/load", files=twice).json()["detail"]
    assert kgtool.list_graphs() == [] and list(scratch.iterdir()) == []


def test_a_page_is_told_of_its_fields_and_of_no_option(serve, sky, pair_run):
    server = serve()
    job = ended(server, server.post("/api/jobs/load", files={"source": ("sky.txt", b"Oak")}))
    assert "Choose another name, or use “This is a new version" in job["error"]
    job = ended(server, server.post("/api/jobs/load", files={"source": ("a.doc", b"\0\1")}))
    assert job["state"] == "failed" and "--" not in job["error"]
    pair_run([("Stars", "Novae", "broader", 0.8)])
    refused = server.post("/api/runs/run/decisions", json={"action": "accept", "numbers": [9]})
    assert refused.json()["detail"] == "The run has no proposal 9."


def test_a_form_cannot_name_a_file_a_model_or_an_address(serve, sky, turtle, bystander):
    server, private = serve(), str(turtle(':a skos:prefLabel "private" .'))
    for job, sent in [
        ("load", {"source": private, "name": "a"}),
        ("load", {"source": f"{bystander.address}/sparql", "name": "a"}),
        ("audit", {"vocab": private}),
        ("subjects", {"records": private}),
    ]:
        assert server.post(f"/api/jobs/{job}", data=sent).status_code == 404
    pairs = {"pairs": ("pairs.csv", b"subject,object\nStars,Novae\n")}
    assert server.post("/api/jobs/classify", files=pairs, data={"model": private}).status_code == 404
    assert server.service.jobs.all == {} and bystander.requests == []


def test_an_upload_over_the_stated_limit_is_refused(page, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("kgtool.web.access_control.UPLOAD_BYTES", 2**20)
    server = serve()
    assert server.post("/api/jobs/load", files={"source": ("a.txt", b"a" * 2**20)}).status_code == 413
    with (tmp_path / "huge.ttl").open("wb") as file:
        file.truncate(2**30 + 1)
    visit(page, server)
    start(page, "Upload", {"Files": tmp_path / "huge.ttl"})
    expect(page.locator("[data-limit]")).to_contain_text("Up to 1,024 MiB")
    expect(page.locator(".alert")).to_have_text("The files are over the limit of 1,024 MiB.")


def test_a_job_asks_the_servers_model_and_is_cancelled_while_it_waits(page, serve, silent_server, tmp_path):
    (tmp_path / "pairs.csv").write_text("subject,object\nStars,Novae\n")
    server, earlier = serve(llm=f"{silent_server.address}/v1#model"), set(psutil.Process().children())
    visit(page, server)
    start(page, "Classify pairs", {"Pairs": tmp_path / "pairs.csv"})
    expect(page.locator("#state")).to_contain_text("Running")
    [worker] = wait_until(lambda: set(psutil.Process().children()) - earlier)
    wait_until(silent_server.was_called)
    page.get_by_role("button", name="Cancel the job").click()
    expect(page.locator("#state")).to_contain_text("Cancelled")
    assert not worker.is_running()


def test_progress_is_read_from_what_a_job_logs():
    job = Job("Any")
    job.hear(20, "guesses: 1,000 of 4,000, 3 min left")
    job.hear(30, "Skipped line 1 of 2")
    assert (job.progress, job.warnings) == (0.25, ["Skipped line 1 of 2"])


@pytest.mark.parametrize(
    ("job", "data", "files"),
    [
        ("build", {"terms": "Käse\r\nBlauer Käse\r\nBrot", "language": "de"}, None),
        ("audit", {"vocab": "sky"}, None),
        (
            "classify",
            {"vocab": "sky", "llm": "on"},
            {"pairs": ("pairs.csv", b"subject,object\nStars,Novae\n")},
        ),
    ],
)
def test_a_job_leads_to_the_review_of_its_run(serve, sky, tiny_model, job, data, files):
    server = serve(llm=str(tiny_model))
    done = ended(server, server.post(f"/api/jobs/{job}", data=data | {"run": "made"}, files=files))
    assert (done["error"], done["result"]) == ("", "/runs/made/review")
    assert server.get("/parts/runs/made/rows").is_success


def test_every_download_on_offer_comes_and_an_edited_sheet_returns_as_proposals(serve, sky, pair_run):
    pair_run([("Stars", "Novae", "broader", 0.9)])
    server = serve()
    files = {
        (entry.name, form.name): server.get(f"/export/{entry.name}?format={form.name}")
        .raise_for_status()
        .content
        for entry in kgtool.list_graphs()
        for form in downloads_of(entry)
    }
    assert all(files.values())
    edited = {"file": ("sky.csv", files["sky", "csv"].replace(b",Comets,", b",Icy comets,"))}
    ended(server, server.post("/api/jobs/propose", data={"vocab": "sky", "run": "edited"}, files=edited))
    [row] = kgtool.review.list_proposals("edited")
    assert row.subject == "Comets" and row.object.startswith("Icy comets")


def test_a_source_is_replaced_and_deleted_unless_decisions_cite_it(serve, sky):
    server, source = serve(), {"source": ("sky.txt", b"Stars\nMoons\n")}
    assert "already holds" in ended(server, server.post("/api/jobs/load", files=source))["error"]
    assert (
        ended(server, server.post("/api/jobs/load", files=source, data={"replace": "on"}))["result"]
        == "/sources/sky"
    )
    kgtool.edit.add("sky", "Comets")
    assert "decisions cite" in server.delete("/api/entries/sky").json()["detail"]
    kgtool.review.undo()
    assert server.delete("/api/entries/sky").is_success and kgtool.list_graphs() == []
