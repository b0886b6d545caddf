"""Sending mail over SMTP. The certificate is always checked, and a password never travels or appears in the clear."""

from __future__ import annotations

import base64
import ipaddress
import re
import smtplib
import socket
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from pathlib import Path
from typing import NamedTuple

from .. import clock
from ..config import Config
from ..config.credentials import read_secret
from ..errors import PrjError
from ..text import one_line

TIMEOUT_SECONDS = 20.0
IMPLICIT_TLS_PORT = 465
# Everything is seven-bit, which every relay takes.
_POLICY = policy.SMTP.clone(cte_type="7bit")
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[A-Za-z0-9][A-Za-z0-9.-]{0,252}", re.ASCII)
_HOST = re.compile(r"(?:[\w-]{1,63}\.){0,20}[\w-]{1,63}\.?", re.ASCII)


class Unconfirmed(PrjError):
    """The connection dropped while the mail was being sent, so it may have arrived."""


class Login(NamedTuple):
    user: str
    password: str

    def __repr__(self) -> str:
        return "Login(…)"


def is_configured(config: Config) -> bool:
    """True if either host or recipient is set, so that a half-finished setup is reported instead of ignored."""
    return bool(config.smtp_host or config.email_to)


def config_problem(config: Config) -> str:
    """Returns what is wrong with the mail settings, or "". Reads no secret and opens no connection."""
    if not is_configured(config):
        return ""
    if not config.smtp_host:
        return "prj_email_to is set, but prj_smtp_host is not. Name the mail server."
    if not config.email_to:
        return "prj_smtp_host is set, but prj_email_to is not. Name who gets the digest."
    if not (_HOST.fullmatch(config.smtp_host) or _ip(config.smtp_host)):
        return "prj_smtp_host is not a host name. Give the name alone, and the port as prj_smtp_port."
    for key, value in [*(("prj_email_to", each) for each in config.email_to), ("prj_email_from", config.email_from)]:
        if value and not _mailbox(value):
            return f"{key}: {one_line(value, 80)!r} is not an address. Write name@example.org, in ASCII."
    if config.smtp_user and not config.smtp_creds_ref:
        return "prj_smtp_user is set, but prj_smtp_creds_ref is not. Point it at the password: op://…, env:… or file:…."
    if config.smtp_security == "plain" and not _may_be_plain(config):
        return 'prj_smtp_security = "plain" is only for a relay on this machine with no login. Use "starttls" or "tls".'
    return ""


def recipients(config: Config) -> list[str]:
    return list(dict.fromkeys(box.addr_spec for box in map(_mailbox, config.email_to) if box))


def sender(config: Config) -> Address:
    """Returns the From address: prj_email_from, else the SMTP login, else the first recipient.

    The login comes before the recipient because providers accept mail only from the account's own address.
    """
    box = next(filter(None, map(_mailbox, (config.email_from, config.smtp_user, *config.email_to))))
    return Address(box.display_name or "PR Jangler", box.username, box.domain)


def compose(config: Config, subject: str, text: str, html: str = "", *, key: str = "") -> bytes:
    """Builds the mail. The same `key` always gives the same Message-ID, so that a mailbox can drop a duplicate."""
    _require_usable(config)
    author = sender(config)
    message = EmailMessage(_POLICY)
    message["From"] = author
    message["To"] = list(filter(None, map(_mailbox, config.email_to)))
    message["Subject"] = one_line(subject, 200).replace("=?", "= ?")  # an encoded word could hide a line break
    message["Date"] = format_datetime(clock.now().astimezone())
    message["Message-ID"] = f"<{key}@{author.domain}>" if key else make_msgid(domain=author.domain)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text, cte="quoted-printable")
    if html:
        message.add_alternative(html, subtype="html", cte="quoted-printable")
    return message.as_bytes()


def send(
    config: Config,
    root: Path,
    message: bytes,
    to: Sequence[str],
    on_accepted: Callable[[list[str]], None] = lambda accepted: None,
) -> None:
    """Sends the mail, and passes the accepted recipients to `on_accepted`. Then raises PrjError if any was refused."""
    _require_usable(config)
    login = _login(config, root)
    with closing(_connect(config, login)) as server:
        with _explaining_errors(config, login):
            try:
                refused = server.sendmail(sender(config).addr_spec, to, message)
            except smtplib.SMTPServerDisconnected:
                raise Unconfirmed(
                    f"{config.smtp_host}:{config.smtp_port} fell silent before it confirmed the mail. Try again later."
                ) from None
        on_accepted([address for address in to if address not in refused])
        with suppress(OSError):  # the mail is sent, so a failed QUIT does not matter
            server.quit()
    if refused:
        with _explaining_errors(config, login):
            raise smtplib.SMTPRecipientsRefused(refused)


def send_test_mail(config: Config, root: Path) -> None:
    text = f"Mail works. The digest for {config.repo} goes out each day from {config.report_hour_local:02}:00.\n"
    send(config, root, compose(config, f"[{config.repo}] PR Jangler test mail", text), recipients(config))


def _require_usable(config: Config) -> None:
    if not is_configured(config):
        raise PrjError("No mail is configured. Set prj_smtp_host and prj_email_to.")
    if problem := config_problem(config):
        raise PrjError(problem)


def _mailbox(value: str) -> Address | None:
    """Parses `name@host` or `Some Name <name@host>`. Returns None for anything else."""
    name, bracket, rest = value.strip().rpartition("<")
    address = rest.removesuffix(">") if bracket else rest
    if not _ADDRESS.fullmatch(address):
        return None
    user, _, domain = address.partition("@")
    return Address(one_line(name, 80).strip('"'), user, domain)


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _may_be_plain(config: Config) -> bool:
    address = _ip(config.smtp_host)
    is_local = address.is_loopback if address else config.smtp_host.lower() == "localhost"
    return is_local and not config.smtp_creds_ref


