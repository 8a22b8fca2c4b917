import io
import json
import re

import pytest
from django.utils.html import strip_tags
from PIL import Image

from common.errors import Refused
from common.files.limits import MAX_IMAGE_BYTES
from labeling.cases.attachments import with_placeholders
from labeling.display.markup import markdown_html
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import check_entries, import_entries
from labeling.models import Image as StoredImage
from labeling.projects.members import set_roles
from tests.support import build
from tests.support.clients import signed_in
from tests.support.talks import assistant, data_address, image_part, picture, text_part, user, zip_of
from tests.transfer.archiving import moved
from tests.transfer.exporting import exported

pytestmark = pytest.mark.django_db

RED = picture()


def asking(*parts, name="c1"):
    return {"id": name, "input": [user([text_part("What is it?"), *parts])], "answer": "A square."}


def sources_on(page):
    return re.findall(r'<img src="(/projects[^"]+)"', page.text)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF"])
def test_an_image_is_stored_once_however_it_came_and_is_exported_whole(kind):
    data, media_type, project = picture(kind=kind), f"image/{kind.lower()}", build.make_project()
    address = data_address(data, media_type)
    anthropic = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": address.partition(",")[2]},
    }
    rows = [
        asking(image_part(address)),
        asking(anthropic, name="c2"),
        {"id": "c3", "answer": f"See ![it]({address})."},
    ]
    build.add_cases(project, rows)

    assert [bytes(image.data) for image in project.images.all()] == [data]
    assert "base64" not in json.dumps([case.content for case in project.cases])
    for one in (project, moved(project).project):
        first, second, third = exported(one, "cases")
        assert (first["input"], second["input"], third["answer"]) == (
            rows[0]["input"],
            rows[0]["input"],
            rows[2]["answer"],
        )
    assert build.add_cases(project, rows).unchanged == 3


def test_a_zip_gives_the_images_that_its_table_names():
    rows = [
        "id,question,photo,answer",
        "c1,What?,Shots\\A.PNG,![](b.png) Red.",
        'c2,Which?,"shots/a.png, b.png",b.png',
    ]
    table = "\n".join(rows)
    members = {
        "batch/cases.csv": table,
        "batch/shots/a.png": RED,
        "batch/b.png": picture("blue"),
        "__MACOSX/._cases.csv": "x",
    }
    project = build.make_project()
    import_entries(CaseImporter(project, zip_of(members)))
    red, blue = data_address(RED), data_address(picture("blue"))

    first, second = exported(project, "cases")
    assert (first["input"], first["answer"]) == (
        [user([text_part("What?"), image_part(red)])],
        f"![]({blue}) Red.",
    )
    assert (second["input"], second["answer"]) == (
        [user([text_part("Which?"), image_part(red), image_part(blue)])],
        "b.png",
    )
    assert "photo" not in first


