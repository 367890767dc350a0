"""Reaching a MySQL or MariaDB server: its URL, TLS, and errors that never show the password."""

import ipaddress
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl, unquote, urlsplit

import pymysql
import sqlalchemy as sa

from fdt.errors import FdtError
from fdt.store.mysql_fast_read import session_on
from fdt.store.session import Access, Session

TLS_MODES = ("DISABLED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
_CONNECT_SECONDS = 10

_LOST = "Check the server and run the command again."
_DENIED = "Ask for the grants in docs/setup.md, or name an empty schema of yours with --schema."
_UNTRUSTED = "Check the host's name, and name its certificate's authority in ssl-ca=FILE."
_REMEDIES = {
    0: _LOST,
    1044: _DENIED,
    1045: "Check the user's name, and give the password in FDT_PASSWORD.",
    1142: _DENIED,
    1205: "Another session is using these tables: end its transaction and try again.",
    1927: _LOST,
    2003: "Check the host and port, and that the server is running.",
    2006: _LOST,
    2013: _LOST,
    2026: "Turn TLS on at the server, or add ?ssl-mode=DISABLED to the URL to go without.",
}


class MySQLServer:
    def __init__(self, url: str) -> None:
        # Split at the last `@`, so that a password needs no escaping.
        account, _, place = url.split("://", 1)[1].rpartition("@")
        user, _, password = account.partition(":")
        try:
            parts = urlsplit(f"//{place}")
            self.host, self.port = parts.hostname or "localhost", parts.port or 3306
        except ValueError:
            raise FdtError("The URL must look like mysql://user@host:3306/database.") from None
        self.user = unquote(user) or None
        self.database = unquote(parts.path.strip("/")) or None
        self.password = unquote(password) or os.environ.get("FDT_PASSWORD", "")
        options = {name.replace("_", "-"): value for name, value in parse_qsl(parts.query)}
        self.authority = options.pop("ssl-ca", None)
        self.tls_mode = options.pop("ssl-mode", "").upper() or self._default_tls_mode()
        if options or self.tls_mode not in (*TLS_MODES, self._default_tls_mode()):
            raise FdtError(
                f"The URL takes only ssl-ca=FILE and ssl-mode={'|'.join(TLS_MODES)} after its '?'."
            )

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def _default_tls_mode(self) -> str:
        if self.authority:
            return "VERIFY_CA"
        return "PREFERRED" if _is_loopback(self.host) else "REQUIRED"

    @contextmanager
    def session(self, access: Access) -> Iterator[Session]:
        engine = sa.create_engine(
            "mysql+pymysql://",
            creator=self._connect,
            poolclass=sa.NullPool,
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
        )
        try:
            with engine.connect() as connection:
                yield session_on(self, connection)
        except (pymysql.Error, sa.exc.DBAPIError) as error:
            code, *words = getattr(error, "orig", error).args
            cause = " ".join(" ".join(map(str, words)).split()).rstrip(".") or "Connection lost"
            remedy = _UNTRUSTED if "CERTIFICATE_VERIFY" in cause else _REMEDIES.get(code, "")
            raise FdtError(f"MySQL at {self}: {cause}. {remedy}".strip()) from None

    def access_for(self, query: str) -> Access:
        """The server keeps a user's edits apart from fdt's, as it would from any other client."""
        return "read"

    def _connect(self) -> pymysql.Connection:
        return _Connection(
            host=self.host,
            port=self.port,
            user=self.user,
            password=self.password.encode(),  # PyMySQL would encode text as latin1
            database=self.database,
            connect_timeout=_CONNECT_SECONDS,
            max_allowed_packet=2**30,
            ssl=self._tls_context(),
            ssl_disabled=self.tls_mode == "DISABLED",
        )

    def _tls_context(self) -> ssl.SSLContext | None:
        """Given a context, PyMySQL refuses a server without TLS; given none, it falls back."""
        if self.tls_mode in ("DISABLED", "PREFERRED"):
            return None
        if self.tls_mode == "REQUIRED" and not self.authority:
            return _unverified_tls()
        try:
            context = ssl.create_default_context(cafile=self.authority)
        except OSError as error:
            raise FdtError(f"Cannot read ssl-ca={self.authority}: {error.strerror}.") from None
        # The certificates that MySQL generates do not pass the strict checks.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.check_hostname = self.tls_mode == "VERIFY_IDENTITY"
        return context


class _Connection(pymysql.Connection):
    def _create_ssl_ctx(self, given: ssl.SSLContext | dict) -> ssl.SSLContext:
        # Given none, PyMySQL would take 30 ms to read certificates that it then does not check.
        return given if isinstance(given, ssl.SSLContext) else _unverified_tls()


def _unverified_tls() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
