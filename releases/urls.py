from django.urls import path

from releases.views import cases, decisions, evaluations, reviews, traffic, watched_cases, watches

ONE = "<int:evaluation_number>"
WATCH = "watches/<slug:watch_name>"

app_name = "releases"
urlpatterns = [
    path("", evaluations.history, name="history"),
    path("new/", evaluations.upload, name="upload"),
    path("policy/", decisions.policy, name="policy"),
    path("regression-set/", cases.regression_set, name="regression_set"),
    path("regression-set.jsonl", cases.regression_file, name="regression_file"),
    path("decisions/<int:decision_id>/", decisions.record, name="record"),
    path("decisions/<int:decision_id>/report.<slug:extension>", decisions.record_file, name="record_file"),
    path(f"{ONE}/cancel/", evaluations.cancel, name="cancel"),
    path(f"{ONE}/", evaluations.evaluation, name="evaluation"),
    path(f"{ONE}/report.<slug:extension>", evaluations.download, name="download"),
    path(f"{ONE}/audit/end/", evaluations.call_off_audit, name="end_audit"),
    path(f"{ONE}/decision/", decisions.decision, name="decision"),
    path(f"{ONE}/cases/", cases.listing, name="cases"),
    path(f"{ONE}/case/", cases.case, name="case"),
    path(f"{ONE}/cases/<int:case_id>/", cases.act, name="act"),
    path(f"{ONE}/review/", reviews.queue, name="review"),
    path(f"{ONE}/review/<int:case_id>/", reviews.bench, name="bench"),
    path("watches/", watches.listing, name="watches"),
    path("new-watch/", watches.new, name="new_watch"),
    path(f"{WATCH}/", watches.watch, name="watch"),
    path(f"{WATCH}/settings/", watches.settings, name="watch_settings"),
    path(f"{WATCH}/send/", traffic.send, name="watch_send"),
    path(f"{WATCH}/cases/", watched_cases.listing, name="watch_cases"),
    path(f"{WATCH}/case/", watched_cases.case, name="watch_case"),
    path(f"{WATCH}/cases/<int:case_id>/", watched_cases.act, name="watch_act"),
    path(f"{WATCH}/review/", watched_cases.queue, name="watch_review"),
    path(f"{WATCH}/review/<int:case_id>/", watched_cases.bench, name="watch_bench"),
]