@pytest.mark.parametrize(
    ("table", "is_image"),
    [
        ("question,answer\nDraw.,a.png\nAgain.,b.png", True),
        ("photo,answer\nb.png,a.png", True),
        ("question,answer\nName the logo's file.,a.png\nWhy?,Because.", False),
        ('question,photos,answer\nWhich is red?,"a.png, b.png",a.png', False),
    ],
)
def test_an_answer_that_only_mentions_a_file_stays_text(table, is_image):
    project, file = build.make_project(), zip_of({"t.csv": table, "a.png": RED, "b.png": picture("blue")})

    imported = import_entries(CaseImporter(project, file))

    assert exported(project, "cases")[0]["answer"] == (data_address(RED) if is_image else "a.png")
    assert any("stay text" in note for note in imported.notes) != is_image


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("See ![a -5 chart]([Image 0123abcd]).", "See a -5 chart [Image 0123abcd]."),
        ("![]([Image 0123abcd]) Red.", "[Image 0123abcd] Red."),
        ("It is 5![a]([Image 0123abcd])",) * 2,
    ],
)
def test_a_markdown_image_shows_its_words_and_its_name_without_the_marks(text, shown):
    assert strip_tags(markdown_html(text)).strip() == shown


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a.png": RED}, "holds no table"),
        ({"a.csv": "answer\nx", "b.csv": "answer\ny"}, "several tables"),
        (
            {"a.csv": "answer,image\nx,a.png\ny,gone.png", "a.png": RED},
            "line 3: The zip has no image 'gone.png'",
        ),
        ({"a.csv": "answer,image\nx,a.png", "a.png": b"<svg/>"}, "'a.png' is no whole PNG"),
        (
            {"a.csv": "answer,image\nx,a.png", "a.png": picture(size=(400, 300))[:-200]},
            "'a.png' is no whole PNG",
        ),
        (
            {"a.csv": "answer,image\nx,a.png", "a.png": picture(size=(8001, 1))},
            "more than 8,000 pixels on a side",
        ),
        (
            {"a.csv": "answer,image\nx,a.png", "a.png": RED + bytes(MAX_IMAGE_BYTES)},
            "larger than the limit of 3,500,000",
        ),
        ({"a.csv": "answer\n" + "x" * 30_000_000}, "unpacks to more than 200 times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_and_leaves_no_image(members, cause):
    with pytest.raises(Refused, match=cause):
        import_entries(CaseImporter(build.make_project(), zip_of(members)))
    assert not StoredImage._base_manager.exists()


def test_a_preview_stores_no_image():
    imported = check_entries(
        CaseImporter(build.make_project(), build.jsonl([asking(image_part(data_address(RED)))]))
    )
    assert "New images: 1." in imported.notes
    assert not StoredImage._base_manager.exists()


def test_an_answer_that_makes_up_an_images_data_stays_text():
    project, answer = build.make_project(), 'Write <img src="data:image/png;base64,iVBORw0KGgo..."> there.'
    build.add_cases(project, [{"answer": answer}])
    assert with_placeholders(project.cases.get().content["answer"]) == answer


def test_a_case_cannot_point_to_another_projects_image():
    other = build.make_project("other")
    build.add_cases(other, [asking(image_part(data_address(RED)))])
    with pytest.raises(Refused, match="image that this project lacks"):
        build.add_cases(build.make_project(), [other.cases.get().content])


def test_what_neither_can_have_is_a_placeholder_that_the_import_counts():
    pdf = {
        "type": "file",
        "file": {"filename": "bill.pdf", "file_data": "data:application/pdf;base64," + "JVBE" * 200},
    }
    project = build.make_project()
    imported = build.add_cases(project, [asking(pdf, image_part("https://shop.invalid/a.png"))])
    page = signed_in(build.member(project, "expert")).get("/projects/support/label/")

    assert any("same placeholder: 2" in note for note in imported.notes)
    assert "[Not shown: a file, application/pdf, bill.pdf]" in page.text
    assert "[Not shown: an image, https://shop.invalid/a.png]" in page.text
    assert "JVBE" not in page.text
    assert not re.search(r'(src|href)="https', page.text)
    assert pdf in exported(project, "cases")[0]["input"][0]["content"]


def test_only_someone_who_was_shown_the_case_gets_its_image(client):
    project = build.make_project(votes_per_case=1)
    build.add_cases(project, [{"conversation": [user([image_part(data_address(RED))]), assistant("Red.")]}])
    expert, other = build.member(project, "expert"), build.member(project, "other", "expert")
    own = signed_in(expert)
    [source] = sources_on(own.get("/projects/support/label/"))
    image = own.get(source)

    assert (image.content, image["Content-Type"], image["X-Content-Type-Options"]) == (
        RED,
        "image/png",
        "nosniff",
    )
    assert signed_in(other).get(source).status_code == 404
    assert signed_in(build.member(build.make_project("other"), "owner")).get(source).status_code == 404
    assert client.get(source).status_code == 302
    set_roles(person=expert, roles=["viewer"])
    assert own.get(source).status_code == 404


def test_the_api_gives_a_case_with_its_images():
    project, row = build.make_project(), asking(image_part(data_address(RED)))
    build.add_cases(project, [row])
    reply = signed_in(build.member(project, "expert")).post("/api/v1/projects/support/next/")
    assert reply.json()["case"]["input"] == row["input"]


def test_of_an_animation_people_see_the_frame_that_a_judge_does():
    moving = picture(kind="GIF", save_all=True, append_images=[Image.new("RGB", (40, 30), "blue")])
    project = build.make_project()
    imported = build.add_cases(project, [asking(image_part(data_address(moving, "image/gif")))])
    expert = signed_in(build.member(project, "expert"))
    shown = Image.open(io.BytesIO(expert.get(*sources_on(expert.get("/projects/support/label/"))).content))

    assert any("first frame: 1" in note for note in imported.notes)
    assert (shown.n_frames, shown.getpixel((0, 0))) == (1, (255, 0, 0, 255))
    assert bytes(project.images.get().data) == moving


def test_an_image_that_a_tracer_cut_short_is_a_placeholder_and_is_counted():
    project = build.make_project()
    done = build.add_cases(project, [asking(image_part(data_address(RED)[:70]))])

    assert "[Not shown: an image, damaged]" in json.dumps(
        with_placeholders(project.cases.get().content["input"])
    )
    assert "Images in messages that are cut short or damaged: 1." in done.notes


def test_the_expected_image_is_not_shown_with_the_input():
    project = build.make_project()
    table = "id,input,answer,gold_file\n1,Which is the logo?,The red one.,y.png"
    import_entries(CaseImporter(project, zip_of({"cases.csv": table, "y.png": RED})))

    case = project.cases.get()
    assert (case.content["input"], case.metadata) == ("Which is the logo?", {"gold_file": "y.png"})
