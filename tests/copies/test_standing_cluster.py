"""Hosts that share no directory, and are themselves the members of the etcd that keeps the maps."""
import json
import subprocess
import sys

from work import outlast

from harness.copies import LAUNCHER, STRIPS
from harness.etcd import POST
from harness.jobs import Writer
from harness.waiting import wait_until
from harness.workers import Workers


def start_etcd(site):
    """Returns its URLs."""
    def url(host, port):
        return f"http://10.77.0.{host.name.removeprefix('node')}:{port}"

    for host in site:
        host.start("etcd", "--name", host.name, "--data-dir", site.data / "etcd",
                   "--listen-client-urls", url(host, 2379),
                   "--advertise-client-urls", url(host, 2379),
                   "--listen-peer-urls", url(host, 2380),
                   "--initial-advertise-peer-urls", url(host, 2380),
                   "--initial-cluster", ",".join(f"{one.name}={url(one, 2380)}" for one in site),
                   stderr=subprocess.DEVNULL)
    return [url(host, 2379) for host in site]


def leads_etcd(host, url):
    result = host.run(sys.executable, "-IS", "-c", POST, f"{url}/v3/maintenance/status", "{}",
                      check=False)
    status = json.loads(result.stdout or "{}")
    return "leader" in status and status["leader"] == status["header"]["member_id"]


def test_work_goes_on_without_the_host_that_leads_etcd(new_site):
    site = new_site(3)
    urls = dict(zip(site, start_etcd(site)))
    [victim] = wait_until(lambda: [host for host in site if leads_etcd(host, urls[host])], "etcd")
    near, far = (host for host in site if host is not victim)
    site.store = site.data / "store"
    near.run("mkfs.weft", site.store, "--copies", 2, "--hosts", site.names(), "-n", 3, *STRIPS,
             "--etcd", ",".join(urls[host] for host in (victim, near, far)))
    near.run("cp", "-a", site.store, "copy")
    for host in far, victim:
        host.run("cp", "-a", "copy", site.store)
    for host in site:
        host.run("weft", "up", site.store, *LAUNCHER, check=False)
    for host in site:
        host.run("weft", "up", site.store, site.mount, *LAUNCHER)
    site.await_health("ok")
    writer = Writer(*(host.sees(site.mount / "file") for host in (near, far)))

    with Workers({"writer": writer}, 1, rest_seconds=0.01) as workers:
        workers.wait_for_progress()
        with site.cut_off(victim):
            outlast(workers)
            wait_until(lambda: not site.copies(host=victim.name, state="current"), "the maps")
    writer.check()
