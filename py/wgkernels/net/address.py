"""Where a package's files are, and whether the caller may load it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from wgkernels.errors import PackageError
from wgkernels.net.request import absolute_url, checked_token, same_origin
from wgkernels.package.metadata import BUILD_FOLDER

HUB = "https://huggingface.co"
TRUSTED_ORGANISATION = "webgpu-kernels"

_COMMIT = re.compile(r"[0-9a-f]{40}")
_REPOSITORY = re.compile(r"([\w-][\w.-]*)/([\w-][\w.-]*)", re.ASCII)
_LOCATION = re.compile(r"https?:|[/.]", re.IGNORECASE)
_PLAIN_URL = re.compile(r"https?://[^/@?#]+/[^?#]*")


@dataclass(frozen=True)
class Address:
    root: str
    """The URL of a repository or a location."""
    revision: str | None
    """None for a location."""
    op_id: str
    token: str | None = field(repr=False)

    @property
    def is_pinned(self) -> bool:
        return _COMMIT.fullmatch(self.revision or "") is not None

    def url(self, path: str) -> str:
        revision = "" if self.revision is None else f"/resolve/{quote(self.revision, safe='')}"
        return f"{self.root}{revision}/{BUILD_FOLDER}/{path}"

    def pinned_to(self, commit: str | None) -> Address:
        """The address at the commit that the server says it answered from, if it says."""
        if self.revision is None or not _COMMIT.fullmatch(commit or ""):
            return self
        if self.is_pinned and commit != self.revision:
            raise PackageError(f"{self.root} was asked for the commit {self.revision}, but answered from {commit}.")
        return replace(self, revision=commit)


def locate(
    name: str,
    *,
    version: int | None,
    revision: str | None,
    token: str | None,
    expected_op_id: str | None,
    trust_remote_code: bool,
    endpoint: str | None,
) -> Address:
    hub = _base_url(HUB if endpoint is None else endpoint, "endpoint")
    token = checked_token(token, PackageError)
    if _LOCATION.match(name):
        root = _base_url(name, "A package's URL")
        _require_trust(root, trust_remote_code)
        if not expected_op_id:
            raise PackageError(f"Say which operator {root} must hold, with expected_op_id.")
        return Address(root, None, expected_op_id, token if same_origin(root, hub) else None)

    repository = _REPOSITORY.fullmatch(name)
    if repository is None:
        raise PackageError(f"{name!r} is not a built-in op id, 'organisation/op id' or a URL.")
    organisation, op_id = repository.groups()
    if organisation != TRUSTED_ORGANISATION:
        _require_trust(name, trust_remote_code)
    if expected_op_id not in (None, op_id):
        raise PackageError(f"{name} must hold {op_id}, but expected_op_id is {expected_op_id!r}.")
    return Address(f"{hub}/kernels/{name}", _revision(name, version, revision), op_id, token)


def _base_url(url: str, what: str) -> str:
    absolute = absolute_url(url) if isinstance(url, str) and _LOCATION.match(url) else ""
    if not _PLAIN_URL.fullmatch(absolute):  # The URL stays out of the message, as it may hold a password.
        raise PackageError(f"{what} must start with https:// or http://, and have no user name, query or fragment.")
    return absolute.rstrip("/")


def _require_trust(source: str, trust_remote_code: bool) -> None:
    if trust_remote_code is not True:
        raise PackageError(
            f"{source} is not from {TRUSTED_ORGANISATION}, and its code would run on your GPU. "
            "If you trust it, pass trust_remote_code=True."
        )


def _revision(name: str, version: int | None, revision: str | None) -> str:
    if revision is not None:
        if not isinstance(revision, str) or not revision.strip(". ") or not revision.isprintable():
            raise PackageError(f"revision must name a branch, a tag or a commit, but is {revision!r:.80}.")
        return revision.lower() if _COMMIT.fullmatch(revision.lower()) else revision
    if version is None:
        raise PackageError(f"Say which {name} to load: version=1 follows a branch, and revision= pins a commit.")
    if type(version) is not int or version < 0:
        raise PackageError(f"version must be a whole number, such as 1, but is {version!r:.80}.")
    return f"v{version}"
