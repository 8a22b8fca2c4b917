from django import template

from releases.watches import charts, wording

register = template.Library()
for phrase in (wording.headline, wording.lead, wording.tone, charts.escape_chart, charts.pass_chart):
    register.filter(f"watch_{phrase.__name__}", phrase)
