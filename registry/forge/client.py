"""A read-only client for the REST API that GitHub and Gitea share."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from gate.core.text import format_timestamp
from registry.workspace.errors import CommandError

TIMEOUT_SECONDS = 30.0
PAGE_SIZE = 50  # Gitea's default maximum
MAX_PAGE_COUNT = 200
MAX_RESPONSE_BYTES = 64 << 20
MAX_MESSAGE_LENGTH = 200
API_URL_HINT = "Set it to https://api.github.com, or to https://HOST/api/v1 for Gitea."


class ForgeError(CommandError):
    """The forge gave no usable response."""


class _SameOriginRedirectHandler(HTTPRedirectHandler):
    """Follows a renamed repository. Another origin must neither get the token nor be believed."""

    def redirect_request(
        self, req: Request, fp: Any, code: int, msg: str, headers: Any, newurl: str
    ) -> Request | None:
        if urlsplit(newurl)[:2] != urlsplit(req.full_url)[:2]:
            return None
        return super().redirect_request(req, fp, code, msg, headers, newurl)


class ForgeClient:
    def __init__(self, api_url: str, token: str, timeout_seconds: float = TIMEOUT_SECONDS) -> None:
        if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", api_url):
            raise ForgeError(f"GITHUB_API_URL is not a URL without credentials. {API_URL_HINT}")
        if not re.fullmatch(r"[!-~]*", token):
            raise ForgeError("GITHUB_TOKEN has a character that no token has. Set it again.")
        self._api_url = api_url.rstrip("/")
        self._token = token
        self._timeout_seconds = timeout_seconds
        self._opener = build_opener(_SameOriginRedirectHandler)

    @classmethod
    def from_environment(cls, alternative: str = "") -> ForgeClient:
        """The URL has no default, so that one forge's token is never sent to another."""
        api_url = os.environ.get("GITHUB_API_URL")
        if not api_url:
            raise ForgeError(f"GITHUB_API_URL is not set. {API_URL_HINT} {alternative}".strip())
        return cls(api_url, os.environ.get("GITHUB_TOKEN", "").strip())

    def read_account_id(self, login: str) -> int:
        path = f"/users/{login}"
        with require_expected_fields(path):
            return int(self.read_object(path)["id"])

    def read_object(self, path: str) -> Any:
        return self._send_request(path)[0]

    def read_list(self, path: str) -> list[Any]:
        """Return the items of every page. Gitea filters after paging, so a page may be short."""
        items = []
        for page in range(1, MAX_PAGE_COUNT + 1):
            query = f"?per_page={PAGE_SIZE}&limit={PAGE_SIZE}&page={page}"
            body, headers = self._send_request(path, query)
            if not isinstance(body, list | None):  # Gitea has null for an empty list
                raise ForgeError(f"GET {path}: the response is not a list. Check GITHUB_API_URL.")
            items += body or []
            total = headers.get("X-Total-Count", "")
            has_more = total.isdecimal() and int(total) > page * PAGE_SIZE
            if not (body or has_more or 'rel="next"' in headers.get("Link", "")):
                return items
        raise ForgeError(f"GET {path}: the list has more than {MAX_PAGE_COUNT} pages.")

    def _send_request(self, path: str, query: str = "") -> tuple[Any, Message]:
        headers = {"Accept": "application/json", "User-Agent": "contracts"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            request = Request(self._api_url + path + query, headers=headers)
            try:
                with self._opener.open(request, timeout=self._timeout_seconds) as response:
                    return json.loads(self._read_body(response)), response.headers
            except HTTPError as error:
                with error:
                    cause = self._describe_status(error)
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            cause = f"the connection to GITHUB_API_URL failed: {self._redact_text(str(reason))}."
            if isinstance(reason, TimeoutError):
                cause = f"timeout after {self._timeout_seconds:g} s. Run this again."
        except ValueError, RecursionError:
            cause = "the response is not JSON. Check GITHUB_API_URL."
        raise ForgeError(f"GET {path}: {cause}")

    def _read_body(self, response: HTTPResponse) -> bytes:
        """The socket's timeout applies to each read, so the whole body needs a deadline."""
        body, deadline = bytearray(), time.monotonic() + self._timeout_seconds
        while chunk := response.read1(1 << 16):
            body += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(body) > MAX_RESPONSE_BYTES:
                raise HTTPException(f"the response exceeds {MAX_RESPONSE_BYTES >> 20} MiB")
        return bytes(body)

    def _describe_status(self, error: HTTPError) -> str:
        status, headers = error.code, error.headers
        try:
            message = self._redact_text(str(json.loads(error.read(1 << 16))["message"]))
        except ValueError, LookupError, TypeError:
            message = ""
        delay, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
        is_exhausted = headers.get("X-RateLimit-Remaining") == "0"
        if status == 429 or (status == 403 and (delay or is_exhausted or "rate limit" in message)):
            when = "later"
            if re.fullmatch(r"[0-9]{1,10}", delay):
                when = f"in {delay} s"
            elif is_exhausted and re.fullmatch(r"[0-9]{1,10}", reset):
                when = f"after {format_timestamp(int(reset))}"
            advice = f"The rate limit is exceeded. Run this again {when}."
        elif status in (401, 403) and not self._token:
            advice = "Set GITHUB_TOKEN."
        elif status == 401:
            advice = "GITHUB_TOKEN is invalid or has expired."
        elif status == 403:
            advice = "GITHUB_TOKEN lacks the permission to read this."
        elif status == 404:
            advice = "It does not exist, or GITHUB_TOKEN cannot read it."
        elif status < 400:
            advice = "It redirects to another origin, or in a loop. Check GITHUB_API_URL."
        else:
            advice = "Run this again later."
        return f"HTTP {status}{f' ({message})' if message else ''}. {advice}"

    def _redact_text(self, text: str) -> str:
        if self._token:
            text = text.replace(self._token, "***")
        return " ".join(text.split())[:MAX_MESSAGE_LENGTH]


@contextmanager
def require_expected_fields(path: str) -> Iterator[None]:
    """Raise ForgeError if parsing the response of `path` fails."""
    try:
        yield
    except LookupError, TypeError, ValueError, AttributeError:
        raise ForgeError(f"GET {path}: a field is missing or invalid in the response.") from None
