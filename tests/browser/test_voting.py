from playwright.sync_api import expect

from tests.browser.steps import answer_shown, choose, expect_heading, follow, join, press
from tests.jurat.visitor import PASSWORD
from tests.support.build import RUBRIC


def test_sign_in_that_expires_while_voting_leads_to_the_sign_in_page_and_back(install, new_page):
    install.run("project", "create", "support", "--rubric", install.write("rubric.yaml", RUBRIC))
    install.run(
        "import", "cases", "support", install.write("cases.csv", "id,answer\n1,One.\n2,Two.\n3,Three.\n")
    )
    server = install.serve()
    page = join(new_page, install, server, "expert", "expert")
    follow(page, "Start labeling")
    answer = answer_shown(page)
    choose(page, "pass")

    page.context.clear_cookies(name="jurat_session")
    press(page, "Submit vote")

    expect_heading(page, "Sign in")
    expect(page).to_have_url(f"{server.url}/sign-in/?next=/projects/support/label/")
    page.get_by_label("Username").fill("expert")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    page.wait_for_url(f"{server.url}/projects/support/label/")
    assert answer_shown(page) == answer
    expect(page.get_by_text("You have cast 0 votes.")).to_be_visible()

    choose(page, "pass")
    press(page, "Submit vote")
    expect(page.get_by_text("You have cast 1 vote.")).to_be_visible()
