"""A model that a provider serves."""

from typing import Any

from gradeline.calls.access import Access
from gradeline.calls.model import Model, RateLimit
from gradeline.calls.urls import public_address
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest

# An option is sent in the request, so one of these would reach a server that it was not meant for.
_CONNECTION_OPTIONS = {"baseurl", "apibase", "apibaseurl", "apihost", "azureendpoint", "apikey", "keyenv", "authtoken"}
_CONNECTION_OPTIONS |= {"apikeyenvar", "headers", "extraheaders", "defaultheaders"}


class ServedModel(Model):
    def __init__(self, access: Access, url: str, model_id: str, options: dict[str, Any]) -> None:
        for option in options:
            if option.lower().replace("_", "").replace("-", "") in _CONNECTION_OPTIONS:
                raise GradelineError(
                    f"'{option}' is no option of a model; give its base_url and key_env under `providers`, "
                    "and the key itself in that variable"
                )
        self.access, self.model_id = access, model_id
        self.options = dict(sorted(options.items()))
        self.name = f"{access.provider}:{model_id}"
        self.stored_name = f"{access.api}:{model_id}"  # so that naming a provider anew loses no reply
        self.url, self.endpoint = access.checked(url), public_address(url)
        self.is_remote_api = self.reports_overload = url.startswith("https:")
        if per_minute := access.entry.requests_per_minute:
            self.rate_limit = RateLimit(digest(access.provider, self.endpoint), 60 / per_minute)
        if access.entry.api:
            self.endpoint_hash = digest(access.api, self.endpoint)[:12]
