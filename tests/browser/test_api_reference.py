from playwright.sync_api import expect


def test_it_lists_every_call_and_asks_nothing_of_another_host(live_server, committed_db, new_page):
    page = new_page(f"{live_server.url}/api/docs/")
    paths = page.request.get(f"{live_server.url}/api/schema/?format=json").json()["paths"]

    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
    page.get_by_text("Start a run", exact=True).click()
    expect(page.get_by_text("spending_cap").first).to_be_visible()