def _login(config: Config, root: Path) -> Login | None:
    if not config.smtp_creds_ref:
        return None
    secret = read_secret("prj_smtp_creds_ref", config.smtp_creds_ref, root)
    if config.smtp_user:
        return Login(config.smtp_user, secret.removeprefix(f"{config.smtp_user}:"))
    user, colon, password = secret.partition(":")
    return Login(user, password) if colon and user and password else Login(sender(config).addr_spec, secret)


def _connect(config: Config, login: Login | None) -> smtplib.SMTP:
    """A connection that is encrypted and logged in, as far as the config asks."""
    host, port, security = config.smtp_host, config.smtp_port, config.smtp_security
    if security == "auto" and port == IMPLICIT_TLS_PORT:
        security = "tls"
    with _explaining_errors(config, login):
        # Giving a local host name stops smtplib from doing a reverse DNS look-up, which can be very slow.
        if security == "tls":
            context = ssl.create_default_context()
            server: smtplib.SMTP = smtplib.SMTP_SSL(host, port, "localhost", timeout=TIMEOUT_SECONDS, context=context)
        else:
            server = smtplib.SMTP(host, port, "localhost", timeout=TIMEOUT_SECONDS)
        try:
            server.local_hostname = _own_name(server)
            server.ehlo_or_helo_if_needed()
            stays_plain = security == "auto" and _may_be_plain(config) and not server.has_extn("starttls")
            if security in ("auto", "starttls") and not stays_plain:
                _start_tls(server, config)
            if login:
                _log_in(server, login)
        except BaseException:
            server.close()
            raise
    return server


def _own_name(server: smtplib.SMTP) -> str:
    """Returns the name to give in EHLO: our full host name, or else our IP address in brackets."""
    name = socket.gethostname()
    if "." in name and _HOST.fullmatch(name):
        return name
    address = server.sock.getsockname()[0] if server.sock else "127.0.0.1"
    return f"[IPv6:{address}]" if ":" in address else f"[{address}]"


def _start_tls(server: smtplib.SMTP, config: Config) -> None:
    if not server.has_extn("starttls"):
        raise PrjError(
            f"{config.smtp_host}:{config.smtp_port} does not offer STARTTLS, so nothing was sent. "
            "Set prj_smtp_port to a port with TLS, usually 587 or 465."
        )
    server.starttls(context=ssl.create_default_context())
    server.ehlo()


def _log_in(server: smtplib.SMTP, login: Login) -> None:
    """Logs in with AUTH PLAIN or AUTH LOGIN.

    smtplib's own `login` sends only ASCII, and risks locking the account by trying every mechanism in turn.
    """
    offered = server.esmtp_features.get("auth", "").upper().split()
    if "PLAIN" in offered:
        code, reply = server.docmd("AUTH", f"PLAIN {_base64(_plain_token(login))}")
    elif "LOGIN" in offered:
        code, reply = server.docmd("AUTH", "LOGIN")
        for answer in login:
            if code == 334:
                code, reply = server.docmd(_base64(answer))
    else:
        raise PrjError(
            "The mail server offers no password login. Use its submission port, or unset prj_smtp_creds_ref."
        )
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _plain_token(login: Login) -> str:
    return f"\0{login.user}\0{login.password}"


def _base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


@contextmanager
def _explaining_errors(config: Config, login: Login | None) -> Iterator[None]:
    def quote(words: object) -> str:
        """Redacts the password, since a server may echo what it was sent."""
        said = words.decode(errors="replace") if isinstance(words, bytes) else str(words)
        for secret in (_base64(_plain_token(login)), _base64(login.password), login.password) if login else ():
            said = said.replace(secret, "[redacted]")
        return one_line(said, 160)

    try:
        yield
    except OSError as error:  # smtplib's and ssl's errors are all of this kind
        raise PrjError(_explain(error, config, quote)) from None


def _explain(error: OSError, config: Config, quote: Callable[[object], str]) -> str:
    server = f"{config.smtp_host}:{config.smtp_port}"
    if isinstance(error, ssl.SSLCertVerificationError):
        plain = ' For this local relay, prj_smtp_security = "plain" also works.' if _may_be_plain(config) else ""
        return (
            f"The certificate of {server} is not trusted ({quote(error.verify_message)}), so nothing was sent. "
            f"Check prj_smtp_host, or point SSL_CERT_FILE at your own CA.{plain}"
        )
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        who = ", ".join(f"{name} ({code} {quote(reply)})" for name, (code, reply) in error.recipients.items())
        return f"{server} refused mail for {who}. Check prj_email_to, and whether the server needs a login."
    if isinstance(error, smtplib.SMTPResponseException):
        said = f"{error.smtp_code} {quote(error.smtp_error)}"
        if 400 <= error.smtp_code < 500:
            return f"{server} cannot take mail just now ({said}). Try again later."
        if isinstance(error, smtplib.SMTPAuthenticationError):
            return f"{server} refused the login ({said}). Check prj_smtp_user and what prj_smtp_creds_ref points at."
        return f"{server} refused the mail ({said}). Check prj_email_from, and prj_smtp_creds_ref if it needs a login."
    return (
        f"Mail through {server} failed ({quote(error.strerror or error)}). "
        'Check prj_smtp_host, prj_smtp_port and prj_smtp_security ("tls" where the port speaks TLS from the start).'
    )
