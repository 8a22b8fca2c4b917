from importlib.metadata import version

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    # An error may quote a key of the request that UTF-8 cannot hold.
    "UNICODE_JSON": False,
    "EXCEPTION_HANDLER": "jurat.api.errors.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Jurat",
    "DESCRIPTION": (
        "A script can do the whole loop through this API, with the roles of the person whose token it holds. "
        "[Make a token](/tokens/), press Authorize, and enter `Token YOUR-TOKEN`."
    ),
    "VERSION": version("jurat"),
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay with their fields. As components they would each need a name.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "SORT_OPERATIONS": False,
    "SORT_OPERATION_PARAMETERS": False,
}
KNOX_TOKEN_MODEL = "knox.AuthToken"
