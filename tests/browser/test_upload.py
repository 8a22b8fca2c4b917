from playwright.sync_api import expect

from tests.browser.steps import expect_heading, follow, press
from tests.support import build

SHEET = """Bilan de mars
Demande;Réponse;Première;Seconde;Juge
Où est mon colis ?;Il a été expédié hier.;Oui;Oui;1
Puis-je le retourner ?;Jamais.;Non;Non;1
"""
USES = {"Demande": "input", "Réponse": "answer", "Première": "vote", "Seconde": "vote", "Juge": "verdict"}


def test_a_teams_own_sheet_becomes_a_report(visit):
    page = visit(build.member(build.make_project(), "owner"), "transfer:import", failing="422")
    page.locator("[type=file]").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": SHEET.encode()}
    )
    press(page, "Preview")
    expect_heading(page, "This file cannot be imported yet")

    for column, use in USES.items():
        page.get_by_label(column, exact=True).select_option(use)
    expect(page.get_by_role("alert").first).to_contain_text("line 3: 'Première': 'Oui' is not a known word")
    page.get_by_label("“Oui” means").select_option("pass")
    expect(page.get_by_role("alert").first).not_to_contain_text("Oui")
    page.get_by_label("“Non” means").select_option("fail")
    expect_heading(page, "This file is ready to import")
    press(page, "Import")
    follow(page, "Read the report on Juge")
    press(page, "Show all, without a split")

    expect_heading(page, "This judge lets through 100.0% of bad answers.")
