"""A real SMTP server on loopback, with a certificate from a throw-away CA.

with serve_smtp(tmp_path) as smtp:
    smtp.attach(bench)
    bench.run("report-daily")
    (mail,) = smtp.mails
"""

import asyncio
import logging
import ssl
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from functools import cache
from typing import NamedTuple

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

USER, PASSWORD = "jangler@example.org", "correct horse battery"
RECIPIENT = "maintainer@example.org"
PASSWORD_VARIABLE = "MAIL_LOGIN"


class Mail(NamedTuple):
    sender: str
    recipients: list
    raw: bytes
    encrypted: bool

    @property
    def message(self):
        return message_from_bytes(self.raw, policy=policy.default)

    @property
    def id(self):
        return self.message["Message-ID"].strip()

    def body(self, kind="plain"):
        return self.message.get_body((kind,)).get_content().replace("\r\n", "\n")


class Smtp:
    """What the server has seen, and the faults that a test may switch on."""

    def __init__(self, security, login, ca_file):
        self.security, self.login, self.ca_file = security, login, ca_file
        self.port = 0
        self.mails = []
        self.logins = []  # every (user, password) that was tried
        self.connections = 0
        self.refuses = {}  # recipient: reply
        self.data_reply = None  # such as "451 Later": the mail is then not kept
        self.on_mail = None  # called once a mail is kept and before the client hears so
        self.on_quit = None
        self.hangs_up_after_mail = False

    @property
    def settings(self):
        """For `Bench.configure`, and for `Config` too."""
        settings = {"smtp_host": "127.0.0.1", "smtp_port": self.port, "email_to": (RECIPIENT,)}
        settings["smtp_security"] = "tls" if self.security == "tls" else "auto"
        if self.login:
            settings |= {"smtp_user": self.login[0], "smtp_creds_ref": f"env:{PASSWORD_VARIABLE}"}
        return settings

    @property
    def env(self):
        return {"SSL_CERT_FILE": str(self.ca_file)} | ({PASSWORD_VARIABLE: self.login[1]} if self.login else {})

    def attach(self, bench, **settings):
        """The digest is then due at any hour."""
        bench.configure(**self.settings | {"report_hour_local": 0} | settings)
        bench.env |= self.env

    def authenticate(self, server, session, envelope, mechanism, data):
        self.logins.append((data.login.decode(), data.password.decode()))
        if self.logins[-1] == self.login:
            return AuthResult(success=True)
        # Some servers repeat what they were sent, which must not reach a log.
        return AuthResult(success=False, handled=False, message=f"535 Wrong password {self.logins[-1][1]!a}")

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.login and not session.authenticated:
            return "530 Authentication required"
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refuses:
            envelope.rcpt_tos.append(address)
        return self.refuses.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.data_reply:
            return self.data_reply
        encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.mails.append(Mail(envelope.mail_from, list(envelope.rcpt_tos), envelope.content, encrypted))
        if self.on_mail:
            self.on_mail()
        if self.hangs_up_after_mail:
            server.transport.abort()
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        if self.on_quit:
            self.on_quit()
        return "221 Bye"


@cache
def _authority():
    return trustme.CA()


@contextmanager
def serve_smtp(folder, *, security="starttls", login=(USER, PASSWORD), certified_as="127.0.0.1", without=()):
    """`security` is starttls, tls or plain. `login=None` is an open relay. `without` names AUTH mechanisms."""
    logging.getLogger("mail.log").setLevel(logging.CRITICAL)
    folder.mkdir(parents=True, exist_ok=True)
    smtp = Smtp(security, login, folder / "smtp-ca.pem")
    _authority().cert_pem.write_to_path(smtp.ca_file)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    _authority().issue_cert(certified_as).configure_cert(context)
    loop = asyncio.new_event_loop()

    def session():
        smtp.connections += 1
        return SMTP(
            smtp,
            hostname="mail.example.org",
            tls_context=context if security == "starttls" else None,
            authenticator=smtp.authenticate,
            auth_require_tls=security == "starttls",  # aiosmtpd does not notice implicit TLS
            auth_exclude_mechanism=without,
            loop=loop,
        )

    async def stop():
        server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for task in sessions:
            task.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)

    server = loop.run_until_complete(
        loop.create_server(session, "127.0.0.1", 0, ssl=context if security == "tls" else None)
    )
    smtp.port = server.sockets[0].getsockname()[1]
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield smtp
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result(10)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
