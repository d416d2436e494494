"""TLS and callers, on both services."""

import json
import uuid

import grpc
import pytest
import trustme
from making import order_of
from processes import Service, gleason

from gleason_grader import Cases, Credentials, Grader, errors
from gleason_grader.rpc.access import Access
from gleason_grader.rpc.channel import Channel
from gleason_grader.tiling.remote import RemoteTiling
from gleason_grader.v1.cases_pb2 import ListCasesRequest
from gleason_grader.v1.cases_pb2_grpc import CaseServiceStub
from gleason_grader.v1.grading_pb2 import SlideSource

TOKEN = uuid.uuid4().hex


def issue(authority, folder, name):
    """The files of the authority, and of a new certificate and its key."""
    leaf, files = (
        authority.issue_cert("127.0.0.1", common_name=name),
        [folder / f"{name}.{kind}" for kind in ("ca", "crt", "key")],
    )
    for pem, file in zip(
        [authority.cert_pem, leaf.cert_chain_pems[0], leaf.private_key_pem], files, strict=True
    ):
        pem.write_to_path(file)
    return files


def flags(files):
    return [word for pair in zip(("--ca", "--cert", "--key"), files, strict=True) for word in pair]


def listed(address, credentials, *headers):
    channel = Channel(address, credentials, "the server")
    try:
        CaseServiceStub(channel.grpc).ListCases(ListCasesRequest(), 10, channel.metadata() + headers)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def test_certificates_guard_both_services(tmp_path, fragment):
    authority = trustme.CA()
    grading, tiling, lis, printer = (
        issue(authority, tmp_path, name) for name in ("grading", "tiling", "lis", "printer")
    )
    (tmp_path / "forged").mkdir()
    forged = [lis[0], *issue(trustme.CA(), tmp_path / "forged", "lis")[1:]]
    (tmp_path / "outer.csv").write_text("name,group\nlis,pathology\n")
    (tmp_path / "inner.csv").write_text("name,group\ngrading,services\n")
    guard = ["--client-ca", lis[0], "--callers"]
    with (
        Service("tile", tmp_path, *flags(tiling), *guard, tmp_path / "inner.csv") as inner,
        Service(
            "serve", tmp_path, *flags(grading), *guard, tmp_path / "outer.csv", "--tiling", inner.address
        ) as outer,
    ):
        run = gleason("grade", fragment, "--json", "--server", outer.address, *flags(lis))
        assert json.loads(run.stdout)["tissue_area_mm2"] > 0
        for files in ([], lis[:1], forged):
            assert listed(outer.address, Credentials(*files)) == "UNAVAILABLE"
            with pytest.raises(errors.UnavailableError, match="TLS"):
                RemoteTiling(inner.address, Credentials(*files)).check_source(SlideSource(path="a"))
        assert listed(outer.address, Credentials(*printer)) == "UNAUTHENTICATED"
        with pytest.raises(errors.UnavailableError, match="refuses the credentials"):
            RemoteTiling(inner.address, Credentials(*lis)).check_source(SlideSource(path="a"))


def test_tokens_guard_every_call_are_audited_and_change_without_a_restart(tmp_path, fragment):
    files, callers, log = (
        issue(trustme.CA(), tmp_path, "server"),
        tmp_path / "callers.csv",
        tmp_path / "audit.log",
    )
    callers.write_text(f"name,group,token\nlis,pathology,{TOKEN}\n")
    more = ["--callers", callers, "--audit-log", log, "--max-upload-gib", 0.001]
    with Service("serve", tmp_path, *flags(files)[2:], *more) as server:
        good = Credentials(files[0], token=TOKEN)
        with Cases(server.address, credentials=good) as client:
            case = client.wait(
                client.submit(order_of(client.upload(fragment), accession="SECRET"), "SECRET").case_id
            )
            client.download(case.case_id, "case.html")
            (tmp_path / "SECRET.svs").write_bytes(bytes(2**21))
            with pytest.raises(errors.TooLargeError):
                client.upload(tmp_path / "SECRET.svs")
        for token in (None, TOKEN[:-1], "lis"):
            assert listed(server.address, Credentials(files[0], token=token)) == "UNAUTHENTICATED"
        with pytest.raises(errors.UnauthenticatedError):
            Grader(server.address, credentials=Credentials(files[0])).grade(fragment)
        trace = str(uuid.uuid4())
        assert {listed(server.address, good, ("x-request-id", given)) for given in (trace, "SECRET")} == {
            "OK"
        }

        issue(trustme.CA(), tmp_path, "server")
        assert listed(server.address, good) == "OK"
        callers.write_text(f"name,group,token\nlis,pathology,{TOKEN[::-1]}\n")
        assert listed(server.address, good) == "UNAUTHENTICATED"
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    who = {"caller": "lis", "group": "pathology", "outcome": "OK"}
    for wanted in (
        {"message": "SubmitCase", "case_id": case.case_id, **who},
        {"message": "DownloadFile", "case_id": case.case_id, "file": "case.html", **who},
        {"message": "ListCases", "request_id": trace, **who},
        {"message": "UploadSlide", "outcome": "UNAUTHENTICATED"},
    ):
        assert any(wanted.items() <= line.items() for line in lines), wanted
    assert not any(secret in server.log.read_text() for secret in ("SECRET", TOKEN))


@pytest.mark.parametrize("command", ["serve", "tile"])
def test_other_addresses_need_both_tls_and_callers(command, tmp_path):
    (tmp_path / "callers.csv").write_text(f"name,group,token\nlis,pathology,{TOKEN}\n")
    for half in ([], flags(issue(trustme.CA(), tmp_path, "a")), ["--callers", tmp_path / "callers.csv"]):
        run = gleason(command, "--listen", "0.0.0.0:1", "--store", tmp_path, *half)
        assert (run.returncode, "needs TLS and authentication" in run.stderr) == (1, True)


@pytest.mark.parametrize("rows", ["a,b,short", f"a,,{TOKEN}", f"a,b,{TOKEN}\nc,d,{TOKEN}", "a,b,\na,c,"])
def test_unsafe_table_of_callers_is_refused_by_line(tmp_path, rows):
    (tmp_path / "callers.csv").write_text(f"name,group,token\n{rows}\n")
    with pytest.raises(errors.DataError, match=r"line \d"):
        Access(callers=tmp_path / "callers.csv").check("127.0.0.1:1")
