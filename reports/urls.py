from django.urls import path

from judging.urls import VERSION
from reports.views import calibration, labels, overview, split

app_name = "reports"
urlpatterns = [
    path("", overview.overview, name="overview"),
    path("agreement/", labels.agreement, name="agreement"),
    path("pilot/", labels.pilot, name="pilot"),
    path("coverage/", labels.coverage, name="coverage"),
    path("split/", split.split, name="split"),
    path("split/lock/", split.take_lock, name="lock"),
    path(f"reports/{VERSION}/", calibration.report, name="report"),
    path(f"reports/{VERSION}/report.<slug:extension>", calibration.download, name="download"),
    path(f"reports/{VERSION}/cases/", calibration.cases, name="cases"),
    path(f"reports/{VERSION}/case/", calibration.case, name="case"),
]
