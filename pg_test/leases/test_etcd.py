"""What is particular to etcd: its credentials, and set-ups that go wrong."""

import ssl

import psycopg
import pytest
import trustme

from harness.etcd import PREFIX, Etcd, encoded
from harness.system import eventually, free_port, private_file, private_folder, run

ISSUE = "SELECT snowflake_nextval()"
PASSWORD = "correct horse 'battery'"


@pytest.fixture
def kind():
    return Etcd


@pytest.fixture
def etcd(store):
    return store


def refusal(server, reason):
    """Returns the hint."""
    session = server.connect()
    return eventually(lambda: reason in (error := session.fails("55000", ISSUE)).message_primary and error.message_hint)


def issues(server):
    return eventually(lambda: server.ask(ISSUE), ignoring=psycopg.errors.ObjectNotInPrerequisiteState)


def require_login(etcd):
    keys = {"permType": "READWRITE", "key": encoded(PREFIX), "range_end": encoded(PREFIX + "~")}
    for user in ("root", "ids"):
        etcd.call("auth/role/add", name=user)
        etcd.call("auth/user/add", name=user, password=PASSWORD)
        etcd.call("auth/user/grant", user=user, role=user)
    etcd.call("auth/role/grant", name="ids", perm=keys)
    etcd.call("auth/enable")


@pytest.fixture
def tls(scratch, new_etcd):
    """An etcd that demands a client certificate, and the files to give the server."""
    folder, authority = private_folder(scratch), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    contents = {
        "etcd_ca_file": authority.cert_pem.bytes(),
        "etcd_cert_file": certificate.cert_chain_pems[0].bytes().replace(b"\n", b"\r\n"),
        "etcd_key_file": certificate.private_key_pem.bytes(),
    }
    files = {name: private_file(folder / name, content) for name, content in contents.items()}
    options = [
        f"--{it}={file}" for it, file in zip(["trusted-ca-file", "cert-file", "key-file"], files.values(), strict=True)
    ]
    context = ssl.create_default_context()
    authority.configure_trust(context)
    certificate.configure_cert(context)
    return new_etcd(tls=([*options, "--client-cert-auth"], context)), files


def test_tls_with_an_authority_and_a_client_certificate(new_server, tls):
    etcd, files = tls
    server = new_server(etcd_endpoints=etcd.endpoints)
    stranger = trustme.CA()
    other_authority = private_file(server.folder / "other_ca", stranger.cert_pem.bytes())
    other_key = private_file(server.folder / "other_key", stranger.private_key_pem.bytes())
    for change, reason in [
        ({"etcd_ca_file": None}, "UnknownIssuer"),
        ({"etcd_key_file": other_key}, "etcd_key_file is not the certificate's key"),
        ({"etcd_ca_file": other_authority}, "UnknownIssuer"),
        ({"etcd_ca_file": files["etcd_key_file"]}, "etcd_ca_file holds no PEM certificate"),
        ({"etcd_cert_file": None, "etcd_key_file": None}, "etcd unreachable"),
        ({"etcd_key_file": server.folder / "missing"}, "etcd_key_file cannot be read"),
    ]:
        server.set(**files | change)
        refusal(server, reason)
    assert etcd.record(1) is None
    server.set(**files)
    assert issues(server) and etcd.record(1)["holder"]


def test_a_login_over_tls(new_server, tls):
    etcd, files = tls
    require_login(etcd)
    password_file = private_file(files["etcd_ca_file"].with_name("password"), PASSWORD)
    assert issues(new_server(etcd_endpoints=etcd.endpoints, etcd_user="ids", etcd_password_file=password_file, **files))


def test_a_password_from_a_file_that_nothing_shows(new_member, etcd):
    require_login(etcd)
    server = new_member(lease_ttl="3s", config={"log_min_messages": "debug1"})
    refusal(server, "etcd refused")
    password_file = private_file(server.folder / "password", "wrong " + PASSWORD)
    server.set(etcd_user="ids", etcd_password_file=password_file)
    refusal(server, "authentication failed")
    private_file(password_file, PASSWORD + "\r\n")
    issues(server)

    # A restart of etcd voids the worker's token.
    etcd.stop()
    until = server.ask("SELECT lease_until FROM snowflake_status")
    etcd.start(wait=False)
    eventually(lambda: server.ask("SELECT lease_until FROM snowflake_status") > until)

    server.psql("CREATE ROLE visitor LOGIN")
    visitor = server.connect(user="visitor")
    visitor.next_id()
    visitor.fails("42501", "SHOW snowflake_id.etcd_password_file")
    shown = (
        server.psql("TABLE snowflake_status; SELECT snowflake_health(), snowflake_leases(); SHOW ALL") + server.log()
    )
    assert "horse" not in shown


