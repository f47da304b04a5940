"""The variables that Codex must pass on, since it starts a server with almost none."""

from __future__ import annotations

import os

from lcc.plugin import Services
from lcc_transcripts.codex.config import Registration, variables_passed_on

S3_ENDPOINT = (
    "AWS_ENDPOINT_URL_S3",
    "AWS_ENDPOINT_URL",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
)
"""Each of these can send a request somewhere other than to Amazon."""

# The rest of what botocore reads. A test compares this with botocore's own tables.
_BOTOCORE = """
AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN AWS_ACCOUNT_ID
AWS_CREDENTIAL_EXPIRATION AWS_CREDENTIAL_FILE AWS_LOGIN_CACHE_DIRECTORY BOTO_CONFIG
AWS_ROLE_ARN AWS_ROLE_SESSION_NAME AWS_WEB_IDENTITY_TOKEN_FILE
AWS_CONTAINER_AUTHORIZATION_TOKEN AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE
AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_CREDENTIALS_RELATIVE_URI
AWS_EC2_METADATA_DISABLED AWS_EC2_METADATA_V1_DISABLED AWS_IMDS_USE_IPV6
AWS_EC2_METADATA_SERVICE_ENDPOINT AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE
AWS_METADATA_SERVICE_NUM_ATTEMPTS AWS_METADATA_SERVICE_TIMEOUT
AWS_ENDPOINT_URL_STS AWS_ENDPOINT_URL_SSO AWS_ENDPOINT_URL_SSO_OIDC AWS_ENDPOINT_URL_SIGNIN
AWS_IGNORE_CONFIGURED_ENDPOINT_URLS AWS_ENDPOINT_DISCOVERY_ENABLED AWS_ACCOUNT_ID_ENDPOINT_MODE
AWS_REGION AWS_DEFAULT_REGION AWS_USE_DUALSTACK_ENDPOINT AWS_USE_FIPS_ENDPOINT
AWS_STS_REGIONAL_ENDPOINTS AWS_DISABLE_HOST_PREFIX_INJECTION AWS_S3_US_EAST_1_REGIONAL_ENDPOINT
AWS_S3_USE_ARN_REGION AWS_S3_DISABLE_MULTIREGION_ACCESS_POINTS AWS_S3_DISABLE_EXPRESS_SESSION_AUTH
AWS_AUTH_SCHEME_PREFERENCE AWS_SIGV4A_SIGNING_REGION_SET AWS_DATA_PATH AWS_DEFAULTS_MODE
AWS_EXECUTION_ENV AWS_MAX_ATTEMPTS AWS_RETRY_MODE AWS_SDK_UA_APP_ID
AWS_DISABLE_REQUEST_COMPRESSION AWS_REQUEST_MIN_COMPRESSION_SIZE_BYTES
AWS_REQUEST_CHECKSUM_CALCULATION AWS_RESPONSE_CHECKSUM_VALIDATION
AWS_CSM_CLIENT_ID AWS_CSM_ENABLED AWS_CSM_HOST AWS_CSM_PORT
BOTOCORE_TCP_KEEPALIVE BOTOCORE_TCP_KEEPALIVE_COUNT BOTOCORE_TCP_KEEPALIVE_IDLE
BOTOCORE_TCP_KEEPALIVE_INTERVAL
"""
_CONNECTIONS = """
AWS_CA_BUNDLE REQUESTS_CA_BUNDLE SSL_CERT_FILE SSL_CERT_DIR
HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
"""
_FOLDERS = """
XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME LOCALAPPDATA WIN_PD_OVERRIDE_LOCAL_APPDATA
CODEX_HOME CLAUDE_CONFIG_DIR CLAUDE_CODE_PROJECT_DIR_NAME TIKTOKEN_CACHE_DIR
"""
_CONSENT = "LCC_AUTO_REMOTE"
"""Setup does not extend the user's consent to another program."""


def usual_variables(services: Services) -> list[str]:
    """The names that every server needs, whatever the user has set."""
    names = [*S3_ENDPOINT, *services.setting_variables()]
    return names + _FOLDERS.split() + _CONNECTIONS.split() + _BOTOCORE.split()


def _needed_variables(services: Services) -> list[str]:
    """The names with which the server finds what lcc finds in the user's shell."""
    names = usual_variables(services)
    # Codex takes no patterns, so a plugin's setting is named once the user has set it.
    for name in sorted(os.environ):
        if name.startswith("LCC_") and name != _CONSENT and name not in names:
            names.append(name)
    return names


def missing_variables(server: Registration, services: Services) -> list[str]:
    """The variables that the server needs and that its registration keeps from it."""
    passed_on = variables_passed_on(server)
    return [name for name in _needed_variables(services) if name not in passed_on]
