"""prj_core.mail against a real SMTP server on loopback."""

import socket
from contextlib import ExitStack
from email import message_from_bytes, policy

import pytest

from prj_core import mail
from prj_core.config import Config
from prj_core.config.values import Repo
from prj_core.errors import PrjError
from support.smtp import PASSWORD, PASSWORD_VARIABLE, RECIPIENT, USER, serve_smtp

BARE = Config(Repo("github.com", "acme", "calc"))
LOCAL = BARE._replace(smtp_host="127.0.0.1", email_to=(RECIPIENT,))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    with ExitStack() as stack:

        def start(**options):
            smtp = stack.enter_context(serve_smtp(tmp_path, **options))
            for name, value in smtp.env.items():
                monkeypatch.setenv(name, value)
            return smtp, BARE._replace(**smtp.settings)

        yield start


def failure(config, root):
    with pytest.raises(PrjError) as caught:
        mail.send_test_mail(config, root)
    assert caught.value.status == "error" and "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(("security", "without"), [("starttls", ()), ("tls", ()), ("starttls", ["PLAIN"])])
def test_it_logs_in_over_tls_and_reaches_every_recipient(serve, tmp_path, security, without):
    smtp, config = serve(security=security, without=without, login=(USER, "pass:wörd"))
    mail.send_test_mail(config._replace(email_to=(RECIPIENT, "Reviewer <reviewer@example.org>", RECIPIENT)), tmp_path)
    (sent,) = smtp.mails
    assert (sent.sender, sent.recipients, sent.encrypted) == (USER, [RECIPIENT, "reviewer@example.org"], True)
    assert smtp.logins == [(USER, "pass:wörd")]
    assert "acme/calc" in sent.body()


def test_auto_means_implicit_tls_on_that_port(serve, tmp_path, monkeypatch):
    smtp, config = serve(security="tls")
    monkeypatch.setattr(mail, "IMPLICIT_TLS_PORT", smtp.port)
    mail.send_test_mail(config._replace(smtp_security="auto"), tmp_path)
    assert smtp.mails[0].encrypted


@pytest.mark.parametrize(
    ("secret", "settings"),
    [
        (f"{USER}:{PASSWORD}\n", {"smtp_user": ""}),
        (f"{USER}:{PASSWORD}", {}),
        (PASSWORD, {"smtp_user": "", "email_from": f"Bot <{USER}>"}),
        (PASSWORD, {"smtp_user": "", "email_to": (USER,)}),
    ],
)
def test_the_user_comes_from_the_config_the_secret_or_the_sender(serve, tmp_path, secret, settings):
    smtp, config = serve()
    (tmp_path / "secret").write_text(secret)
    mail.send_test_mail(config._replace(smtp_creds_ref="file:secret", **settings), tmp_path)
    assert smtp.logins == [(USER, PASSWORD)]


def test_a_password_is_read_through_op(serve, tmp_path, monkeypatch):
    smtp, config = serve()
    (tmp_path / "op").write_text(f'#!/bin/sh\n[ "$*" = "read --no-newline op://a/b/c" ] && printf "{PASSWORD}"\n')
    (tmp_path / "op").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "op could not read" in failure(config._replace(smtp_creds_ref="op://a/b/other"), tmp_path)
    assert smtp.connections == 0
    mail.send_test_mail(config._replace(smtp_creds_ref="op://a/b/c"), tmp_path)
    assert len(smtp.mails) == 1


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize("fault", ["another name", "unknown CA"])
def test_a_bad_certificate_gets_neither_password_nor_mail(serve, tmp_path, monkeypatch, security, fault):
    smtp, config = serve(security=security, certified_as="other.example" if fault == "another name" else "127.0.0.1")
    if fault == "unknown CA":
        monkeypatch.delenv("SSL_CERT_FILE")
    assert "is not trusted" in failure(config, tmp_path)
    assert not smtp.logins and not smtp.mails


def test_a_server_without_tls_never_sees_the_password(serve, tmp_path):
    smtp, config = serve(security="plain")
    assert "does not offer STARTTLS" in failure(config, tmp_path)
    assert "only for a relay on this machine" in failure(config._replace(smtp_security="plain"), tmp_path)
    assert not smtp.logins and not smtp.mails


def test_a_local_relay_without_a_login_may_be_plain_unless_tls_is_demanded(serve, tmp_path):
    smtp, config = serve(security="plain", login=None)
    assert "STARTTLS" in failure(config._replace(smtp_security="starttls"), tmp_path)
    mail.send_test_mail(config, tmp_path)
    assert [sent.encrypted for sent in smtp.mails] == [False]


def test_a_wrong_password_is_tried_once_and_never_shown(serve, tmp_path, monkeypatch):
    smtp, config = serve()
    monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2")
    reason = failure(config, tmp_path)
    assert "refused the login" in reason and "[redacted]" in reason and "hunter2" not in reason
    assert len(smtp.logins) == 1


def test_one_refused_recipient_does_not_cost_the_others_their_mail(serve, tmp_path):
    smtp, config = serve()
    smtp.refuses["gone@example.org"] = "550 No such user"
    accepted = []
    with pytest.raises(PrjError, match=r"gone@example.org \(550 No such user\)"):
        mail.send(config, tmp_path, mail.compose(config, "S", "T"), ["gone@example.org", RECIPIENT], accepted.extend)
    assert accepted == smtp.mails[0].recipients == [RECIPIENT]


def test_a_closed_port_and_a_silent_server_are_one_line_each(tmp_path, monkeypatch):
    monkeypatch.setattr(mail, "TIMEOUT_SECONDS", 0.1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        config = LOCAL._replace(smtp_port=ours.getsockname()[1])
        assert "prj_smtp_port" in failure(config, tmp_path)
        ours.listen()
        assert "timed out" in failure(config, tmp_path)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"smtp_host": ""}, "prj_smtp_host is not"),
        ({"email_to": ()}, "prj_email_to is not"),
        ({"smtp_host": "smtp.example.org:587"}, "not a host name"),
        ({"email_to": ("maintainer",)}, "not an address"),
        ({"email_from": "a@example.org\r\nBcc: b@example.org"}, "not an address"),
        ({"smtp_user": USER}, "prj_smtp_creds_ref is not"),
        ({"smtp_host": "smtp.example.org", "smtp_security": "plain"}, "only for a relay on this machine"),
    ],
)
def test_unusable_settings_are_named(settings, problem):
    assert mail.config_problem(BARE) == mail.config_problem(LOCAL) == ""
    assert mail.is_configured(LOCAL._replace(**settings)) and not mail.is_configured(BARE)
    assert problem in mail.config_problem(LOCAL._replace(**settings))


def test_a_subject_cannot_add_a_header():
    raw = mail.compose(LOCAL, "Hi\r\nBcc: a@example.org =?utf-8?q?=0D=0ACc:_b?=", "é", "<p>é</p>", key="k")
    message = message_from_bytes(raw, policy=policy.default)
    assert raw.isascii() and message["Bcc"] is message["Cc"] is None
    assert message["Message-ID"] == "<k@example.org>"