def test_proxy_variables_are_ignored_and_a_dead_endpoint_is_skipped(new_member, etcd):
    server = new_member(start=False)
    server.set(etcd_endpoints=f"http://127.0.0.1:{free_port()}, {etcd.endpoints.replace('127.0.0.1', 'localhost')}")
    nowhere = f"http://127.0.0.1:{free_port()}"
    server.environment = {name: nowhere for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY")}
    server.start().psql("CREATE EXTENSION snowflake_id")
    assert server.ask(ISSUE)


def certificate(folder, name, extensions=None, signed=True):
    """As the openssl command makes it. The first that is not signed is the authority."""
    stem = folder / name
    request = ["openssl", "req", "-newkey", "rsa:2048", "-nodes", "-subj", f"/O={name}", "-keyout", f"{stem}.key"]
    if signed:
        run([*request, "-out", f"{stem}.csr"])
        extra = ["-extfile", private_file(folder / "extensions", extensions)] if extensions else []
        authority = ["-CA", folder / "ca.crt", "-CAkey", folder / "ca.key"]
        run(["openssl", "x509", "-req", "-in", f"{stem}.csr", *authority, *extra, "-out", f"{stem}.crt"])
    else:
        run([*request, "-x509", "-addext", "subjectAltName=IP:127.0.0.1", "-out", f"{stem}.crt"])
    return [private_file(file, file.read_bytes()) for file in (folder / f"{name}.crt", folder / f"{name}.key")]


def test_a_version_1_client_certificate(new_member, scratch):
    folder = private_folder(scratch)
    certificate(folder, "ca", signed=False)
    cert, key = certificate(folder, "client")
    assert "extendedKeyUsage" in refusal(new_member(etcd_cert_file=cert, etcd_key_file=key), "X.509 v1")


def test_a_self_signed_server_certificate(new_server, new_etcd, scratch):
    cert, key = certificate(private_folder(scratch), "ca", signed=False)
    etcd = new_etcd(tls=([f"--cert-file={cert}", f"--key-file={key}"], ssl.create_default_context(cafile=cert)))
    assert "CA:FALSE" in refusal(new_server(etcd_ca_file=cert, **etcd.settings), "self-signed")


def test_a_server_certificate_that_the_gateway_cannot_log_in_with(new_server, new_etcd, scratch):
    folder = private_folder(scratch)
    authority, _ = certificate(folder, "ca", signed=False)
    cert, key = certificate(folder, "etcd", "subjectAltName=IP:127.0.0.1\nextendedKeyUsage=serverAuth")
    options = [f"--cert-file={cert}", f"--key-file={key}", f"--trusted-ca-file={authority}", "--client-cert-auth"]
    etcd = new_etcd(wait=False, tls=(options, ssl.create_default_context()))
    cert, key = certificate(folder, "client", "extendedKeyUsage=clientAuth")
    server = new_server(etcd_ca_file=authority, etcd_cert_file=cert, etcd_key_file=key, **etcd.settings)
    assert "serverAuth,clientAuth" in refusal(server, "lacks clientAuth")


def test_the_gateway_turned_off(new_server, new_etcd):
    etcd = new_etcd(wait=False, options=("--enable-grpc-gateway=false",))
    assert "--enable-grpc-gateway" in refusal(new_server(**etcd.settings), "gateway is turned off")


def test_out_of_space_until_the_alarm_is_disarmed(new_member, etcd):
    alarm = {"memberID": etcd.call("maintenance/status")["header"]["member_id"], "alarm": "NOSPACE"}
    etcd.call("maintenance/alarm", action="ACTIVATE", **alarm)
    server = new_member()
    hint = refusal(server, "out of space")
    assert "alarm disarm" in hint and "by itself" not in hint
    etcd.call("maintenance/alarm", action="DEACTIVATE", **alarm)
    assert issues(server)


@pytest.mark.parametrize("order", [1, -1])
def test_a_wrong_password_shows_while_another_endpoint_is_down(new_member, etcd, scratch, order):
    require_login(etcd)
    endpoints = ",".join([etcd.endpoints, f"http://127.0.0.1:{free_port()}"][::order])
    wrong = private_file(private_folder(scratch) / "password", "wrong")
    server = new_member(etcd_endpoints=endpoints, etcd_user="ids", etcd_password_file=wrong)
    assert "authentication failed" in server.connect().fails("55000", ISSUE).message_primary


def test_a_user_that_is_set_before_authentication_is_enabled(new_member, etcd, scratch):
    password = private_file(private_folder(scratch) / "password", PASSWORD)
    server = new_member(etcd_user="ids", etcd_password_file=password, lease_ttl="6s")
    server.ask(ISSUE)
    require_login(etcd)
    until = server.ask("SELECT lease_until FROM snowflake_status")
    eventually(lambda: server.ask(ISSUE) and server.ask("SELECT lease_until FROM snowflake_status") > until)
    assert "cannot get or renew" not in server.log()
