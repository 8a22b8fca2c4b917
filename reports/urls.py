from django.urls import path

from judging.urls import VERSION
from reports.views import bettering, calibration, exam_cases, exams, judges, lab, labels

EXAM = "exams/<int:exam_number>"

app_name = "reports"
urlpatterns = [
    path("agreement/", labels.agreement, name="agreement"),
    path("pilot/", labels.pilot, name="pilot"),
    path("coverage/", labels.coverage, name="coverage"),
    path("split/renew/", exams.renew, name="renew"),
    path("judges/", judges.listing, name="judges"),
    path("judges/combine/", bettering.combine, name="combine"),
    path(f"reports/{VERSION}/improve/", bettering.improve, name="improve"),
    path("reports/", judges.versions, name="versions"),
    path(f"reports/{VERSION}/", calibration.report, name="report"),
    path(f"reports/{VERSION}/report.<slug:extension>", calibration.download, name="download"),
    path(f"reports/{VERSION}/cases/", calibration.cases, name="cases"),
    path(f"reports/{VERSION}/case/", calibration.case, name="case"),
    path(f"reports/{VERSION}/threshold/", calibration.adopt_threshold, name="threshold"),
    path(f"reports/{VERSION}/probes/", judges.probes, name="probes"),
    path(f"reports/{VERSION}/probes/<int:case_id>/<slug:probe>/", judges.probed_case, name="probed_case"),
    path(f"reports/{VERSION}/lab/", lab.lab, name="lab"),
    path(f"reports/{VERSION}/lab/change/", lab.change, name="lab_change"),
    path(f"reports/{VERSION}/lab/ask/", lab.ask_model, name="lab_ask"),
    path(f"reports/{VERSION}/lab/answers/", lab.answers, name="lab_answers"),
    path(f"reports/{VERSION}/compare/", judges.compare, name="compare"),
    path(f"reports/{VERSION}/exam/", exams.sit, name="sit"),
    path("exams/", exams.ledger, name="ledger"),
    path(f"{EXAM}/", exams.exam, name="exam"),
    path(f"{EXAM}/report.<slug:extension>", exams.download, name="exam_download"),
    path(f"{EXAM}/freeze/", exams.take_freeze, name="freeze"),
    path(f"{EXAM}/manifest.json", exams.manifest, name="manifest"),
    path(f"{EXAM}/canaries.json", exams.canaries, name="canaries"),
    path(f"{EXAM}/open/", exam_cases.open_cases, name="open_exam"),
    path(f"{EXAM}/cases/", exam_cases.cases, name="exam_cases"),
    path(f"{EXAM}/review/", exam_cases.review, name="review"),
]
