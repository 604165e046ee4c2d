"""Says which stream is meant without giving away its password, which cameras take in any part of the address."""

import re

_URL = re.compile(
    r"""(?P<scheme>[a-z][a-z0-9+.-]*)://
    (?:[^/?\#]*@)?
    (?P<host>(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?)
    (?P<rest>[/?\#].*)?""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
# A scheme, even if mistyped; or a login before the host; or a password after it.
_ADDRESS_SIGNS = re.compile(r"\w:/|\w:\\\\|^\s*(rtsp|rtmp|http)s?/|:.*@|(pass|pwd)\w*=", re.IGNORECASE)


def scheme_of(name: str) -> str | None:
    start = re.match(r"([a-z][a-z0-9+.-]*)://", name, re.IGNORECASE)
    return start[1].lower() if start else None


def public_name(name: str) -> str:
    """A URL's scheme, host and port; less, if it is unclear which part is the host. A plain path stays as it is."""
    if not _ADDRESS_SIGNS.search(name):
        return name
    url = _URL.fullmatch(name)
    # An @ further on, unless in a parameter's value, may end a password that holds a slash.
    if url and "@" not in (url["rest"] or "").partition("=")[0]:
        return f"{url['scheme'].lower()}://{url['host']}"
    scheme = scheme_of(name)
    return f"{scheme}://(hidden)" if scheme else "(hidden address)"


def without_passwords(message: str) -> str:
    """For a message that may quote an address."""
    return re.sub(r"\w+://[^`]*?(?=['\"]?(?:`|$| - at | \(at ))", lambda url: public_name(url[0]), message)
