from django.contrib.auth.views import LogoutView
from django.urls import include, path

from accounts.views import account, language, people, sign_in, tokens

in_project = [
    path("people/", people.people, name="people"),
    path("people/roles/", people.save_roles, name="roles"),
    path("people/<int:person_id>/remove/", people.remove, name="remove"),
    path("voters/<int:voter_id>/", people.change_link, name="voter"),
    path("invitations/<int:invitation_id>/withdraw/", people.withdraw, name="withdraw"),
]

urlpatterns = [
    path("sign-in/", sign_in.SignIn.as_view(), name="sign_in"),
    path("sign-in/forgotten/", sign_in.forgotten_password, name="forgotten_password"),
    path("sso/", sign_in.single_sign_on, name="single_sign_on"),
    # django-allauth looks for this name and argument.
    path("sign-in/<slug:provider_id>/done/", sign_in.single_sign_on_done, name="openid_connect_callback"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("setup/<token>/", sign_in.first_account, name="first_account"),
    path("password/<uidb64>/<token>/", sign_in.ChoosePassword.as_view(), name="choose_password"),
    path("join/<slug:secret>/", sign_in.join, name="join"),
    path("account/", account.account, name="account"),
    path("account/address/<token>/", account.confirm_address, name="confirm_address"),
    path("language/", language.choose_language, name="choose_language"),
    path("tokens/", tokens.tokens, name="tokens"),
    path("tokens/<slug:key>/revoke/", tokens.revoke, name="revoke_token"),
    path("projects/<slug:slug>/", include((in_project, "accounts"))),
]
