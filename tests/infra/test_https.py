from tests.servers.http import HttpServer, Reply
from tests.world import markdown


def test_the_layers_libraries_verify_certificates_and_read_bodies(harness):
    page = Reply(200, '<meta charset="gbk">版本 12'.encode("gbk"))
    with HttpServer({"/": page}, tls=True) as site:
        task = {"type": "http", "url": site.url(), "expect_regex": r"版本 \d+"}
        harness.put_checklist(markdown({"Own": task | {"ca_file": str(site.ca_file)}, "System's": task}))
        own, systems = harness.beat()["results"]
    assert (own["status"], own["details"]["certDaysLeft"] > 0) == ("ok", True)
    assert systems["summary"].endswith("is not valid: unable to get local issuer certificate")
