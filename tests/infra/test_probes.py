from tests.servers.dns import DnsServer
from tests.servers.tcp import TcpServer, server_context
from tests.support import free_port
from tests.world import markdown


def test_tcp_and_dns_run_in_the_built_layer_and_icmp_says_why_it_cannot(harness, tmp_path):
    zone = "".join(f"xn--bcher-kva.test. A 192.0.2.{number}\n" for number in range(200))
    tls = server_context(tmp_path / "ca.pem")
    with TcpServer(lambda each: each.sendall(b"* OK"), tls_context=tls) as mail, DnsServer(zone) as names:
        tcp = {"type": "tcp", "host": "localhost", "port": mail.port}
        dns = {"type": "dns", "host": "bücher.test", "server": names.address}
        tasks = {
            "Mail": tcp | {"tls": True, "verify_tls": False, "min_cert_days": 14, "expect_text": "OK"},
            "Closed": tcp | {"port": free_port()},
            "Name": dns | {"expect_answer": "192.0.2.199"},
            "No name": dns | {"host": "gone.test"},
            "Ping": {"type": "icmp", "host": "127.0.0.1"},
        }
        harness.put_checklist(markdown(tasks))
        results = {result["item"]["name"]: result for result in harness.beat()["results"]}

    statuses = {name: result["status"] for name, result in results.items()}
    assert statuses == {"Mail": "ok", "Closed": "alert", "Name": "ok", "No name": "alert", "Ping": "error"}
    assert results["Name"]["details"]["protocol"] == "tcp"
    assert "not permitted on Lambda" in results["Ping"]["summary"]
